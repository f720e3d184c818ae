"""What release 0.2.0 stored opens whole, gives the same answers, and is left as it is."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import scenessl
from scenessl.store.results import read_either, result_json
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


@pytest.mark.parametrize("path", ["shots/film.json", "scenes/film.json", "clusters/a.json"])
def test_a_result_opens_whole_and_unedited(path):
    written, read = json.loads(Path(path).read_text()), result_json(read_either(path))
    assert read.pop("source").items() >= written.pop("source").items()
    assert read | {"checksum": None} == written | {"checksum": None}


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
