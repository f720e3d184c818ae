"""Whether a class is in the picture at all, judged against other things that the picture could show."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from scenessl.actions.proposals import stretches

OTHER_ACTIONS = (
    "talking", "standing still", "sitting", "walking", "running", "looking at something", "working", "eating",
    "driving a car", "riding a bicycle", "dancing", "singing", "playing a game", "doing sport", "fighting", "cooking",
    "cleaning", "reading", "using a computer", "using a phone", "holding an object", "climbing", "jumping", "flying",
    "swimming", "exercising", "playing music", "aiming a weapon",
)  # fmt: skip
"""These go into the prompt, as the classes do."""
OTHER_SIGHTS = (
    "a close-up of a face", "a child", "two people", "a crowd", "an animal", "a cartoon character",
    "a scene from a film", "a video game", "a room", "a street", "a landscape", "the sky", "a machine",
    "an object on a table", "hands", "a title with text", "a logo", "a black screen", "a blurred picture",
    "a dark scene",
)  # fmt: skip

# All in SigLIP's logits.
_RIVAL_LEAD = 3.0  # how far the best description may be ahead of a class that is also there, since several can be true
_SLACK = 1.5  # how far below 0 the evidence may dip within a stretch
_LEAST_EVIDENCE = -3.0  # so that what surrounds a short action cannot outvote it
_SUSTAINED_SECONDS = 2.0
_NEARLY_A_ROW = 0.1  # so that rows of 0.5005 s, as at 23.976 frames a second, are smoothed as rows of 0.5 s are


def smoothed(scores: np.ndarray, seconds: float, stride: float) -> np.ndarray:
    """The mean over about that many seconds around each row."""
    rows_each_side = int(seconds / stride / 2 + _NEARLY_A_ROW)
    return uniform_filter1d(scores, 2 * rows_each_side + 1, axis=0, mode="nearest")


def evidence_for(classes: np.ndarray, background: np.ndarray, margin: float) -> np.ndarray:
    """From `[row, class]` and `[row, description]` logits, `[row, class]` log odds that the class is shown.

    It must fit better than the background does on average, by `margin`, and nearly as well as whatever fits best.
    """
    best = np.maximum(classes.max(axis=1), background.max(axis=1))
    bar = np.maximum(background.mean(axis=1) + margin, best - _RIVAL_LEAD)
    return (classes - bar[:, None]).clip(_LEAST_EVIDENCE)


def sustained(evidence: np.ndarray, stride: float) -> np.ndarray:
    return smoothed(evidence, _SUSTAINED_SECONDS, stride)


def shown(evidence: np.ndarray, lasting: np.ndarray) -> np.ndarray:
    """For one class, the rows of each stretch of fair evidence in which the `sustained` evidence passes 0."""
    rows = np.zeros(len(evidence), bool)
    for start, end in stretches(evidence > -_SLACK):
        rows[start:end] = lasting[start:end].max() > 0
    return rows
