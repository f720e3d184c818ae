"""SigLIP (Zhai et al., 2023): an image encoder with a text tower that shares its space."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import try_to_load_from_cache
from torch import Tensor, nn

from scenessl.core.errors import InputError, first_line, reading
from scenessl.core.files import read_json

EXAMPLE = "google/siglip-base-patch16-224"


def is_siglip(name: str) -> bool:
    """Whether a name is a Hugging Face SigLIP model, on the hub or in a folder."""
    if (config := Path(name) / "config.json").is_file():
        with reading(config, "a model's configuration"):
            return read_json(config).get("model_type") == "siglip"
    return (
        "siglip" in name.lower()
        and name.count("/") == 1
        and not name.startswith("timm/")
        and ":" not in name
        and not Path(name).exists()
    )


def _load(name: str, part: str, **options: Any) -> Any:
    try:
        import transformers
    except ImportError:
        raise InputError(f"{name}: needs the transformers package, which is in scenessl's 'text' extra") from None
    # Loading one tower reports all of the other's weights as unused.
    logs = transformers.utils.logging
    verbosity, bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    if Path(name).exists() or try_to_load_from_cache(name, "model.safetensors"):  # a download keeps its bar
        logs.disable_progress_bar()
    try:
        return getattr(transformers, part).from_pretrained(name, **options)
    except Exception as error:
        raise InputError(
            f"{name}: cannot be loaded ({first_line(error)[:160]}). Without a network, name its folder"
        ) from error
    finally:
        logs.set_verbosity(verbosity)
        if bars:
            logs.enable_progress_bar()


class Siglip(nn.Module):
    """The image tower, as a backbone. The text tower is loaded only for words."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.tower = _load(name, "SiglipVisionModel", use_safetensors=True)
        self.size: int = self.tower.config.image_size

    def forward(self, pixels: Tensor) -> Tensor:
        return self.tower(pixel_values=pixels).pooler_output

    @torch.no_grad()
    def texts(self, texts: Sequence[str]) -> Tensor:
        tower = _load(self.name, "SiglipTextModel", use_safetensors=True)
        # It was trained on lower-case text padded to full length, and reads its last position.
        length = tower.config.max_position_embeddings
        tokenise = _load(self.name, "AutoTokenizer")
        tokens = tokenise(
            [text.lower() for text in texts],
            padding="max_length",
            max_length=length,
            truncation=True,
            return_tensors="pt",
        )
        return torch.cat([tower(input_ids=part).pooler_output for part in tokens["input_ids"].split(64)])
