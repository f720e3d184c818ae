"""Every writing command, stopped at each of its writes, run beside itself, or pointed at files that are not its own."""

import errno
import json
import os
import pickle
import shutil
from itertools import count

import numpy as np
import pytest

import scenessl
from scenessl.runtime.files import locked, visible
from tests import media

# Each command, and the files that it would write. `{0}` is the folder of inputs.
COMMANDS = {
    "shots {0}/film.mp4 --formats csv clips": "film.json film.csv film.clips/shot-001.mp4",
    "segment {0}/features --formats html": "a.json a.html",
    "export {0}/scenes/a.json --formats json edl": "a.json a.edl",
    "ingest {0}/film.mp4": "store.json film.shard",
    "embed {0}/film.mp4 --encoder {0}/encoder --stride 1": "film.npz",
    "pretrain --store {0}/store --config smoke --steps 2 --save_every 1": "config.yaml log.jsonl encoder.safetensors",
    "finetune --features {0}/features --labels {0}/labels --steps 2": "summary.json checkpoint.safetensors",
    "index {0}/features": "index.json",
    "actions cluster {0}/features --k 2 --formats vtt": "a.json a.vtt",
    "actions train --features {0}/features --labels {0}/actions.csv --steps 2": "config.yaml locator.safetensors",
    "actions locate {0}/features --model {0}/locator": "a.json",
    "convert {0}/train.pkl": "features/a.npz split.train.json",
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, planted, movienet, encoder):
    folder = tmp_path_factory.mktemp("inputs")
    media.write(folder / "film.mp4", media.film((12, 12)))
    for seed, name in enumerate("ab"):
        planted(folder, name, [3, 4] * 5, seed)
    (folder / "store").symlink_to(movienet.store)
    (folder / "encoder").symlink_to(encoder)
    (folder / "actions.csv").write_text("a,10,20,run\nb,30,45,run\n")
    (folder / "train.pkl").write_bytes(pickle.dumps({"a": {"0": np.ones(3), "1": np.zeros(3)}}))
    scenessl.segment(folder / "features", folder / "scenes")
    scenessl.index(folder / "features", output=folder / "index")
    scenessl.finetune(folder / "features", folder / "labels", folder / "head", steps=2)
    scenessl.train_actions(folder / "features", folder / "actions.csv", folder / "locator", steps=2)
    scenessl.embed(folder / "film.mp4", folder / "embedded", encoder)
    return folder


def contents(folder):
    """Without what differs from run to run: the log's timings, an archive's dates and x264's bits."""
    readers = {".npz": lambda path: np.load(path)["features"].tobytes(), ".mp4": lambda path: len(media.read(path))}
    paths = [path for path in visible(folder, "**/*") if path.name != "log.jsonl"]
    return {str(path.relative_to(folder)): readers.get(path.suffix, type(path).read_bytes)(path) for path in paths}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_disk_that_fills_at_any_write_loses_nothing(tmp_path, monkeypatch, cli, inputs, command):
    words = [*command.format(inputs).split(), "--output", out := tmp_path / "out"]
    assert cli(*words).status == 0
    wanted = contents(out)
    for room in count():
        shutil.rmtree(out)

        def fsync(file, writes=count(), room=room):  # noqa: B008
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            stopped = cli(*words)
        if not stopped.status:
            break
        assert "No space left on device" in stopped.err
        assert cli(*words).status == 0
        assert contents(out) == wanted
    assert room


@pytest.mark.parametrize("command", COMMANDS)
def test_a_second_command_on_one_output_is_refused(tmp_path, cli, inputs, command):
    with locked(tmp_path):
        assert "another scenessl command" in cli(*command.format(inputs).split(), "--output", tmp_path).err
    assert not contents(tmp_path)


@pytest.mark.parametrize(("command", "name"), [(own, name) for own in COMMANDS for name in COMMANDS[own].split()])
def test_a_file_that_is_not_ours_is_never_replaced(tmp_path, cli, inputs, command, name):
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    path.write_text('{"mine": 1}\n')
    done = cli(*command.format(inputs).split(), "--output", tmp_path)
    assert path.read_text() == '{"mine": 1}\n'
    assert done.status == 1
    assert tmp_path.name in done.err


def test_an_index_steps_around_files_with_its_names_and_a_run_around_a_damaged_log(tmp_path, inputs):
    for name in ("shots-1.npy", "vectors-7.faiss"):
        (tmp_path / name).write_text("mine")
    for name in "ab":
        scenessl.index(inputs / "features" / f"{name}.npz", output=tmp_path)
    assert {path.name for path in tmp_path.glob("*-*")} == {
        "shots-1.npy",
        "vectors-7.faiss",
        "shots-3.npy",
        "vectors-3.faiss",
    }
    assert (tmp_path / "shots-1.npy").read_text() == "mine"
    run = shutil.copytree(inputs / "head", tmp_path / "head")
    (run / "log.jsonl").write_text('\0\0\n{"step": 1, "wor')
    scenessl.finetune(inputs / "features", inputs / "labels", run, steps=3)
    assert json.loads((run / "log.jsonl").read_text())["step"] == 3


STORED = {
    "scenes/a.json": "export {1}/a.json --formats csv --output {1}/out",
    "embedded/film.npz": "embed {0}/film.mp4 --encoder {0}/encoder --output {1}",
    "store/store.json": "pretrain --store {1} --config smoke --steps 1 --output {1}/out",
    "store/tt0000000.shard": "embed {1} --encoder {0}/encoder --output {1}/out",
    "encoder/encoder.safetensors": "embed {0}/film.mp4 --encoder {1} --output {1}/out",
    "head/head.safetensors": "segment {0}/features --head {1} --output {1}/out",
    "head/checkpoint.safetensors": "finetune --features {0}/features --labels {0}/labels --steps 2 --output {1}",
    "locator/locator.safetensors": "actions locate {0}/features --model {1} --output {1}/out",
    "index/index.json": "search {1} --shot a:1",
    "index/vectors-1.faiss": "search {1} --shot a:1",
    "index/shots-1.npy": "search {1} --shot a:1",
}


@pytest.mark.parametrize("stored", STORED)
def test_a_stored_file_that_is_cut_short_or_swapped_for_another_is_named(tmp_path, cli, inputs, stored):
    def found(name):
        return next((inputs / "store").glob("*.shard")) if name.endswith(".shard") else inputs / name

    whole = found(stored).read_bytes()
    others = [found(name).read_bytes() for name in STORED if name != stored]
    path = shutil.copytree(found(stored).parent, tmp_path / "copy") / found(stored).name
    for content in (b"", whole[: len(whole) // 2], whole[:-3], *others):
        path.write_bytes(content)
        done = cli(*STORED[stored].format(inputs, path.parent).split())
        assert done.status == 1
        assert "copy" in done.err.splitlines()[-1]
