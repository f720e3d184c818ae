"""BackTAL (Yang et al., 2021): actions from each video's classes and a click on each stretch of background."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from scenessl.actions.config import BacktalConfig, register_locator
from scenessl.actions.corpus import BACKGROUND, Corpus
from scenessl.actions.locator import Locator, LocatorCard
from scenessl.actions.proposals import contrast, detections, edges_of, resampled, stretches
from scenessl.core.spans import Spans
from scenessl.core.timeline import Timeline
from scenessl.training.task import Batch, Batches

_EMBEDDING = 32
_ALIKE, _UNLIKE = 0.5, 0.1
_UNCLICKED = -100
_SNIPPET_SECONDS = 0.28  # about what the paper has on THUMOS14
_FEWEST_SNIPPETS, _MOST_SNIPPETS = 16, 750
_FINER = 4  # points of a curve for each snippet
_THRESHOLD_STEP = 0.025
_CHANCE_THRESHOLDS = np.arange(0.1, 0.95, 0.1)
_MAGNITUDE_THRESHOLDS = np.arange(0.3, 0.76, 0.075)

Affinity = tuple[Tensor | float, Tensor | float]
"""The weight of the snippet before each one, and of the snippet after."""


def _beside(values: Tensor) -> tuple[Tensor, Tensor]:
    """`[batch, time, dim]` as it is one snippet before and one after, with zeros past the ends."""
    padded = functional.pad(values, (0, 0, 1, 1))
    return padded[:, :-2], padded[:, 2:]


def mix_taps(taps: Tensor, affinity: Affinity) -> Tensor:
    """Finishes a width-3 convolution from its three taps' outputs, each weighted by its snippet's affinity."""
    left, middle, right = taps.chunk(3, dim=-1)
    return affinity[0] * _beside(left)[0] + middle + affinity[1] * _beside(right)[1]


def top_mean(logits: Tensor, count: float) -> Tensor:
    return logits.topk(min(max(int(count), 1), logits.shape[1]), dim=1).values.mean(dim=1)


def _top_snippets(logits: Tensor, labels: Tensor, count: float) -> Tensor:
    """`[batch, time]`: whether a snippet is among the top ones of any class that its video has."""
    is_top = torch.zeros_like(logits).scatter(1, logits.topk(max(int(count), 1), dim=1).indices, 1)
    return (is_top * labels[:, None]).any(dim=-1)


def _mean(values: Tensor, chosen: Tensor) -> Tensor:
    """Over the last axis, of the chosen values; 0 if none is."""
    return (values * chosen).sum(dim=-1) / chosen.sum(dim=-1).clamp(min=1)


def separation_loss(logits: Tensor, labels: Tensor, background: Tensor, top: float) -> Tensor:
    gaps = _mean(logits.mT, background[:, None]) - top_mean(logits, top)
    return _mean(_mean(functional.softplus(gaps), labels), background.any(dim=1))


def exclusion_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Every snippet is of one of its video's classes or of the background, so it is none of the others."""
    is_possible = functional.pad(labels, (0, 1), value=1)[:, None] > 0
    return -logits.log_softmax(dim=-1).masked_fill(~is_possible, -torch.inf).logsumexp(dim=-1).mean()


def affinity_loss(embedding: Tensor, foreground: Tensor, background: Tensor) -> Tensor:
    """Four hinges, each on every anchor's hardest partner."""
    cosines = embedding @ embedding.mT

    def hinge(excess: Tensor, anchors: Tensor, partners: Tensor) -> Tensor:
        return _mean((excess * partners[:, None]).max(dim=-1).values.relu(), anchors)

    short, over = _ALIKE - cosines, cosines - _UNLIKE
    alike = hinge(short, foreground, foreground) + hinge(short, background, background)
    unlike = hinge(over, foreground, background) + hinge(over, background, foreground)
    return _mean(alike + unlike, background.any(dim=1))


def _finer(values: Tensor) -> np.ndarray:
    """From a value for each snippet to a curve."""
    return functional.interpolate(values[None, None], _FINER * len(values), mode="linear")[0, 0].cpu().numpy()


def _scaled(values: Tensor) -> Tensor:
    """So as to reach 1. What is negative stays so."""
    low, high = values.min().clamp(min=0), values.max().clamp(min=0)
    return (values - low) / (high - low) if high > low else (values > 0).float()


class Branch(NamedTuple):
    logits: Tensor
    """`[batch, time, class]`, with the background last."""
    hidden: Tensor


@register_locator("backtal")
class Backtal(Locator):
    learns_from_clicks = True
    takes_any_stride = True
    settings_group = "backtal"

    def __init__(self, card: LocatorCard, **settings: Any) -> None:
        super().__init__(card)
        self.config = config = BacktalConfig(**settings)
        self._has_affinity = config.affinity_convolution or config.affinity_weight > 0
        dim, width, narrow = card.dim, config.width, config.width // 4
        self.gate = nn.Sequential(nn.Linear(dim, narrow), nn.LeakyReLU(), nn.Linear(narrow, 1), nn.Sigmoid())
        self.embedding = nn.Sequential(
            nn.Conv1d(dim, narrow, 3, padding=1), nn.LeakyReLU(), nn.Conv1d(narrow, _EMBEDDING, 3, padding=1)
        ).requires_grad_(self._has_affinity)
        self.first, self.second = nn.Linear(dim, 3 * width, bias=False), nn.Linear(width, 3 * width, bias=False)
        self.classifier = nn.Sequential(nn.Dropout(config.dropout), nn.Linear(width, len(card.classes) + 1, bias=False))

    def measure(self, corpus: Corpus) -> None:
        super().measure(corpus)
        fitting = min(np.median(corpus.durations) / _SNIPPET_SECONDS, np.median(corpus.row_counts))
        length = self.config.length or int(np.clip(fitting, _FEWEST_SNIPPETS, _MOST_SNIPPETS))
        seconds = [float(corpus.durations.min() / length), float(corpus.durations.max() / length)]
        self.card.sizes.update(length=length, snippet_seconds=seconds)

    def batches(self, corpus: Corpus) -> Batches:
        return _Videos(corpus, self.card.sizes["length"])

    def _branch(self, taps: Tensor, affinity: Affinity) -> Branch:
        hidden = functional.leaky_relu(mix_taps(taps, affinity))
        logits = self.classifier(functional.leaky_relu(mix_taps(self.second(hidden), affinity)))
        return Branch(logits.float(), hidden)

    def forward(self, vectors: Tensor) -> tuple[list[Branch], Tensor, Tensor | None]:
        """The suppressed branch and the base one; the gate; and the embedding, if the affinity module is on."""
        inputs = self.standard(vectors)
        gate, embedding = self.gate(inputs), None
        affinity: Affinity = (1.0, 1.0)
        if self._has_affinity:
            embedding = functional.normalize(self.embedding(inputs.mT).mT, dim=-1)
            if self.config.affinity_convolution:
                left, right = ((embedding * other).sum(dim=-1, keepdim=True) for other in _beside(embedding))
                affinity = (left, right)
        # The gate is one number for each snippet, so both branches can share the widest product.
        taps = self.first(inputs)
        return [self._branch(gate * taps, affinity), self._branch(taps, affinity)], gate.float(), embedding

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        config, labels, clicks = self.config, batch["labels"], batch["clicks"]
        (suppressed, base), gate, embedding = self(batch["vectors"])
        length, background = clicks.shape[1], clicks == labels.shape[1]

        def video_loss(branch: Branch, with_background: float) -> Tensor:
            target = functional.pad(labels, (0, 1), value=with_background)
            target = target / target.sum(dim=1, keepdim=True).clamp(min=1)
            return functional.cross_entropy(top_mean(branch.logits, config.top * length), target)

        at_clicks = functional.cross_entropy(base.logits.mT, clicks, ignore_index=_UNCLICKED, reduction="sum")
        figures = {
            "video": video_loss(base, 1) + video_loss(suppressed, 0),
            "click": at_clicks / (clicks != _UNCLICKED).sum().clamp(min=1),
            "separation": separation_loss(base.logits[..., :-1], labels, background, config.separation_top * length),
            "gate": gate.sum(dim=1).mean(),
        }
        if embedding is not None:
            foreground = _top_snippets(suppressed.logits[..., :-1].detach(), labels, config.top * length)
            figures["affinity"] = affinity_loss(embedding.float(), foreground, background)
        if config.exclusion_weight:
            figures["exclusion"] = exclusion_loss(torch.cat([suppressed.logits, base.logits], dim=1), labels)
        weights = {
            "video": 1,
            "click": config.click_weight,
            "separation": config.separation_weight,
            "gate": config.sparsity,
            "affinity": config.affinity_weight,
            "exclusion": config.exclusion_weight,
        }
        return figures | {"loss": torch.stack([weights[name] * figure for name, figure in figures.items()]).sum()}

    def _from_chances(self, chances: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """One class's ranges on the curve, and their contrasts, from its probability at each snippet."""
        curve = _finer(chances)
        ranges = np.concatenate([stretches(curve > level) for level in _CHANCE_THRESHOLDS])
        return ranges, contrast(curve, ranges, self.config.margin)

    def _from_logits(self, logits: Tensor, hidden: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """The same as the paper finds them."""
        config, curve, ranges, contrasts = self.config, _finer(_scaled(logits)), [], []
        for level in np.arange(0, config.last_threshold + 1e-6, _THRESHOLD_STEP):
            above = curve > level
            ranges.append(stretches(above))
            contrasts.append(contrast(np.where(above, curve, 0), ranges[-1], config.margin))
        if config.magnitude_proposals:
            magnitude = _finer(_scaled(hidden.norm(dim=-1)))
            for level in _MAGNITUDE_THRESHOLDS:
                ranges.append(stretches(magnitude > level))
                contrasts.append(contrast(curve, ranges[-1], config.margin))
        return np.concatenate(ranges), np.concatenate(contrasts)

    def detect(self, rows: np.ndarray, timeline: Timeline) -> Spans:
        config, edges = self.config, edges_of(timeline)
        duration, length = edges[-1] - edges[0], self.card.sizes["length"]
        # A video far longer or shorter than any in training keeps snippets of a length that the model knows.
        snippet_seconds = np.clip(duration / length, *self.card.sizes["snippet_seconds"])
        count = max(round(duration / snippet_seconds), 1)
        (suppressed, base), _, _ = self(torch.from_numpy(resampled(rows, edges, count))[None])
        logits, hidden = suppressed.logits, suppressed.hidden[0]
        if config.curves == "chances":
            # Where the gate is shut all logits are 0, and only the base branch, which has the clicks, knows why.
            logits = torch.cat([logits[..., :-1], base.logits[..., -1:]], dim=-1)
        in_video = top_mean(logits, config.top * min(count, length)).softmax(dim=-1)[0].tolist()
        in_snippets, found = logits[0].softmax(dim=-1), []
        for number, label in enumerate(self.card.classes):
            if in_video[number] < config.class_threshold:
                continue
            if config.curves == "chances":
                ranges, contrasts = self._from_chances(in_snippets[:, number])
            else:
                ranges, contrasts = self._from_logits(logits[0, :, number], hidden)
            shares, scores = ranges / (_FINER * count), contrasts + config.class_weight * in_video[number]
            shares += np.diff(shares) * config.trim * [1, -1]
            if config.whole_video is not None:
                shares, scores = np.vstack([shares, [0, 1]]), np.append(scores, config.whole_video)
            found.append((label, edges[0] + duration * shares, scores))
        return detections(found, timeline, config.suppression)


class _Videos(Batches):
    """Whole videos, each resampled to `length` snippets."""

    def __init__(self, corpus: Corpus, length: int) -> None:
        self.corpus, self.length = corpus, length
        self.samples, self.fingerprint = len(corpus.examples), corpus.fingerprint

    def load(self, step: int, batch: int, part: slice, seed: int) -> dict[str, np.ndarray]:
        epochs, places = np.divmod(step * batch + np.arange(batch)[part], self.samples)
        orders = {epoch: np.random.default_rng([seed, epoch]).permutation(self.samples) for epoch in set(epochs)}
        videos = self.corpus.only(orders[epoch][place] for epoch, place in zip(epochs, places))
        clicks = np.full((len(epochs), self.length), _UNCLICKED)
        for sample, example in enumerate(videos.examples):
            snippets = (example.clicks - example.edges[0]) / example.duration * self.length
            clicked = np.where(example.clicked == BACKGROUND, len(videos.classes), example.clicked)
            clicks[sample, snippets.astype(int).clip(0, self.length - 1)] = clicked
        vectors = np.stack([resampled(example.rows(), example.edges, self.length) for example in videos.examples])
        return {"vectors": vectors, "labels": videos.presence().astype(np.float32), "clicks": clicks}
