"""Whole chains, on generated data."""

import argparse
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision

import scenessl
from scenessl.encoder.network import load_encoder
from tools.generated_movienet import write_movienet


def test_a_movienet_download_goes_to_three_times_chance(tmp_path, cli):
    write_movienet(tmp_path / "movienet", (6, 2, 3), lines=48)
    (tmp_path / "head.yaml").write_text("steps: 60\n")
    command = ["reproduce", "scrl", "--movienet", tmp_path / "movienet", "--output", tmp_path / "out", "--json"]
    command += ["--pretraining", "smoke", "--finetuning", tmp_path / "head.yaml"]
    scores = cli(*command).json
    assert scores["videos"] == 3
    assert scores["ap"] > 3 * scores["chance"]
    written = {
        path: path.stat().st_mtime_ns
        for pattern in ("*/*.shard", "*/*.npz", "scenes-*/*.json")
        for path in (tmp_path / "out").glob(pattern)
    }
    assert cli(*command).json == scores
    assert {path: path.stat().st_mtime_ns for path in written} == written


AS_ON_A_MAC = """
import json, sys
from scenessl.runtime import hosting
hosting.APART = True
import scenessl
print(json.dumps(scenessl.demo(sys.argv[1], steps=30)))
assert "torch" in sys.modules and "faiss" not in sys.modules
"""


def test_the_demo_ends_in_a_report_even_where_torch_and_faiss_must_be_kept_apart(tmp_path):
    done = subprocess.run([sys.executable, "-c", AS_ON_A_MAC, tmp_path], check=True, stdout=subprocess.PIPE)
    found = json.loads(done.stdout)
    assert found["shot_f1"] > 0.95
    assert found["scene_ap_on_test_films"] > 2 * found["scene_ap_by_chance"]
    assert Path(found["report"]).read_text().count("data:image/jpeg") > 40


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(("prefix", "channels"), [("module.encoder_q.", 9), ("shot_encoder.", 3)])
def test_a_released_encoder_gives_torchvisions_features(tmp_path, prefix, channels):
    network = torchvision.models.resnet50().eval()
    network.conv1, network.fc = torch.nn.Conv2d(channels, 64, 7, 2, 3, bias=False), torch.nn.Identity()
    weights = {prefix + name: tensor for name, tensor in network.state_dict().items()}
    extras = {prefix + "fc.0.bias": torch.zeros(2048), "module.queue": torch.zeros(2, 2)}
    saved = {"state_dict": weights | extras, "arguments": argparse.Namespace(a=1)}
    torch.save(saved, tmp_path / "a.pth.tar")
    encoder = load_encoder(scenessl.convert(tmp_path / "a.pth.tar", tmp_path / "run")["run"])
    shot = torch.randint(0, 256, (1, 3, 224, 224, 3), dtype=torch.uint8)
    frames = torchvision.transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])(
        shot[0].permute(0, 3, 1, 2) / 255
    )
    torch.testing.assert_close(
        encoder(shot)[0], network(frames.reshape(-1, channels, 224, 224)).mean(dim=0), atol=1e-2, rtol=1e-3
    )
    del saved["state_dict"][prefix + "layer4.2.bn3.weight"]
    torch.save(saved, tmp_path / "a.pth.tar")
    with pytest.raises(scenessl.MismatchError, match=r"layer4\.2\.bn3\.weight"):
        scenessl.convert(tmp_path / "a.pth.tar", tmp_path / "other")


@pytest.mark.parametrize("zipped", [True, False])
def test_a_checkpoints_code_is_never_run(tmp_path, zipped):
    torch.save(
        {"state_dict": {}, "trap": Touch(tmp_path / "ran")}, tmp_path / "a.ckpt", _use_new_zipfile_serialization=zipped
    )
    with pytest.raises(scenessl.InputError, match=r"a\.ckpt"):
        scenessl.convert(tmp_path / "a.ckpt", tmp_path / "run")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_feature_pickles(tmp_path, protocol):
    vectors = np.random.default_rng(0).normal(size=(3, 1, 4)).astype(np.float32)
    (tmp_path / "test.pkl").write_bytes(
        pickle.dumps({"tt1": [(own, np.array(label)) for own, label in zip(vectors, (0, 1, 0))]}, protocol)
    )
    (tmp_path / "Places_shot.pkl").write_bytes(
        pickle.dumps({"tt1": {f"{shot:04}": vectors[shot, 0] for shot in (2, 0, 1)}}, protocol)
    )
    scenessl.convert(tmp_path / "test.pkl", tmp_path / "scrl")
    scenessl.convert(tmp_path / "Places_shot.pkl", tmp_path / "masrc")
    assert (
        scenessl.read_features(tmp_path / "scrl/features/tt1.npz").vectors.tolist() == vectors[[0, 1, 2, 2], 0].tolist()
    )
    assert scenessl.read_features(tmp_path / "masrc/features/tt1.npz").vectors.tolist() == vectors[:, 0].tolist()
    assert (tmp_path / "scrl/labels/tt1.txt").read_text() == "0000 0\n0001 1\n0002 0\n"
    assert json.loads((tmp_path / "scrl/split.test.json").read_text()) == {"test": ["tt1"]}


def test_a_pickle_that_names_code_or_a_path_is_refused(tmp_path):
    for content, cause in (
        ({"tt1": Touch(tmp_path / "ran")}, "asks to run"),
        ({"../ran": {"0": np.ones(2)}}, "cannot be a film"),
    ):
        (tmp_path / "a.pkl").write_bytes(pickle.dumps(content))
        with pytest.raises(scenessl.InputError, match=cause):
            scenessl.convert(tmp_path / "a.pkl", tmp_path / "out")
    assert not list(tmp_path.rglob("ran*"))
