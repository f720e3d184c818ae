import re

import pytest

import scenessl
from scenessl.cli.main import COMMANDS
from scenessl.runtime.recipes import SHIPPED, resolve

KINDS = {
    "pretrain": scenessl.PretrainConfig,
    "finetune": scenessl.FinetuneConfig,
    "actions": scenessl.ActionsConfig,
    "locate": scenessl.T3alConfig,
}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_that_names_the_controls(cli, command):
    done = cli(*command.split(), "--help")
    assert done.status == 0
    assert all(f"--{name}" in done.out for name in ("json", "quiet", "debug", "device", "threads"))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_answers_wrong_usage_with_one_json_value(cli, command):
    done = cli(*command.split(), "--no-such-option", "--json")
    assert done.status == done.json["exit_status"] == 2


@pytest.mark.parametrize("recipe", [path for name in KINDS for path in SHIPPED.glob(f"{name}/*.yaml")], ids=str)
def test_every_recipe_loads_and_changes_something(recipe):
    kind = KINDS[recipe.parent.name]
    assert resolve(kind, recipe.parent.name, recipe.stem, {}) != kind()


def test_a_flag_overrides_one_field_of_a_recipes_section_and_of_the_defaults():
    config = resolve(scenessl.PretrainConfig, "pretrain", "smoke", {"encoder.size": "32", "optimizer.rate": "1e-3"})
    assert (config.encoder.size, config.encoder.backbone, config.optimizer.rate) == (32, "test_resnet", 0.001)
    assert resolve(scenessl.FinetuneConfig, "finetune", None, {"optimizer.rate": 0.5}).optimizer.name == "adamw"


WRONG_USAGE = {
    "--output",
    "max_shot is 0",
    "invalid choice: 'xml'",
    "steps",
    "batch is 0",
    "is not a command",
    "cannot share evenly",
}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("shots absent.mp4 --output out", "absent.mp4: no such file"),
        ("shots film.mp4", "--output"),
        ("shots film.mp4 --output film.mp4/out", "Not a directory"),
        ("shots film.mp4 --output out --max_shot 0", "max_shot is 0"),
        ("shots film.mp4 --output out --formats xml", "invalid choice: 'xml'"),
        ("segment film.mp4 --output out --encoder resnet1", "resnet1: is neither a RUN folder nor a timm model"),
        ("segment film.mp4 --output out --encoder local-dir:absent", "local-dir:absent: no such folder"),
        ("segment features --output out --head {encoder}", "has no head.safetensors"),
        ("pretrain --store features", "features: is not a store"),
        ("pretrain --store {store} --config typo.yaml", "typo.yaml.*temprature"),
        ("pretrain --store {store} --config broken.yaml", "broken.yaml: cannot be read as YAML"),
        ("pretrain --store {store} --config blank.yaml", "blank.yaml: save_every has no value"),
        ("pretrain --store {store} --config absent", "shipped recipes are .*scrl"),
        ("pretrain --store {store} --config smoke --steps many", "steps"),
        ("pretrain --store {store} --config smoke --batch 0", "batch is 0"),
        ("pretrain --store {store} --config smoke --accumulate 3", "cannot share evenly"),
        ("finetune --features features --labels typo.yaml", "typo.yaml"),
        ("evaluate scenes features --truth labels", "holds no results"),
        ("search features --shot a:1", "is not an index"),
        ("dance", "is not a command"),
    ],
)
def test_bad_input_gets_one_line_and_a_failing_status(
    tmp_path, monkeypatch, cli, video, planted, movienet, encoder, words, cause
):
    monkeypatch.chdir(tmp_path)
    planted(tmp_path, "a", [4, 4])
    (tmp_path / "typo.yaml").write_text("objective:\n  temprature: 0.1\n")
    (tmp_path / "blank.yaml").write_text("save_every:\n")
    (tmp_path / "broken.yaml").write_text("steps: [1\n")
    done = cli(*words.format(store=movienet.store, encoder=encoder).split())
    assert done.status == (2 if cause in WRONG_USAGE else 1)
    assert done.out == ""
    assert done.err.count("\n") == 1
    assert re.search(cause, done.err)
