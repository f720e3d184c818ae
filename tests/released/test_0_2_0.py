"""What release 0.2.0 stored opens whole, gives the same answers, and is left as it is."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import yaml
from safetensors import safe_open
from safetensors.numpy import load_file

import scenessl
from scenessl.actions.trained import load_locator
from scenessl.retrieval.index import ShotIndex
from scenessl.runtime.recipes import resolve
from scenessl.scenes.head import load_head
from scenessl.store.features import read_origin
from scenessl.store.frames import FrameStore
from scenessl.store.results import read_either, result_json
from scenessl.training.records import read_record
from tests.released import jobs


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("0.2.0"), tmp_path / "copy"))


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


def test_stores_features_heads_locators_and_indexes_give_the_same_answers():
    found = jobs.answers(Path("scratch"))
    for name, expected in json.loads(Path("answers.json").read_text()).items():
        assert len(expected), name
        np.testing.assert_allclose(found[name], expected, atol=2e-3, err_msg=name)


@pytest.mark.parametrize("path", ["shots/film.json", "scenes/film.json", "clusters/a.json", "detections/a.json"])
def test_a_result_opens_whole_and_unedited(path):
    written, read = json.loads(Path(path).read_text()), result_json(read_either(path))
    assert read.pop("source").items() >= written.pop("source").items()
    assert read | {"checksum": None} == written | {"checksum": None}


def assert_holds(read, written, place="the file"):
    """Every field that was written has been read with its value. Today's may have more."""
    if isinstance(written, dict):
        for name, value in written.items():
            assert_holds(read[name], value, f"{place}, {name}")
    elif isinstance(written, list):
        assert len(read) == len(written), place
        for number, value in enumerate(written):
            assert_holds(read[number], value, f"{place}, {number}")
    else:
        assert read == written, place


def test_features_open_whole():
    path = Path("features/film.npz")
    written, features = dict(np.load(path)), scenessl.read_features(path)
    assert_holds(asdict(read_origin(path)) | {"format": 1}, json.loads(str(written.pop("origin"))))
    timeline = features.timeline
    read = {"features": features.vectors, "frames": timeline.frames, "seconds": timeline.seconds, "fps": 25}
    np.testing.assert_equal(read, written)


def test_a_store_opens_whole():
    """The shard is taken apart here as the manual describes it."""
    (shard,) = FrameStore("store").shards()
    content = shard.path.read_bytes()
    header = json.loads(content[-20 - int.from_bytes(content[-20:-12], "little") : -20])
    table = np.frombuffer(content, "<i8", header["count"] * 9, header["table"]).reshape(-1, 3, 3)
    timeline = json.loads(content[header["table"] + table.nbytes :][: header["timeline"][0]])
    assert_holds(shard.timeline.to_json(), timeline | {"source": header["source"]})
    assert (shard.settings, shard.fingerprint) == (header["settings"], header["fingerprint"])
    assert shard.jpegs(0, len(shard)) == [[content[at : at + size] for at, size, _ in shot] for shot in table]


@pytest.mark.parametrize("name", ["index", "compressed"])
def test_an_index_opens_whole(name):
    written, index = json.loads(Path(name, "index.json").read_text()), ShotIndex(name)
    signatures = [index.manifest.checks[part].signature for part in ("vectors", "shots")]
    assert_holds(asdict(index.manifest) | {"format": 1, "signatures": signatures}, written)
    assert index.shots(range(len(index))).tobytes() == np.load(Path(name, "shots-1.npy")).tobytes()


def card_of(weights):
    with safe_open(weights, "numpy") as file:
        return json.loads(file.metadata()["scenessl"])["card"]


@pytest.mark.parametrize("name", jobs.TRAINERS)
def test_a_finished_run_opens_whole(name):
    (weights,) = Path(name).glob("*.safetensors")
    load, kind = {
        "encoder": (scenessl.load_encoder, scenessl.PretrainConfig),
        "head": (load_head, scenessl.FinetuneConfig),
        "locator": (load_locator, scenessl.ActionsConfig),
    }[weights.stem]
    again = Path("again", weights.name)
    load(name).save(again.parent if weights.stem == "locator" else again)
    np.testing.assert_equal(load_file(again), load_file(weights))
    assert_holds(card_of(again), card_of(weights))
    config = Path(name, "config.yaml")
    assert_holds(asdict(resolve(kind, "any", config, {})), yaml.safe_load(config.read_text()))
    record = read_record(name)
    assert record.summary == json.loads(Path(name, "summary.json").read_text())
    assert record.log == list(map(json.loads, Path(name, "log.jsonl").read_text().splitlines()))


def test_an_edit_of_an_old_result_is_noticed_and_honoured():
    path = Path("scenes/film.json")
    value = json.loads(path.read_text())
    value["scenes"][1]["title"] = "The chase"
    path.write_text(json.dumps(value))
    assert jobs.OUTPUTS["scenes"]("scenes")[0].message == "corrections kept"
    assert "The chase" in Path("scenes/film.edl").read_text()


@pytest.mark.parametrize("name", jobs.OUTPUTS)
def test_what_the_old_detector_made_is_not_made_again(name):
    before = contents(name)
    assert [outcome.status for outcome in jobs.OUTPUTS[name](name)] == ["skipped"]
    before.pop("film.edl", None)  # exports follow today's formats
    assert contents(name).items() >= before.items()


def test_it_is_made_again_on_request():
    assert scenessl.segment("film.mp4", "scenes", "encoder", scenes=4)[0].counts["scenes"] == 4
    (forced,) = scenessl.shots("film.mp4", "shots", force=True)
    assert scenessl.read_result(forced.output).timeline.transitions


@pytest.mark.parametrize("name", jobs.TRAINERS)
def test_a_half_finished_run_ends_as_it_would_have(name):
    jobs.TRAINERS[name](f"half-{name}")
    (weights,) = Path(name).glob("*.safetensors")
    found = load_file(Path(f"half-{name}", weights.name))
    for key, expected in load_file(weights).items():
        np.testing.assert_allclose(found[key], expected, atol=1e-3, err_msg=key)


def test_an_old_index_takes_more_films():
    shutil.copy("planted/a.npz", "c.npz")
    assert scenessl.index("c.npz", output="compressed")["videos"] == 3
    (hit,) = scenessl.search("compressed", shot="a:7", top=1)
    assert (hit.video, hit.shot) == ("c", 7)


def test_a_timecode_typed_into_an_old_result_is_not_lost():
    value = json.loads(Path("shots/film.json").read_text())
    value["source"]["timecode"] = "10:00:00:00"
    Path("shots/film.json").write_text(json.dumps(value))
    scenessl.shots("film.mp4", "shots", decoding=scenessl.Decoding(max_shot=60))
    assert json.loads(Path("shots/film.json.1.bak").read_text()) == value


def test_old_actions_are_made_again_only_for_other_options():
    assert [scenessl.cluster_actions("planted/a.npz", "clusters", k)[0].status for k in (3, 4)] == ["skipped", "done"]
    located = [scenessl.locate_actions("planted/a.npz", "detections", model)[0] for model in ("backtal", "scnn")]
    assert [outcome.status for outcome in located] == ["skipped", "done"]
