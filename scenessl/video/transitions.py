"""From the network's probabilities to transitions. Everything here counts in samples."""

from dataclasses import dataclass, replace

import numpy as np

from scenessl.core.timeline import TransitionKind
from scenessl.video.network import BLANK, CUT, GRADUAL, GRADUAL_KINDS, KINDS
from scenessl.video.sampling import SAMPLE_RATE

# Gradual transitions are far rarer in real video than in training, so their odds must be this much better than a cut's.
_GRADUAL_ODDS = 6
_EDGE = 0.6  # of the threshold: a gradual transition extends as far as it is this likely
_SHORTEST_GRADUAL = 2
_SHORTEST_OPENING = 4  # before this, no motion has been seen that a step could be judged against
_SLACK = 2  # the network may misplace the end of a gradual transition by this many samples
_LONGEST_FADE_BLANK = 2 * SAMPLE_RATE  # a longer blank is a shot of its own
_LONGEST_CUT_BLANK = SAMPLE_RATE // 4  # the same, where it is cut to and cut from
_CALM = 2 * _SLACK + 1


@dataclass(frozen=True)
class Found:
    """A transition over the samples from `first` to `end`. A cut spans none."""

    kind: TransitionKind
    first: int
    end: int
    start: int
    """The sample with which the new shot starts."""
    blank: bool = False


def find_transitions(probabilities: np.ndarray, threshold: float, opens: bool, closes: bool) -> list[Found]:
    """In a stretch of `[sample, output]` probabilities, which may be the one that `opens` or `closes` the video."""
    blank = probabilities[:, BLANK] > 0.5
    cuts = [cut for cut in _cuts(probabilities[:, CUT], threshold) if not opens or cut.start >= _SHORTEST_OPENING]
    found = []
    for gradual in _graduals(probabilities, threshold):
        inside = [cut for cut in cuts if _is_part_of(cut, gradual, blank)]
        likeliest_cut = max((probabilities[cut.start, CUT] for cut in inside), default=0)
        if gradual.kind == "fade" or likeliest_cut < probabilities[gradual.first : gradual.end, GRADUAL].max():
            cuts = [cut for cut in cuts if cut not in inside]
            found.append(gradual)
    found = _bridged(sorted(found + cuts, key=lambda transition: transition.start), blank)
    # A fade from or to nothing, at either end of the video, joins no two shots.
    if opens and found and found[0].kind == "fade" and _starts_blank(blank[: found[0].end], found[0].first):
        del found[0]
    if closes and found and found[-1].kind == "fade":
        backwards = blank[found[-1].first :][::-1]
        if _starts_blank(backwards, len(blank) - found[-1].end):
            del found[-1]
    return [_placed(transition, blank) for transition in found]


def last_calm(probabilities: np.ndarray, threshold: float) -> int:
    """The latest sample at which a stretch can end without parting a transition, or 0 if there is none."""
    eventful = (probabilities[:, [CUT, GRADUAL]] > _EDGE * threshold).any(axis=1) | (probabilities[:, BLANK] > 0.5)
    ends = [end - _SLACK for first, end in _runs(~eventful) if end - first >= _CALM]
    return max(ends, default=0)


def _runs(flags: np.ndarray) -> list[list[int]]:
    """The half-open ranges over which flags are set."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()


def _cuts(likelihood: np.ndarray, threshold: float) -> list[Found]:
    """A cut that has a blended frame in it shows at two samples, of which the likelier counts."""
    padded = np.pad(likelihood, 1)
    peaks = (likelihood > threshold) & (likelihood > padded[:-2]) & (likelihood >= padded[2:])
    return [Found("cut", sample, sample, sample) for sample in np.flatnonzero(peaks).tolist()]


def _graduals(probabilities: np.ndarray, threshold: float) -> list[Found]:
    odds = _GRADUAL_ODDS * threshold / (1 - threshold)
    found = []
    for first, end in _runs(probabilities[:, GRADUAL] > _EDGE * threshold):
        likelihood = probabilities[first:end, GRADUAL]
        if end - first >= _SHORTEST_GRADUAL and likelihood.max() > odds / (1 + odds):
            votes = likelihood @ probabilities[first:end, KINDS]
            found.append(Found(GRADUAL_KINDS[votes.argmax()], first, end, (first + end) // 2))
    return found


def _is_part_of(cut: Found, gradual: Found, blank: np.ndarray) -> bool:
    if gradual.first < cut.start < gradual.end:
        return True
    is_beside = gradual.first - 1 <= cut.start <= gradual.end + 1
    return is_beside and (_touches_blank(cut, blank) or gradual.end - gradual.first <= _CALM)


def _touches_blank(transition: Found, blank: np.ndarray) -> bool:
    return bool(blank[max(transition.first - 1, 0) : transition.end + 1].any())


def _bridged(found: list[Found], blank: np.ndarray) -> list[Found]:
    """Joins the way into a short blank and the way out of it into one fade."""
    joined = found[:1]
    for later in found[1:]:
        earlier = joined[-1]
        between = blank[earlier.end : later.first]
        kinds = {earlier.kind, later.kind}
        if kinds == {"cut"}:
            is_one = between.all() and len(between) <= _LONGEST_CUT_BLANK
        else:
            is_blank = blank[max(earlier.end - 1, 0) : later.first + 1].any() and (~between).sum() <= 2 * _SLACK
            is_one = "fade" in kinds and is_blank and len(between) <= _LONGEST_FADE_BLANK
        if is_one:
            joined[-1] = Found("fade", earlier.first, later.end, (earlier.first + later.end) // 2)
        else:
            joined.append(later)
    return joined


def _starts_blank(blank: np.ndarray, fade_start: int) -> bool:
    """Whether nothing is seen before a fade, given which samples are blank from the video's edge to the fade's end."""
    if blank.any():
        return bool(blank.argmax() <= _SLACK and (~blank[:fade_start]).sum() <= 2 * _SLACK)
    return fade_start <= _SLACK


def _placed(transition: Found, blank: np.ndarray) -> Found:
    """Notes a blank picture, and starts the new shot of a fade in the middle of it."""
    if transition.kind != "fade":
        return replace(transition, blank=_touches_blank(transition, blank))
    blanks = transition.first + np.flatnonzero(blank[transition.first : transition.end])
    start = int(blanks[len(blanks) // 2]) if len(blanks) else transition.start
    return replace(transition, start=start, blank=True)
