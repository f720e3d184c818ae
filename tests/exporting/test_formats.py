"""Every export is read back by another project's reader."""

import codecs
import csv
import html
import io
import json
import shutil
import subprocess
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import av
import numpy as np
import opentimelineio as otio
import pytest
import webvtt
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import scenessl
from scenessl.core.errors import InputError
from scenessl.core.segments import Result, Segments, Title
from scenessl.core.spans import Actions, Spans
from scenessl.core.timecode import Timecode
from scenessl.core.timeline import Source, Timeline
from scenessl.exporting import formats
from scenessl.exporting.timelines import TIMELINE_WRITERS, Excerpt
from scenessl.store.results import write_result
from scenessl.video.clips import write_clips
from tests import media

NTSC = {rate: Fraction(rate * 1000, 1001) for rate in (24, 30, 60)}
READERS = {"otio": "otio_json", "edl": "cmx_3600", "fcpxml": "otio_fcpx_xml_lite_adapter", "premiere": "fcp_xml"}


def result_of(edges, rate, timecode=None, name="/films/film.mov", offset=0.0, **source):
    """Each shot is a scene. Times are rounded to milliseconds, as Matroska rounds them."""
    frames = np.column_stack([edges[:-1], edges[1:]])
    seconds = (frames / float(rate) + offset).round(3)
    timeline = Timeline(
        len(frames), frames, seconds, Source(name, fps=str(rate), timecode=timecode, offset=offset, **source)
    )
    return Result(timeline, scenes=Segments.from_boundaries(timeline, np.ones(len(frames) - 1)))


def write(key, result):
    return formats.TEXT_FORMATS[key][1](result)


def read_timeline(key, text, rate):
    return otio.adapters.read_from_string(text, READERS[key], **({"rate": float(rate)} if key == "edl" else {}))


def markers_of(timeline):
    on_clips = [marker for clip in timeline.video_tracks()[0].find_clips() for marker in clip.markers]
    return [*timeline.tracks.markers, *on_clips]


def frames_in(track):
    ranges = [clip.source_range for clip in track.find_clips()]
    return [(round(span.start_time.value, 3), round(span.duration.value, 3)) for span in ranges]


@given(
    st.integers(0, 2_000_000),
    st.sampled_from([(NTSC[24], False), (Fraction(25), False), (NTSC[30], False), (NTSC[30], True), (NTSC[60], True)]),
)
def test_timecode_agrees_with_opentimelineio(frame, kind):
    rate, drop = kind
    label = Timecode(rate, drop).label(frame)
    assert label == otio.opentime.to_timecode(otio.opentime.RationalTime(frame, float(rate)), float(rate), drop)
    assert Timecode(rate, drop).frames_to(label) == frame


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
    (tmp_path / "a.ffmetadata").write_text(write("chapters", result))
    with av.open(tmp_path / "a.ffmetadata") as container:
        chapters = container.chapters()
    assert [(float(c["start"] * c["time_base"]), float(c["end"] * c["time_base"])) for c in chapters] == times
    assert chapters[2]["metadata"]["title"] == "Scene 3"
    cues = webvtt.from_string(write("vtt", result))
    assert [(cue.start, cue.end, cue.text) for cue in cues][1] == ("00:00:01.200", "01:06:40.000", "Scene 2")
    assert [
        (float(row["start"]), float(row["end"])) for row in csv.DictReader(io.StringIO(write("csv", result)))
    ] == times


def test_formats_that_need_times_say_so(tmp_path, cli):
    np.save(tmp_path / "a.npy", np.eye(5))
    done = cli("segment", tmp_path / "a.npy", "--output", tmp_path, "--formats", "csv", "vtt")
    assert done.status == 1
    assert "a.vtt: this format needs times" in done.err
    assert json.loads((tmp_path / "a.json").read_text())["shots"][0]["start"] is None


def actions_of(spans, labels, duration=4.0):
    seconds = np.array(spans, float)
    segments = Spans(labels, seconds, (25 * seconds).astype(int), np.full(len(labels), -0.5))
    return Actions("t3al", Source("/a.mp4", fps="25"), int(25 * duration), duration, segments)


def chapters_in_mp4(tmp_path, video, text):
    """As FFmpeg reads them back after putting them into an MP4."""
    (tmp_path / "a.ffmetadata").write_text(text)
    with (
        av.open(tmp_path / "a.ffmetadata") as listed,
        av.open(video) as source,
        av.open(tmp_path / "c.mp4", "w") as mp4,
    ):
        stream = mp4.add_stream_from_template(source.streams.video[0])
        mp4.set_chapters(listed.chapters())
        for packet in source.demux():
            packet.stream = stream
            if packet.size:
                mp4.mux(packet)
    with av.open(tmp_path / "c.mp4") as mp4:
        return [(float(c["start"] * c["time_base"]), c["metadata"]["title"].strip()) for c in mp4.chapters()]


def test_actions_with_gaps_and_overlaps_keep_their_times_in_an_mp4(tmp_path, video):
    text = write("chapters", actions_of([(0.5, 1.5), (1, 2), (3, 3.5)], ["run", "jump", "sit"], 3.92))
    titles = ["No action", "run", "run + jump", "jump", "No action", "sit", "No action"]
    assert chapters_in_mp4(tmp_path, video, text) == list(zip([0, 0.5, 1, 1.5, 2, 3, 3.5], titles))


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the FFmpeg program")
def test_the_manuals_line_for_chapters_keeps_every_track(tmp_path, video):
    sounds = [("eng", media.tone(300, 4)), ("fra", media.tone(600, 4))]
    film = media.add_tracks(video, tmp_path / "movie.mkv", sounds, [("spa", [(1, 2, "Sí")])])
    write_clips(film, {tmp_path / "movie.mp4": [0, 4]}, lambda *_: None, lambda done: None)
    (tmp_path / "movie.ffmetadata").write_text(write("chapters", result_of(np.array([0, 30, 98]), Fraction(25))))
    manual = (Path(__file__).parents[2] / "docs/exports.md").read_text(encoding="utf-8")
    (line,) = [line for line in manual.splitlines() if line.startswith("ffmpeg ")]
    subprocess.run(line.split(), cwd=tmp_path, check=True, capture_output=True)
    with av.open(tmp_path / "chaptered.mp4") as chaptered:
        tracks = [*chaptered.streams.audio, *chaptered.streams.subtitles]
        assert ([track.language for track in tracks], len(chaptered.chapters())) == (["eng", "fra", "spa"], 2)


def test_a_format_that_is_refused_costs_no_other(tmp_path, video, cli):
    done = cli("shots", video, "--output", tmp_path, "--formats", "youtube", "edl", "thumbnails")
    assert (done.status, "film.youtube.txt: YouTube needs 3 chapters" in done.err) == (1, True)
    assert (tmp_path / "film.edl").exists()
    assert len(list(tmp_path.glob("film.thumbnails/*.jpg"))) == 3


def youtube_lines(seconds):
    return write("youtube", result_of(np.rint(25 * np.array(seconds)).astype(int), Fraction(25))).splitlines()


def test_youtube_chapters_join_short_scenes_and_keep_the_starts_of_long_ones():
    lines = youtube_lines([0, 3, 40, 44, 100, 104, 109, 112, 3700, 3705])
    assert lines == ["0:00 Scene 2", "0:44 Scene 4", "1:40 Scene 6", "1:52 Scene 8"]
    assert youtube_lines([0, 20, 3725, 3800])[2] == "1:02:05 Scene 3"
    with pytest.raises(InputError, match="YouTube needs 3 chapters of 10 s or more"):
        youtube_lines([0, 20, 40, 49.8])


@given(st.lists(st.floats(0.1, 25), min_size=1, max_size=30))
def test_youtube_chapters_obey_its_rules(lengths):
    edges = np.cumsum([0, *lengths, 11, 11, 11, 11]).round(1)
    edges = np.unique(np.rint(25 * edges)) / 25
    clocks = [line.split()[0].split(":") for line in youtube_lines(edges)]
    starts = [60 * int(minutes) + int(seconds) for minutes, seconds in clocks]
    assert starts[0] == 0
    assert len(starts) >= 3
    assert np.diff([*starts, edges[-1]]).min() >= 10 - 1e-9


@pytest.mark.parametrize("kind", ["title", "label"])
@pytest.mark.parametrize("text", ["=1+1", "<b>a & b</b> --> é", 'x;y#z="\\', "one\n[CHAPTER]\x0btwo", "夜の港 שלום 🎬"])
def test_titles_stay_text_in_every_format(tmp_path, video, text, kind):
    result = actions_of([(0, 20), (20, 40), (40, 60)], [text, "b", "c"], 60)
    if kind == "title":
        result = result_of(np.array([0, 500, 1000, 1500]), Fraction(25))
        result.scenes.titles.update({0: Title(text), 1: Title("b"), 2: Title("c")})
    titles = [text.replace("\n", " ").replace("\x0b", " "), "b", "c"]
    table = write("csv", result)
    assert table.encode().startswith(codecs.BOM_UTF8) == (not text.isascii())  # by which Excel knows the encoding
    rows = list(csv.DictReader(io.StringIO(table)))
    assert rows[0][kind] == ("'=1+1" if text == "=1+1" else titles[0])
    assert [html.unescape(cue.text) for cue in webvtt.from_string(write("vtt", result))] == titles
    assert [title for _, title in chapters_in_mp4(tmp_path, video, write("chapters", result))] == titles
    first, _, _ = write("youtube", result).splitlines()
    assert first == "0:00 " + titles[0].replace("<", "\u2039").replace(">", "\u203a")
    for key in READERS:
        assert [marker.name for marker in markers_of(read_timeline(key, write(key, result), 25))] == titles


RATES = [(NTSC[24], "10:00:00:00"), (Fraction(25), None), (NTSC[30], "01:00:58;00"), (Fraction(50), "10:00:00:40")]


def three_hours(key, rate, timecode):
    """A timeline's text, the count of the video's first frame, and the edges of its clips from that frame."""
    edges = np.cumsum([0, *np.random.default_rng(0).integers(1, round(600 * rate), 45)])
    assert edges[-1] / rate > 3 * 3600
    first = round(otio.opentime.from_timecode(timecode, float(rate)).value) if timecode else 0
    return write(key, result_of(edges, rate, timecode, offset=0.8, sound_channels=[2])), first, edges


@pytest.mark.parametrize(
    ("key", "rate", "timecode"),
    # The reader of FCPXML takes 23.976 frames a second for 23.
    [(key, rate, timecode) for key in READERS for rate, timecode in RATES if key != "fcpxml" or rate.denominator == 1],
)
def test_timelines_have_the_right_frames_and_sound_over_three_hours(key, rate, timecode):
    text, first, edges = three_hours(key, rate, timecode)
    timeline = read_timeline(key, text, rate)
    expected = list(zip((first + edges[:-1]).tolist(), np.diff(edges).tolist()))
    assert len(timeline.video_tracks()) == 1
    assert all(frames_in(track) == expected for track in timeline.tracks)
    assert timeline.duration().value == pytest.approx(edges[-1], abs=1e-3)
    assert timeline.duration().rate == pytest.approx(float(rate))
    marked = [round(marker.marked_range.start_time.value) for marker in markers_of(timeline)]
    if key == "otio":
        assert marked == (first + edges[:-1]).tolist()
    elif key == "premiere" or (key == "edl" and rate != NTSC[30]):  # the reader passes over drop-frame markers
        assert marked == edges[:-1].tolist()
    # In FCPXML a clip brings its asset's sound.
    assert len(timeline.audio_tracks()) == {"fcpxml": 0, "otio": 1, "edl": 2, "premiere": 2}[key]


@pytest.mark.parametrize(("rate", "timecode"), RATES)
def test_the_fractions_of_seconds_in_fcpxml_are_whole_frames(rate, timecode):
    def frames(element, name):
        return Fraction(element.get(name).removesuffix("s")) * rate

    text, first, edges = three_hours("fcpxml", rate, timecode)
    root = ElementTree.fromstring(text)
    clips, asset = root.findall(".//spine/asset-clip"), root.find("resources/asset")
    assert {frames(picture, "frameDuration") for picture in root.iter("format")} == {1}
    assert (frames(asset, "start"), frames(asset, "duration")) == (first, edges[-1])
    assert (asset.get("hasAudio"), asset.get("audioChannels")) == ("1", "2")
    for clip, (start, end) in zip(clips, pairwise(edges.tolist()), strict=True):
        assert [frames(clip, name) for name in ("offset", "start", "duration")] == [start, first + start, end - start]
        assert frames(clip.find("marker"), "start") == first + start
        assert clip.get("tcFormat") == ("DF" if rate == NTSC[30] else "NDF")


@pytest.mark.parametrize("key", READERS)
def test_a_silent_video_gets_no_sound_track(key):
    text = write(key, result_of(np.array([0, 30, 70]), Fraction(25), sound_channels=[]))
    assert not read_timeline(key, text, 25).audio_tracks()
    assert "hasAudio" not in text


def test_premiere_links_each_picture_to_its_own_sound():
    root = ElementTree.fromstring(write("premiere", result_of(np.array([0, 30, 70]), Fraction(25), sound_channels=[2])))
    tracks = {kind: root.findall(f"sequence/media/{kind}/track") for kind in ("video", "audio")}
    for item in root.iter("clipitem"):
        assert len(item.findall("link")) == 3
        for link in item.iter("link"):
            track = tracks[link.findtext("mediatype")][int(link.findtext("trackindex")) - 1]
            linked = track[int(link.findtext("clipindex")) - 1]
            assert (linked.get("id"), linked.findtext("in")) == (link.findtext("linkclipref"), item.findtext("in"))


def test_premiere_is_told_that_a_timecode_drops_frames():
    root = ElementTree.fromstring(write("premiere", result_of(np.array([0, 30]), NTSC[30], "01:00:00;00")))
    timecodes = [[one.findtext(tag) for tag in ("string", "frame", "displayformat")] for one in root.iter("timecode")]
    assert timecodes == [["00:00:00;00", "0", "DF"], ["01:00:00;00", "107892", "DF"]]


def test_frames_that_a_list_of_shots_leaves_out_stay_in_a_timeline():
    result = Result(Timeline.from_frames([[0, 20], [30, 50]], 25))
    assert frames_in(read_timeline("otio", write("otio", result), 25).tracks[0]) == [(0, 30), (30, 20)]


def test_timelines_link_to_the_video_as_each_editor_needs():
    result = result_of(np.array([50, 70]), Fraction(25), name="/films/été #1.mov", duration=60)
    url = "file:///films/%C3%A9t%C3%A9%20%231.mov"
    for key, target in {"otio": "/films/été #1.mov", "fcpxml": url, "premiere": url}.items():
        (clip,) = read_timeline(key, write(key, result), 25).find_clips()
        assert (clip.media_reference.target_url, clip.available_range().duration.value) == (target, 1500)


@pytest.mark.parametrize("key", ["otio", "fcpxml", "premiere"])
def test_a_timeline_of_several_videos_at_two_rates(key):
    film, clip = Source("/a.mov", fps="25", sound_channels=[]), Source("/b.mov", fps="50", sound_channels=[1])
    excerpts = [Excerpt(film, 4, 6, "a"), Excerpt(clip, 1, 2, "b"), Excerpt(film, 0, 3, "c")]
    timeline = read_timeline(key, TIMELINE_WRITERS[formats.TEXT_FORMATS[key][0]]("hits", excerpts), 25)
    clips = timeline.video_tracks()[0].find_clips()
    assert [clip.media_reference.target_url[-5] for clip in clips] == ["a", "b", "a"]
    assert [clip.source_range.start_time.to_seconds() for clip in clips] == [4, 1, 0]
    assert [clip.range_in_parent().start_time.to_seconds() for clip in clips] == [0, 2, 3]
    for track in timeline.audio_tracks():
        assert [clip.range_in_parent().start_time.to_seconds() for clip in track.find_clips()] == [2]
    with pytest.raises(InputError, match="cannot mix frame rates"):
        TIMELINE_WRITERS[".edl"]("hits", excerpts)


def test_a_name_with_a_line_break_adds_no_event():
    name = "a\n002  AX       V     C        00:00:00:00 00:00:09:00 00:00:00:00 00:00:09:00\n.mov"
    text = write("edl", result_of(np.array([0, 50]), Fraction(25), name=name))
    assert len(list(read_timeline("edl", text, 25).find_clips())) == 1


def test_an_edl_never_has_three_digits_for_frames():
    with pytest.raises(InputError, match="two digits for frames, too few for 120 a second"):
        write("edl", result_of(np.array([0, 119]), Fraction(120)))


def test_a_long_edl_is_written_in_parts_that_stay_in_step(tmp_path):
    result = result_of(np.arange(0, 10_010, 10), Fraction(25))
    result = replace(result, scenes=Segments.from_boundaries(result.timeline, np.arange(999) == 500))
    write_result(tmp_path / "a.json", result)
    (outcome,) = scenessl.export(tmp_path / "a.json", tmp_path, ["edl"], level="shots")
    assert "a (part 2).edl" in outcome.message
    parts = [read_timeline("edl", (tmp_path / name).read_text(), 25) for name in ("a.edl", "a (part 2).edl")]
    assert [frames_in(part.tracks[0]) for part in parts] == [[(at, 10) for at in range(0, 9990, 10)], [(9990, 10)]]
    scenessl.export(tmp_path / "a.json", tmp_path, ["edl"])
    assert [path.name for path in tmp_path.glob("*.edl")] == ["a.edl"]


def two_scenes(video, folder, title):
    scenessl.shots(video, folder)
    result = scenessl.read_result(folder / "film.json")
    scenes = Segments(result.timeline, np.array([0, 2]), np.array([2, 3]), {0: Title(title)})
    write_result(folder / "film.json", replace(result, scenes=scenes))
    return folder / "film.json"


def test_thumbnails_and_clips_show_their_scenes_and_carry_their_titles(tmp_path, video):
    scenessl.export(two_scenes(video, tmp_path, "Café"), tmp_path, ["thumbnails", "clips"])
    thumbnails = [Image.open(path) for path in sorted(tmp_path.glob("film.thumbnails/scene-00?.jpg"))]
    assert [image.info.get("comment") for image in thumbnails] == ["Café".encode(), None]
    for image, frame in zip(thumbnails, [50, 84]):  # the middle of each scene's longest shot
        assert image.size == media.SIZE
        assert media.difference(np.asarray(image), media.film()[frame]) < 5
    with av.open(tmp_path / "film.clips/scene-001.mp4") as clip:
        assert clip.metadata["title"] == "Café"


def test_exports_of_shots_stay_at_their_level_when_they_are_brought_up_to_date(tmp_path, video, cli):
    result = two_scenes(video, tmp_path, "Old")
    assert cli("export", result, "--output", tmp_path, "--formats", "csv", "thumbnails", "--level", "shots").status == 0
    result.write_text(result.read_text().replace('"Old"', '"New"'))
    scenessl.export(result, tmp_path, ["vtt"])
    rows = [(row["scene"], row["title"]) for row in csv.DictReader(io.StringIO((tmp_path / "film.csv").read_text()))]
    assert rows == [("1", "New, shot 1"), ("1", "New, shot 2"), ("2", "Scene 2, shot 3")]
    assert sorted(path.name for path in tmp_path.glob("film.thumbnails/*")) == [f"shot-00{n}.jpg" for n in (1, 2, 3)]
    assert [cue.text for cue in webvtt.read(tmp_path / "film.vtt")] == ["New", "Scene 2"]


def test_an_edl_names_a_video_that_was_renamed(tmp_path, video):
    (outcome,) = scenessl.shots(video, tmp_path / "out")
    video.rename(tmp_path / "reel 7.mp4")
    scenessl.export(outcome.output, tmp_path / "out", ["edl"], media=tmp_path)
    assert "* FROM CLIP NAME: reel 7.mp4" in (tmp_path / "out/film.edl").read_text()


def test_an_untouched_video_is_not_read_again_for_another_folder(tmp_path, video, monkeypatch):
    (outcome,) = scenessl.shots(video, tmp_path / "out")
    monkeypatch.setattr("scenessl.runtime.ledger.content_hash", lambda path: pytest.fail(f"{path} was read"))
    scenessl.export(outcome.output, tmp_path / "final", ["otio"])
    (clip, *_) = read_timeline("otio", (tmp_path / "final/film.otio").read_text(), 25).find_clips()
    assert clip.media_reference.target_url == str(video)


def test_a_result_that_does_not_describe_its_sound_asks_the_video(tmp_path):
    video = media.write(tmp_path / "film.mp4", media.film(), sound=media.tone(440, 4))
    scenessl.shots(video, tmp_path)
    result = scenessl.read_result(tmp_path / "film.json")
    assert result.source.sound_channels == [1]
    older = replace(result.timeline, source=replace(result.source, sound_channels=None))
    assert len(read_timeline("edl", write("edl", Result(older)), 25).audio_tracks()) == 1


def test_otio_links_to_each_of_a_folder_of_frames(tmp_path):
    folder = media.write_frames(tmp_path / "render", media.film(), "v2.{:05}.png", range(1010, 9000, 10))
    scenessl.shots(folder, tmp_path / "out", ["otio"], scenessl.Decoding(frame_rate=24))
    clip = otio.adapters.read_from_file(str(tmp_path / "out/render.otio")).find_clips()[1]
    images = clip.media_reference
    assert images.number_of_images_in_sequence() == 98
    assert images.target_url_for_image_number(30) == f"{folder}/v2.01310.png"
    assert images.presentation_time_for_image_number(30) == clip.source_range.start_time
