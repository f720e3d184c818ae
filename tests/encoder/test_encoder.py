import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file

import scenessl
from scenessl.encoder.config import EncoderConfig
from scenessl.encoder.embedding import Embedder
from scenessl.encoder.models import Embedding
from scenessl.encoder.network import build_encoder, load_encoder
from scenessl.encoder.streams import Footage
from scenessl.store.frames import FrameStore

SHOTS = torch.randint(0, 256, (2, 3, 64, 64, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


@pytest.fixture
def published(tmp_path):
    """A timm model in a folder, as one downloads it."""
    model = timm.create_model("test_resnet").eval()
    (folder := tmp_path / "model").mkdir()
    timm.models._hub.save_for_hf(model, folder, safe_serialization=True)
    model.reset_classifier(0)
    return f"local-dir:{folder}", model


def plain(model, images):
    mean, std = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
    return model(((images / 255 - mean) / std).permute(0, 3, 1, 2))


def test_stacking_keeps_the_pretrained_stem(published):
    name, model = published
    still = SHOTS[:, :1].repeat(1, 3, 1, 1, 1)
    torch.testing.assert_close(
        build_encoder(EncoderConfig(name, size=64))(still), plain(model, still[:, 0]), atol=1e-5, rtol=1e-3
    )


def test_pooling_averages_the_frames(published):
    name, model = published
    expected = torch.stack([plain(model, frames).mean(dim=0) for frames in SHOTS])
    torch.testing.assert_close(load_encoder(name).encode(SHOTS), expected, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize(("backbone", "fusion"), [("test_vit", "stack"), ("test_vit", "pool"), ("test_resnet", "pool")])
def test_frozen_layers_stay_and_the_rest_learn(tmp_path, movienet, backbone, fusion):
    settings = {"backbone": backbone, "fusion": fusion, "frozen": 2}
    first, second = (
        load_file(
            scenessl.pretrain(movienet.store, tmp_path / str(steps), config="smoke", steps=steps, encoder=settings).run
            / "encoder.safetensors"
        )
        for steps in (1, 3)
    )
    early = r"patch_embed|cls_token|pos_embed|blocks\.0\.|conv1|bn1|layer1"
    assert {name for name in first if torch.equal(first[name], second[name]) and "qkv.bias" not in name} == set(
        filter(re.compile(early).match, first)
    ) - {"blocks.0.attn.qkv.bias"}


def test_the_documented_lines_of_plain_timm_load_an_encoder(encoder, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/pretraining.md").read_text()
    code = next(
        block for block in re.findall(r"```python\n(.*?)```", manual, re.DOTALL) if "timm.create_model" in block
    )
    exec(code.replace("RUN/", f"{encoder.as_posix()}/"), names := {})
    card = names["card"]
    pixels = (SHOTS / 255 - torch.tensor(card["mean"])) / torch.tensor(card["std"])
    torch.testing.assert_close(
        names["model"](pixels.permute(0, 1, 4, 2, 3).flatten(1, 2)), load_encoder(encoder)(SHOTS), atol=1e-4, rtol=1e-3
    )


def test_every_shot_is_embedded_in_order(movienet, encoder):
    shard, embedder = FrameStore(movienet.store).shards()[0], Embedder(load_encoder(encoder), "fp32")
    embedder.batch = 7
    alone = [embedder.shard(shard, shots=range(shot, shot + 1))[0] for shot in range(len(shard))]
    np.testing.assert_allclose(embedder.shard(shard), alone, atol=1e-4)


def test_keyframes_of_any_size_get_the_vectors_that_embed_writes(movienet, encoder):
    shard, model = FrameStore(movienet.store).shards()[0], load_encoder(encoder)
    shots = torch.from_numpy(np.array(list(Footage.of(shard).keyframes())))
    assert shots.shape[2:4] != model.card.shape
    np.testing.assert_allclose(model(shots).detach(), Embedder(model, "fp32").shard(shard), atol=1e-4)


def test_a_stacking_encoder_takes_any_number_of_frames(encoder):
    model = load_encoder(encoder)
    torch.testing.assert_close(model(SHOTS[:, :1]), model(SHOTS[:, [0, 0, 0]]))
    torch.testing.assert_close(model(SHOTS[:, [0, 0, 1, 1, 2, 2]]), model(SHOTS))
    with pytest.raises(scenessl.InputError, match="batch, frame, h, w, 3"):
        model(SHOTS.permute(0, 1, 4, 2, 3))


def test_centre_framing_drops_the_sides(encoder):
    image = np.pad(np.full((90, 90, 3), 200, np.uint8), ((0, 0), (35, 35), (0, 0)))
    card = load_encoder(encoder).card
    assert card.fitted(image).min() == 0
    assert replace(card, framing="centre").fitted(image).min() == 200


def test_damaged_and_foreign_weights_are_refused(tmp_path, encoder):
    content = (encoder / "encoder.safetensors").read_bytes()
    path = tmp_path / "encoder.safetensors"
    for wrong, cause in [
        (content[:-9], "cannot be read"),
        (content[:-1] + bytes([content[-1] ^ 1]), "is damaged"),
        ((encoder / "checkpoint.safetensors").read_bytes(), "holds a scenessl checkpoint"),
    ]:
        path.write_bytes(wrong)
        with pytest.raises(scenessl.InputError, match=cause):
            load_encoder(tmp_path)
    save_file({"weight": torch.zeros(1)}, path, {"about": json.dumps({})})
    with pytest.raises(scenessl.InputError, match="not written by scenessl"):
        load_encoder(tmp_path)


def test_a_size_in_the_name_is_kept_in_the_space_and_loads_the_same_encoder(published, encoder, movienet):
    name, model = published
    sized = load_encoder(f"{name}@64x32")
    expected = torch.stack([plain(model, frames).mean(dim=0) for frames in SHOTS[:, :, :32]])
    torch.testing.assert_close(sized(SHOTS[:, :, :32]), expected, atol=1e-5, rtol=1e-3)
    assert load_encoder(sized.space().encoder).space() == sized.space()
    assert not sized.space().matches(load_encoder(name).space())
    middle = load_encoder(f"{name}@64x32x1")
    assert load_encoder(middle.space().encoder).space() == middle.space() != sized.space()
    torch.testing.assert_close(middle(SHOTS), sized(SHOTS[:, 1:2]))
    shard = FrameStore(movienet.store).shards()[0]
    keyframes = torch.from_numpy(np.array(list(Footage.of(shard).keyframes())))
    np.testing.assert_allclose(Embedder(middle, "fp32").shard(shard), middle(keyframes).detach(), atol=1e-4)
    with pytest.raises(scenessl.InputError, match="only a timm model"):
        load_encoder(f"{encoder}@64x32")


@pytest.mark.parametrize("kind", ["timm", "siglip"])
def test_narrowed_weights_give_the_same_vectors_and_space(movienet, encoder, siglip, kind):
    name = encoder if kind == "timm" else siglip
    shard, whole, narrowed = FrameStore(movienet.store).shards()[0], load_encoder(name), Embedding(name, "bf16")
    assert torch.bfloat16 in {weight.dtype for weight in narrowed.embedder.encoder.parameters()}
    assert narrowed.space == whole.space()
    np.testing.assert_array_equal(narrowed.pictures(shard).vectors, Embedder(whole, "bf16").shard(shard))
