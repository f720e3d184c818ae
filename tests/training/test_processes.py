"""Real launches, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch
import yaml

import scenessl
from tests.training.one_step import gradients_of_one_step

SCRIPT = Path(__file__).with_name("rank_state.py")
CONFIGS = Path(__file__).parents[2] / "configs"
ON_TWO_GPUS = pytest.param("cuda", marks=pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs"))


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch, tmp_path):
    monkeypatch.setenv("SCENESSL_DEVICE", "cpu")
    monkeypatch.chdir(tmp_path)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def launcher(*options):
    address = ["--main_process_ip", "127.0.0.1", "--main_process_port", free_port()]
    return [
        sys.executable,
        "-m",
        "accelerate.commands.accelerate_cli",
        "launch",
        *(options or ("--multi_gpu", "--num_processes", "2")),
        *address,
    ]


def pretrain(store, output, *settings):
    return ["pretrain", "--config", "smoke", "--store", store, "--output", output, *settings]


def log_of(run):
    return [json.loads(line) for line in Path(run, "log.jsonl").read_text().splitlines()]


def assert_one_model():
    first, second = (torch.load(f"rank{rank}.pt", "cpu") for rank in (0, 1))
    assert first["world"] == second["world"] == 2
    assert {line["world_size"] for line in log_of("run")} == {2}
    torch.testing.assert_close(first["state"], second["state"], rtol=0, atol=0, equal_nan=True)
    assert not torch.isin(first["shots"][0], second["shots"][0]).any()
    return first, second


@pytest.mark.parametrize("device", ["cpu", ON_TWO_GPUS])
def test_two_processes_end_with_the_same_weights_and_queue(movienet, monkeypatch, device):
    monkeypatch.setenv("SCENESSL_DEVICE", device)
    subprocess.run([*launcher(), SCRIPT, *pretrain(movienet.store, "run", "--steps", "6")], check=True, timeout=300)
    first, second = assert_one_model()
    both = torch.cat([first["shots"], second["shots"]], dim=1).flatten()
    assert first["state"]["objective.queue_shots"][:96].tolist() == both.tolist()


def forked(processes, *words):
    """Launches as torchrun does, but the processes share one import of PyTorch, and none is stopped for another."""
    environment = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port(), "SCENESSL_THREADS": "1"}
    command = [sys.executable, SCRIPT.with_name("forked.py"), str(processes), *words]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("device", ["cpu", ON_TWO_GPUS])
def test_two_processes_find_the_gradients_of_one_and_a_dead_one_is_noticed_at_once(monkeypatch, device):
    alone = gradients_of_one_step()
    monkeypatch.setenv("SCENESSL_DEVICE", device)
    done = forked(2, SCRIPT.with_name("one_step.py"))
    assert "another of the launched processes has stopped" in done.stderr
    assert all(gradient.abs().max() > 1e-3 for gradient in alone.values())
    for rank in (0, 1):
        torch.testing.assert_close(torch.load(f"rank{rank}.pt"), alone, rtol=1e-3, atol=1e-5)


def test_eight_processes_reproduce_scrl_with_the_papers_head(movienet):
    pretraining = yaml.safe_load((CONFIGS / "pretrain/smoke.yaml").read_text()) | {"steps": 2}
    head = yaml.safe_load((CONFIGS / "finetune/scrl.yaml").read_text()) | {"steps": 2}
    head["head"]["width"] = 0.125
    for name, recipe in (("pretraining", pretraining), ("finetuning", head)):
        Path(f"{name}.yaml").write_text(yaml.safe_dump(recipe))
    recipes = ["--pretraining", "pretraining.yaml", "--finetuning", "finetuning.yaml"]
    done = forked(8, "scenessl", "reproduce", "scrl", "--movienet", movienet.root, "--output", "work", *recipes)
    assert done.returncode == 0, done.stderr
    assert log_of("work/encoder-scrl")[-1]["world_size"] == log_of("work/head-scrl")[-1]["world_size"] == 8
    assert yaml.safe_load(Path("work/head-scrl/config.yaml").read_text())["batch"] == 12
    assert 0 < json.loads(Path("work/scores-scrl.json").read_text())["ap"] <= 1


@pytest.mark.parametrize(
    "processes, head, message",
    [(3, "steps: 1", "pretraining: batch is 16, which 3"), (1, "accumulate: 5", "the head: batch is 8, which 1")],
)
def test_reproduce_checks_every_stage_before_the_first(movienet, monkeypatch, processes, head, message):
    monkeypatch.setenv("LOCAL_RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", str(processes))
    Path("head.yaml").write_text(head)
    with pytest.raises(scenessl.InputError, match=message):
        scenessl.reproduce("scrl", movienet.root, "work", pretraining="smoke", finetuning="head.yaml")
    assert not Path("work").exists()


def test_two_machines_train_together_with_gathered_clusters_and_accumulation(movienet):
    start = launcher("--config_file", CONFIGS / "accelerate/machines.yaml", "--num_processes", "2")
    settings = ["--steps", "3", "--objective.name", "simclr", "--positives.scope", "all", "--accumulate", "2"]
    machines = [
        subprocess.Popen([*start, "--machine_rank", rank, SCRIPT, *pretrain(movienet.store, "run", *settings)])
        for rank in "01"
    ]
    try:
        assert [machine.wait(300) for machine in machines] == [0, 0]
    finally:
        for machine in machines:
            machine.terminate()
    assert_one_model()


@pytest.mark.parametrize("processes", [1, 2])
def test_a_killed_run_ends_with_the_same_bits(movienet, processes):
    def command(output):
        start = launcher() if processes == 2 else [sys.executable]
        return [*start, "-m", "scenessl", *pretrain(movienet.store, output, "--steps", "40")]

    subprocess.run(command("whole"), check=True, timeout=300)
    victim = psutil.Popen(command("killed"))
    while not Path("killed/checkpoint.safetensors").exists() and victim.poll() is None:
        time.sleep(0.01)
    for process in [*victim.children(recursive=True), victim]:
        process.send_signal(signal.SIGKILL)
    victim.wait()
    assert not Path("killed/encoder.safetensors").exists()
    again = subprocess.run(command("killed"), check=True, capture_output=True, text=True, timeout=300)
    assert "resuming from step" in again.stderr
    for name in ("encoder.safetensors", "checkpoint.safetensors"):
        assert Path("killed", name).read_bytes() == Path("whole", name).read_bytes()
    assert [(line["step"], line["loss"]) for line in log_of("killed")] == [
        (line["step"], line["loss"]) for line in log_of("whole")
    ]
