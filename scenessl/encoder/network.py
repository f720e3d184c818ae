"""The shot encoder: keyframes in, one vector out."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from einops import rearrange, reduce
from torch import Tensor, nn

from scenessl.core.errors import InputError, expect, first_line, reading, require
from scenessl.core.features import Space
from scenessl.encoder.config import LARGEST_SIDE, SMALLEST_SIDE, EncoderConfig
from scenessl.encoder.encoder_card import EncoderCard
from scenessl.encoder.published import timm_model
from scenessl.encoder.siglip import Siglip, is_siglip
from scenessl.encoder.weights import fingerprint, load_strictly, read_weights, write_weights
from scenessl.runtime.files import PathLike
from scenessl.runtime.shapes import shaped
from scenessl.store.frames import KEYFRAMES

_SIZED_NAME = re.compile(r"(.+)@(\d{2,4})x(\d{2,4})(?:x([1-3]))?")


class Encoder(nn.Module):
    scale: Tensor
    shift: Tensor

    def __init__(self, backbone: nn.Module, card: EncoderCard, name: str) -> None:
        super().__init__()
        self.backbone = backbone.to(memory_format=torch.channels_last)
        self.card = card
        self.name = name
        self._frozen: list[nn.Module] = []
        self._space_before_narrowing: Space | None = None
        frames = KEYFRAMES if card.fusion == "stack" else 1
        mean, std = torch.tensor(card.mean * frames), torch.tensor(card.std * frames)
        self.register_buffer("scale", 1 / (255 * std), persistent=False)
        self.register_buffer("shift", -mean / std, persistent=False)
        self.eval()
        try:
            with torch.no_grad():
                self.dim: int = self.encode(torch.zeros(1, frames, *card.shape, 3, dtype=torch.uint8)).shape[1]
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"{name}: cannot take {card.size}-pixel input: {first_line(error)}") from error

    def forward(self, shots: Tensor) -> Tensor:
        """`[batch, frame, h, w, 3]` uint8 to `[batch, dim]`. Pictures of any size are fitted as `embed` fits them."""
        is_shots = shots.ndim == 5 and shots.shape[-1] == 3 and shots.numel()
        expect(is_shots, f"an encoder takes [batch, frame, h, w, 3] pictures, not the shape {list(shots.shape)}")
        chosen = self.card.chosen_frames(shots.shape[1])
        if chosen != list(range(shots.shape[1])):
            shots = shots[:, chosen]
        if shots.shape[2:4] != self.card.shape:
            expect(shots.dtype == torch.uint8, f"an encoder takes uint8 pictures, not {shots.dtype}")
            fitted = [[self.card.fitted(picture) for picture in shot] for shot in shots.cpu().numpy()]
            shots = torch.from_numpy(np.array(fitted))
        return self.encode(shots.to(self.scale.device))

    def encode(self, shots: Tensor) -> Tensor:
        """The same for frames that go to the backbone just as they are."""
        if self.card.fusion == "stack":
            pixels = rearrange(shots, "batch frame h w c -> batch h w (frame c)")
        else:
            pixels = rearrange(shots, "batch frame h w c -> (batch frame) h w c")
        # Permuting without a copy leaves the memory channels-last.
        vectors = self.backbone(torch.addcmul(self.shift, pixels, self.scale).permute(0, 3, 1, 2))
        return reduce(vectors.float(), "(batch frame) dim -> batch dim", "mean", batch=len(shots))

    def freeze(self, layers: int) -> None:
        """Stops training the first layers, in timm's grouping, and their BatchNorm statistics with them.

        A negative number counts the last layers, which go on training.
        """
        if not layers:
            return
        backbone: Any = self.backbone
        groups = timm.models.group_parameters(backbone, backbone.group_matcher(coarse=False))
        if layers < 0:
            layers = max(len(groups) + layers, 0)
        require(layers < len(groups), f"encoder.frozen is {layers}, but {self.name} has only {len(groups)} layers")
        for group in sorted(groups)[:layers]:
            for name in groups[group]:
                self.backbone.get_parameter(name).requires_grad_(False)
                owner = self.backbone.get_submodule(name.rpartition(".")[0])
                if isinstance(owner, nn.modules.batchnorm._BatchNorm):
                    self._frozen.append(owner)

    def train(self, mode: bool = True) -> "Encoder":
        super().train(mode)
        for module in self._frozen:
            module.eval()
        return self

    def narrow(self, dtype: torch.dtype) -> None:
        """Keeps the large weights only as autocast would cast them, for an encoder that will just embed under it."""
        self._space_before_narrowing = self.space()
        for module in self.backbone.modules():
            if type(module) in (nn.Linear, nn.Conv2d):
                module.to(dtype)

    def space(self) -> Space:
        if self._space_before_narrowing:
            return self._space_before_narrowing
        return Space(self.dim, fingerprint(self.backbone.state_dict(), self.card.to_json()), self.name)

    def save(self, path: Path) -> None:
        write_weights(path, "encoder", self.backbone.state_dict(), self.card.to_json())


def build_encoder(config: EncoderConfig, height: int | None = None, keyframes: int | None = None) -> Encoder:
    """A RUN's encoder as it was saved, or a timm backbone set up as `config` says: square, unless given a height."""
    name = config.backbone
    if Path(name).exists() and not timm.is_model(name):
        return _read_encoder(Path(name))
    name = name.removeprefix("timm/")
    require(
        ":" in name or timm.is_model(name),
        f"{name}: is neither a RUN folder nor a timm model such as resnet18.a1_in1k",
    )
    # timm fits a pretrained stem to nine channels by repeating it, so a still shot gives the same output as before.
    arguments = {"num_classes": 0, "in_chans": 3 * KEYFRAMES if config.fusion == "stack" else 3}
    size = [height, config.size] if height else config.size
    backbone, arguments = timm_model(name, config.pretrained, arguments, size)
    published = backbone.pretrained_cfg
    mean, std = list(published["mean"]), list(published["std"])
    architecture = published["architecture"] if ":" in name else timm.models.split_model_name_tag(name)[0]
    if name.startswith("local-dir:"):
        name = f"local-dir:{Path(name.removeprefix('local-dir:')).absolute()}"
    card = EncoderCard(
        architecture, arguments, config.fusion, config.size, config.framing, mean, std, height, keyframes
    )
    if height:
        name += f"@{config.size}x{height}" + (f"x{keyframes}" if keyframes else "")
    return Encoder(backbone, card, name)


def _read_encoder(path: Path) -> Encoder:
    tensors, fields = read_weights(path, "encoder")
    with reading(path, "an encoder"):
        card: EncoderCard = shaped(fields, EncoderCard)
    require(timm.is_model(card.backbone), f"{path}: needs the backbone {card.backbone}, which this timm lacks")
    backbone = timm.create_model(card.backbone, pretrained=False, **card.arguments)
    load_strictly(backbone, tensors, path)
    return Encoder(backbone, card, str(path.absolute()))


def load_encoder(name: PathLike) -> Encoder:
    """The encoder in a RUN folder, or a pretrained timm or SigLIP model that averages over a shot's keyframes.

    A timm model sees 224 x 224 pixels, unless its name ends in another width and height, such as `@160x96`.
    A third number, as in `@160x96x1`, is how many of a shot's frames it reads.
    """
    name = str(name)
    sized = _SIZED_NAME.fullmatch(name)
    if sized and not Path(name).exists():
        backbone_name, width, height = sized[1], int(sized[2]), int(sized[3])
        takes_size = timm.is_model(backbone_name) or not (Path(backbone_name).exists() or is_siglip(backbone_name))
        expect(takes_size, f"{name}: only a timm model can be given a size")
        fits = all(SMALLEST_SIDE <= side <= LARGEST_SIDE for side in (width, height))
        expect(fits, f"{name}: each side must be from {SMALLEST_SIDE} to {LARGEST_SIDE} pixels")
        keyframes = int(sized[4]) if sized[4] else None
        return build_encoder(EncoderConfig(backbone_name, fusion="pool", size=width), height, keyframes)
    if not is_siglip(name):
        return build_encoder(EncoderConfig(name, fusion="pool"))
    if Path(name).exists():
        name = str(Path(name).absolute())
    backbone = Siglip(name)
    return Encoder(backbone, EncoderCard("siglip", {}, "pool", backbone.size, "whole", [0.5] * 3, [0.5] * 3), name)
