"""What an editor's punctuation says: dissolves, fades, wipes and blank pictures."""

from collections.abc import Callable

import numpy as np

from scenessl.core.timeline import Transition
from scenessl.encoder.streams import Footage, register_cue

_NEIGHBOURS = 4
"""The cuts to each side that show whether a mark is an event or a habit."""


def _punctuation(footage: Footage, weight: float, is_marked: Callable[[Transition], bool]) -> np.ndarray | None:
    """A mark counts for less among others of its kind, as in a montage or a trailer."""
    transitions = footage.timeline.transitions
    if transitions is None:
        return None
    marked = np.array([bool(transition and is_marked(transition)) for transition in transitions[1:]], float)
    if not marked.any():
        return None
    nearby = np.convolve(marked, np.ones(2 * _NEIGHBOURS + 1))[_NEIGHBOURS:-_NEIGHBOURS] - marked
    return weight * marked * (1 - nearby / (2 * _NEIGHBOURS))


@register_cue("blank")
def blank(footage: Footage) -> np.ndarray | None:
    return _punctuation(footage, 1.5, lambda transition: transition.blank)


@register_cue("fade")
def fade(footage: Footage) -> np.ndarray | None:
    """Beyond what its blank picture adds."""
    return _punctuation(footage, 0.5, lambda transition: transition.kind == "fade")


@register_cue("dissolve")
def dissolve(footage: Footage) -> np.ndarray | None:
    return _punctuation(footage, 1.0, lambda transition: transition.kind == "dissolve")


@register_cue("wipe")
def wipe(footage: Footage) -> np.ndarray | None:
    return _punctuation(footage, 1.0, lambda transition: transition.kind == "wipe")
