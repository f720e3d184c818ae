"""`reproduce` on one process. tests/training/test_processes.py launches it on eight."""

import shutil
from unittest.mock import patch

import pytest
import torch
import yaml

import scenessl
from scenessl.commands import reproduce
from scenessl.encoder.weights import write_weights
from scenessl.runtime.recipes import find_recipe, read_yaml


class Reached(Exception):
    pass


@pytest.mark.parametrize("began_in_0_2_0, pretrained", [(False, "encoder-scene"), (True, "encoder-scrl")])
def test_best_takes_the_scene_recipe_unless_it_began_on_scrls(
    tmp_path, movienet, monkeypatch, began_in_0_2_0, pretrained
):
    def pretrain(store, run, config, force):
        raise Reached(run.name, config)

    monkeypatch.setattr(reproduce, "pretrain", pretrain)
    shutil.copytree(movienet.store, tmp_path / "store")
    monkeypatch.setattr("scenessl.encoder.network.load_encoder", lambda name: None)
    of_today = {"identity": {}, "request": None}
    # The second call sees the checkpoint as this release saves it.
    for card in ({"identity": {}} if began_in_0_2_0 else of_today, of_today):
        write_weights(tmp_path / "encoder-scrl/checkpoint.safetensors", "checkpoint", {"w": torch.ones(1)}, card)
        with pytest.raises(Reached) as reached:
            scenessl.reproduce("best", movienet.root, tmp_path)
        assert reached.value.args == (pretrained, pretrained.removeprefix("encoder-"))


def test_scored_films_are_not_pretrained_on_where_only_the_labels_have_the_splits(tmp_path, movienet, monkeypatch):
    download = shutil.copytree(movienet.root, tmp_path / "download", ignore=shutil.ignore_patterns("*split*"))

    def pretrain(store, run, **_):
        raise Reached(scenessl.ShotDataset(store, "train").names)

    monkeypatch.setattr(reproduce, "pretrain", pretrain)
    with pytest.raises(Reached) as reached:
        scenessl.reproduce("scrl", download, tmp_path / "work", labels=movienet.root)
    assert reached.value.args == (sorted(movienet.splits["train"]),)


def test_a_papers_head_gets_bare_features_and_force_takes_a_changed_recipe_to_a_score(tmp_path, movienet):
    def interrupted(*_, **__):
        raise Reached

    def scores(seed, force=False):
        (tmp_path / "encoder.yaml").write_text(yaml.safe_dump(smoke | {"steps": 1, "seed": seed}))
        recipes = {"pretraining": tmp_path / "encoder.yaml", "finetuning": tmp_path / "head.yaml"}
        return scenessl.reproduce("shotcol", movienet.root, tmp_path / "work", force=force, **recipes)

    smoke = read_yaml(find_recipe("smoke", "pretrain"))
    (tmp_path / "head.yaml").write_text("steps: 1\nhead: {name: mlp, width: 0.05}")
    first = scores(0)
    assert not scenessl.read_features(next(tmp_path.glob("work/features-shotcol/*.npz"))).streams
    with pytest.raises(scenessl.MismatchError, match="seed 0, not 1"):
        scores(1)
    with patch.object(reproduce, "embed", interrupted), pytest.raises(Reached):
        scores(1, force=True)
    assert scores(1)["ap"] != first["ap"]
    assert not list(tmp_path.glob("work/.restarting*"))


def test_best_scores_with_a_head_on_two_encoders(tmp_path, movienet, encoder, monkeypatch):
    monkeypatch.setattr(reproduce, "DEFAULT_ENCODER", str(encoder))
    (tmp_path / "head.yaml").write_text(yaml.safe_dump({"steps": 10}))
    scores = scenessl.reproduce("best", movienet.root, tmp_path, pretraining="smoke", finetuning=tmp_path / "head.yaml")
    assert scores["ap"] > scores["chance"]
    assert {path.name for path in tmp_path.glob("features-*")} == {"features-scene", "features-dinov2"}
