"""Every export is read back by another project's reader."""

import csv
import html
import io
import json
from fractions import Fraction

import av
import numpy as np
import opentimelineio as otio
import pytest
import webvtt
from hypothesis import given
from hypothesis import strategies as st

import scenessl
from scenessl.core.segments import Result, Segments
from scenessl.core.spans import Actions, Spans
from scenessl.core.timecode import Timecode
from scenessl.core.timeline import Source, Timeline
from scenessl.exporting import formats
from tests import media

NTSC = {rate: Fraction(rate * 1000, 1001) for rate in (24, 30, 60)}


def result_of(edges, rate, timecode=None, name="/films/film.mov", offset=0.0):
    """Each shot is a scene. Times are rounded to milliseconds, as Matroska rounds them."""
    frames = np.column_stack([edges[:-1], edges[1:]])
    seconds = (frames / float(rate) + offset).round(3)
    timeline = Timeline(len(frames), frames, seconds, Source(name, fps=str(rate), timecode=timecode, offset=offset))
    return Result(timeline, scenes=Segments.from_boundaries(timeline, np.ones(len(frames) - 1)))


@given(
    st.integers(0, 2_000_000),
    st.sampled_from([(NTSC[24], False), (Fraction(25), False), (NTSC[30], False), (NTSC[30], True), (NTSC[60], True)]),
)
def test_timecode_agrees_with_opentimelineio(frame, kind):
    rate, drop = kind
    label = Timecode(rate, drop).label(frame)
    assert label == otio.opentime.to_timecode(otio.opentime.RationalTime(frame, float(rate)), float(rate), drop)
    assert Timecode(rate, drop).frames_to(label) == frame


@pytest.mark.parametrize(
    ("rate", "timecode"), [(NTSC[24], "10:00:00:00"), (NTSC[30], "01:00:58;00"), (Fraction(25), None)]
)
@pytest.mark.parametrize(("write", "adapter"), [(formats.to_edl, "cmx_3600"), (formats.to_otio, "otio_json")])
def test_edit_lists_do_not_drift_over_three_hours(rate, timecode, write, adapter):
    edges = np.cumsum([0, *np.random.default_rng(0).integers(1, 3000, 220)])
    assert edges[-1] / rate > 3 * 3600
    options = {"rate": float(rate)} if adapter == "cmx_3600" else {}
    timeline = otio.adapters.read_from_string(write(result_of(edges, rate, timecode, offset=0.8)), adapter, **options)
    first = otio.opentime.from_timecode(timecode, float(rate)).value if timecode else 0
    ranges = [clip.source_range for clip in timeline.find_clips()]
    assert [span.start_time.value - first for span in ranges] == edges[:-1].tolist()
    assert [span.duration.value for span in ranges] == np.diff(edges).tolist()
    assert timeline.duration().value == edges[-1]


def test_a_videos_drop_frame_timecode_reaches_its_edl(tmp_path):
    path = media.write(tmp_path / "a.mov", media.film((47, 38, 30)), NTSC[30], tags={"timecode": "01:00:58;00"})
    scenessl.shots(path, tmp_path, ["edl"])
    text = (tmp_path / "a.edl").read_text()
    assert "FCM: DROP FRAME" in text
    assert "01:00:59;17 01:01:00;27" in text  # 58;00 plus 85 frames, with the labels 00;00 and 00;01 skipped


def test_chapters_cues_and_rows_hold_the_scenes(tmp_path):
    result, times = (
        result_of(np.array([0, 30, 100_000, 100_001]), Fraction(25)),
        [(0, 1.2), (1.2, 4000), (4000, 4000.04)],
    )
    (tmp_path / "a.ffmetadata").write_text(formats.to_ffmetadata(result))
    with av.open(tmp_path / "a.ffmetadata") as container:
        chapters = container.chapters()
    assert [(float(c["start"] * c["time_base"]), float(c["end"] * c["time_base"])) for c in chapters] == times
    assert chapters[2]["metadata"]["title"] == "Scene 3"
    cues = webvtt.from_string(formats.to_webvtt(result))
    assert [(cue.start, cue.end, cue.text) for cue in cues][1] == ("00:00:01.200", "01:06:40.000", "Scene 2")
    assert [
        (float(row["start"]), float(row["end"])) for row in csv.DictReader(io.StringIO(formats.to_csv(result)))
    ] == times


def test_a_name_with_a_line_break_adds_no_event():
    name = "a\n002  AX       V     C        00:00:00:00 00:00:09:00 00:00:00:00 00:00:09:00\n.mov"
    text = formats.to_edl(result_of(np.array([0, 50]), Fraction(25), name=name))
    assert len(list(otio.adapters.read_from_string(text, "cmx_3600", rate=25).find_clips())) == 1


def test_formats_that_need_times_say_so(tmp_path, cli):
    np.save(tmp_path / "a.npy", np.eye(5))
    done = cli("segment", tmp_path / "a.npy", "--output", tmp_path, "--formats", "csv", "vtt")
    assert done.status == 1
    assert "a.vtt: this format needs times" in done.err
    assert json.loads((tmp_path / "a.json").read_text())["shots"][0]["start"] is None


@pytest.mark.parametrize("label", ["=1+1", "<b>a & b</b> --> c", 'x;y#z="\\', "one\n[CHAPTER]\ntwo"])
def test_labels_stay_text_in_every_format(tmp_path, label):
    spans = Spans([label, "next"], np.array([[0, 1.0], [2, 3]]), np.array([[0, 25], [50, 75]]), np.array([-0.5, 1]))
    actions, flat = Actions("t3al", Source("/a.mp4", fps="25"), 100, 4.0, spans), label.replace("\n", " ")
    rows = list(csv.DictReader(io.StringIO(formats.to_csv(actions))))
    assert (rows[0]["label"], rows[0]["score"]) == ("'" * label.startswith("=") + flat, "-0.5")
    assert [html.unescape(cue.text) for cue in webvtt.from_string(formats.to_webvtt(actions))] == [flat, "next"]
    (tmp_path / "a.ffmetadata").write_text(formats.to_ffmetadata(actions))
    with av.open(str(tmp_path / "a.ffmetadata")) as container:
        assert [chapter["metadata"]["title"].strip() for chapter in container.chapters()] == [flat, "next"]
    assert [clip.name for clip in otio.adapters.read_from_string(formats.to_otio(actions)).find_clips()] == [
        flat,
        "next",
    ]
    edits = otio.adapters.read_from_string(formats.to_edl(actions), "cmx_3600", rate=25)
    assert [clip.source_range.start_time.value for clip in edits.find_clips()] == [0, 50]
