"""The encoders that SCRL's and BaSSL's authors released."""

import pickle
import re
import struct
from pathlib import Path

import timm
import torch

from scenessl.core.errors import InputError, reading
from scenessl.encoder.encoder_card import EncoderCard
from scenessl.encoder.network import Encoder
from scenessl.encoder.weights import load_strictly

# Where each keeps its ResNet-50, the channels of its stem, and how it fuses a shot's keyframes.
_LAYOUTS = {"module.encoder_q.": (9, "stack"), "shot_encoder.": (3, "pool")}
_IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


class _Inert(dict):
    """Stands in for any other class or function that a checkpoint names, such as a trainer's callbacks."""

    def __init__(self, *_: object, **__: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def _tensors(path: Path) -> dict[str, torch.Tensor]:
    # What torch raises depends on where a file is broken.
    faults = RuntimeError, EOFError, LookupError, AttributeError, TypeError, AssertionError, struct.error
    with reading(path, "a PyTorch checkpoint", *faults):
        with path.open("rb") as file:
            zipped = file.read(2) == b"PK"
        try:
            named = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipped else []
            # torch lists allowed objects by identity, so each name needs a class of its own.
            with torch.serialization.safe_globals([(type("Inert", (_Inert,), {}), name) for name in named]):
                checkpoint = torch.load(path, "cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            cause = re.search(r"WeightsUnpickler error:\s*([^\n]{1,120})", str(error))
            raise InputError(f"{path}: holds more than weights: {cause[1] if cause else 'not loaded'}") from error
    tensors = checkpoint.get("state_dict") if isinstance(checkpoint, dict) else None
    if not isinstance(tensors, dict):
        raise InputError(f"{path}: cannot be read as a PyTorch checkpoint: 'state_dict' is missing")
    return {str(name): tensor for name, tensor in tensors.items()}


def read_released(path: Path) -> Encoder:
    """The backbone alone, with every weight accounted for. Projections, queues and heads are left behind."""
    tensors = _tensors(path)
    for prefix, (channels, fusion) in _LAYOUTS.items():
        weights = {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
        if not weights:
            continue
        arguments = {"num_classes": 0, "in_chans": channels}
        backbone = timm.create_model("resnet50", **arguments)
        load_strictly(backbone, {name: tensor for name, tensor in weights.items() if not name.startswith("fc.")}, path)
        return Encoder(backbone, EncoderCard("resnet50", arguments, fusion, 224, "centre", *_IMAGENET), str(path))
    raise InputError(f"{path}: has no weights under {' or '.join(_LAYOUTS)}, so is neither SCRL's nor BaSSL's")
