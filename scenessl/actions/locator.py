"""What every trained locator has: its classes, the features that it goes with, its training and its file."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from scenessl.actions.config import LOCATORS, ActionsConfig
from scenessl.actions.corpus import Corpus, is_one_stride, joined_rows, timed_name
from scenessl.actions.crops import Crops
from scenessl.actions.proposals import detections, edges_of, resampled, stretches, with_frames
from scenessl.actions.scaling import moments, spreads
from scenessl.core.errors import MismatchError
from scenessl.core.features import Features, Space
from scenessl.core.rows import Rows, Windowing
from scenessl.core.spans import Spans
from scenessl.core.timeline import Timeline
from scenessl.encoder.weights import fingerprint, write_weights
from scenessl.runtime.files import PathLike
from scenessl.training.loop import fit
from scenessl.training.run import Run
from scenessl.training.task import Batch, Batches, Task

_CROP_ROWS = 128


@dataclass(frozen=True)
class LocatorCard:
    """What a locator's constructor is told of its data. It is saved with the weights."""

    classes: list[str]
    space: Space
    windowing: Windowing | None = None
    """How to embed a video for this model, if it was trained on our own features."""
    rows: Rows = field(default_factory=Rows)
    """What was said of its training features, if they came from another tool."""
    stride: float | None = None
    """The seconds in each of its training rows."""
    sizes: dict[str, Any] = field(default_factory=dict)
    """Whatever else the method took from its training data."""
    streams: dict[str, int] = field(default_factory=dict)
    """The width of each stream that it reads beside the picture."""
    centring: float = 0.0
    """The share of a video's mean that is taken from its rows."""
    scale_each: bool = False
    """Whether each number in a row has a spread of its own."""

    @property
    def dim(self) -> int:
        """The width of the rows that the model reads."""
        return self.space.dim + sum(self.streams.values())


class Locator(nn.Module):
    """A model that finds actions. A subclass gives `losses` and `detect`, and `register_locator` names it.

    Its constructor takes the card, and then its settings, each with a default.
    """

    learns_from_clicks: ClassVar[bool] = False
    """If so, it needs only each video's classes, and takes clicks. Otherwise it needs every action's times."""
    takes_any_stride: ClassVar[bool] = False
    """If so, `detect` is given a video's own rows. Otherwise they are first brought to the stride of the training."""
    settings_group: ClassVar[str | None] = None
    """The group of `ActionsConfig` that holds further settings for the constructor."""
    precision = "auto"
    """For locating, where the method has enough arithmetic for that to matter."""

    method: str
    """The name that it is registered by."""
    settings: dict[str, Any]
    """What its constructor was given."""
    summary: dict[str, Any]
    """What `train_locator` found when it checked the model; `validation` has the numbers of the held-out videos."""
    mean: Tensor
    spread: Tensor

    def __init__(self, card: LocatorCard) -> None:
        super().__init__()
        self.card = card
        self.register_buffer("mean", torch.zeros(card.dim))
        self.register_buffer("spread", torch.ones(card.dim if card.scale_each else ()))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Scalars to log, of which `loss` is minimised."""
        raise NotImplementedError

    def detect(self, rows: np.ndarray, timeline: Timeline) -> Spans:
        """The actions in one video's `[row, dim]` vectors."""
        raise NotImplementedError

    def measure(self, corpus: Corpus) -> None:
        """Takes from the training videos what is not learnt. A method notes its own findings in `card.sizes`."""
        mean, variances = moments(corpus)
        widths = [self.card.space.dim, *self.card.streams.values()]
        self.mean.copy_(torch.as_tensor(mean))
        self.spread.copy_(torch.as_tensor(spreads(variances, widths, self.card.scale_each)))
        if not self.takes_any_stride:
            self.card.sizes["row_seconds"] = corpus.row_seconds()

    def batches(self, corpus: Corpus) -> Batches:
        """What `losses` is given. By default, `Crops` of the videos' own rows."""
        return Crops(corpus, corpus.row_seconds(), _CROP_ROWS)

    def learn(self, corpus: Corpus, config: ActionsConfig, run: Run | None) -> None:
        fit(LocatorTask(self), self.batches(corpus), config, run)

    def standard(self, vectors: Tensor | np.ndarray) -> Tensor:
        """Centred and scaled, so that one learning rate suits every encoder, and on the model's device."""
        return (torch.as_tensor(vectors, device=self.mean.device) - self.mean) / self.spread

    def stretches_above(self, chances: Tensor, level: float, timeline: Timeline) -> Spans:
        """From `[row, class]` chances, each run of rows above `level`, scored by its mean."""
        edges, found = edges_of(timeline), []
        for label, curve in zip(self.card.classes, chances.T.cpu().numpy()):
            runs = stretches(curve > level)
            found.append((label, edges[runs], np.array([curve[start:end].mean() for start, end in runs])))
        return detections(found, timeline)

    @torch.no_grad()
    def locate(self, features: Features) -> Spans:
        """The actions in one video."""
        card, name = self.card, timed_name(features, "the video")
        card.space.check(features.space, "the locator", name)
        for stream, width in card.streams.items():
            if stream not in features.streams or features.streams[stream].shape[1] != width:
                raise MismatchError(
                    f"{name}: its features lack the {stream} stream that the locator reads; embed it anew"
                )
        rows = joined_rows(features, card.streams)
        rows = rows - card.centring * rows.mean(axis=0)
        if "row_seconds" not in card.sizes:
            return self.detect(rows, features.timeline)
        spans = self.detect(*_at_stride(rows, features.timeline, card.sizes["row_seconds"]))
        return with_frames(spans, features.timeline)

    def _described(self) -> dict[str, Any]:
        plugin = LOCATORS.plugin(self.method)
        return {"method": self.method, "plugin": plugin, "config": self.settings, "card": asdict(self.card)}

    def fingerprint(self) -> str:
        return fingerprint(self.state_dict(), self._described())

    def save(self, folder: PathLike) -> None:
        """Writes FOLDER/locator.safetensors, which `actions locate --model FOLDER` reads."""
        write_weights(Path(folder) / "locator.safetensors", "locator", self.state_dict(), self._described())


def _at_stride(rows: np.ndarray, timeline: Timeline, stride: float) -> tuple[np.ndarray, Timeline]:
    """The same video in rows of about that many seconds."""
    edges = edges_of(timeline)
    count = max(round((edges[-1] - edges[0]) / stride), 1)
    if is_one_stride([count, len(rows)]):
        return rows, timeline
    even = np.linspace(edges[0], edges[-1], count + 1)
    return resampled(rows, edges, count), Timeline(count, None, np.column_stack([even[:-1], even[1:]]), timeline.source)


def build_locator(method: str, card: LocatorCard, settings: dict[str, Any]) -> Locator:
    locator: Locator = LOCATORS[method](card, **settings)
    locator.method, locator.settings = method, settings
    return locator


class LocatorTask(Task):
    def __init__(self, model: Locator) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.model.losses(batch)

    def export(self, run: Path) -> None:
        self.model.save(run)
