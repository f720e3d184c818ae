"""Weights hold no absolute path, and still lead to their encoder."""

import shutil
from pathlib import Path

import pytest
import torch

import scenessl
from scenessl.encoder.weights import read_weights, write_weights


def write_head(folder, encoder):
    write_weights(folder / "head.safetensors", "head", {"w": torch.ones(1)}, {"spaces": [{"encoder": encoder}]})
    return (folder / "head.safetensors").read_bytes()


def encoder_of(folder):
    return read_weights(folder, "head")[1]["spaces"][0]["encoder"]


def test_a_head_finds_its_encoder_after_their_folder_has_moved(tmp_path, movienet, video):
    job = tmp_path / "secret-project"
    first = scenessl.pretrain(movienet.store, job / "first", config="smoke", steps=1).run
    onwards = {"config": "smoke", "encoder": {"backbone": str(first)}}
    for steps in (1, 2):
        scenessl.pretrain(movienet.store, job / "encoder", steps=steps, **onwards)
    with pytest.raises(scenessl.MismatchError, match=r"encoder\.backbone first"):
        elsewhere = shutil.copytree(first, tmp_path / "first")
        scenessl.pretrain(movienet.store, job / "encoder", config="smoke", encoder={"backbone": str(elsewhere)})
    scenessl.embed(movienet.store, job / "features", job / "encoder")
    scenessl.finetune(job / "features", movienet.root, job / "head", steps=2)
    for weights in job.glob("*/*.safetensors"):
        assert b"secret-project" not in weights.read_bytes(), weights
    moved = job.rename(tmp_path / "moved")
    assert scenessl.segment(video, tmp_path / "scenes", head=moved / "head")[0].status == "done"


@pytest.mark.parametrize("prefix", ["", "local-dir:"])
def test_a_route_that_would_name_the_user_is_kept_out_of_the_file(tmp_path, monkeypatch, prefix):
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home/alice")
    encoder = tmp_path / "home/alice/encoder"
    encoder.mkdir(parents=True)
    assert b"alice" not in write_head(tmp_path / "scratch/head", f"{prefix}{encoder}")
    assert encoder_of(tmp_path / "scratch/head") == f"{prefix}{encoder}"
    for folder in ("head", "encoder"):
        (tmp_path / "sent" / folder).mkdir(parents=True)
    shutil.copy(tmp_path / "scratch/head/head.safetensors", tmp_path / "sent/head")
    assert encoder_of(tmp_path / "sent/head") == f"{prefix}{tmp_path / 'sent/encoder'}"


def test_a_head_in_a_linked_folder_finds_its_encoder(tmp_path):
    for folder in ("disk/far/runs", "job/encoder"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "job/runs").symlink_to(tmp_path / "disk/far/runs")
    write_head(tmp_path / "job/runs/head", str(tmp_path / "job/encoder"))
    assert encoder_of(tmp_path / "job/runs/head") == str(tmp_path / "job/encoder")


@pytest.mark.parametrize("name", ["resnet18.a1_in1k", "google/siglip-base-patch16-224", None])
def test_a_models_name_is_left_alone(tmp_path, name):
    write_head(tmp_path, name)
    assert encoder_of(tmp_path) == name


def test_a_locator_finds_its_encoder_after_their_folder_has_moved(tmp_path, encoder, video):
    job = tmp_path / "secret-project"
    shutil.copytree(encoder, job / "encoder")
    (job / "labels.csv").write_text("video-id,t-start,t-end,label\nfilm,1.2,2.8,wave\n")
    scenessl.train_actions(video, job / "labels.csv", job / "locator", encoder=job / "encoder", steps=2)
    assert b"secret-project" not in (job / "locator/locator.safetensors").read_bytes()
    moved = job.rename(tmp_path / "moved")
    assert scenessl.locate_actions(video, tmp_path / "found", moved / "locator")[0].status == "done"
