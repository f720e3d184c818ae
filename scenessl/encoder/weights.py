"""Safetensors files with a JSON card. They are written atomically and checked whole when read."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from scenessl.core.errors import InputError, MismatchError, first_line, reading, require
from scenessl.encoder.cards import FORMAT, read_card, with_absolute_paths, without_absolute_paths
from scenessl.runtime.files import atomic

Tensors = Mapping[str, torch.Tensor]


def _plain(tensors: Tensors) -> dict[str, torch.Tensor]:
    return {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}


def _unshared(tensors: Tensors) -> dict[str, torch.Tensor]:
    """safetensors refuses tensors that share memory, as tied weights do, or a module that is kept under two names."""
    apart, addresses = {}, set()
    for name, tensor in tensors.items():
        address = tensor.untyped_storage().data_ptr()
        apart[name] = tensor.clone() if address in addresses else tensor
        addresses.add(address)
    return apart


def fingerprint(tensors: Tensors, card: Mapping[str, Any]) -> str:
    found = hashlib.sha256(json.dumps(card, sort_keys=True).encode())
    for name, tensor in sorted(_plain(tensors).items()):
        found.update(name.encode())
        found.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return found.hexdigest()[:16]


def write_weights(path: Path, kind: str, tensors: Tensors, card: Mapping[str, Any]) -> None:
    tensors = _unshared(_plain(tensors))
    try:
        card = without_absolute_paths(dict(card), path.parent)
        # One key, since safetensors writes several in no fixed order and equal weights should give equal files.
        about = {"format": FORMAT, "kind": kind, "card": card, "fingerprint": fingerprint(tensors, card)}
        with atomic(path) as temporary:
            # save_file would make a private temporary file of its own, which a kill leaves behind.
            temporary.write_bytes(save(tensors, {"scenessl": json.dumps(about)}))
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {first_line(error)}") from error


def read_weights(path: Path, kind: str) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    """The tensors and card in a file, or in the file that a RUN folder keeps for `kind`."""
    if path.is_dir():
        require((path / f"{kind}.safetensors").exists(), f"{path}: has no {kind}.safetensors")
        path /= f"{kind}.safetensors"
    card, recorded = read_card(path, kind)
    with reading(path, f"a scenessl {kind}", SafetensorError):
        tensors = load_file(path)
    require(fingerprint(tensors, card) == recorded, f"{path}: is damaged")
    return tensors, with_absolute_paths(card, path.resolve().parent)


def load_strictly(module: torch.nn.Module, tensors: Tensors, origin: object) -> None:
    try:
        module.load_state_dict(tensors)
    except RuntimeError as error:
        cause = str(error).splitlines()[1].strip()[:200]
        raise MismatchError(f"{origin}: the weights do not fit the model: {cause}") from error
