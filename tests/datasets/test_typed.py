"""Files as people type them and spreadsheets save them."""

import json
from dataclasses import replace

import numpy as np
import pytest

import scenessl
from scenessl.core.errors import reading
from scenessl.core.labels import UNKNOWN
from scenessl.core.segments import Result, Segments
from scenessl.core.timeline import Source, Timeline
from scenessl.datasets.detections import Detections
from scenessl.datasets.labels import SceneLabels, read_scenes
from scenessl.datasets.shot_lists import read_shot_list
from scenessl.runtime.recipes import resolve
from scenessl.store.results import write_result

# Twelve shots of ten seconds.
FILM = Timeline.from_frames(np.arange(12)[:, None] * 250 + [0, 250], 25)
TITLES = ["The long way in", "Tea, again", "Café"]


def put(folder, text, encoding="utf-8", name="film.txt"):
    (folder / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    return folder / name


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("0:00 The long way in\n0:30 Tea, again\n1:10 Café\n", "utf-8"),
        ("Chapters\n(0:00) The long way in\n0:30 - Tea, again\n1:10 Cafe\u0301\n", "utf-8"),
        ("The long way in 0:00\nTea, again 0:30\nCafé - 1:10\n", "utf-8"),
        ("start\ttitle\n0\tThe long way in\n30.5\tTea, again\n69.75\tCafé\n", "utf-16"),
        ("start;title\n0;The long way in\n30,5;Tea, again\n69,75;Café\n", "cp1252"),
        ('Title,Start frame\nThe long way in,0\n"Tea, again",750\nCafé,1750\n', "utf-8-sig"),
    ],
)
def test_scenes_keep_their_titles(tmp_path, text, encoding):
    scenes = read_scenes(put(tmp_path, text, encoding), FILM)
    assert scenes.start.tolist() == [0, 3, 7]
    assert [scenes.titles[scene].text for scene in range(3)] == TITLES


@pytest.mark.parametrize(
    "text", ["0:30, 1:10", "0:30,1:10", "0:30 1:10", "start\n0\n30\n74,9\n", "start\n29,5\n70,2\n", "0\n29,5\n70,2\n"]
)
def test_every_start_is_read_whole(tmp_path, text):
    assert read_scenes(put(tmp_path, text), FILM).start.tolist() == [0, 3, 7]


def test_utf_8_is_never_taken_for_another_encoding(tmp_path):
    assert read_scenes(put(tmp_path, "0:00 ½\n"), FILM).titles[0].text == "½"


def test_a_decimal_comma_decides_the_shot(tmp_path):
    assert read_scenes(put(tmp_path, "start\n0\n35,9\n"), FILM).start.tolist() == [0, 4]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("O:30\n0:50\n1:10\n", "line 1: 'O:30' is not a time"),
        ("Opening l:30\nEnd 1:50\n", "line 1"),
        ("0.00\n0.30\n1.10\n", "all fall inside the first shot"),
        ("0\n0.000347\n0.00081\n", "all fall inside the first shot"),
        ('start,title\n0,"One\n30"\n', "line 2: a quote is not closed"),
        ("0:00\n0:75\n", "line 2: '0:75' is not a time"),
        ("0:00:00\n0:60:01.50\n", "line 2: '0:60:01.50' is not a time"),
        ("00:00:00:00\n00:00:41:25\n", "line 2: there is no timecode 00:00:41:25 at 25 frames"),
        ("00:00:00:00\n00:00:71:00\n", "line 2: there is no timecode"),
        ("minutes\n11\n25\n", "says 'minutes'"),
        ("start,start\n30,40\n70,80\n", "two columns are named 'start'"),
    ],
)
def test_what_cannot_be_right_is_refused(tmp_path, text, cause):
    with pytest.raises(scenessl.SceneSSLError, match=rf"film\.txt.*{cause}"):
        read_scenes(put(tmp_path, text), FILM)


@pytest.mark.parametrize(
    "text", ["seconds\n2\n3\n", "0:02\n0:03\n", "0\n2.01\n3\n", "Start (s),End (s)\n0,2\n2,3\n3,4\n"]
)
def test_a_shot_list_in_seconds_is_not_read_as_frames(tmp_path, text):
    shots = read_shot_list(put(tmp_path, text)).placed(FILM.source, "film")
    assert shots.frames[:, 0].tolist() == [0, 50, 75]


def test_a_semicolon_marks_drop_frame_for_a_film_that_has_no_timecode(tmp_path):
    # An hour of drop-frame timecode is 107,892 frames, and 108,000 without it.
    film = Timeline.from_frames([[0, 107892], [107892, 108000], [108000, 109000]], 29.97)
    assert read_scenes(put(tmp_path, "00:00:00;00\n01:00:00;00\n"), film).start.tolist() == [0, 1]
    assert read_scenes(put(tmp_path, "00:00:00:00\n01:00:00:00\n"), film).start.tolist() == [0, 2]
    with pytest.raises(scenessl.InputError, match="no timecode 00:01:00;01"):
        read_scenes(put(tmp_path, "00:00:00;00\n00:01:00;01\n"), film)


def test_a_no_break_space_is_a_space(tmp_path):
    assert Detections([put(tmp_path, "video,start,end,label\na,1,2,pour\xa0tea\n")]).classes == ["pour tea"]
    assert read_scenes(put(tmp_path, "0:00\xa0One\n0:30\xa0Two\n"), FILM).titles[1].text == "Two"


def test_labels_and_timelines_of_a_stretch(tmp_path):
    source = Source("/film.mp4", "a", "25", [64, 36], duration=120.0)
    film = replace(FILM, source=source)
    stretch = Timeline(4, film.frames[2:6], film.seconds[2:6], source)
    write_result(tmp_path / "film.json", Result(stretch, scenes=Segments.from_boundaries(stretch, np.arange(3) == 1)))
    assert SceneLabels(tmp_path).read("film", film).tolist() == [[UNKNOWN] * 2 + [0, 1, 0] + [UNKNOWN] * 6]
    for text, starts in (("0:00\n0:30\n1:50\n", [0, 1]), ("0:00\n0:10\n", [0]), ("1:50\n", [0])):
        assert read_scenes(put(tmp_path, text), stretch).start.tolist() == starts
    with pytest.raises(scenessl.MismatchError, match="the film has 120 seconds"):
        read_scenes(put(tmp_path, "0:00\n3:00\n"), stretch)


def test_actions_with_cells_to_spare_or_two_spellings_of_an_accent(tmp_path):
    header = "video-id,t-start,t-end,label\n"
    for top, line in ((header, 2), ("", 1)):
        with pytest.raises(scenessl.InputError, match=f"line {line}: has (more|too many)"):
            Detections([put(tmp_path, top + "a,1,5,6,25,pour\n")])
    assert Detections([put(tmp_path, header + "a,1,2,caf\xe9\na,3,4,cafe\u0301\n")]).classes == ["café"]


def test_a_repeated_key_in_a_recipe_is_refused(tmp_path):
    recipe = put(tmp_path, "objective:\n  name: byol\nsteps: 3\nobjective:\n  dim: 64\n", name="recipe.yaml")
    with pytest.raises(scenessl.InputError, match="line 4: objective is given twice"):
        resolve(scenessl.PretrainConfig, "pretrain", recipe, {})


def result_at(path, cuts, signature, fps=25, scene=2):
    edges = np.array([0, *cuts, 1000]) * fps // 25
    timeline = Timeline.from_frames(np.column_stack([edges[:-1], edges[1:]]), fps)
    timeline = replace(timeline, source=Source("/film.mp4", signature, str(fps), [64, 36]))
    write_result(path, Result(timeline, scenes=Segments.from_boundaries(timeline, np.arange(len(cuts)) == scene - 1)))
    return path


def test_another_copys_result_is_truth_but_not_another_films(tmp_path):
    found = result_at(tmp_path / "found.json", [100, 400, 700], "a")
    for cuts, fps in (([101, 399, 700, 900], 25), ([100, 400, 700], 50)):
        assert scenessl.evaluate("scenes", found, result_at(tmp_path / "copy.json", cuts, "b", fps))["f1"] == 1
    for kind in ("scenes", "shots"):
        with pytest.raises(scenessl.MismatchError, match=r"other\.json: describes another film"):
            scenessl.evaluate(kind, found, result_at(tmp_path / "other.json", [150, 400, 800], "c"))


def test_a_persons_scenes_for_another_copy_outrank_a_methods_for_this_one(tmp_path):
    found = result_at(tmp_path / "found/film.json", [100, 400, 700], "a")
    result_at(tmp_path / "truth/proxy.json", [100, 400, 700], "a")
    truth = result_at(tmp_path / "truth/film.json", [100, 400, 700], "b", scene=1)
    truth.write_text(json.dumps(json.loads(truth.read_text()) | {"corrected": True}))
    assert scenessl.evaluate("scenes", found, truth.parent)["f1"] == 0


def test_a_correction_of_the_shots_is_truth_for_the_same_file(tmp_path):
    found = result_at(tmp_path / "found.json", [100, 400, 700], "a")
    assert scenessl.evaluate("scenes", found, result_at(tmp_path / "true.json", [390], "a", scene=1))["f1"] == 1


def test_a_bug_of_ours_is_not_blamed_on_the_file(tmp_path):
    for bug in (KeyError, TypeError, IndexError, ValueError):
        with pytest.raises(bug) as raised, reading("a.json", "labels"):
            raise bug("ours")
        assert not isinstance(raised.value, scenessl.SceneSSLError)
    path = put(tmp_path, json.dumps({"a": {"annotations": [{"label": "run", "segment": [1]}]}}), name="a.json")
    with pytest.raises(scenessl.InputError, match=r"a\.json: .*annotations\[0\]\.segment"):
        Detections([path])
