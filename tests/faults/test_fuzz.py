"""Whatever is done to a file, reading and using it ends in a result or in an error of our own."""

import json
import os
import pickle
import shutil
import tarfile
import tempfile
import zipfile
from contextlib import contextmanager, redirect_stderr, suppress
from dataclasses import asdict, replace
from io import StringIO
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import scenessl
from scenessl.cli.main import run
from scenessl.core.features import Space
from scenessl.core.segments import Title
from scenessl.core.signals import Series, Signals, Subtitle
from scenessl.core.timeline import Transition
from scenessl.datasets.clicks import read_clicks
from scenessl.datasets.movienet import Film, ingest_film
from scenessl.datasets.pickles import read_feature_pickle
from scenessl.exporting.formats import TEXT_FORMATS
from scenessl.pretraining.config import SELECTORS
from scenessl.reviewing.exports import download
from scenessl.reviewing.library import Library
from scenessl.reviewing.titles import titles_from_subtitles
from scenessl.runtime.images import encode_jpeg
from scenessl.runtime.recipes import resolve
from scenessl.store.features import write_features
from scenessl.store.signals import json_array
from scenessl.video.decode import Decoder
from scenessl.video.frame_folders import is_frame_folder
from scenessl.video.subtitles import read_subtitles
from tests import media

# NumPy's warnings of overflows and NaNs are faults of ours. Those of pysubs2 are about fields that we do not use.
pytestmark = pytest.mark.filterwarnings("error:.* encountered in :RuntimeWarning", "ignore:Failed to parse")
RELEASED = Path(__file__).parents[1] / "released/0.2.0"
fuzzing = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 40)))
ODD = [None, True, -1, 0, 1, 2.5, 1e300, 10**30, float("nan"), float("inf"), "", "x", "1/0", "-1", "\0", "\ud800"]
ODD += [[], {}, [1], [[1, 2]], [2, 1], {"a": 1}, "gone"]
PIECES = ["", *'\n,;\t -~:."\0#²', "9" * 30, "1e999", "nan", "-1", "0", "label", "start", "###", "٣"]
EXPORTS = [*TEXT_FORMATS, "html", "json"]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value))[:2] if isinstance(value, list) else []:
        yield value, key
        yield from places(value[key])


def with_odd_values(value, random):
    value = json.loads(json.dumps(value))
    for _ in range(random.integers(1, 3)):
        found = list(places(value))
        if found:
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
    write_all_that_a_file_can_hold(folder)
    scenessl.index(folder / "whole.npz", output=folder / "index")
    return folder


def write_all_that_a_file_can_hold(folder):
    shots = scenessl.read_result(folder / "shots/film.json").timeline
    transitions = [Transition(), Transition("dissolve", (25, 35)), Transition("fade", (65, 75), True)]
    shots = replace(shots, transitions=transitions, source=replace(shots.source, timecode="01:00:00:00"))
    result = scenessl.read_result(folder / "scenes/film.json")
    scenes = replace(result.scenes, timeline=shots, titles={0: Title("One"), 1: Title("Two", generated=True)})
    evidence = {"colour": np.array([0.5, -1])}
    scenessl.write_result(
        folder / "titled/film.json", replace(result, timeline=shots, scenes=scenes, evidence=evidence)
    )
    signals = Signals({"sound": Series(2, np.ones((8, 32), np.float32))}, [Subtitle(0.5, 1, "Hello there")])
    features = scenessl.Features(shots, np.eye(3, 4, dtype=np.float32), Space(4, "abc", "name"), signals=signals)
    streams, cues, cards = {"colour": np.eye(3)}, {"blank": np.array([0, 1.0])}, np.zeros(3, bool)
    write_features(folder / "whole.npz", replace(features, streams=streams, cues=cues, cards=cards, quick=features), "")


@contextmanager
def refused_or_used(original=None):
    """Yields a new folder, which is a copy of any `original`."""
    with tempfile.TemporaryDirectory() as folder, suppress(scenessl.SceneSSLError):
        yield shutil.copytree(original, Path(folder, "copy")) if original else Path(folder)


def run_on_a_list(path, out):
    with redirect_stderr(StringIO()) as said:
        run(["export", "--list", str(path), "--formats", "csv", "--output", str(out)])
    assert "Traceback" not in said.getvalue(), said.getvalue()


def evaluate_with_classes(good, path):
    shutil.copy(path, path.with_name("detclasslist.txt"))
    path.with_name("run_test.txt").write_text("film 0 1\n")
    path.with_name("found.csv").write_text("film,0,1,7,0.5\n")
    return scenessl.evaluate("detections", path.with_name("found.csv"), path.parent)


def uses(good, path):
    """Everything that would take a file of text."""
    out = path.parent / "out"
    return {
        "export": lambda: scenessl.export(path, out, EXPORTS),
        "export shots": lambda: scenessl.export(path, out / "shots", EXPORTS, level="shots"),
        "subtitles": lambda: titles_from_subtitles(read_subtitles(path), [(0, 2), (2, 9)]),
        "list": lambda: run_on_a_list(path, out),
        "classes": lambda: evaluate_with_classes(good, path),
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
    ("7 run\n9 eat up\n", "classes"),
    ('a.json\n"films/b c.json"\n', "list"),
    ("1\n00:00:01,000 --> 00:00:02,500\n<i>One</i>\n\n2\n00:00:03,000 --> 00:00:04,000\nTwo\n", "subtitles"),
    ("WEBVTT\n\nNOTE a\n\n00:01.000 --> 00:02.500 align:start\n<v Ann>One &amp; two\n", "subtitles"),
    ("[V4+ Styles]\n[Events]\nDialogue: 0,0:00:01.00,0:00:02.50,Default,,0,0,0,,{\\i1}One\\Ntwo\n", "subtitles"),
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
    ("titled", "export, export shots, scene truth"),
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


ARRAYS = [np.eye(3), np.ones((3, 2), int), np.zeros((0, 2)), np.ones((3, 0)), np.ones((2, 3, 2))]
ARRAYS += [np.arange(6).reshape(3, 2), np.full((3, 2), np.nan), np.full((3, 2), 1e300), np.eye(3) * 1e14]
ARRAYS += map(np.array, (0, -1, 25, 1e300, np.nan, "x", "{}", [1, 2], [[None]], [[1j]], [[3e38, -3e38]] * 3))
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
def test_features_with_streams_and_signals(good, seed):
    random, arrays = np.random.default_rng(seed), dict(np.load(good / "whole.npz"))
    name = random.choice(list(arrays))
    if name == "origin":
        arrays[name] = json.dumps(with_odd_values(json.loads(str(arrays[name])), random))
    elif name in ("transitions", "signals/about") and seed % 4:
        arrays[name] = json_array(with_odd_values(json.loads(arrays[name].tobytes()), random))
    else:
        arrays[name] = ARRAYS[random.integers(len(ARRAYS))]
    attempt(good, "film.npz", lambda path: np.savez(path, **arrays), "segment, cluster, index")


@fuzzing
@given(st.integers(0, 2**32))
def test_indexes(good, seed):
    random = np.random.default_rng(seed)
    with refused_or_used(good / "index" if seed % 3 else RELEASED / "index") as index:
        if seed % 2 and seed % 3:
            flip_a_byte(random.choice(sorted(index.glob("[!.]*"))), random)
        else:
            manifest = json.loads((index / "index.json").read_text())
            (index / "index.json").write_text(json.dumps(with_odd_values(manifest, random)))
        for query in ({"said": "hello"}, {"shot": "whole:1"}) if seed % 3 else [{"shot": "film:1"}]:
            hits = scenessl.search(index, **query)
            assert not seed % 3 or hits == scenessl.search(good / "index", **query)


@fuzzing
@given(st.integers(0, 2**32))
def test_the_files_of_a_run(seed):
    random = np.random.default_rng(seed)
    with refused_or_used(RELEASED / random.choice(["head", "backtal", "encoder"])) as folder:
        path = folder / random.choice(["log.jsonl", "summary.json", "config.yaml"])
        if seed % 2:
            path.write_text(mistyped(path.read_text(), random))
        elif path.suffix == ".jsonl":
            lines = with_odd_values(list(map(json.loads, path.read_text().splitlines())), random)
            path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
        else:
            path.write_text(json.dumps(with_odd_values(yaml.safe_load(path.read_text()), random)))
        json.dumps(scenessl.compare([folder, RELEASED / "bilstm"], folder / "page.html"), allow_nan=False)


@pytest.mark.parametrize("kind", ["titled", "actions"])
@fuzzing
@given(st.integers(0, 2**32))
def test_what_review_is_sent_to_save(good, kind, seed):
    with refused_or_used(good / kind) as folder:
        ((film, _),) = Library([folder]).summaries()
        try:
            film.save(with_odd_values(json.loads(film.path.read_text()), np.random.default_rng(seed)), film.revision())
        finally:
            assert film.summary().fault is None
            try:
                film.read()
            except scenessl.SceneSSLError as error:
                pytest.fail(f"it saved what cannot be opened: {error}")
        download(film, "html", "scenes")


@fuzzing
@given(st.integers(0, 2**32))
def test_folders_of_frames(seed):
    random = np.random.default_rng(seed)
    with refused_or_used() as folder:
        name = "f{:03}" + random.choice([".png", ".jpg", ".tif"])
        frames = media.write_frames(folder / "frames", media.shot(0, 4, (32, 18)), name)
        path = frames / name.format(random.integers(1, 5))
        if seed % 2:
            flip_a_byte(path, random, within=200)
        else:
            path.rename(frames / ("f" + mistyped(path.name[1:], random).replace("\0", "%")))
        if is_frame_folder(frames):
            with Decoder(frames) as decoder:
                list(decoder)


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
        path = Path(folder) / "recipe.yaml"
        path.write_text(text if seed % 2 else mistyped(text, random))
        try:
            json.dumps(asdict(resolve(kind, "any", path, {})), allow_nan=False)
        except scenessl.InputError as error:
            assert "recipe.yaml" in str(error)


def test_recipes_with_a_plugins_settings(tmp_path, fresh_registries):
    @SELECTORS.register("mine")
    def mine(queries, shots, videos, gap: int = 1, share: float = 0.5, way="near", seed: int | None = None):
        return queries

    recipe = {"positives": {"name": "mine", "gap": 2, "share": 0.25, "way": "far", "seed": 1}}
    for seed in range(fuzzing.max_examples):
        random = np.random.default_rng(seed)
        text = yaml.safe_dump(with_odd_values(recipe, random)) if seed % 2 else mistyped(yaml.safe_dump(recipe), random)
        (tmp_path / "recipe.yaml").write_text(text)
        try:
            json.dumps(asdict(resolve(scenessl.PretrainConfig, "any", tmp_path / "recipe.yaml", {})), allow_nan=False)
        except scenessl.InputError as error:
            assert "recipe.yaml" in str(error)
