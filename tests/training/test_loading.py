"""Loader workers, on systems that fork and on those that spawn."""

import os
import random
import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import scenessl
from scenessl.training import loading
from scenessl.training.plan import Plan
from tests.training.line import Line, Points

CPU = torch.device("cpu")


def loaded(data, workers, steps=6, start=0):
    config = scenessl.TrainingConfig(workers=workers)
    return [parts[0] for parts in loading.load_steps(data, Plan(steps, 4), config, 0, CPU, start)]


@pytest.fixture
def spawning(monkeypatch):
    monkeypatch.setattr(loading.multiprocessing, "get_start_method", lambda allow_none=False: "spawn")


class Located(Points):
    """Says where each part was loaded."""

    def load(self, step, batch, part, seed):
        is_in_thread = threading.current_thread() is not threading.main_thread()
        return super().load(step, batch, part, seed) | {"pid": np.array(os.getpid()), "thread": np.array(is_in_thread)}


def test_a_script_with_no_main_guard_trains_where_workers_would_be_spawned(tmp_path, movienet):
    (tmp_path / "script.py").write_text(
        "import multiprocessing, scenessl\n"
        "multiprocessing.set_start_method('spawn', force=True)\n"
        "print('began')\n"
        f"scenessl.pretrain({str(movienet.store)!r}, 'spawned', config='smoke', steps=2, workers=2)\n"
        f"scenessl.pretrain({str(movienet.store)!r}, 'alone', config='smoke', steps=2, workers=0)\n"
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout) == (0, "began\n"), done.stderr
    spawned, alone = ((tmp_path / run / "encoder.safetensors").read_bytes() for run in ("spawned", "alone"))
    assert spawned == alone


def test_data_are_never_copied_to_workers(spawning):
    class Mapped(Located):
        def __reduce__(self):
            raise AssertionError("a memory map would have been copied whole")

    parts = loaded(Mapped(), workers=2)
    assert all(part["thread"] for part in parts)
    torch.testing.assert_close([part["x"] for part in parts], [part["x"] for part in loaded(Points(), workers=0)])


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.parametrize("parts_that_fit, processes", [(1000, 4), (13, 3), (3, 0)])
def test_workers_are_as_many_as_shared_memory_holds(monkeypatch, parts_that_fit, processes):
    part_bytes = 4 * 4 + 8 + 1
    monkeypatch.setattr(loading.shutil, "disk_usage", lambda path: SimpleNamespace(free=parts_that_fit * part_bytes))
    parts = loaded(Located(), workers=4)
    assert len({int(part["pid"]) for part in parts} - {os.getpid()}) == processes
    assert all(bool(part["thread"]) == (processes == 0) for part in parts)


def test_a_gpu_on_many_cores_gets_no_more_than_sixteen_workers(monkeypatch):
    asked = []
    monkeypatch.setattr(loading, "cores", lambda: 64)
    monkeypatch.setattr(loading, "_loaded", lambda parts, indices, workers, pin: asked.append(workers) or [])
    list(loading.load_steps(Points(), Plan(1, 4), scenessl.TrainingConfig(), 0, torch.device("cuda"), 0))
    assert asked == [16]


def test_an_error_in_a_loading_thread_keeps_its_message(spawning):
    class Damaged(Points):
        def load(self, step, batch, part, seed):
            raise scenessl.InputError("film.shard: is damaged")

    with pytest.raises(scenessl.InputError, match=r"^film\.shard: is damaged$"):
        scenessl.fit(Line, Damaged(), batch=8, steps=4, workers=2)


class Augmented(torch.utils.data.Dataset):
    def __len__(self):
        return 12

    def __getitem__(self, index):
        return index, torch.tensor([random.random(), np.random.random(), torch.rand(()).item()])


def test_a_data_set_is_shuffled_each_epoch_and_its_augmentations_follow_the_step():
    state = random.getstate()
    parts = loaded(loading.Shuffled(Augmented()), workers=0)
    assert random.getstate() == state
    first, second = torch.cat([indices for indices, _ in parts]).view(2, 12).tolist()
    assert sorted(first) == sorted(second) == list(range(12))
    assert first != second
    assert len(torch.cat([noise for _, noise in parts]).unique()) == 24 * 3
    torch.testing.assert_close(loaded(loading.Shuffled(Augmented()), workers=1, start=2), parts[2:])


@pytest.mark.parametrize("data, message", [([], "is empty"), (torch.utils.data.DataLoader([1]), "are a DataLoader")])
def test_data_that_cannot_be_shuffled_are_refused(data, message):
    with pytest.raises(scenessl.InputError, match=message):
        scenessl.fit(Line, data)
