"""Segment-CNN (Shou et al., 2016): sliding windows, a proposal network, and a localisation network.

Its networks read rows sampled from a video's features, where the paper's are C3D over pixels.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from scenessl.actions.config import ActionsConfig, ScnnConfig
from scenessl.actions.corpus import BACKGROUND, Corpus
from scenessl.actions.locator import Card, Locator
from scenessl.actions.proposals import detections, edges_of
from scenessl.core.errors import require
from scenessl.core.features import Features
from scenessl.core.spans import Spans, overlaps
from scenessl.encoder.devices import autocast, compute_dtype
from scenessl.training.loop import fit, seeded
from scenessl.training.run import Run
from scenessl.training.task import Batch, Batches, Task

_FALLBACK = 0.5  # the IoU that an action's best window needs, where none is a positive


def sliding_windows(edges: np.ndarray, lengths: Sequence[float], step: float) -> tuple[np.ndarray, np.ndarray]:
    """Every window that fits, and the place of its length. A video too short for any is one window."""
    duration = edges[-1] - edges[0]
    starts = [np.arange(0, duration - length + 1e-6, step * length) for length in lengths]
    scales = np.repeat(np.arange(len(lengths)), list(map(len, starts)))
    if not len(scales):
        return edges[None, [0, -1]], np.zeros(1, int)
    return (edges[0] + np.concatenate(starts)[:, None] + np.outer(np.take(lengths, scales), [0, 1])).clip(
        max=edges[-1]
    ), scales


def sampled_rows(edges: np.ndarray, windows: np.ndarray, config: ScnnConfig) -> np.ndarray:
    """`[window, sample]`."""
    shares = (np.arange(config.samples) + 0.5) / config.samples * (1 + 2 * config.context) - config.context
    return (edges.searchsorted(windows[:, :1] + np.diff(windows) * shares, "right") - 1).clip(0, len(edges) - 2)


def length_prior(durations: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """How many of a class's actions are within a factor of two of each length. One is added, so that none is 0."""
    counts = 1 + ((durations >= lengths[:, None] / 2) & (durations <= 2 * lengths[:, None])).sum(axis=1)
    return counts / counts.sum()


def overlap_loss(logits: Tensor, classes: Tensor, overlap: Tensor, power: float) -> Tensor:
    """With cross-entropy, it is least where an action's probability is its IoU to half the `power`."""
    chances = logits.softmax(dim=1).gather(1, classes[:, None])[:, 0]
    return ((chances**2 / overlap.clamp(min=1e-3) ** power - 1) / 2 * (classes < logits.shape[1] - 1)).mean()


class _Network(nn.Module):
    """Its last output is the background."""

    def __init__(self, dim: int, config: ScnnConfig, outputs: int) -> None:
        super().__init__()
        width = config.width
        self.rows = nn.Sequential(nn.Dropout(0.2), nn.Linear(dim, width), nn.ReLU())
        self.window = nn.Sequential(
            *(layer for _ in range(2) for layer in (nn.Conv1d(width, width, 3, padding=1), nn.ReLU(), nn.MaxPool1d(2))),
            nn.Flatten(),
            nn.Linear(width * (config.samples // 4), 2 * width),
            nn.ReLU(),
            nn.Dropout(0.5),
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
        taps = 3 * functional.pad(torch.from_numpy(rows), (1, 1), value=len(vectors)).unfold(1, 3, 1) + torch.arange(3)

        def pooled(values: Tensor) -> Tensor:
            return torch.maximum(values[:, :-1:2], values[:, 1::2]).relu_()

        parts = []
        for part in taps.to(table.device).split(256):
            values = functional.embedding_bag(part.flatten(0, 1), table.flatten(0, 1), mode="sum")
            values = pooled(values.unflatten(0, part.shape[:2]))
            # As an image one line high, it is convolved with its channels last and needs no copy.
            values = functional.conv2d(values.mT[:, :, None], second.weight[:, :, None], second.bias, padding=(0, 1))
            parts.append(dense(pooled(values[:, :, 0].mT).mT.flatten(1)).relu_())
        with torch.autocast(table.device.type, enabled=False):  # 16-bit scores would tie
            return last(torch.cat(parts).float()).softmax(dim=1).cpu().numpy()


class Scnn(Locator):
    method = "scnn"
    config: ScnnConfig

    def __init__(self, config: ScnnConfig, card: Card) -> None:
        super().__init__(config, card)
        self.proposal = _Network(card.space.dim, config, 2) if config.proposal_threshold else None
        self.localisation = _Network(card.space.dim, config, len(card.classes) + 1)

    @torch.no_grad()
    def locate(self, features: Features) -> Spans:
        config, edges = self.config, edges_of(features.timeline)
        vectors = self.standard(torch.from_numpy(features.vectors))
        windows, scales = sliding_windows(edges, self.card.sizes["lengths"], config.step)
        rows = sampled_rows(edges, windows, config)
        with autocast(vectors.device, compute_dtype(vectors.device, self.precision)):
            if self.proposal:
                kept = self.proposal.chances(vectors, rows)[:, 0] >= config.proposal_threshold
                windows, scales, rows = windows[kept], scales[kept], rows[kept]
            chances = self.localisation.chances(vectors, rows) if len(rows) else np.zeros((0, len(self.card.classes)))
        best, found = chances.argmax(axis=1), []
        for number, (label, prior) in enumerate(zip(self.card.classes, self.card.sizes["priors"])):
            own = best == number
            weights = np.take(prior, scales[own]) if config.prior else 1
            found.append((label, windows[own], chances[own, number] * weights))
        return detections(found, features.timeline, config.suppression)


class _Stage(Task):
    """Trains one of the model's networks."""

    def __init__(self, model: Scnn, stage: str) -> None:
        super().__init__()
        self.model, self.stage = model, stage
        for network in model.children():
            network.requires_grad_((network is model.proposal) == (stage == "proposal"))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        model, classes = self.model, batch["classes"]
        samples = model.standard(batch["vectors"])
        if model.proposal and self.stage == "proposal":
            return {"loss": functional.cross_entropy(model.proposal(samples), (classes == BACKGROUND).long())}
        logits, classes = model.localisation(samples), classes % (len(model.card.classes) + 1)
        loss = functional.cross_entropy(logits, classes)
        if self.stage == "classification":
            return {"loss": loss}
        overlap = overlap_loss(logits, classes, batch["overlap"], model.config.overlap_power)
        return {"loss": loss + model.config.overlap_weight * overlap, "overlap": overlap}

    def export(self, run: Path) -> None:
        if self.stage == "localisation":
            self.model.save(run)


class _Windows(Batches):
    background_share = 0.5

    def __init__(self, corpus: Corpus, config: ScnnConfig, lengths: list[float]) -> None:
        self.corpus, self.config, self.fingerprint = corpus, config, corpus.fingerprint
        parts = []
        for video, (example, edges) in enumerate(zip(corpus.examples, corpus.edges)):
            assert example.ranges is not None
            windows, _ = sliding_windows(edges, lengths, config.step)
            overlap, classes, positive = np.zeros(len(windows)), np.zeros(len(windows)), np.zeros(len(windows), bool)
            for action, number in zip(example.ranges, example.classes):
                iou = overlaps(action[None], windows)[0]
                classes[iou > overlap], overlap = number, np.maximum(overlap, iou)
                positive[iou.argmax()] |= iou.max() > _FALLBACK
            positive |= overlap > config.positive
            used = positive | (overlap < config.background)
            table = np.column_stack([windows, np.where(positive, classes, BACKGROUND), overlap])[used]
            # The actions themselves stand in for the paper's trimmed clips.
            whole = np.column_stack([example.ranges, example.classes, np.ones(len(example.classes))])
            table = np.vstack([table, whole[example.ranges[:, 0] < edges[-1]]])
            parts.append(np.column_stack([np.full(len(table), video), table]))
        table = np.vstack(parts)
        self._kinds = [table[table[:, 3] != BACKGROUND], table[table[:, 3] == BACKGROUND]]
        require(all(map(len, self._kinds)), "Segment-CNN needs training videos with both actions and background")
        self.samples = len(self._kinds[0])

    def load(self, step: int, batch: int, part: slice, seed: int) -> dict[str, np.ndarray]:
        random, corpus = np.random.default_rng([seed, step]), self.corpus
        actions, background = (kind[random.integers(len(kind), size=batch)] for kind in self._kinds)
        table = np.where(random.random((batch, 1)) < self.background_share, background, actions)[part]
        vectors = [
            corpus.vectors(video)[sampled_rows(corpus.edges[video], window[None], self.config)[0]]
            for video, window in zip(table[:, 0].astype(int), table[:, 1:3])
        ]
        return {"vectors": np.stack(vectors), "classes": table[:, 3].astype(int), "overlap": table[:, 4].astype("f4")}


def train_scnn(corpus: Corpus, config: ActionsConfig, run: Run) -> None:
    own = config.scnn
    classes = np.concatenate([example.classes for example in corpus.examples])
    durations = np.diff(np.vstack([own.ranges for own in corpus.examples if own.ranges is not None]))[:, 0]
    shortest = own.shortest or max(np.quantile(durations, 0.02), np.median(corpus.durations / corpus.rows))
    longest = max(own.longest or np.quantile(durations, 0.99), shortest)
    lengths = shortest * 2 ** (np.arange(round(np.log2(longest / shortest) * own.per_octave) + 1) / own.per_octave)
    priors = [length_prior(durations[classes == number], lengths).tolist() for number in range(len(corpus.classes))]
    with seeded(config.seed):
        model = Scnn(own, Card.of(corpus, lengths=lengths.tolist(), priors=priors)).measure(corpus)
    windows = _Windows(corpus, own, lengths.tolist())
    earlier = ["proposal"] * bool(own.proposal_threshold) + ["classification"] * own.classification
    for stage in [*([] if run.checkpoint.exists() else earlier), "localisation"]:
        windows.background_share = 0.5 if stage == "proposal" else 1 / (len(corpus.classes) + 1)
        own_run = Run(run.folder / stage, stage, config, corpus.fingerprint) if stage in earlier else run
        fit(lambda: _Stage(model, stage), windows, own_run)  # noqa: B023
