"""Every writing command, stopped at its writes, run beside itself, or pointed at files that are not its own.

EVERY_WRITE=1 stops each command at every one of its writes in every way, which takes minutes. See stopping.py too.
"""

import json
import os
import pickle
import re
import shutil
import tempfile
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import scenessl
from scenessl.core.segments import Segments
from scenessl.runtime import files
from scenessl.runtime.files import locked, visible
from tests import media
from tests.faults.writers import COMMANDS, WRITERS, take
from tools.generated_movienet import write_movienet

stopping = pytest.importorskip("tests.faults.stopping", reason="needs fork and limits on resources")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, planted, movienet, encoder):
    folder = tmp_path_factory.mktemp("inputs")
    media.write(folder / "film.mp4", media.film((12, 12, 12)), sound=media.tone(440, 1.44))
    (folder / "film.srt").write_text("1\n00:00:00,100 --> 00:00:00,400\nHello there\n")
    for seed, name in enumerate("ab"):
        planted(folder, name, [3, 4] * 5, seed)
    (folder / "store").symlink_to(movienet.store)
    (folder / "labelled").symlink_to(movienet.root)
    (folder / "encoder").symlink_to(encoder)
    write_movienet(folder / "movienet", (1, 0, 1), scenes=3, lines=48)
    (folder / "actions.csv").write_text("a,10,20,run\nb,30,45,run\n")
    (folder / "train.pkl").write_bytes(pickle.dumps({"a": {"0": np.ones(3), "1": np.zeros(3)}}))
    scenessl.segment(folder / "features", folder / "scenes")
    scenessl.index(folder / "features", output=folder / "index")
    scenessl.finetune(folder / "features", folder / "labels", folder / "head", steps=2)
    scenessl.train_actions(folder / "features", folder / "actions.csv", folder / "locator", steps=2)
    scenessl.embed(folder / "film.mp4", folder / "embedded", encoder)
    shutil.copy(folder / "embedded/film.npz", folder / "again.npz")
    np.savez(folder / "more.npz", features=np.eye(8, dtype=np.float32))
    scenessl.index(folder / "embedded", output=folder / "said")
    (found,) = scenessl.segment(folder / "embedded", folder / "result")
    result = scenessl.read_result(found.output)
    scenes = Segments.from_boundaries(result.timeline, np.array([False, True]))
    scenessl.write_result(found.output, replace(result, scenes=scenes))
    scenessl.export(found.output, folder / "result", ["csv", "clips", "thumbnails"])
    return folder


def contents(folder):
    """Without what differs from run to run: the log's timings, an archive's dates and x264's bits."""
    readers = {
        ".npz": lambda path: [array.tobytes() for array in np.load(path).values()],
        ".mp4": lambda path: len(media.read(path)),
        ".jsonl": lambda path: re.findall(r'"step": \d+', path.read_text()),
    }
    paths = visible(folder, "**/*")
    return {str(path.relative_to(folder)): readers.get(path.suffix, Path.read_bytes)(path) for path in paths}


def everything_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*")}


def trials(moments):
    """Each mishap with the moment at which it strikes. A line of code that writes many times counts twice."""
    numbers = [number for number, moment in enumerate(moments) if moments[:number].count(moment) < 2]
    if os.environ.get("EVERY_WRITE"):
        return product([stopping.kill, stopping.fill_the_disk, stopping.kill_in_mid_write], numbers)
    return [(stopping.kill, numbers[-1]), (stopping.fill_the_disk, numbers[len(numbers) // 2])]


def check_nothing_is_lost_or_half_written(found, before, wanted):
    """Clips and thumbnails may be on their way to other numbers. The rerun would refuse one that was half written."""
    for name in found.keys() | (before.keys() & wanted.keys()):
        is_piece = Path(name).parent.suffix in (".clips", ".thumbnails")
        is_written_in_stages = Path(name).name in ("log.jsonl", "checkpoint.safetensors", "store.json")
        if not is_piece:
            assert name in found
            assert found[name] in (before.get(name), wanted.get(name)) or is_written_in_stages, name


@pytest.fixture
def out(tmp_path):
    with tempfile.TemporaryDirectory(dir=stopping.SMALL_DISK or tmp_path) as folder:
        yield Path(folder, "out")


@pytest.mark.parametrize("writer", WRITERS)
def test_a_kill_or_a_full_disk_loses_nothing_and_a_rerun_finishes(inputs, out, writer):
    *earlier_steps, last_step = WRITERS[writer]
    job = partial(take, last_step, inputs, out)

    def begin():
        shutil.rmtree(out, ignore_errors=True)
        assert not any(take(step, inputs, out) for step in earlier_steps)
        return contents(out)

    before = begin()
    whole = stopping.run_apart(job, out)
    assert whole.status == 0, whole.said
    wanted, wanted_names = contents(out), everything_in(out)
    assert wanted != before
    for mishap, moment in trials(whole.moments):
        print(mishap.__name__, "at", whole.moments[moment])
        begin()
        stopped = stopping.run_apart(job, out, mishap, moment)
        check_nothing_is_lost_or_half_written(contents(out), before, wanted)
        if mishap is stopping.kill:
            assert stopped.status is None
        elif stopped.status is not None and (stopped.status or contents(out) != wanted):
            assert re.search(rf"{out}\S*: .*(No space left|too large|is full|I/O error)", stopped.said), stopped.said
            assert "cannot be read" not in stopped.said
            assert "Traceback" not in stopped.said
        files._clear_abandoned.cache_clear()  # as in a new process
        assert job() == 0
        assert everything_in(out) == wanted_names
        assert contents(out) == wanted


def test_what_a_killed_writer_left_is_cleared_and_a_live_ones_is_not(tmp_path):
    stopping.run_apart(partial(files.write_text, tmp_path / "dead.txt", "text"), tmp_path, stopping.kill, moment=1)
    (left,) = tmp_path.iterdir()
    with files.atomic(tmp_path / "live.txt") as under_way:
        under_way.write_text("text")
        assert not left.exists()
        assert stopping.run_apart(partial(files.write_text, tmp_path / "other.txt", "text"), tmp_path).moments
    assert everything_in(tmp_path) == {"live.txt", "other.txt"}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_second_command_on_one_output_is_refused(tmp_path, cli, inputs, command):
    with locked(tmp_path):
        assert "another scenessl command" in cli(*command.format(inputs).split(), "--output", tmp_path).err
    assert not contents(tmp_path)


@pytest.mark.parametrize(("command", "name"), [(line, name) for line in COMMANDS for name in COMMANDS[line].split()])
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
