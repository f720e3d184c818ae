"""T3AL (Liberatori et al., 2024): actions by name, from a vision-language model that adapts to each video alone."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, softmax
from torch import Tensor, nn
from torch.nn import functional

from scenessl.actions.config import T3alConfig
from scenessl.actions.proposals import detections, edges_of, stretches
from scenessl.core.features import Features, unit_length
from scenessl.core.spans import Spans
from scenessl.encoder.siglip import Words

Describe = Callable[[Sequence[float]], list[str]]
"""A caption of the video at each of some seconds."""

_JITTER_SECONDS = 1 / 3
_LABEL_SMOOTHING = 0.2
_CLEAR_ODDS = 2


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
    return (support > len(captions) // 2) | (support.max() <= len(captions) // 2)


class T3al:
    """Holds nothing that a video changes, so results cannot depend on the order of videos."""

    def __init__(self, words: Words, classes: Sequence[str], config: T3alConfig) -> None:
        self.words, self.classes, self.config = words, list(classes), config
        # Only the last projection adapts, so the rest of the text tower runs once.
        self._hidden = words.hidden([prompt_for(name, config.prompt) for name in classes])
        with torch.no_grad():
            self._texts = unit_length(words.head(self._hidden).numpy())

    def _smoothed(self, scores: np.ndarray, stride: float) -> np.ndarray:
        return uniform_filter1d(scores, 2 * int(self.config.smoothing / stride / 2) + 1, axis=0, mode="nearest")

    def pseudo_labels(self, vectors: np.ndarray, stride: float) -> list[int]:
        """The class nearest to the video's mean, then any other that is clearly the nearest for long enough."""
        first = int((self._texts @ vectors.mean(axis=0)).argmax())
        logits = self.words.scale * self._smoothed(unit_length(vectors) @ self._texts.T, stride)
        # Some class is the nearest to the background too, but not by a wide margin.
        clear = np.ptp(np.sort(logits)[:, -2:], axis=1) > np.log(_CLEAR_ODDS)
        shares = np.bincount(logits.argmax(axis=1), clear, len(self.classes)) / len(vectors)
        others = [int(own) for own in np.argsort(-shares, kind="stable") if shares[own] >= self.config.class_share]
        return list(dict.fromkeys([first, *others]))[: self.config.max_classes]

    def adapted(self, vectors: np.ndarray, stride: float, label: int) -> tuple[Tensor, Tensor]:
        """A class's text vector and the visual projection, after training copies of both projections on this video."""
        config, frames, head = self.config, torch.from_numpy(vectors), self.words.head
        weight, bias = (nn.Parameter(own.detach().clone()) for own in (head.weight, head.bias))
        # SigLIP's image tower ends in no projection, so it is given one that starts as the identity.
        visual = nn.Parameter(torch.eye(frames.shape[1]))
        groups: list[dict] = [{"params": [weight, bias]}, {"params": [visual], "lr": config.rate / 1000}]
        optimizer = torch.optim.Adam(groups, config.rate, weight_decay=1e-4, fused=True)
        random, centred = np.random.default_rng(config.seed), frames - frames.mean(dim=0)
        # The two pools never meet, however short the video is.
        pool = max(min(round(config.pool / stride), len(frames) // 4), 1)
        picks, jitter = np.linspace(0, pool - 1, min(config.samples, pool)).astype(int), int(_JITTER_SECONDS / stride)
        with torch.enable_grad():
            for _ in range(config.steps if len(frames) > 1 else 0):
                text = functional.linear(self._hidden[label], weight, bias)
                with torch.no_grad():
                    ranked = np.argsort(self._smoothed((centred @ (text @ visual)).numpy(), stride), kind="stable")
                rows = np.concatenate([np.sort(own)[picks] for own in (ranked[-pool:], ranked[:pool])])
                rows += random.integers(-jitter, jitter + 1, len(rows)) * (len(frames) > 8 * jitter)
                chosen = functional.linear(frames[rows.clip(0, len(frames) - 1)], visual)
                optimizer.zero_grad()
                losses(chosen[: len(picks)], chosen[len(picks) :], text).backward()
                optimizer.step()
        return functional.linear(self._hidden[label], weight, bias).detach(), visual.detach()

    def _regions(self, chosen: np.ndarray, stride: float) -> np.ndarray:
        for start, end in stretches(~chosen):
            chosen[start:end] = start > 0 and end < len(chosen) and (end - start + 1) * stride <= self.config.gap
        regions = stretches(chosen)
        return regions[(np.diff(regions)[:, 0] > 1) | (stride > self.config.gap) | (len(regions) == 1)]

    def locate(self, features: Features, describe: Describe | None) -> Spans:
        vectors, edges = features.vectors.astype(np.float32, copy=False), edges_of(features.timeline)
        stride = (edges[-1] - edges[0]) / len(vectors)
        labels, curves = self.pseudo_labels(vectors, stride), []
        for label in labels:
            text, visual = (own.numpy() for own in self.adapted(vectors, stride, label))
            cosines = unit_length((vectors - vectors.mean(axis=0)) @ visual.T) @ unit_length(text)
            curves.append(self._smoothed(cosines, stride))
        # A moment goes to the class that stands furthest above its own mean there.
        raised = np.array([curve - curve.mean(dtype=np.float64) for curve in curves])
        found = []
        for place, label in enumerate(labels):
            regions = self._regions((raised[place] >= -1e-6) & (raised.argmax(axis=0) == place), stride)
            if describe and len(regions) > 1:
                captions = self.words.texts(describe(edges[regions].mean(axis=1).tolist()))
                regions = regions[agreeing(captions.numpy(), self.config.agreement)]
            means = np.reshape([vectors[start:end].mean(axis=0) for start, end in regions], (-1, vectors.shape[1]))
            logits = self.words.scale * (unit_length(means) @ self._texts.T).astype(np.float64)
            # With one class there is nothing to compete with, and SigLIP's own probability ranks the regions.
            chances = softmax(logits, axis=1) if len(self.classes) > 1 else expit(logits + self.words.bias)
            found.append((self.classes[label], edges[regions], chances[:, label]))
        return detections(found, features.timeline)
