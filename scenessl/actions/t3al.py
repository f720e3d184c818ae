"""T3AL (Liberatori et al., 2024): actions by name, from a vision-language model that adapts to each video alone."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy.special import expit, softmax
from torch import Tensor, nn
from torch.nn import functional

from scenessl.actions.config import T3alConfig
from scenessl.actions.presence import OTHER_ACTIONS, OTHER_SIGHTS, evidence_for, shown, smoothed, sustained
from scenessl.actions.proposals import Found, detections, edges_of, stretches
from scenessl.core.features import Features, unit_length
from scenessl.core.spans import Spans
from scenessl.encoder.siglip import Words

Describe = Callable[[Sequence[float]], list[str]]
"""A caption of the video at each of some seconds."""

_JITTER_SECONDS = 1 / 3
_LABEL_SMOOTHING = 0.2
_CLEAR_ODDS = 2
_VISUAL_SLOWER, _WEIGHT_DECAY = 1000, 1e-4


def prompt_for(name: str, template: str) -> str:
    return template.replace("{}", re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name))


def losses(positives: Tensor, negatives: Tensor, text: Tensor) -> Tensor:
    """Separation, which wants cosines like the labels, plus representation, which draws positives to the text."""
    frames, text = functional.normalize(torch.cat([positives, negatives]), dim=1), functional.normalize(text, dim=0)
    labels = (torch.arange(len(frames), device=text.device) < len(positives)) / len(positives) ** 0.5

    def softened(target: Tensor) -> Tensor:
        return (1 - _LABEL_SMOOTHING) * target + _LABEL_SMOOTHING / len(target)

    separation = 2 - 2 * functional.normalize(frames @ text, dim=0) @ softened(labels)
    return separation + (2 - 2 * frames[: len(positives)] @ softened(text.detach())).mean()


def agreeing(captions: np.ndarray, threshold: float) -> np.ndarray:
    """The regions whose caption is like those of more than half of them. If none is, there is no odd one out."""
    support = (unit_length(captions) @ unit_length(captions).T > threshold).sum(axis=1)
    has_majority = support > len(captions) // 2
    return has_majority if has_majority.any() else np.ones(len(captions), bool)


class T3al:
    """Holds nothing that a video changes, so results cannot depend on the order of videos."""

    def __init__(self, words: Words, classes: Sequence[str], config: T3alConfig, precision: str = "auto") -> None:
        self.words, self.classes, self.config = words, list(classes), config
        # Only the last projection adapts, so the rest of the text tower runs once.
        self._hidden = words.hidden([prompt_for(name, config.prompt) for name in classes])
        with torch.no_grad():
            self._texts = unit_length(words.head(self._hidden).numpy())
        if config.presence:
            descriptions = [*(prompt_for(name, config.prompt) for name in OTHER_ACTIONS), *OTHER_SIGHTS]
            self._background = unit_length(words.texts(descriptions, precision).numpy())

    def _smoothed(self, scores: np.ndarray, stride: float) -> np.ndarray:
        return smoothed(scores, self.config.smoothing, stride)

    def _logits(self, vectors: np.ndarray, texts: np.ndarray) -> np.ndarray:
        return self.words.scale * (unit_length(vectors) @ texts.T)

    def pseudo_labels(self, vectors: np.ndarray, stride: float) -> list[int]:
        """The class nearest to the video's mean, then any other that is clearly the nearest for long enough."""
        first = int((self._texts @ vectors.mean(axis=0)).argmax())
        logits = self._smoothed(self._logits(vectors, self._texts), stride)
        # Some class is the nearest to the background too, but not by a wide margin.
        clear = np.ptp(np.sort(logits)[:, -2:], axis=1) > np.log(_CLEAR_ODDS)
        shares = np.bincount(logits.argmax(axis=1), clear, len(self.classes)) / len(vectors)
        by_share = np.argsort(-shares, kind="stable").tolist()
        others = [label for label in by_share if label != first and shares[label] >= self.config.class_share]
        return [first, *others][: self.config.max_classes]

    def _sampled_rows(self, scores: np.ndarray, stride: float, random: np.random.Generator) -> np.ndarray:
        """`[2, sample]`: rows from among those that score highest, and from among those that score lowest."""
        count, ranked = len(scores), np.argsort(self._smoothed(scores, stride), kind="stable")
        # The two pools never meet, however short the video is.
        pool = max(min(round(self.config.pool / stride), count // 4), 1)
        picks = np.linspace(0, pool - 1, min(self.config.samples, pool)).astype(int)
        rows = np.stack([np.sort(ranked[-pool:])[picks], np.sort(ranked[:pool])[picks]])
        jitter = int(_JITTER_SECONDS / stride)
        if count > 8 * jitter:
            rows += random.integers(-jitter, jitter + 1, rows.shape)
        return rows.clip(0, count - 1)

    def adapted(self, vectors: np.ndarray, stride: float, label: int) -> tuple[Tensor, Tensor]:
        """A class's text vector and the visual projection, after training copies of both projections on this video."""
        config, frames, head = self.config, torch.from_numpy(vectors), self.words.head
        weight, bias = nn.Parameter(head.weight.detach().clone()), nn.Parameter(head.bias.detach().clone())
        # SigLIP's image tower ends in no projection, so it is given one that starts as the identity.
        visual = nn.Parameter(torch.eye(frames.shape[1]))
        groups: list[dict] = [{"params": [weight, bias]}, {"params": [visual], "lr": config.rate / _VISUAL_SLOWER}]
        optimizer = torch.optim.Adam(groups, config.rate, weight_decay=_WEIGHT_DECAY, fused=True)
        random, centred = np.random.default_rng(config.seed), frames - frames.mean(dim=0)
        with torch.enable_grad():
            for _ in range(config.steps if len(frames) > 1 else 0):
                text = functional.linear(self._hidden[label], weight, bias)
                with torch.no_grad():
                    rows = self._sampled_rows((centred @ (text @ visual)).numpy(), stride, random)
                positives, negatives = functional.linear(frames[torch.from_numpy(rows)], visual)
                optimizer.zero_grad()
                losses(positives, negatives, text).backward()
                optimizer.step()
        return functional.linear(self._hidden[label], weight, bias).detach(), visual.detach()

    def _raised(self, vectors: np.ndarray, stride: float, label: int) -> np.ndarray:
        """How far a class's adapted score stands above its mean in the video, at each row."""
        text, visual = self.adapted(vectors, stride, label)
        cosines = unit_length((vectors - vectors.mean(axis=0)) @ visual.numpy().T) @ unit_length(text.numpy())
        curve = self._smoothed(cosines, stride)
        return curve - curve.mean(dtype=np.float64)

    def _regions(self, chosen: np.ndarray, edges: np.ndarray, describe: Describe | None) -> np.ndarray:
        """`[region, 2]` rows: those chosen, joined across short gaps, less lone rows and any with an odd caption."""
        stride, gap = (edges[-1] - edges[0]) / len(chosen), self.config.gap
        for start, end in stretches(~chosen):
            is_inside = start > 0 and end < len(chosen)
            chosen[start:end] = is_inside and (end - start + 1) * stride <= gap
        regions = stretches(chosen)
        if stride <= gap and len(regions) > 1:
            regions = regions[regions[:, 1] - regions[:, 0] > 1]
        if describe and len(regions) > 1:
            captions = self.words.texts(describe(edges[regions].mean(axis=1).tolist()))
            regions = regions[agreeing(captions.numpy(), self.config.agreement)]
        return regions

    def _where_present(
        self, vectors: np.ndarray, edges: np.ndarray, stride: float, describe: Describe | None
    ) -> list[Found]:
        """Each class wherever it is shown. Where several are, the one that stands furthest above its mean wins."""
        logits, background = self._logits(vectors, self._texts), self._logits(vectors, self._background)
        evidence = evidence_for(logits, background, self.config.margin)
        brief, lasting = self._smoothed(evidence, stride).T, sustained(evidence, stride).T
        is_shown = np.array([shown(*curves) for curves in zip(brief, lasting)])
        longest_first = np.argsort(-is_shown.sum(axis=1), kind="stable")
        labels = [label for label in longest_first.tolist() if is_shown[label].any()][: self.config.max_classes]
        if not labels:
            return []
        claims = np.where(is_shown[labels], 0.0, -np.inf)
        is_contested = is_shown[labels].sum(axis=0) > 1
        for place, label in enumerate(labels):
            if (is_shown[label] & is_contested).any():
                claims[place] += self._raised(vectors, stride, label)
        found = []
        for place, label in enumerate(labels):
            regions = self._regions(is_shown[label] & (claims.argmax(axis=0) == place), edges, describe)
            peaks = np.array([lasting[label, start:end].max() for start, end in regions], float)
            found.append((self.classes[label], edges[regions[peaks > 0]], expit(peaks[peaks > 0])))
        return found

    def _above_the_mean(
        self, vectors: np.ndarray, edges: np.ndarray, stride: float, describe: Describe | None
    ) -> list[Found]:
        """As in the paper: the likeliest classes, wherever they score above their mean."""
        labels = self.pseudo_labels(vectors, stride)
        raised = np.array([self._raised(vectors, stride, label) for label in labels])
        found = []
        for place, label in enumerate(labels):
            regions = self._regions((raised[place] >= -1e-6) & (raised.argmax(axis=0) == place), edges, describe)
            means = np.reshape([vectors[start:end].mean(axis=0) for start, end in regions], (-1, vectors.shape[1]))
            logits = self._logits(means, self._texts).astype(np.float64)
            # With one class there is nothing to compete with, and SigLIP's own probability ranks the regions.
            chances = softmax(logits, axis=1) if len(self.classes) > 1 else expit(logits + self.words.bias)
            found.append((self.classes[label], edges[regions], chances[:, label]))
        return found

    def locate(self, features: Features, describe: Describe | None = None) -> Spans:
        vectors, edges = features.vectors.astype(np.float32, copy=False), edges_of(features.timeline)
        stride = (edges[-1] - edges[0]) / len(vectors)
        find = self._where_present if self.config.presence else self._above_the_mean
        return detections(find(vectors, edges, stride, describe), features.timeline)
