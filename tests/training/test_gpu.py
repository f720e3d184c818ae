"""The CUDA path. These tests skip without a GPU."""

import json

import numpy as np
import pytest
import torch

import scenessl
from scenessl.core.features import unit_length

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("objective", ["moco", "simclr", "byol", "simsiam"])
@pytest.mark.parametrize("precision", ["auto", "fp16"])
def test_pretraining_runs_and_resumes(tmp_path, movienet, objective, precision):
    for steps in (4, 8):
        scenessl.pretrain(
            movienet.store,
            tmp_path,
            config="smoke",
            steps=steps,
            precision=precision,
            workers=2,
            objective={"name": objective},
        )
    assert [json.loads(line)["step"] for line in (tmp_path / "log.jsonl").read_text().splitlines()] == [2, 4, 6, 8]
    assert torch.cuda.max_memory_allocated() > 0


def test_compiled_training_starts_from_the_same_loss(tmp_path, movienet):
    losses = []
    for compiled in (False, True):
        run = scenessl.pretrain(
            movienet.store, tmp_path / str(compiled), config="smoke", steps=1, precision="fp32", compile=compiled
        ).run
        losses.append(json.loads((run / "log.jsonl").read_text().splitlines()[-1])["loss"])
    assert losses[1] == pytest.approx(losses[0], rel=0.02)


def test_features_match_the_cpus(tmp_path, movienet, encoder, monkeypatch):
    def features(folder, precision):
        return unit_length(
            scenessl.read_features(
                scenessl.embed(movienet.store, tmp_path / folder, encoder, precision)[0].output
            ).vectors
        )

    on_gpu = features("gpu", "auto")
    monkeypatch.setenv("SCENESSL_DEVICE", "cpu")
    assert np.vecdot(on_gpu, features("cpu", "fp32")).mean() > 0.995


@pytest.mark.parametrize("recipe", ["backtal", "scnn"])
def test_locators_train_and_find_planted_actions(tmp_path, untrimmed, recipe):
    labels = untrimmed / "labels.json"
    run = scenessl.train_actions(untrimmed, labels, tmp_path / "run", config=recipe, steps=200).run
    scenessl.locate_actions(untrimmed / "validation", tmp_path / "found", run)
    assert scenessl.evaluate("detections", tmp_path / "found", labels)["map"] > 0.5
