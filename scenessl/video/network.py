"""The shot detector's network. One function serves NumPy, which runs it, and torch, which trains it."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from scenessl.core.timeline import TransitionKind

DILATIONS = (1, 2, 4, 8, 16, 24, 3, 1)
REACH = sum(DILATIONS)
"""No output depends on measures further away than this many samples."""

GRADUAL_KINDS: tuple[TransitionKind, ...] = ("dissolve", "fade", "wipe")
CUT, GRADUAL, BLANK = range(3)
"""The outputs that say of a sample that a cut leads into it, that it is in a gradual transition, that it is blank."""
KINDS = slice(3, 3 + len(GRADUAL_KINDS))
"""The outputs that name the gradual transition."""

_SUREST = 15  # a logit whose probability float32 still tells from 1

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the weights inside the package, and a checkout holds them beside it.
_FOLDER = _PACKAGE / "checkpoints" if (_PACKAGE / "checkpoints").is_dir() else _PACKAGE.parent / "checkpoints"
WEIGHTS = _FOLDER / "shot_detector.safetensors"


@cache
def _shipped_weights() -> dict[str, np.ndarray]:
    return {name: array.astype(np.float32) for name, array in load_file(WEIGHTS).items()}


def predict(cells: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """`[sample, output]` probabilities."""
    odds = np.exp(logits(_shipped_weights(), cells, whole).clip(-_SUREST, _SUREST))
    probabilities = odds / (1 + odds)
    probabilities[:, KINDS] = odds[:, KINDS] / odds[:, KINDS].sum(axis=1, keepdims=True)
    return probabilities


def logits(weights: Mapping[str, Any], cells: Any, whole: Any, library: ModuleType = np) -> Any:
    """`[..., sample, output]`, from the two parts of `Measures`."""

    def linear(name: str, inputs: Any) -> Any:
        outputs = inputs.reshape(-1, inputs.shape[-1]) @ weights[f"{name}.weight"] + weights[f"{name}.bias"]
        return outputs.reshape(*inputs.shape[:-1], -1)

    def relu(inputs: Any) -> Any:
        return np.maximum(inputs, 0) if library is np else inputs.relu()

    # Every cell is judged alike and the verdicts are pooled, so it does not matter where in the picture a change is.
    verdicts = relu(linear("verdicts", relu(linear("cells", cells))))
    pooled = library.concatenate([verdicts.mean(-2), library.amax(verdicts, -2)], -1)
    state = linear("pooled", pooled) + linear("whole", whole)
    for block, dilation in enumerate(DILATIONS):
        beyond = library.zeros_like(state[..., :dilation, :])
        earlier = library.concatenate([beyond, state[..., :-dilation, :]], -2)
        later = library.concatenate([state[..., dilation:, :], beyond], -2)
        hidden = relu(linear(f"gather{block}", library.concatenate([earlier, state, later], -1)))
        state = state + linear(f"update{block}", hidden)
    return linear("outputs", state)
