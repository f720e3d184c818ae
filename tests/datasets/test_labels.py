import json

import numpy as np
import pytest

import scenessl
from scenessl.core.labels import UNKNOWN
from scenessl.core.timeline import Timeline
from scenessl.datasets.labels import SceneLabels
from scenessl.datasets.shot_lists import read_shot_list

# Six shots of 20 seconds, with scenes starting at shots 0, 2 and 5.
TIMELINE = Timeline.from_frames(np.arange(6)[:, None] * 500 + [0, 500], 25)
LABELS = [0, 1, 0, 0, 1]
ROWS = "0000 0\n0001 1\n0002 0\n0003 0\n0004 -1\n"


def read(path, name="film", timeline=TIMELINE, **options):
    labels = SceneLabels(path, **options)
    labels.select([name])
    return labels.read(name, timeline).tolist()


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        ROWS.strip(),
        ROWS + "0005 -1\n",
        "\ufeff" + ROWS.replace("\n", "\r\n\r\n"),
        ROWS.replace("\n", "\r"),
        "Labels of film 2\n\nShot;Label\n" + ROWS.replace(" ", ";") + ";\n",
        "shot,label,\n" + ROWS.replace(" ", ",").replace("\n", ",\n"),
        "label\tshot\n0\t0\n1\t1\n0\t2\n0\t3\n1\t4\n",
        "0,2,5,6",
        "0\t999\n1000\t2499\n2500\t2999",
        "0 1010\n1010 2300\n2520 2999\n",
        "start\n0\n40\n100\n",
        "0:40\n1:41,5\n".replace(",", "."),
        'Scene,Start time,Note\nOpening,0:00:00,\n"Café, night",0:00:39,long\nEnd,0:01:40,\n',
        "Start;Title\n0;a\n40,2;b\n99,9;c\n",
        "00:00:40:00\n00:01:40:00\n",
        "scene,start (s)\n1,40\n2,100\n",
        "first shot\n2\n5\n",
        "Start frame\n1000\n2500\n",
    ],
)
def test_every_text_form_gives_the_same_labels(tmp_path, text):
    assert read(put(tmp_path / "any.csv", text)) == [LABELS]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (ROWS.replace("0002 0", "0002 x"), "line 3: 'x' is not a whole number"),
        (ROWS.replace("0002 0", "0002 7"), "line 3: the label 7"),
        (ROWS.replace("0002 0\n", ""), "shot 2 is missing"),
        (ROWS + "0005 0\n0006 0\n", "has 7 labels, but the film has 6 shots"),
        ("0,2,5,9", "ends with 9"),
        ("0:40\n0:30\n", "line 2: 0:30 does not come after"),
        ("0:40\nsoon\n1:40\n", "line 2: 'soon' is not a time"),
        ("start\n0:4O\n1:40\n", "line 2: '0:4O' is not a time"),
        ("start,end\n0,40\n40,100\n100,120\n", "if they are seconds"),
        ("1,40\n2,100\n", "line 1: .*mostly in the next row"),
        ("n/a 999\n1000 2499\n2500 2999\n", "line 1: 'n/a'"),
        ("00:40:00\n", "the film has 120 seconds"),
    ],
)
def test_bad_labels_name_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(scenessl.SceneSSLError, match=rf"film\.txt.*{cause}"):
        read(put(tmp_path / "film.txt", text))


def test_uncertain_and_missing_labels(tmp_path):
    path = put(tmp_path / "film.txt", ROWS)
    assert [read(path, uncertain=choice)[0][4] for choice in ("boundary", "within", "skip")] == [1, 0, UNKNOWN]
    assert read(put(path, ROWS[:-8])) == [[0, 1, 0, 0, UNKNOWN]]


def test_movienets_annotation_json(tmp_path):
    scenes = [{"shot": [a, b], "frame": [500 * a, 500 * b]} for a, b in [(0, 2), (2, 5), (5, 6)]]
    put(tmp_path / "annotation/tt0000001.json", {"imdb_id": "tt0000001", "scene": scenes})
    put(tmp_path / "annotation/tt0000002.json", {"imdb_id": "tt0000002", "scene": None})
    assert SceneLabels(tmp_path).select(["tt0000001", "tt0000002"]) == ["tt0000001"]
    assert read(tmp_path, "tt0000001") == [LABELS]


def test_bassls_ndjson_and_scrls_json(tmp_path):
    rows = [line.split() for line in ROWS.splitlines()]
    lines = [{"video_id": "film", "shot_id": shot, "num_shot": 5, "boundary_label": int(label)} for shot, label in rows]
    put(tmp_path / "bassl/anno.test.ndjson", "\n".join(map(json.dumps, lines)))
    put(tmp_path / "scrl.json", {"test": [{"name": "film", "index": 0, "shot_count": 6, "label": rows}]})
    for path in (tmp_path / "bassl", tmp_path / "scrl.json"):
        assert read(path) == [LABELS]
        assert SceneLabels(path).splits == {"test": ["film"]}


def test_bbcs_annotators_are_carried_over_to_other_shots(tmp_path):
    put(tmp_path / "annotations/shots/01_Pole_to_Pole.txt", "0\t480\n500\t1000\n1000\t2499\n2500\t2999")
    put(tmp_path / "annotations/scenes/annotator_0/01_Pole_to_Pole.txt", "0,2,3,4")
    put(tmp_path / "annotations/scenes/annotator_1/01 Pole to Pole.txt", "0,1,4")
    assert read(tmp_path, "01_Pole_to_Pole") == [LABELS, [1, 0, 0, 0, 0]]


def test_ovsd_names_and_the_splits_beside_a_label_folder(tmp_path, movienet):
    put(tmp_path / "Big Film_scenes.txt", "0\t999\n1000\t2499\n2500\t2999")
    assert read(tmp_path, "big_film") == [LABELS]
    for path in ("", "scene318", "scene318/label318"):
        assert SceneLabels(movienet.root / path).splits == movienet.splits


@pytest.mark.parametrize(
    "text",
    [
        "0 29 7 14 21\n30 70 40 50 60\n71 97 77 83 89",
        "0\t30\n30\t71\n71\t98\n",
        "Timecode List:,00:00:01.200,00:00:02.840\n"
        "Scene Number,Start Frame,Start Timecode,Start Time (seconds),"
        "End Frame,End Timecode,End Time (seconds),Length (frames)\n"
        "1,1,00:00:00.000,0.000,30,00:00:01.200,1.200,30\n2,31,00:00:01.200,1.200,71,00:00:02.840,2.840,41\n"
        "3,72,00:00:02.840,2.840,98,00:00:03.920,3.920,27\n",
    ],
)
def test_shot_lists(tmp_path, text):
    assert read_shot_list(put(tmp_path / "a.csv", text)).frames.tolist() == [[0, 30], [30, 71], [71, 98]]


def test_a_list_of_cuts_replaces_detection_and_can_be_scored(tmp_path, video):
    put(tmp_path / "lists/film.cuts.txt", "28\n40~50\n")
    (outcome,) = scenessl.shots(video, tmp_path / "given", decoding=scenessl.Decoding(shots=tmp_path / "lists"))
    assert scenessl.read_result(outcome.output).timeline.frames.tolist() == [[0, 28], [28, 45], [45, 98]]
    scenessl.shots(video, tmp_path / "found", ["csv"])
    assert scenessl.evaluate("shots", tmp_path / "found", tmp_path / "lists")["f1"] == 0.5
    assert scenessl.evaluate("shots", tmp_path / "found/film.csv", tmp_path / "lists", tolerance=1)["f1"] == 0
    assert scenessl.evaluate("shots", tmp_path / "found/film.csv", tmp_path / "found/film.json", tolerance=0)["f1"] == 1


def test_a_test_film_is_held_out_however_its_name_is_spelt(tmp_path):
    put(tmp_path / "labels/film_a.txt", ROWS)
    put(tmp_path / "split.json", {"train": [], "test": ["film_a"]})
    assert SceneLabels(tmp_path / "labels").select(["Film-A"], "test") == ["Film-A"]
