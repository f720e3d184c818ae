import json
import resource
import signal
from pathlib import Path

import pytest
import torch

import scenessl
from scenessl.encoder.weights import read_weights
from scenessl.pretraining.monitor import verdict
from scenessl.training.config import OptimizerConfig, TrainingConfig
from scenessl.training.plan import Plan, learning_rate
from tests.training.line import Line, Points


def fit_line(folder, task=Line, **settings):
    return scenessl.fit(task, Points(), TrainingConfig(**{"batch": 8, "save_every": 5} | settings), folder)


def test_accumulation_and_loader_workers_change_nothing(tmp_path):
    plain = fit_line(tmp_path / "a", steps=10).slope
    assert 1 < plain < 5
    torch.testing.assert_close(fit_line(tmp_path / "b", steps=10, accumulate=4, workers=1).slope, plain)


def test_schedules_worked_by_hand():
    plan = Plan(steps=100, batch=64)
    cosine = OptimizerConfig(rate=4, rate_batch=256, warmup=0.2)
    assert [learning_rate(cosine, plan, step) for step in (0, 19, 60, 100)] == pytest.approx([0.05, 1, 0.5, 0])
    steps = OptimizerConfig(rate=1, schedule="steps")
    assert [learning_rate(steps, plan, step) for step in (79, 80, 90)] == pytest.approx([1, 0.1, 0.01])


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_checkpoint(tmp_path):
    with pytest.raises(scenessl.TrainingError, match="step 10 is kept"):
        fit_line(tmp_path, lambda: Line(breaks_at=0.6), steps=20)
    tensors, card = read_weights(tmp_path, "checkpoint")
    assert card["step"] == 10
    assert tensors["task.slope"].isfinite()


def test_a_full_disk_loses_nothing_already_saved(tmp_path, movienet):
    scenessl.pretrain(movienet.store, tmp_path, config="smoke", steps=4)
    saved = {path.name: path.read_bytes() for path in tmp_path.glob("*.safetensors")}
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        with pytest.raises(scenessl.InputError, match=r"checkpoint\.safetensors: cannot be written"):
            scenessl.pretrain(movienet.store, tmp_path, config="smoke", steps=8)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert {path.name: path.read_bytes() for path in tmp_path.glob("*.safetensors")} == saved
    assert not list(tmp_path.glob(".*tmp*"))
    scenessl.pretrain(movienet.store, tmp_path, config="smoke", steps=8)
    assert [json.loads(line)["step"] for line in (tmp_path / "log.jsonl").read_text().splitlines()] == [2, 4, 6, 8]


def test_the_same_command_finds_its_default_run_and_other_settings_are_refused(tmp_path, monkeypatch, movienet, cli):
    monkeypatch.chdir(tmp_path)
    command = ["pretrain", "--steps", "2", "--config", "configs/pretrain/smoke.yaml", "--store", movienet.store]
    run = Path(cli(*command, "--json").json["run"])
    assert run.parent == Path("checkpoints")
    assert "resuming from step 2" in cli(*command).err
    assert "was started with seed 0, not 1" in cli(*command, "--output", run, "--seed", "1").err


def test_a_launch_that_would_train_copies_is_stopped(tmp_path, monkeypatch):
    fit_line(tmp_path / "a", steps=1)
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(scenessl.TrainingError, match="each would train alone"):
        fit_line(tmp_path / "b", steps=1)


def test_training_gives_the_callers_generator_back(tmp_path):
    state = torch.get_rng_state()
    fit_line(tmp_path, steps=2)
    assert torch.equal(torch.get_rng_state(), state)


def test_a_store_smaller_than_a_batch_trains(tmp_path, video):
    scenessl.ingest(video, tmp_path / "store")
    assert (
        scenessl.pretrain(tmp_path / "store", tmp_path / "run", config="smoke", steps=2).run / "encoder.safetensors"
    ).exists()


def test_retrieval_and_curves_are_logged(tmp_path, movienet):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    trained = scenessl.pretrain(
        movienet.store, tmp_path, movienet.root, "smoke", steps=4, validate_every=2, tensorboard=True
    )
    assert 0 < trained.summary["start"]["same_scene_precision"] <= 1
    curve = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("same_scene_precision")
    assert [point.step for point in curve] == [0, 2, 4]
    assert curve[-1].value == pytest.approx(trained.summary["end"]["same_scene_precision"])


def test_a_ruined_encoder_comes_with_a_warning(tmp_path, movienet, cli):
    ruin = ["--optimizer.name", "adamw", "--optimizer.weight_decay", "30", "--optimizer.schedule", "constant"]
    done = cli("pretrain", "--config", "smoke", "--store", movienet.store, "--output", tmp_path, *ruin)
    assert "warning" in done.err
    assert "collapsed" in json.loads((tmp_path / "summary.json").read_text())["warning"]


def test_a_worse_encoder_is_told_from_a_better_one():
    start = {"spread": 0.3, "effective_rank": 50, "neighbour_precision": 0.5, "same_scene_precision": 0.4}
    assert "worse" in verdict(start, start | {"same_scene_precision": 0.3, "neighbour_precision": 0.9})
    assert verdict(start, start | {"same_scene_precision": 0.5, "neighbour_precision": 0.4}) is None
