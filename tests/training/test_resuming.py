"""A RUN keeps the settings that it began with, whatever becomes of the recipes and defaults."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import yaml

import scenessl
from scenessl.encoder.weights import read_weights, write_weights
from scenessl.runtime import recipes
from scenessl.runtime.files import digest
from scenessl.training import resuming
from scenessl.training.config import TrainingConfig, added
from scenessl.training.settings import flatten
from tests.training.line import Line, Points


@dataclass
class Before(TrainingConfig):
    colour: str = "red"


@dataclass
class After(TrainingConfig):
    colour: str = "blue"
    held_out: float = added(0.2, formerly=0.0)


@pytest.fixture(autouse=True)
def recipe(tmp_path, monkeypatch):
    """A shipped recipe, `quick`, which the record of 0.2.0 holds too."""
    shipped = tmp_path / "shipped"
    for module in (recipes, resuming):
        monkeypatch.setattr(module, "SHIPPED", shipped)
    for folder in ("pretrain", "released"):
        (shipped / folder).mkdir(parents=True)
    quick = {"batch": 8, "steps": 4, "optimizer.rate": 0.1}
    released = {"pretrain": {"defaults": flatten(Before()), "recipes": {"quick": quick}}}
    (shipped / "released/0.2.0.yaml").write_text(yaml.safe_dump(released))
    (shipped / "pretrain/quick.yaml").write_text(yaml.safe_dump(quick))
    monkeypatch.chdir(tmp_path)
    return shipped / "pretrain/quick.yaml"


def find(kind, output, config="quick", data="points", **settings):
    prepared = SimpleNamespace(fingerprint=data)
    return resuming.find_run(kind, "pretrain", config, settings, output, lambda config: prepared)[0]


def train(run):
    scenessl.fit(Line, Points(), run.config, run)
    return run.folder


def as_released(folder, is_default):
    """Leaves in a checkpoint only what 0.2.0 wrote, and names a default folder as 0.2.0 did."""
    tensors, card = read_weights(folder, "checkpoint")
    del card["request"]
    for name in ("clip", "average", "decay_biases"):
        del card["identity"][f"optimizer.{name}"]
    write_weights(folder / "checkpoint.safetensors", "checkpoint", tensors, card)
    return folder.rename(f"checkpoints/pretrain-{digest(card['identity'])[:8]}") if is_default else folder


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("output", ["run", None])
def test_the_same_command_goes_on_after_recipe_and_defaults_have_changed(recipe, output, released):
    folder = train(find(Before, output, seed=3))
    if released:
        folder = as_released(folder, is_default=not output)
    recipe.write_text("batch: 16\nsteps: 9\noptimizer.rate: 0.2\noptimizer.clip: 1\n")
    run = find(After, output, seed=3)
    assert run.folder == folder
    assert flatten(run.config) == flatten(Before(4, batch=8, seed=3)) | {"optimizer.rate": 0.1, "held_out": 0.0}
    train(find(After, output, seed=3, steps=6))
    assert read_weights(folder, "checkpoint")[1]["step"] == 6
    assert find(After, output, seed=3, steps=6).folder == folder
    changes = {
        "seed 3, not 0": {},
        "colour red, not blue": {"seed": 3, "colour": "blue"},
        "held_out 0.0, not 0.2": {"seed": 3, "held_out": 0.2},
        "optimizer.clip None, not 1": {"seed": 3, "optimizer": {"clip": 1}},
        "batch 8, not 128": {"seed": 3, "config": None},
    }
    for message, settings in changes.items():
        with pytest.raises(scenessl.MismatchError, match=message):
            find(After, folder, **settings)
        assert find(After, None, **settings).folder != folder


def test_other_data_get_a_default_run_of_their_own_with_todays_settings():
    folder = train(find(Before, None))
    run = find(After, None, data="other points")
    assert run.folder != folder
    assert (run.config.colour, run.config.held_out) == ("blue", 0.2)


def test_a_run_that_stopped_in_an_earlier_stage_keeps_its_settings():
    run = find(Before, None)
    train(run.stage("pretext", data="unlabelled points"))
    again = find(After, None)
    assert (again.folder, again.config.colour) == (run.folder, "red")


def test_an_edit_of_the_users_own_recipe_is_refused(recipe):
    shutil.copy(recipe, "mine.yaml")
    train(find(Before, "run", "mine.yaml"))
    assert find(After, "run", "mine.yaml").config.colour == "red"
    Path("mine.yaml").write_text("batch: 8\nsteps: 4\n")
    with pytest.raises(scenessl.MismatchError, match=r"optimizer\.rate 0\.1, not 0\.03"):
        find(After, "run", "mine.yaml")


def test_a_config_object_asks_for_what_differs_from_its_defaults():
    train(find(Before, "run", Before(steps=2, batch=8)))
    assert find(After, "run", After(steps=2, batch=8)).config.colour == "red"
    with pytest.raises(scenessl.MismatchError, match="colour red, not green"):
        find(After, "run", After(steps=2, batch=8, colour="green"))


def test_the_average_and_the_groups_survive_a_restart():
    settings = {
        "batch": 8,
        "optimizer": {"name": "adamw", "schedule": "constant", "average": 0.9, "decay_biases": False},
    }
    whole = scenessl.fit(Line, Points(), steps=8, **settings)
    scenessl.fit(Line, Points(), run="run", steps=3, **settings)
    resumed = scenessl.fit(Line, Points(), run="run", steps=8, **settings)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
