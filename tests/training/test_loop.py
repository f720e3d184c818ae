import json
import resource
import shutil
import signal
import sys
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch

import scenessl
from scenessl.encoder.weights import read_weights
from scenessl.training import tracking
from scenessl.training.config import OptimizerConfig, TrainingConfig
from scenessl.training.plan import Plan, learning_rate, make_plan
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


def test_a_longer_run_is_not_handed_back_for_a_shorter_one(tmp_path):
    fit_line(tmp_path, steps=10)
    with pytest.raises(scenessl.MismatchError, match="has already taken 10 steps, not 4"):
        fit_line(tmp_path, steps=4)


def test_force_gives_what_a_new_folder_would_and_takes_only_the_runs_own_files(tmp_path, movienet, encoder):
    run = shutil.copytree(encoder, tmp_path / "run")
    (run / "notes.txt").write_text("mine")
    settings = {"config": "smoke", "steps": 2, "seed": 1, "encoder.size": 32}
    for folder in (run, tmp_path / "new"):
        scenessl.pretrain(movienet.store, folder, force=True, **settings)
    for name in ("encoder.safetensors", "checkpoint.safetensors", "config.yaml", "summary.json"):
        assert (run / name).read_bytes() == (tmp_path / "new" / name).read_bytes()
    assert len((run / "log.jsonl").read_text().splitlines()) == 1
    with pytest.raises(scenessl.InputError, match="is a RUN of pretrain"):
        scenessl.fit(Line, Points(), run=run, force=True, steps=1, batch=8)
    with pytest.raises(scenessl.InputError, match="holds the encoder to start from"):
        scenessl.pretrain(movienet.store, run, force=True, **settings | {"encoder.backbone": str(run)})
    assert (run / "notes.txt").exists()
    assert (run / "encoder.safetensors").exists()


def test_figures_that_come_now_and_then_or_from_numpy_are_logged_as_they_are(tmp_path):
    class Reporting(Line):
        def forward(self, batch):
            return super().forward(batch) | ({"late": torch.tensor(7.0)} if self.progress >= 0.5 else {})

        def validate(self, step):
            return {"score": np.float32(0.5)}

    fit_line(tmp_path, Reporting, steps=4, validate_every=4)
    line = json.loads((tmp_path / "log.jsonl").read_text())
    assert (line["late"], line["score"]) == (7, 0.5)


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


def test_curves_reach_a_tracker_that_is_named(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    task = fit_line(tmp_path, steps=4, log_every=2, validate_every=4, trackers="tensorboard")
    curve = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("loss")
    assert [(point.step, pytest.approx(point.value)) for point in curve] == [
        (line["step"], line["loss"]) for line in task.history
    ]


def test_a_hosted_tracker_gets_the_settings_and_the_log(monkeypatch):
    wandb = MagicMock()
    monkeypatch.setitem(sys.modules, "wandb", wandb)
    monkeypatch.setattr(tracking, "get_available_trackers", lambda: ["wandb"])
    task = fit_line(None, steps=1, seed=5, trackers="wandb")
    assert wandb.init.call_args.kwargs["project"] == "scenessl"
    assert wandb.config.update.call_args.args[0]["seed"] == 5
    assert wandb.init.return_value.log.call_args.args[0]["loss"] == task.history[-1]["loss"]
    wandb.init.return_value.finish.assert_called_once()


@pytest.mark.parametrize("name, message", [("wanb", "is not a tracker"), ("wandb", "is not installed")])
def test_a_tracker_that_cannot_be_had_is_refused_before_anything_is_written(tmp_path, monkeypatch, name, message):
    monkeypatch.setattr(tracking, "get_available_trackers", list)
    with pytest.raises(scenessl.InputError, match=f"{name} {message}"):
        fit_line(tmp_path / "run", steps=1, trackers=name)
    assert not (tmp_path / "run").exists()


def test_training_in_memory_touches_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task = Line()
    points = [{"x": x} for x in torch.linspace(-2, 2, 32)]
    assert scenessl.fit(task, points, batch=8, epochs=50, optimizer={"rate": 0.05, "weight_decay": 0}) is task
    assert task.slope.item() == pytest.approx(3, abs=0.05)
    assert task.history[-1]["step"] == 200
    assert not list(tmp_path.iterdir())


class Slopes(scenessl.Task):
    """The gradient is 3 for the matrix and 4 for the bias, whatever the data. Both start at 1."""

    def __init__(self, bias_scale=1):
        super().__init__()
        self.matrix, self.bias = torch.nn.Parameter(torch.ones(1, 1)), torch.nn.Parameter(torch.ones(1))
        self.bias_scale, self.validated = bias_scale, []

    def parameter_groups(self):
        return [{"params": [self.matrix]}, {"params": [self.bias], "lr_scale": self.bias_scale}]

    def forward(self, batch):
        return {"loss": (3 * self.matrix + 4 * self.bias).sum()}

    def validate(self, step):
        self.validated.append(self.matrix.item())
        return {}


def stepped(task, steps=1, precision="fp32", **optimizer):
    optimizer = {"rate": 0.1, "weight_decay": 0, "schedule": "constant"} | optimizer
    scenessl.fit(task, Points(), batch=8, steps=steps, precision=precision, optimizer=optimizer)
    return [task.matrix.item(), task.bias.item()]


def test_clipping_and_groups_worked_by_hand():
    assert stepped(Slopes(), clip=1) == pytest.approx([1 - 0.06, 1 - 0.08])
    assert stepped(Slopes(), clip=1, precision="fp16") == pytest.approx([1 - 0.06, 1 - 0.08])
    assert stepped(Slopes(), clip=6) == pytest.approx([0.7, 0.6])
    assert stepped(Slopes(bias_scale=0.5)) == pytest.approx([0.7, 0.8])
    assert stepped(Slopes(), weight_decay=1) == pytest.approx([0.6, 0.5])
    assert stepped(Slopes(), weight_decay=1, decay_biases=False) == pytest.approx([0.6, 0.6])


def test_the_moving_average_worked_by_hand_is_validated_and_returned():
    # With momentum the matrix goes 1, 0.7, 0.13. The decay is 1/10 at first, and then the 0.15 asked for.
    first = 0.1 * 1 + 0.9 * 0.7
    second = 0.15 * first + 0.85 * 0.13
    task = Slopes()
    assert stepped(task, steps=2, average=0.15)[0] == pytest.approx(second)
    assert task.validated == pytest.approx([1, first, second])


@pytest.mark.parametrize("processes", range(1, 33))
def test_a_batch_of_twelve_is_shared_fairly_by_any_number_of_processes(processes):
    plan = make_plan(scenessl.FinetuneConfig(batch=12), processes, samples=100)
    taken = np.concatenate([np.arange(12)[plan.part(rank, 0)] for rank in range(processes)])
    assert set(np.bincount(taken, minlength=12)) == {len(taken) / 12}


def test_processes_that_compare_samples_never_repeat_a_share():
    with pytest.raises(scenessl.InputError, match="cannot share evenly"):
        make_plan(scenessl.PretrainConfig(batch=12), 8, samples=100)
