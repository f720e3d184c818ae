"""SigLIP (Zhai et al., 2023): an image encoder with a text tower that shares its space."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from scenessl.encoder.devices import autocast, compute_dtype
from scenessl.encoder.published import TOKENIZER, WEIGHTS, Published
from scenessl.runtime.shapes import load_json

_CPU = torch.device("cpu")
_TEXTS_AT_ONCE = 64


def is_siglip(name: str) -> bool:
    """Whether a name is a Hugging Face SigLIP model, on the hub or in a folder."""
    config = Path(name) / "config.json"
    if config.is_file():
        return load_json(config, "a model's configuration", dict[str, Any]).get("model_type") == "siglip"
    return (
        "siglip" in name.lower()
        and name.count("/") == 1
        and not name.startswith("timm/")
        and ":" not in name
        and not Path(name).exists()
    )


class Siglip(nn.Module):
    """The image tower, as a backbone. `Words` is its text tower."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.tower = Published(name, WEIGHTS).network("SiglipVisionModel")
        self.size: int = self.tower.config.image_size

    def forward(self, pixels: Tensor) -> Tensor:
        return self.tower(pixel_values=pixels).pooler_output


class Words:
    """The text tower, on the CPU."""

    def __init__(self, name: str) -> None:
        published = Published(name, [*TOKENIZER, *WEIGHTS])
        model = published.network("SiglipModel")
        self._tower, self._tokenise = model.text_model, published.part("AutoTokenizer")
        self.head: nn.Linear = self._tower.head
        self.scale, self.bias = model.logit_scale.exp().item(), model.logit_bias.item()

    @torch.no_grad()
    def hidden(self, texts: Sequence[str]) -> Tensor:
        """What the tower's last projection, `head`, reads."""
        # It was trained on lower-case text padded to full length, and reads its last position.
        tokens = self._tokenise(
            [text.lower() for text in texts],
            padding="max_length",
            max_length=self._tower.config.max_position_embeddings,
            truncation=True,
            return_tensors="pt",
        )
        return torch.cat(
            [self._tower(input_ids=part).last_hidden_state[:, -1] for part in tokens["input_ids"].split(_TEXTS_AT_ONCE)]
        )

    @torch.no_grad()
    def texts(self, texts: Sequence[str], precision: str = "fp32") -> Tensor:
        with autocast(_CPU, compute_dtype(_CPU, precision)):
            return self.head(self.hidden(texts)).float()
