import json

import numpy as np
import pytest

import scenessl
from scenessl.commands.inputs import find_sequences
from scenessl.datasets.clicks import Click, read_clicks
from scenessl.datasets.detections import Detections
from scenessl.datasets.frame_labels import read_frame_labels
from scenessl.store.sequences import oriented, read_sequence

NAME = "video_test_0000004"
ACTION = {"label": "GolfSwing", "segment": [1.5, 3]}
QUOTED = {"label": "GolfSwing", "segment": ["1.5", "3"]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("GolfSwing_test.txt", f"{NAME}  1.5 3.0\n"),
        ("a.json", {"database": {NAME: {"subset": "Test", "duration": 9, "annotations": [ACTION]}}}),
        ("a.json", {"database": {NAME: {"subset": "validation", "duration": "9", "annotations": [QUOTED]}}}),
        ("a.json", {NAME: {"duration_second": 9, "annotations": [QUOTED]}}),
        ("a.json", {"version": "1.3", "results": {NAME: [ACTION | {"score": 2}]}}),
        ("a.csv", f"My labels\n\nLabel;Video-ID;T-Start;T-End\nGolfSwing;v_{NAME}.mp4;1,5;0:03\n;;;\n"),
        ("a.csv", f"{NAME},1.5,3,0.25,GolfSwing\n"),
        ("a.txt", f"{NAME} 1.5 3 GolfSwing 0.25\n"),
    ],
)
def test_every_dialect_gives_the_same_action(tmp_path, name, content):
    (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
    video = Detections([tmp_path]).find(NAME)
    assert (video.split, video.labels, video.seconds) == ("test", ["GolfSwing"], [(1.5, 3)])


@pytest.mark.parametrize(
    ("content", "click"),
    [
        (
            "\ufeffURLID,URL,TagID,Tag,Start,End,Time,State\na,a.mp4,20,background_background,21.5,21.5,1,1",
            (21.5, 0, None),
        ),
        ("a,68.9,Billiards\n\n", (68.9, False, "Billiards")),
        ("class,class_index,start_frame,stop_frame,video_id,point\nDiving,7,10,90,a,55", (55, True, "Diving")),
    ],
)
def test_click_files(tmp_path, content, click):
    (tmp_path / "clicks.txt").write_text(content)
    assert read_clicks(tmp_path / "clicks.txt") == {"a": [Click(*click)]}


@pytest.mark.parametrize(
    "content",
    [
        "SIL\nSIL\ntake_cup\n",
        "### Frame level recognition: ###\nSIL SIL take_cup",
        "1-2 SIL\n3-3 take_cup\n",
        "0,2,SIL\n2,3,take_cup",
        "SIL SIL take_cup",
        "label,end,start\nSIL,2.0,1.0\ntake cup,3.0,3.0\n",
        "1,2,SIL,0\n3,3,take_cup,4\n",
        "Frame;Label\r\n0;sil\r\n1;SIL\r\n2;Take cup\r\n",
    ],
)
def test_frame_label_files(tmp_path, content):
    (tmp_path / "video").write_text(content)
    assert read_frame_labels(tmp_path / "video").tolist() == ["sil", "sil", "takecup"]


def test_time_is_never_taken_to_be_the_longer_side(tmp_path):
    def shape(*stored, rows=None, **known):
        np.save(tmp_path / "a.npy", np.ones(stored, np.float16))
        return read_sequence([tmp_path / "a.npy"], rows or scenessl.Rows(), **known).vectors.shape

    assert shape(2048, 634) == shape(634, 2048) == (634, 2048)
    assert shape(2048, 3001) == (3001, 2048)
    assert shape(64, 900, count=901) == shape(64, 900, dim=64) == (900, 64)
    assert shape(2048, 64, rows=scenessl.Rows(layout="time-first")) == (2048, 64)
    for width in (10, 48, 64):
        with pytest.raises(scenessl.InputError, match="either side"):
            shape(2048, width)
    np.save(tmp_path / "b.npy", np.ones((2048, 70)))
    assert oriented(scenessl.Rows(), sorted(tmp_path.glob("*.npy"))).layout == "time-last"


def test_rows_are_placed_in_time_as_each_tool_means_them(tmp_path):
    for stream in ("rgb", "flow"):
        (tmp_path / stream).mkdir()
        np.save(tmp_path / stream / "a.npy", np.full((5 + len(stream), 3), len(stream)))
    (item,) = find_sequences(tmp_path)
    joined = read_sequence([item.path, *item.others], scenessl.Rows(4 / 30, 16 / 30, 30))
    assert joined.vectors.tolist() == [[3, 3, 3, 4, 4, 4]] * 8
    assert joined.timeline.frames[1:].mean(axis=1).tolist() == [4 * row + 8 for row in range(1, 8)]
    np.savez(tmp_path / "b.npz", feat_spa=np.ones((3, 10)), feat_tem=np.ones((3, 10)), fps=30, duration=20)
    backtal = read_sequence([tmp_path / "b.npz"], scenessl.Rows())
    assert (backtal.vectors.shape, backtal.timeline.seconds[-1].tolist()) == ((10, 6), [18, 20])
    np.savez(tmp_path / "c.npz", feature=np.ones((2, 10, 3)), frame_cnt=160)
    assert read_sequence([tmp_path / "c.npz"], scenessl.Rows(fps=25)).timeline.frames[-1].tolist() == [144, 160]


def test_a_data_sets_root_gives_the_features_the_orientation_and_k(tmp_path, cli):
    random, truth = np.random.default_rng(0), np.repeat([0, 1, 2], [50, 20, 30])
    for folder in ("features", "groundTruth"):
        (tmp_path / folder).mkdir()
    np.save(tmp_path / "features" / "S1_Tea_C1.npy", (np.eye(3, 300)[truth] + 0.01 * random.normal(size=(100, 300))).T)
    (tmp_path / "groundTruth" / "S1_Tea_C1.txt").write_text("".join(f"step{label}\n" for label in truth))
    cli("actions", "cluster", tmp_path, "--labels", tmp_path, "--output", tmp_path / "out")
    scores = cli("evaluate", "segmentation", tmp_path / "out", "--truth", tmp_path, "--json").json
    assert (scores["mof"], scores["matching"], scores["equal_split"]["mof"]) == (1, "video", 0.81)


@pytest.mark.parametrize(
    "content",
    [
        "clip,start_frame,end_frame,label\na,1,2,x",
        "name,start,duration,label\na,1,2,x",
        "a,n/a,2,x\na,3,4,x",
        "a,1,2,nan,x\na,3,4,1,x",
    ],
)
def test_columns_are_not_guessed(tmp_path, content):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(scenessl.InputError, match=r"a\.csv"):
        Detections([tmp_path])


def test_a_tables_test_videos_are_not_trained_on(tmp_path):
    (tmp_path / "a.csv").write_text("video,start (s),end (s),label,subset\na.mpg,1,2,x,training\nb,1,2,x,testing")
    assert {name: video.seconds for name, video in Detections([tmp_path]).for_training(["a", "b"], None).items()} == {
        "a": [(1, 2)]
    }


def test_edited_times_or_frames_carry_over_to_the_other(tmp_path):
    np.savez(tmp_path / "a.npz", features=np.repeat(np.eye(2), 50, axis=0), fps=10)
    (outcome,) = scenessl.cluster_actions(tmp_path / "a.npz", tmp_path / "out", 2)
    value = json.loads(outcome.output.read_text())
    first, second = value["segments"]
    for edited in (first | {"end": 3.0}, first | {"end_frame": 30}, {"start": 0, "end": 3, "label": 0}):
        outcome.output.write_text(json.dumps(value | {"segments": [edited, second]}))
        assert scenessl.read_actions(outcome.output).segments.rows() == [first | {"end": 3, "end_frame": 30}, second]


def test_numbers_are_not_taken_for_classes_unasked(tmp_path):
    (tmp_path / "groundTruth").mkdir()
    for name, text in {"groundTruth/a": "run\neat\n", "mapping.txt": "0 run\n1 eat\n", "a.txt": "1.0\n0.0\n"}.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(scenessl.InputError, match="clusters or classes"):
        scenessl.evaluate("segmentation", tmp_path / "a.txt", tmp_path)
    scores = [
        scenessl.evaluate("segmentation", tmp_path / "a.txt", tmp_path, matching=own)["mof"]
        for own in ("none", "video")
    ]
    assert scores == [0, 1]


def test_detections_as_frame_labels_fill_the_video_and_the_surest_wins(tmp_path):
    keys = ("start_frame", "end_frame", "label", "score")
    segments = [dict(zip(keys, own)) for own in [(0, 2, "a", 0.9), (1, 3, "b", 0.1)]]
    (tmp_path / "a.json").write_text(json.dumps({"format": 1, "frames": 4, "segments": segments}))
    assert read_frame_labels(tmp_path / "a.json").tolist() == ["a", "a", "b", "background"]


def test_the_header_that_pandas_writes_is_no_row(tmp_path):
    (tmp_path / "a.csv").write_text("0,1,2\n0.5,1.5,2.5\n")
    assert scenessl.read_features(tmp_path / "a.csv").vectors.tolist() == [[0.5, 1.5, 2.5]]
