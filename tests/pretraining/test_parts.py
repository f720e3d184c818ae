"""Objectives and selectors from a user's file, and the paths that only other machines take."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml
from torch.nn.modules.batchnorm import _BatchNorm

import scenessl
from scenessl.encoder.config import EncoderConfig
from scenessl.encoder.network import build_encoder
from scenessl.pretraining import Pairs, Positives, ShotDataset, objectives, train_encoder
from scenessl.pretraining.config import ObjectiveConfig, PretrainConfig
from scenessl.pretraining.corpus import Corpus
from scenessl.pretraining.task import Pretraining

EXAMPLES = Path(__file__).parents[2] / "examples"
SHOTS = ShotDataset({"film": torch.zeros(8, 3, 16, 16, 3, dtype=torch.uint8).random_(generator=torch.Generator())})
VIEWS = torch.stack([shot["frames"][:, ::7, ::7] for shot in SHOTS])


def test_plugins_train_together_with_settings_of_their_own(tmp_path, movienet, cli, fresh_registries):
    plugins = ["--plugin", EXAMPLES / "own_selector.py", "--plugin", EXAMPLES / "own_objective.py"]
    parts = ["--positives.name", "reverse_shot", "--objective.name", "barlow", "--objective.redundancy", "0.5"]
    command = ["pretrain", "--config", "smoke", "--steps", "1", "--store", movienet.store, "--output", tmp_path]
    assert cli(*command, *plugins, *parts, "--positives.gap", "2").status == 0
    recorded = yaml.safe_load((tmp_path / "config.yaml").read_text())
    assert (recorded["positives"]["settings"], recorded["objective"]["settings"]) == ({"gap": 2}, {"redundancy": 0.5})
    assert "was started with positives.gap 2, not 3" in cli(*command, *plugins, *parts, "--positives.gap", "3").err


def test_a_selector_gets_its_settings_and_its_name_means_nothing(fresh_registries):
    given = []

    @scenessl.register_selector("soft_first")
    def first(queries, shots, videos, window: int = 8, tilt: float = 0.0):
        given.append((window, tilt))
        return torch.zeros_like(shots)

    train_encoder(SHOTS, "smoke", steps=1, positives={"name": "soft_first", "window": 3, "tilt": 2})
    assert given == [(3, 2.0)]
    pairs = Pairs(first, torch.eye(3), torch.arange(3), torch.zeros(3))
    assert pairs.positives(torch.eye(3)).tolist() == [[1, 0, 0]] * 3


@pytest.mark.parametrize("answer", [torch.zeros(3), torch.zeros(2, dtype=int), torch.zeros(3, 3, dtype=int)])
def test_a_selectors_answer_of_the_wrong_kind_is_named(answer):
    with pytest.raises(scenessl.InputError, match=r"the selector gave .* \[3\] row numbers"):
        Pairs(lambda *_: answer, torch.eye(3), torch.arange(3), torch.zeros(3)).positives(torch.eye(3))


@pytest.mark.parametrize("answer", [[0, 1, -1], [0, 1, 3], torch.ones(3, 3), torch.zeros(3, 3), 4 * torch.eye(3) - 1])
def test_partners_that_are_not_in_the_batch_or_do_not_sum_to_one_are_refused(answer):
    with pytest.raises(scenessl.InputError, match="a shot that has no partner should be its own"):
        Pairs(lambda *_: answer, torch.eye(3), torch.arange(3), torch.zeros(3)).positives(torch.eye(3))


def test_a_subclass_that_passes_its_settings_on_gets_the_recipes(tmp_path, movienet, fresh_registries):
    made = []

    @scenessl.register_objective("mine")
    class Mine(objectives.MoCo):
        def __init__(self, encoder, extra: float = 1.0, **settings):
            super().__init__(encoder, **settings)
            self.encoder = encoder  # under a second name, which a checkpoint must bear
            made.append((extra, self.queue.shape, self.follower.momentum))

    scenessl.pretrain(
        movienet.store, tmp_path, config="smoke", steps=1, objective={"name": "mine", "extra": 2, "queue": 9}
    )
    assert made == [(2, (9, 64), 0.99)]


def test_settings_that_are_recorded_but_do_nothing_are_named(encoder, caplog):
    train_encoder(SHOTS, "smoke", steps=1, positives={"name": "nearest", "window": 3, "warmup": 0.1})
    assert "no use" not in caplog.text
    unused = {"objective.name": "byol", "positives.window": 3, "encoder.backbone": str(encoder), "encoder.size": 32}
    train_encoder(SHOTS, "smoke", steps=1, **unused)
    assert "byol makes no use of objective.queue\n" in caplog.text
    assert "soft_centre makes no use of positives.window\n" in caplog.text
    assert "keeps its size, which is 64" in caplog.text


def test_a_plugin_that_was_edited_does_not_get_its_earlier_encoder_back(tmp_path, movienet, fresh_registries, caplog):
    def pretrain(steps, **options):
        settings = {"positives.name": "mine", "encoder.size": 32}
        run = scenessl.pretrain(movienet.store, tmp_path, config="smoke", steps=steps, **settings, **options).run
        return (run / "encoder.safetensors").read_bytes()

    @scenessl.register_selector("mine")
    def mine(queries, shots, videos):
        return torch.arange(len(shots))

    first, before = pretrain(1), mine

    @scenessl.register_selector("mine")
    def mine(queries, shots, videos):
        return torch.arange(len(shots)).roll(1)

    with pytest.raises(scenessl.MismatchError, match="other code for the selector mine"):
        pretrain(1)
    assert pretrain(1, force=True) != first
    scenessl.register_selector("mine")(before)
    pretrain(2)
    assert "goes on with the new code" in caplog.text


def test_no_partner_of_a_shot_is_its_negative():
    weights = torch.tensor([[0, 0.25, 0.75], [0, 1, 0], [1, 0, 0]])
    pairs = Pairs(lambda *_: Positives(weights, 0.5), torch.eye(3), torch.tensor([7, 3, 5]), torch.zeros(3))
    assert pairs.positives(torch.eye(3)).tolist() == [[0.5, 0.125, 0.375], [0, 1, 0], [0.5, 0, 0.5]]
    skipped = pairs.not_negative(torch.tensor([-1, 3, 4, 5, 7, 9]))
    assert skipped.int().tolist() == [[0, 1, 0, 1, 1, 0], [0, 1, 0, 0, 0, 0], [0, 0, 0, 1, 1, 0]]


def test_the_selector_runs_only_once_the_keys_are_on_their_way():
    """A GPU then has the key encoder's work queued while the host clusters."""
    events = []
    moco = objectives.MoCo(build_encoder(EncoderConfig("test_resnet", False, size=32)), hidden=8, dim=8, queue=8)
    moco.online.register_forward_hook(lambda *_: events.append("queries"))
    moco.follower.register_forward_hook(lambda *_: events.append("keys"))

    def selector(queries, shots, videos):
        events.append("selector")
        return shots

    def choose(queries):
        events.append("queries sent to the host")
        return Pairs(selector, queries, torch.arange(8), torch.zeros(8))

    moco(VIEWS, VIEWS, choose)
    assert events == ["queries", "queries sent to the host", "keys", "selector"]


def test_simclr_on_several_gpus_keeps_the_backbones_activations_and_frozen_statistics(monkeypatch):
    monkeypatch.setattr(objectives, "world_size", lambda: 2)
    monkeypatch.setattr(objectives, "default_device", lambda: torch.device("cuda"))
    backbone = EncoderConfig("test_efficientnet", False, size=32, frozen=2)
    config = PretrainConfig(encoder=backbone, objective=ObjectiveConfig("simclr", hidden=8, dim=8))
    encoder = build_encoder(backbone)
    expected = encoder(VIEWS)
    task = Pretraining(encoder, config, Corpus(SHOTS, [], {}))
    torch.testing.assert_close(task.eval().encoder(VIEWS), expected)
    layers = [layer for layer in task.train().encoder.modules() if isinstance(layer, _BatchNorm)]
    assert all(isinstance(layer, torch.nn.SyncBatchNorm) for layer in layers)
    assert [layer.training for layer in layers] == [layer.weight.requires_grad for layer in layers]
    assert not layers[0].training


AS_ON_A_MAC = """
import sys
from scenessl.runtime import hosting
hosting.APART = True
import scenessl
scenessl.pretrain(sys.argv[1], sys.argv[2], config="smoke", steps=4)
assert "torch" in sys.modules and "faiss" not in sys.modules
"""


def test_on_macos_faiss_stays_out_of_the_training_process_and_gives_the_same_encoder(tmp_path, movienet, encoder):
    subprocess.run([sys.executable, "-c", AS_ON_A_MAC, movienet.store, tmp_path], check=True, timeout=300)
    assert (tmp_path / "encoder.safetensors").read_bytes() == (encoder / "encoder.safetensors").read_bytes()
