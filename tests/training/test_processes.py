"""Real launches, on loopback."""

import json
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch

SCRIPT = Path(__file__).with_name("rank_state.py")
CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.fixture(autouse=True)
def on_the_processor(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.chdir(tmp_path)


def launcher(*options):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address = ["--main_process_ip", "127.0.0.1", "--main_process_port", str(port)]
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
    first, second = (torch.load(f"rank{rank}.pt") for rank in (0, 1))
    assert first["world"] == second["world"] == 2
    assert {line["world_size"] for line in log_of("run")} == {2}
    torch.testing.assert_close(first["state"], second["state"], rtol=0, atol=0, equal_nan=True)
    assert not torch.isin(first["shots"][0], second["shots"][0]).any()
    return first, second


def test_two_processes_end_with_the_same_weights_and_queue(movienet):
    subprocess.run([*launcher(), SCRIPT, *pretrain(movienet.store, "run", "--steps", "6")], check=True, timeout=300)
    first, second = assert_one_model()
    both = torch.cat([first["shots"], second["shots"]], dim=1).flatten()
    assert first["state"]["objective.queue_shots"][:96].tolist() == both.tolist()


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
