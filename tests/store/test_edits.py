"""Any edit of a result makes it corrected, and is honoured or refused by name."""

import json
from dataclasses import replace

import numpy as np
import pytest

import scenessl
from scenessl.core.segments import Result, Segments
from scenessl.core.timeline import Source, Timeline
from scenessl.store.results import read_either, result_json

EDGES = np.array([0, 25, 50, 75, 100, 150])


def written(seconds=EDGES / 25, ends=(2, 5)):
    source = Source("/films/a.mp4", "0" * 16, "25", [16, 9], timecode="01:00:00:00")
    timeline = Timeline(5, np.c_[EDGES[:-1], EDGES[1:]], np.c_[seconds[:-1], seconds[1:]], source)
    scenes = Segments(timeline, np.array([0, *ends[:-1]]), np.array(ends))
    return result_json(Result(timeline, np.array([0.1, 0.9, 0.2, 0.0]), scenes, "settings"))


@pytest.fixture
def edited(tmp_path):
    """Reads a result after setting the fields at some dotted places."""

    def read(changes, value=None):
        value = value or written()
        for place, new in changes.items():
            *parents, last = [int(key) if key.isdigit() else key for key in place.split(".")]
            holder = value
            for key in parents:
                holder = holder[key]
            holder.insert(last, new) if isinstance(holder, list) else holder.update({last: new})
        (tmp_path / "a.json").write_text(json.dumps(value))
        return read_either(tmp_path / "a.json")

    return read


def test_saving_in_another_style_is_no_edit(edited):
    as_javascript_would = json.loads(json.dumps(written(), sort_keys=True).replace(".0,", ",").replace(".0]", "]"))
    assert not edited({}, as_javascript_would).corrected


@pytest.mark.parametrize(
    ("changes", "ends"),
    [
        ({"scenes.1.start_frame": 75}, [3, 5]),
        ({"scenes.0.end_frame": 25}, [1, 5]),
        ({"scenes.0.end_frame": 75, "scenes.1.start_frame": 75}, [3, 5]),
        ({"scenes.1.start": 4.01}, [4, 5]),
        ({"scenes.0.end_shot": 1, "scenes.1.start_shot": 1}, [1, 5]),
        ({"scenes.2": {"start": 4}}, [2, 4, 5]),
        ({"scenes.1": {"start_frame": 25, "title": "New"}}, [1, 2, 5]),
        ({"scenes.0.end_shot": 1, "scenes.1.start_shot": 1, "scenes.2": {"start": 4}}, [1, 4, 5]),
        ({"shots.0.end_frame": 20, "shots.1.start_frame": 20, "scenes.1.start_frame": 75}, [3, 5]),
        ({"shots.1.end_frame": 60, "shots.2.start_frame": 60, "scenes.1.start_frame": 60}, [2, 5]),
    ],
)
def test_a_scene_moves_by_its_frames_times_or_shots(edited, changes, ends):
    result = edited(changes)
    assert result.corrected
    assert result.scenes.end.tolist() == ends


def test_an_edit_of_shot_numbers_hides_no_edit_of_another_scene(edited):
    value = written(ends=[1, 2, 3, 5])
    del value["scenes"][1]
    assert edited({"scenes.0.end_shot": 2, "scenes.2.start": 4}, value).scenes.end.tolist() == [2, 4, 5]
    with pytest.raises(scenessl.InputError, match=r"start of scene 2 is 3\.7, which is at no cut"):
        edited({"scenes.2.start": 3.7}, value)


@pytest.mark.parametrize(
    "other_edit",
    [{"scenes.0.end_shot": 2, "scenes.1.start_shot": 2}, {"shots.0.end_frame": 20, "shots.1.start_frame": 20}],
)
def test_a_scene_moves_by_its_time_and_frame_together_whatever_else_was_edited(edited, other_edit):
    moved = edited(other_edit | {"scenes.2.start": 4, "scenes.2.start_frame": 100}, written(ends=[1, 3, 5]))
    assert moved.scenes.end.tolist() == [other_edit.get("scenes.0.end_shot", 1), 4, 5]
    with pytest.raises(scenessl.InputError, match=r"start of scene 2 is 3\.6, which is at no cut"):
        edited(other_edit | {"scenes.2.start": 3.6, "scenes.2.start_frame": 90}, written(ends=[1, 3, 5]))


def test_a_note_stays_with_what_was_moved_or_added(edited):
    scenes = result_json(edited({"scenes.1.start": 3, "scenes.1.note": "a", "scenes.2": {"start": 4, "note": "b"}}))
    assert [scene.get("note") for scene in scenes["scenes"]] == [None, "a", "b"]
    timeline = Timeline.from_frames([[0, 25], [25, 50]], 25)
    value = result_json(scenessl.Actions.on(timeline, "finch", scenessl.Spans.of_units(timeline, np.arange(2))))
    actions = result_json(edited({"segments.2": {"start": 0.4, "end": 0.8, "label": "run", "note": "c"}}, value))
    assert [segment.get("note") for segment in actions["segments"]] == [None, "c", None]


def test_a_cut_moves_by_its_frames_under_the_checksum_of_release_0_2_0(edited):
    value = written()
    value["checksum"] = value["checksum"].partition("-")[0]
    assert not edited({}, value).corrected
    result = edited({"shots.1.end_frame": 60, "shots.2.start_frame": 60}, value)
    assert result.scenes.spans()[0].items() >= {"end": 2.4, "end_frame": 60}.items()


@pytest.mark.parametrize(
    "changes", [{"shots.1.end_frame": 60, "shots.2.start_frame": 60}, {"shots.1.end": 2.4, "shots.2.start": 2.4}]
)
def test_a_cut_moves_by_its_frames_or_its_times(edited, changes):
    result = edited(changes)
    assert result.corrected
    assert result.scenes.spans()[0].items() >= {"end": 2.4, "end_frame": 60}.items()


@pytest.mark.parametrize(
    ("changes", "exported"),
    [
        ({"scenes.1.title": "The chase"}, "The chase"),
        ({"source.timecode": "10:00:00:00"}, "10:00:02:00"),
        ({"boundary_scores": [0.5] * 4}, "01:00:02:00"),
        ({"shots.1.transition": "wipe"}, "01:00:02:00"),
    ],
)
def test_other_edits_are_noticed_and_exported(tmp_path, edited, changes, exported):
    assert edited(changes).corrected
    scenessl.export(tmp_path / "a.json", tmp_path / "out", ["edl"])
    assert exported in (tmp_path / "out/a.edl").read_text()


def test_fields_of_ones_own_are_kept(edited):
    result = edited({"checked by": "me", "scenes.1.note": "reshoot", "shots.0.take": 3, "source.reel": "A1"})
    assert result.corrected
    again = result_json(replace(result, scenes=Segments(result.timeline, np.array([0, 1, 2]), np.array([1, 2, 5]))))
    assert (again["checked by"], again["scenes"][2]["note"], again["shots"][0]["take"]) == ("me", "reshoot", 3)
    assert again["source"]["reel"] == "A1"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"scenes.1.start_frame": 60}, "start_frame of scene 1 is 60, which is at no cut; the nearest is 50"),
        ({"scenes.1.start_frame": 75, "scenes.1.start": 4}, "scene 1 name different cuts"),
        ({"scenes.0.start_frame": 25}, "scene 0 covers shots 1 to 2"),
        ({"scenes.1.start_shot": 3}, "scene 1 has a start_shot"),
        ({"shots.1.end_frame": 60}, "shot 1 ends after the next one starts"),
        ({"shots.1.end_frame": 40, "shots.1.end": 1.2}, "times of shot 1 disagree"),
        ({"source.fps": "30"}, "fps"),
        ({"source.timecode": "1 hour"}, "timecode '1 hour'"),
        ({"source.timecode": "01:00:00:99"}, "timecode '01:00:00:99'"),
        ({"scenes.0.note": float("nan")}, "NaN"),
        ({"duration": 9}, "'duration' is where the last shot ends"),
        ({"scenes.0.title": ["a"]}, r"scenes\[0\].title"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(edited, changes, cause):
    with pytest.raises(scenessl.InputError, match=f"a.json.*{cause}"):
        edited(changes)


def test_times_are_never_guessed_where_the_frame_rate_varies(edited):
    varying = np.array([0, 1, 2.5, 4, 4.5, 9])
    assert not edited({}, written(varying)).corrected
    with pytest.raises(scenessl.InputError, match="frame rate varies"):
        edited({"shots.1.end_frame": 60, "shots.2.start_frame": 60}, written(varying))


def test_an_edit_of_an_actions_source_is_noticed(edited):
    timeline = Timeline.from_frames([[0, 25], [25, 50]], 25)
    actions = scenessl.Actions.on(timeline, "finch", scenessl.Spans.of_units(timeline, np.arange(2)))
    assert not edited({}, result_json(actions)).corrected
    assert edited({"source.timecode": "10:00:00:00"}, result_json(actions)).corrected


@pytest.mark.parametrize("frames", [None, np.zeros((0, 2), int)])
def test_finding_no_action_is_no_edit_but_removing_the_last_is(edited, frames):
    timeline = Timeline.from_frames([[0, 25], [25, 50]], 25)
    nothing = scenessl.Actions.on(timeline, "t3al", scenessl.Spans([], np.zeros((0, 2)), frames, np.zeros(0)))
    assert not edited({}, result_json(nothing)).corrected
    some = replace(nothing, segments=scenessl.Spans.of_units(timeline, np.arange(2)))
    assert edited({"segments": []}, result_json(some)).corrected


def test_one_action_moves_by_its_frames_while_another_moves_by_its_times(edited):
    timeline = Timeline.from_frames([[0, 25], [25, 50]], 25)
    value = result_json(scenessl.Actions.on(timeline, "finch", scenessl.Spans.of_units(timeline, np.arange(2))))
    spans = edited({"segments.0.end_frame": 10, "segments.1.start": 1.6}, value).segments
    assert (spans.seconds.tolist(), spans.frames.tolist()) == ([[0, 0.4], [1.6, 2]], [[0, 10], [40, 50]])
