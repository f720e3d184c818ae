"""The choice of device, with the GPUs mocked."""

import os

import numpy as np
import pytest
import torch

import scenessl
from scenessl.encoder.devices import compute_dtype, default_device, embedding_device
from scenessl.encoder.embedding import Embedder
from scenessl.encoder.network import Encoder
from scenessl.runtime.hardware import use_hardware
from scenessl.training.processes import start_accelerator
from tests.training.line import Line, Points


@pytest.fixture
def machine(monkeypatch):
    def fit_with(cuda=0, apple=False, **environment):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda > 0)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: cuda)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: apple)
        for name, value in environment.items():
            monkeypatch.setenv(name, value)

    return fit_with


def chosen(device=None):
    with use_hardware(device):
        return str(embedding_device()), str(default_device())


def test_apples_gpu_embeds_in_fp32_and_does_not_train(machine):
    machine(apple=True)
    assert chosen() == chosen("mps") == ("mps", "cpu")
    assert chosen("cpu") == ("cpu", "cpu")
    assert compute_dtype(torch.device("mps")) == torch.float32


def test_each_launched_process_takes_its_own_gpu(machine):
    machine(cuda=4)
    assert chosen("cuda:2") == ("cuda:2", "cuda:2")
    machine(cuda=4, LOCAL_RANK="3", WORLD_SIZE="4")
    assert chosen() == ("cuda:3", "cuda:3")
    with pytest.raises(scenessl.InputError, match="need a GPU each"):
        chosen("cuda:2")


def test_more_processes_than_gpus_are_refused(machine):
    machine(cuda=4, LOCAL_RANK="5", WORLD_SIZE="8", LOCAL_WORLD_SIZE="8")
    with pytest.raises(scenessl.TrainingError, match=r"8 processes .* GPUs for only 4"):
        start_accelerator()


def test_a_launch_on_the_cpu_of_a_gpu_host_keeps_everything_there(machine):
    machine(cuda=2, ACCELERATE_USE_CPU="True")
    assert chosen() == ("cpu", "cpu")


@pytest.mark.parametrize(
    "device, gpus, message",
    [("gpu", 1, "must be auto"), ("cuda", 0, "no CUDA GPU"), ("mps", 1, "no Apple GPU"), ("cuda:2", 2, "is cuda:1")],
)
def test_a_device_that_is_not_there_is_refused(machine, device, gpus, message):
    machine(cuda=gpus)
    with pytest.raises(scenessl.InputError, match=message):
        chosen(device)
    assert "SCENESSL_DEVICE" not in os.environ


def test_training_keeps_to_the_device_and_threads_asked_for():
    class Watched(Line):
        def validate(self, step):
            return {"threads": torch.get_num_threads(), "on_cpu": self.slope.is_cpu}

    before = torch.get_num_threads()
    with use_hardware("cpu", before + 1):
        line = scenessl.fit(Watched, Points(), batch=8, steps=1).history[-1]
    assert (line["threads"], line["on_cpu"]) == (before + 1, True)
    assert torch.get_num_threads() == before


def test_embed_moves_its_encoder_to_apples_gpu(machine, monkeypatch, tmp_path, movienet, encoder):
    moves = []
    monkeypatch.setattr(Encoder, "to", lambda encoder, device: moves.append(str(device)) or encoder)
    monkeypatch.setattr(Embedder, "run", lambda embedder, _, count, *rest: np.ones((count, embedder.encoder.dim)))
    machine(apple=True)
    scenessl.embed(movienet.store, tmp_path, encoder)
    assert set(moves) == {"mps"}
