"""Segment-CNN (Shou et al., 2016): sliding windows, a proposal network, and a localisation network.

Its networks read rows sampled from a video's features, where the paper's are C3D over pixels.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from scenessl.actions.config import ActionsConfig, ScnnConfig, register_locator
from scenessl.actions.corpus import BACKGROUND, Corpus
from scenessl.actions.locator import Locator, LocatorCard, LocatorTask
from scenessl.actions.proposals import detections, edges_of
from scenessl.actions.sliding import LabelledWindows, sampled_rows, sliding_windows
from scenessl.core.spans import Spans
from scenessl.core.timeline import Timeline
from scenessl.encoder.devices import autocast, compute_dtype
from scenessl.training.loop import fit
from scenessl.training.run import Run
from scenessl.training.task import Batch, Task

_SHORTEST_QUANTILE, _LONGEST_QUANTILE = 0.02, 0.99
_ROW_DROPOUT, _WINDOW_DROPOUT = 0.2, 0.5
_WINDOWS_AT_ONCE = 256


def length_prior(durations: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """How many of a class's actions are within a factor of two of each length. One is added, so that none is 0."""
    counts = 1 + ((durations >= lengths[:, None] / 2) & (durations <= 2 * lengths[:, None])).sum(axis=1)
    return counts / counts.sum()


def overlap_loss(logits: Tensor, classes: Tensor, overlap: Tensor, power: float) -> Tensor:
    """With cross-entropy, it is least where an action's probability is its IoU to half the `power`."""
    chances = logits.softmax(dim=1).gather(1, classes[:, None])[:, 0]
    is_action = classes < logits.shape[1] - 1
    return ((chances**2 / overlap.clamp(min=1e-3) ** power - 1) / 2 * is_action).mean()


def _pooled(values: Tensor) -> Tensor:
    """ReLU and max pooling of `[window, sample, width]`."""
    return torch.maximum(values[:, :-1:2], values[:, 1::2]).relu_()


class _Network(nn.Module):
    """Its last output is the background."""

    def __init__(self, dim: int, config: ScnnConfig, outputs: int) -> None:
        super().__init__()
        width = config.width
        self.rows = nn.Sequential(nn.Dropout(_ROW_DROPOUT), nn.Linear(dim, width), nn.ReLU())
        self.window = nn.Sequential(
            nn.Conv1d(width, width, 3, padding=1),
            nn.ReLU(),
            nn.MaxPool1d(2),
            nn.Conv1d(width, width, 3, padding=1),
            nn.ReLU(),
            nn.MaxPool1d(2),
            nn.Flatten(),
            nn.Linear(width * (config.samples // 4), 2 * width),
            nn.ReLU(),
            nn.Dropout(_WINDOW_DROPOUT),
            nn.Linear(2 * width, outputs),
        )

    def forward(self, samples: Tensor) -> Tensor:
        return self.window(self.rows(samples).mT).float()

    def chances(self, vectors: Tensor, rows: np.ndarray) -> np.ndarray:
        """What `forward` gives for windows of a video's rows, though each row meets the first two layers only once."""
        layers: list[Any] = [layer for layer in self.window if isinstance(layer, nn.Conv1d | nn.Linear)]
        first, second, dense, last = layers
        # The first convolution is then a sum of three entries of a table, whose last row stands for the padding.
        table = torch.einsum("ti,oik->tko", self.rows(vectors), first.weight).float()
        table = functional.pad(table, (0, 0, 0, 0, 0, 1))
        table[:, 1] += first.bias
        padded_rows = functional.pad(torch.from_numpy(rows), (1, 1), value=len(vectors))
        taps = 3 * padded_rows.unfold(1, 3, 1) + torch.arange(3)
        parts = []
        for part in taps.to(table.device).split(_WINDOWS_AT_ONCE):
            values = functional.embedding_bag(part.flatten(0, 1), table.flatten(0, 1), mode="sum")
            values = _pooled(values.unflatten(0, part.shape[:2]))
            # As an image one line high, it is convolved with its channels last and needs no copy.
            values = functional.conv2d(values.mT[:, :, None], second.weight[:, :, None], second.bias, padding=(0, 1))
            parts.append(dense(_pooled(values[:, :, 0].mT).mT.flatten(1)).relu_())
        with torch.autocast(table.device.type, enabled=False):  # 16-bit scores would tie
            return last(torch.cat(parts).float()).softmax(dim=1).cpu().numpy()


@register_locator("scnn")
class Scnn(Locator):
    takes_any_stride = True
    settings_group = "scnn"

    def __init__(self, card: LocatorCard, **settings: Any) -> None:
        super().__init__(card)
        self.config = config = ScnnConfig(**settings)
        self.proposal = _Network(card.dim, config, 2) if config.proposal_threshold else None
        self.localisation = _Network(card.dim, config, len(card.classes) + 1)

    def measure(self, corpus: Corpus) -> None:
        super().measure(corpus)
        config = self.config
        durations, classes = corpus.action_lengths()
        short, long = corpus.usual_lengths(_SHORTEST_QUANTILE, _LONGEST_QUANTILE)
        shortest = config.shortest or max(short, corpus.row_seconds())
        longest = max(config.longest or long, shortest)
        count = round(np.log2(longest / shortest) * config.per_octave) + 1
        lengths = shortest * 2 ** (np.arange(count) / config.per_octave)
        priors = [length_prior(durations[classes == number], lengths).tolist() for number in range(len(corpus.classes))]
        self.card.sizes.update(lengths=lengths.tolist(), priors=priors)

    def learn(self, corpus: Corpus, config: ActionsConfig, run: Run | None) -> None:
        windows = LabelledWindows(corpus, self.config, self.card.sizes["lengths"])
        is_in_last_stage = run is not None and run.has_checkpoint
        if self.proposal and not is_in_last_stage:
            windows.background_share = 0.5
            fit(_Proposing(self), windows, config, run and run.stage("proposal"))
        windows.background_share = self.config.background_share or 1 / (len(corpus.classes) + 1)
        if self.config.classification and not is_in_last_stage:
            fit(_Classifying(self), windows, config, run and run.stage("classification"))
        self.train_only(self.localisation)
        fit(LocatorTask(self), windows, config, run)

    def train_only(self, network: nn.Module | None) -> None:
        for child in self.children():
            child.requires_grad_(child is network)

    def classified(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The localisation network's logits, and the output that is right for each window."""
        classes = batch["classes"]
        outputs = torch.where(classes == BACKGROUND, len(self.card.classes), classes)
        return self.localisation(self.standard(batch["vectors"])), outputs

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        logits, outputs = self.classified(batch)
        overlap = overlap_loss(logits, outputs, batch["overlap"], self.config.overlap_power)
        loss = functional.cross_entropy(logits, outputs) + self.config.overlap_weight * overlap
        return {"loss": loss, "overlap": overlap}

    def detect(self, rows: np.ndarray, timeline: Timeline) -> Spans:
        config, edges, vectors = self.config, edges_of(timeline), self.standard(rows)
        windows, scales = sliding_windows(edges, self.card.sizes["lengths"], config.step)
        samples = sampled_rows(edges, windows, config)
        with autocast(vectors.device, compute_dtype(vectors.device, self.precision)):
            if self.proposal:
                kept = self.proposal.chances(vectors, samples)[:, 0] >= config.proposal_threshold
                windows, scales, samples = windows[kept], scales[kept], samples[kept]
            if not len(windows):
                return detections([], timeline)
            chances = self.localisation.chances(vectors, samples)
        best, found = chances.argmax(axis=1), []
        for number, (label, prior) in enumerate(zip(self.card.classes, self.card.sizes["priors"])):
            chosen = best == number
            weights = np.take(prior, scales[chosen]) if config.prior else 1
            found.append((label, windows[chosen], chances[chosen, number] * weights))
        return detections(found, timeline, config.suppression)


class _Proposing(Task):
    """The first stage: is a window an action at all?"""

    def __init__(self, model: Scnn) -> None:
        super().__init__()
        self.model = model
        model.train_only(model.proposal)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        assert self.model.proposal
        logits = self.model.proposal(self.model.standard(batch["vectors"]))
        return {"loss": functional.cross_entropy(logits, (batch["classes"] == BACKGROUND).long())}


class _Classifying(Task):
    """The second stage: the localisation network without its overlap loss."""

    def __init__(self, model: Scnn) -> None:
        super().__init__()
        self.model = model
        model.train_only(model.localisation)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return {"loss": functional.cross_entropy(*self.model.classified(batch))}
