"""The videos that a locator learns from."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from scenessl.actions.proposals import edges_of
from scenessl.core.errors import MismatchError, require
from scenessl.core.features import Features, OneSpace, Space
from scenessl.core.rows import Rows, Windowing

BACKGROUND = -1
_STRIDE_TOLERANCE = 1.15  # the most that videos' strides may differ by, as a ratio, and still count as one
_MOST_MISFITS = 0.2  # the share of videos whose labels may disagree with their features, as some do in every data set


@dataclass(frozen=True, eq=False)
class TrainingVideo:
    """One video to train a locator on.

    Args:
        features: Its rows, which must have times.
        labels: The class of each action.
        seconds: `[action, 2]`: each one's start and end. Without them, the labels are of the whole video.
        clicks: Moments in seconds, each with the class that is seen there, or with None for the background.
        ambiguous: `[stretch, 2]`: seconds in which no click is simulated.
    """

    features: Features
    labels: Sequence[str]
    seconds: ArrayLike | None = None
    clicks: Sequence[tuple[float, str | None]] = ()
    ambiguous: ArrayLike = ()


def joined_rows(features: Features, streams: Collection[str], chosen: Any = slice(None)) -> np.ndarray:
    """The chosen rows of the picture's vectors, with those of the named streams beside them."""
    vectors = np.asarray(features.vectors[chosen], np.float32)
    if not streams:
        return vectors
    return np.concatenate([vectors, *(features.streams[name][chosen] for name in streams)], axis=-1, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Example:
    """One video of a corpus. Classes are numbers, and times are seconds."""

    features: Features
    edges: np.ndarray
    """Where each row starts, and where the last one ends."""
    classes: np.ndarray
    ranges: np.ndarray | None
    """One for each of `classes`, unless those are of the whole video."""
    clicks: np.ndarray
    clicked: np.ndarray
    """Each click's class, or `BACKGROUND`."""
    streams: Collection[str] = ()
    offset: np.ndarray | float = 0.0
    """What centring takes from each row."""

    @property
    def duration(self) -> float:
        return float(self.edges[-1] - self.edges[0])

    def rows(self, chosen: Any = slice(None)) -> np.ndarray:
        return joined_rows(self.features, self.streams, chosen) - self.offset

    def rows_at(self, seconds: np.ndarray) -> np.ndarray:
        return self.rows(row_numbers(self.edges, seconds))


def row_numbers(edges: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """The row that holds each moment. Past the video's ends, it is the first or the last."""
    return (edges.searchsorted(seconds, "right") - 1).clip(0, len(edges) - 2)


def is_one_stride(strides: ArrayLike) -> bool:
    return bool(np.max(strides) < _STRIDE_TOLERANCE * np.min(strides))


def refuse_misfits(misfits: list[str], videos: int) -> None:
    """Each misfit says how one video's labels disagree with its features. Many of them mean a wrong unit of time."""
    if len(misfits) > _MOST_MISFITS * videos:
        raise MismatchError(f"{misfits[0]}; check the stride, and that the labels are in seconds")


@dataclass(frozen=True, eq=False)
class Corpus:
    examples: list[Example]
    classes: list[str]
    space: Space
    streams: dict[str, int] = field(default_factory=dict)
    """The width of each stream that is read beside the picture."""
    given: Rows = field(default_factory=Rows)
    """What was said of the features, if they came from another tool."""
    fingerprint: str = ""

    @property
    def timed(self) -> bool:
        return all(example.ranges is not None for example in self.examples)

    @cached_property
    def durations(self) -> np.ndarray:
        return np.array([example.duration for example in self.examples])

    @cached_property
    def row_counts(self) -> np.ndarray:
        return np.array([len(example.edges) - 1 for example in self.examples])

    def row_seconds(self) -> float:
        """In the median video."""
        return float(np.median(self.durations / self.row_counts))

    def stride(self) -> float | None:
        """The seconds in a row, if all the videos agree on that."""
        return self.row_seconds() if is_one_stride(self.durations / self.row_counts) else None

    def windowing(self) -> Windowing | None:
        """How the videos were embedded, if all were embedded alike."""
        windowings = {example.features.windowing for example in self.examples}
        return windowings.pop() if len(windowings) == 1 else None

    def action_lengths(self) -> tuple[np.ndarray, np.ndarray]:
        """The seconds that each action of a `timed` corpus lasts, and its class."""
        ranges = np.vstack([example.ranges for example in self.examples if example.ranges is not None])
        return ranges[:, 1] - ranges[:, 0], np.concatenate([example.classes for example in self.examples])

    def usual_lengths(self, low: float, high: float) -> tuple[float, float]:
        """Those two quantiles of the actions' lengths, widened to take in the median of even the rarest class."""
        lengths, classes = self.action_lengths()
        medians = [np.median(lengths[classes == number]) for number in np.unique(classes)]
        return float(min(np.quantile(lengths, low), *medians)), float(max(np.quantile(lengths, high), *medians))

    def click_count(self) -> int:
        return sum(len(example.clicks) for example in self.examples)

    def presence(self) -> np.ndarray:
        """`[video, class]`: whether the video has the class."""
        present = np.zeros((len(self.examples), len(self.classes)), bool)
        for video, example in enumerate(self.examples):
            present[video, example.classes] = True
        return present

    def only(self, videos: Iterable[int]) -> "Corpus":
        return replace(self, examples=[self.examples[video] for video in videos])


def simulated_clicks(ranges: np.ndarray, edges: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A moment drawn evenly from each stretch of background that is at least a row long."""
    ranges = ranges[np.argsort(ranges[:, 0])].clip(edges[0], edges[-1])
    starts = np.append(edges[0], np.maximum.accumulate(ranges[:, 1]))
    ends = np.append(ranges[:, 0], edges[-1])
    wide = ends - starts >= np.diff(edges).mean() - 1e-6
    return random.uniform(starts[wide], ends[wide])


def timed_name(features: Features, fallback: str) -> str:
    """What errors call a video. It refuses features that have no times, as a bare array has none."""
    timeline = Features.of(features).timeline
    name = timeline.source.path or fallback
    require(timeline.seconds is not None, f"{name}: does not say how long a row lasts; give Features.of a stride")
    return name


def _ranges_of(video: TrainingVideo, name: str) -> np.ndarray | None:
    if not len(video.labels):
        return np.empty((0, 2))
    if video.seconds is None:
        return None
    ranges = np.asarray(video.seconds, float)
    require(ranges.shape == (len(video.labels), 2), f"{name}: needs a start and an end for each of its labels")
    is_in_order = np.isfinite(ranges).all() and (ranges[:, 0] <= ranges[:, 1]).all()
    require(is_in_order, f"{name}: has an action that ends before it starts, or at no time")
    return ranges


def _example(
    video: TrainingVideo, name: str, numbers: dict[str | None, int], clicker: np.random.Generator | None
) -> Example:
    edges, ranges = edges_of(video.features.timeline), _ranges_of(video, name)
    clicks = [(moment, label) for moment, label in video.clicks if moment <= edges[-1]]
    if clicker and ranges is not None:
        avoided = np.vstack([ranges, np.reshape(video.ambiguous, (-1, 2))])
        clicks = [(moment, None) for moment in simulated_clicks(avoided, edges, clicker)]
    for _, label in clicks:
        require(label in numbers, f"{name}: has a click on {label}, which is not a class")
    classes = np.array([numbers[label] for label in video.labels], int)
    moments = np.array([moment for moment, _ in clicks], float)
    clicked = np.array([numbers[label] for _, label in clicks], int)
    return Example(video.features, edges, classes, ranges, moments, clicked)


def build_corpus(videos: Sequence[TrainingVideo], streams: Collection[str], click_seed: int | None) -> Corpus:
    """Of `streams`, it reads those that every video has. With a `click_seed`, clicks are simulated."""
    labels = {label for video in videos for label in video.labels}
    require(labels, "none of the training videos has an action")
    require(all(isinstance(label, str) for label in labels), "the name of a class must be text")
    classes = sorted(labels)
    numbers = {None: BACKGROUND} | {label: number for number, label in enumerate(classes)}
    clicker = None if click_seed is None else np.random.default_rng(click_seed)
    one_space, examples, misfits = OneSpace(), [], []
    for number, video in enumerate(videos):
        name = timed_name(video.features, f"video {number}")
        one_space.check(video.features.space, name)
        example = _example(video, name, numbers, clicker)
        if example.ranges is not None and (example.ranges[:, 0] > example.edges[-1]).any():
            misfits.append(f"{name}: ends at {example.edges[-1]:.1f} s, before some of its actions start")
        examples.append(example)
    refuse_misfits(misfits, len(videos))
    first = videos[0].features
    shared = [name for name in streams if all(name in video.features.streams for video in videos)]
    examples = [replace(example, streams=shared) for example in examples]
    return Corpus(examples, classes, first.space, {name: first.streams[name].shape[1] for name in shared})
