"""Whatever is done to a file, reading and using it ends in a result or in an error of our own."""

import json
import os
import pickle
import tarfile
import tempfile
import zipfile
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import scenessl
from scenessl.datasets.clicks import read_clicks
from scenessl.datasets.movienet import Film, ingest_film
from scenessl.datasets.pickles import read_feature_pickle
from scenessl.runtime.images import encode_jpeg
from scenessl.runtime.recipes import resolve
from tests import media

fuzzing = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 40)))
ODD = [
    None,
    True,
    -1,
    0,
    1,
    2.5,
    1e300,
    10**30,
    float("nan"),
    float("inf"),
    "",
    "x",
    "1/0",
    "-1",
    "\0",
    "\ud800",
    [],
    {},
]
ODD += [[1], [[1, 2]], [2, 1], {"a": 1}, "gone"]
PIECES = ["", *'\n,;\t -~:."\0#²', "9" * 30, "1e999", "nan", "-1", "0", "label", "start", "###", "٣"]
EXPORTS = ["csv", "chapters", "vtt", "edl", "otio", "html", "json"]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value))[:2] if isinstance(value, list) else []:
        yield value, key
        yield from places(value[key])


def with_odd_values(value, random):
    value = json.loads(json.dumps(value))
    for _ in range(random.integers(1, 3)):
        if found := list(places(value)):
            holder, key = found[random.integers(len(found))]
            holder[key] = json.loads(json.dumps(ODD[random.integers(len(ODD))]))
            if holder[key] == "gone":
                del holder[key]
    return value


def mistyped(text, random):
    for _ in range(random.integers(1, 4)):
        at = random.integers(len(text) + 1)
        text = text[:at] + PIECES[random.integers(len(PIECES))] + text[at + random.choice([0, 1, 1, 4, 99]) :]
    return text


def flip_a_byte(path, random, within=None):
    content = bytearray(path.read_bytes())
    content[random.integers(within or len(content))] = random.integers(256)
    path.write_bytes(content)


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    """A film with features, scenes and actions."""
    folder = tmp_path_factory.mktemp("good")
    scenessl.shots(media.write(folder / "film.mp4", media.film()), folder / "shots")
    (folder / "film.mp4").unlink()
    frames = [[0, 30], [30, 71], [71, 98]]
    np.savez(folder / "film.npz", features=np.eye(3, 4), frames=frames, fps=25)
    scenessl.segment(folder / "film.npz", folder / "scenes", scenes=2)
    scenessl.cluster_actions(folder / "film.npz", folder / "actions", 2)
    (folder / "found.csv").write_text("video-id,t-start,t-end,score,label\nfilm,0,1,0.5,run\n")
    return folder


def uses(good, path):
    """Everything that would take a file of text."""
    out = path.parent / "out"
    return {
        "export": lambda: scenessl.export(path, out, EXPORTS),
        "scene truth": lambda: scenessl.evaluate("scenes", good / "scenes", path),
        "scenes": lambda: scenessl.evaluate("scenes", path, good / "scenes"),
        "shots": lambda: scenessl.evaluate("shots", good / "shots", path),
        "detection truth": lambda: scenessl.evaluate("detections", good / "found.csv", path, protocol="thumos"),
        "detections": lambda: scenessl.evaluate("detections", path, good / "found.csv"),
        "segmentation": lambda: scenessl.evaluate("segmentation", path, path),
        "mapping": lambda: scenessl.evaluate("segmentation", good / "actions", good / "actions", mapping=path),
        "clicks": lambda: read_clicks(path),
        "segment": lambda: scenessl.segment(path, out, formats=EXPORTS),
        "cluster": lambda: scenessl.cluster_actions(path, out / "actions", formats=EXPORTS),
        "pickle": lambda: list(read_feature_pickle(path)),
        "keyframes": lambda: ingest_film(Film("tt0000001", path, None, None), path.with_name("a.shard"), ""),
        "index": lambda: scenessl.index(path, output=out / "index"),
    }


def attempt(good, name, content, names):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / name
        content(path) if callable(content) else path.write_bytes(content.encode("utf-8", "replace"))
        for use in names.split(", "):
            with suppress(scenessl.SceneSSLError):
                json.dumps(uses(good, path)[use](), allow_nan=False, default=str)


TEXTS = [
    ("0000 0\n0001 1\n", "scene truth"),
    ("Scene,Start\n1,0:00\n2,00:00:02:21\n", "scene truth"),
    ("0,2,3\n", "scene truth"),
    ("0:00 One, two\n0:02 Three\n", "scene truth, shots"),
    ("seconds\n1.2\n2.8\n", "scene truth, shots"),
    ("0 29\n30 70\n71 97\n", "scene truth, shots"),
    ("30\n69~73\n", "shots, scene truth"),
    ("video-id,t-start,t-end,score,label\nfilm,0,1.5,0.5,run\nfilm,2,3,1,run\n", "detection truth, detections, clicks"),
    ("film 0 1.5 run 0.5\nfilm 2 3 run 1\n", "detection truth, detections, clicks"),
    ("film,1.5,run\nfilm,2,eat\n", "clicks, detections"),
    ("run\nrun\neat\n", "segmentation"),
    ("1-20 run\n21-30 eat\n", "segmentation"),
    ("0 run\n1 eat\n", "mapping, segmentation"),
    ("0.5 1 2\n3 4e1 5\n1 1 0\n", "segment, cluster, index"),
]


@pytest.mark.parametrize(("text", "names"), TEXTS)
@fuzzing
@given(st.integers(0, 2**32))
def test_text(good, text, names, seed):
    attempt(good, "film.txt", mistyped(text, np.random.default_rng(seed)), names)


ACTION = {"label": "run", "segment": [0, 1], "score": 1, "label_id": 0}
DOCUMENTS = [
    ("shots", "export, shots"),
    ("scenes", "export, scenes, scene truth"),
    ("actions", "export, detections, segmentation"),
    ({"database": {"film": {"subset": "test", "duration": 4, "annotations": [ACTION]}}}, "detection truth, detections"),
    (
        {"imdb_id": "a", "scene": [{"shot": [0, 1], "frame": [0, 30]}, {"shot": [1, 3], "frame": [30, 98]}]},
        "scene truth",
    ),
    ({"test": [{"name": "film", "label": [["0000", 0], ["0001", 1]]}]}, "scene truth"),
]


@pytest.mark.parametrize(("document", "names"), DOCUMENTS)
@fuzzing
@given(st.integers(0, 2**32))
def test_json(good, document, names, seed):
    value = json.loads((good / document / "film.json").read_text()) if isinstance(document, str) else document
    attempt(good, "film.json", json.dumps(with_odd_values(value, np.random.default_rng(seed))), names)


ARRAYS = [
    np.eye(3),
    np.ones((3, 2), int),
    np.zeros((0, 2)),
    np.ones((3, 0)),
    np.ones((2, 3, 2)),
    np.arange(6).reshape(3, 2),
]
ARRAYS += [
    np.array(own) for own in (0, -1, 25, 1e300, np.nan, "x", "{}", [1, 2], [[None]], [[1j]], [[3e38, -3e38]] * 3)
]
KEYS = ["features", "frames", "fps", "seconds", "origin", "feature", "feat_spa", "feat_tem", "duration", "frame_cnt"]


@settings(max_examples=3 * fuzzing.max_examples)
@given(st.integers(0, 2**32))
def test_arrays(good, seed):
    random = np.random.default_rng(seed)
    arrays = dict(np.load(good / "film.npz")) if seed % 2 else {"features": np.eye(3)}
    arrays |= {KEYS[random.integers(len(KEYS))]: ARRAYS[random.integers(len(ARRAYS))] for _ in range(seed % 3)}

    def write(path):
        np.savez(path, **arrays)
        if not seed % 3:
            flip_a_byte(path, random)

    attempt(good, "film.npz", write, "segment, cluster, index")


@fuzzing
@given(st.integers(0, 2**32))
def test_pickles_archives_and_lines_of_json(good, seed):
    random = np.random.default_rng(seed)
    jpeg = encode_jpeg(np.zeros((8, 8, 3), np.uint8))

    def pickled(path):
        shots = {"0000": np.ones(2), "0001": np.ones(2)} if seed % 2 else [(np.ones(2), 0), (np.ones(2), np.int64(1))]
        path.write_bytes(pickle.dumps({"film": shots}))
        flip_a_byte(path, random)

    def zipped(path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("shot_0000_img_0.jpg", jpeg)
        flip_a_byte(path, random)

    def tarred(path):
        path.with_name("shot_0000_img_0.jpg").write_bytes(jpeg)
        with tarfile.open(path, "w") as archive:
            archive.add(path.with_name("shot_0000_img_0.jpg"), "shot_0000_img_0.jpg")
        flip_a_byte(path, random, within=2048)

    attempt(good, "film.pkl", pickled, "pickle")
    attempt(good, "tt0000001.zip", zipped, "keyframes")
    attempt(good, "tt0000001.tar", tarred, "keyframes")
    shots = [{"video_id": "film", "shot_id": f"000{shot}", "boundary_label": shot} for shot in range(2)]
    attempt(good, "a.test.ndjson", "\n".join(map(json.dumps, with_odd_values(shots, random))), "scene truth")


@pytest.mark.parametrize("kind", ["PretrainConfig", "FinetuneConfig", "ActionsConfig", "T3alConfig"])
@fuzzing
@given(st.integers(0, 2**32))
def test_recipes(kind, seed):
    random, kind = np.random.default_rng(seed), getattr(scenessl, kind)
    text = yaml.safe_dump(with_odd_values(asdict(kind()), random) if seed % 2 else asdict(kind()))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "recipe.yaml").write_text(text if seed % 2 else mistyped(text, random))
        try:
            json.dumps(asdict(resolve(kind, "any", path, {})), allow_nan=False)
        except scenessl.InputError as error:
            assert "recipe.yaml" in str(error)
