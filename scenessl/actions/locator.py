"""What BackTAL and Segment-CNN share: a trained model's classes, the features that it goes with, and its file."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from scenessl.actions.corpus import Corpus
from scenessl.core.features import Features, Space
from scenessl.core.rows import Rows, Windowing
from scenessl.core.spans import Spans
from scenessl.encoder.weights import fingerprint, write_weights


@dataclass(frozen=True)
class Card:
    classes: list[str]
    space: Space
    windowing: Windowing | None
    """How to embed a video for this model, if it was trained on our own features."""
    rows: Rows
    """What was said of its training features, if they came from another tool."""
    stride: float | None
    """The seconds in each of its training rows."""
    sizes: dict[str, Any]
    """Whatever else the method took from its training data."""

    @classmethod
    def of(cls, corpus: Corpus, **sizes: Any) -> Self:
        return cls(corpus.classes, corpus.space, corpus.windowing, corpus.given, corpus.stride(), sizes)


class Locator(nn.Module):
    method: ClassVar[str]
    precision = "auto"
    """For locating, where the method has enough arithmetic for that to matter."""
    mean: Tensor
    spread: Tensor

    def __init__(self, config: Any, card: Card) -> None:
        super().__init__()
        self.config, self.card = config, card
        self.register_buffer("mean", torch.zeros(card.space.dim))
        self.register_buffer("spread", torch.ones(()))

    def measure(self, corpus: Corpus) -> Self:
        self.mean.copy_(torch.from_numpy(corpus.mean))
        self.spread.fill_(corpus.spread)
        return self

    def standard(self, vectors: Tensor) -> Tensor:
        """Centred and scaled, so that one learning rate suits every encoder."""
        return (vectors.to(self.mean.device) - self.mean) / self.spread

    def locate(self, features: Features) -> Spans:
        raise NotImplementedError

    def _described(self) -> dict[str, Any]:
        return {"method": self.method, "config": asdict(self.config), "card": asdict(self.card)}

    def fingerprint(self) -> str:
        return fingerprint(self.state_dict(), self._described())

    def save(self, run: Path) -> None:
        write_weights(run / "locator.safetensors", "locator", self.state_dict(), self._described())
