"""A video's units in frames and seconds. Every range is half-open and counts from 0."""

import re
from dataclasses import asdict, dataclass, field
from fractions import Fraction
from typing import Any, Literal, Self, get_args

import numpy as np

MAX_TIME = 1e13
"""In frames or seconds: far past any video, and small enough that sums and roundings cannot overflow."""


@dataclass(frozen=True)
class Source:
    """What is known of the video behind a timeline. Features from other tools leave most of it empty."""

    path: str | None = None
    signature: str | None = None
    """A hash of the file's size and samples of its bytes."""
    fps: str | None = None
    """The nominal rate as a fraction, such as `24000/1001`."""
    display_size: list[int] | None = None
    """Width and height as a player shows them, after pixel aspect and rotation."""
    picture: list[int] | None = None
    """x, y, width and height of what lies inside the black bars, in display pixels."""
    offset: float = 0.0
    """Seconds from the start of the file to its first picture."""
    timecode: str | None = None
    """Of the first frame. A semicolon before the frames marks drop-frame."""
    partial: bool = False
    """The file is damaged, and only its readable part is described."""
    content: str | None = None
    """A hash of all the file's bytes. Files written by release 0.2.0 have none."""
    relative_path: str | None = None
    """From the folder of the file that describes the video."""

    def __post_init__(self) -> None:
        """These come back from files that people edit."""

        def whole(values: object, count: int) -> bool:
            return isinstance(values, list) and [isinstance(value, int) for value in values] == [True] * count

        texts = ("path", "signature", "timecode", "content", "relative_path")
        valid = {name: isinstance(getattr(self, name), str | None) for name in texts} | {
            "fps": self.fps is None or (re.fullmatch(r"[\d./]{1,20}", str(self.fps)) and 0 < (self.rate or 0) < 1e6),
            "display_size": self.display_size is None or whole(self.display_size, 2),
            "picture": self.picture is None or whole(self.picture, 4),
            "offset": isinstance(self.offset, int | float) and abs(self.offset) < MAX_TIME,
            "partial": isinstance(self.partial, bool),
        }
        for name, right in valid.items():
            if not right or "\0" in str(getattr(self, name)):
                raise ValueError(f"the video's {name} cannot be {str(getattr(self, name))[:40]!r}")

    @property
    def rate(self) -> Fraction | None:
        return Fraction(self.fps) if self.fps else None

    @property
    def is_video(self) -> bool:
        """Whether there was a video, and not only another tool's features or a data set's keyframes."""
        return bool(self.path and self.signature and self.display_size)

    def frame_at(self, seconds: Any) -> Any:
        """The nearest frame to each of some times at the nominal rate, which is how an editor conforms footage."""
        return np.rint((seconds - self.offset) * float(self.rate or 0)).clip(-MAX_TIME, MAX_TIME).astype(int)

    def seconds_at(self, frames: Any) -> Any:
        """When each of some frames starts, at the nominal rate."""
        return self.offset + frames / float(self.rate or 0)


TransitionKind = Literal["cut", "dissolve", "fade", "wipe"]


@dataclass(frozen=True)
class Transition:
    """How a shot begins."""

    kind: TransitionKind = "cut"
    frames: tuple[int, int] | None = None
    """The half-open range that a gradual transition spans."""
    blank: bool = False
    """Whether a blank picture, such as black, lies in the transition or on either side of it."""

    def __post_init__(self) -> None:
        if self.kind not in get_args(TransitionKind):
            raise ValueError(f"a transition is a cut, dissolve, fade or wipe, not {str(self.kind)[:40]!r}")
        if self.frames is not None:
            first, end = self.frames
            if not (isinstance(first, int) and isinstance(end, int) and 0 <= first <= end < MAX_TIME):
                raise ValueError(f"a transition cannot span the frames {str(self.frames)[:40]}")
            object.__setattr__(self, "frames", (first, end))  # JSON gives a list


@dataclass(frozen=True, eq=False)
class Timeline:
    """`count` consecutive units, normally shots. Published shot lists have gaps, so gaps are allowed."""

    count: int
    frames: np.ndarray | None = None
    """`[unit, 2]` first frame and end frame, where known."""
    seconds: np.ndarray | None = None
    """`[unit, 2]` start and end as a player shows them, where known."""
    source: Source = field(default_factory=Source)
    transitions: list[Transition | None] | None = None
    """How each shot begins, where a detector has said. The later pieces of a take that was split have None."""

    def __post_init__(self) -> None:
        if self.count < 1:
            raise ValueError("there are no shots")
        if self.transitions is not None and len(self.transitions) != self.count:
            raise ValueError(f"there are {len(self.transitions)} transitions for {self.count} shots")
        for name, ranges in (("frames", self.frames), ("seconds", self.seconds)):
            if ranges is None:
                continue
            if ranges.shape != (self.count, 2):
                raise ValueError(f"{name} has shape {ranges.shape}, not ({self.count}, 2)")
            wrong = ~((ranges >= 0) & (ranges < MAX_TIME)).all(axis=1) | (ranges[:, 1] <= ranges[:, 0])
            wrong[1:] |= ranges[1:, 0] <= ranges[:-1, 0]
            if wrong.any():
                unit = wrong.argmax()
                raise ValueError(f"shot {unit} is empty or out of order: its {name} are {ranges[unit].tolist()}")

    def __len__(self) -> int:
        return self.count

    @classmethod
    def from_frames(cls, frames: Any, fps: float | None = None) -> Self:
        """A timeline at a constant frame rate, or at an unknown one."""
        frames = np.asarray(frames, np.int64)
        if fps is None:
            return cls(len(frames), frames)
        if not 0 < fps < 1e6:
            raise ValueError(f"{fps} is not a frame rate")
        rate = nominal_rate(fps)
        return cls(len(frames), frames, frames / float(rate), Source(fps=str(rate)))

    def lengths(self) -> np.ndarray | None:
        """Each unit's length in seconds if they are known, or else in frames."""
        ranges = self.frames if self.seconds is None else self.seconds
        return None if ranges is None else (ranges[:, 1] - ranges[:, 0]).astype(np.float64)

    def span(self, start: int, end: int) -> dict[str, Any]:
        """The seconds and frames that units `start` to `end` cover, with None for what is unknown."""
        seconds, frames = self.seconds, self.frames
        return {
            "start": None if seconds is None else float(seconds[start, 0]),
            "end": None if seconds is None else float(seconds[end - 1, 1]),
            "start_frame": None if frames is None else int(frames[start, 0]),
            "end_frame": None if frames is None else int(frames[end - 1, 1]),
        }

    def to_json(self) -> dict[str, Any]:
        value = {
            "count": self.count,
            "frames": None if self.frames is None else self.frames.tolist(),
            "seconds": None if self.seconds is None else self.seconds.tolist(),
            "source": asdict(self.source),
        }
        if self.transitions is not None:
            value["transitions"] = [transition and asdict(transition) for transition in self.transitions]
        return value

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Self:
        frames, seconds = (None if value[key] is None else np.array(value[key]) for key in ("frames", "seconds"))
        transitions = [fields and Transition(**fields) for fields in value.get("transitions", [])]
        return cls(value["count"], frames, seconds, Source(**value["source"]), transitions or None)


def nominal_rate(fps: float) -> Fraction:
    """The rate that a rounded figure stands for: 23.976 and 23.98 both mean 24000/1001."""
    ntsc = Fraction(round(fps) * 1000, 1001)
    if abs(fps - ntsc) < fps * 2e-4:
        return ntsc
    return Fraction(fps).limit_denominator(1000)


def clock_text(seconds: float) -> str:
    """Seconds as `HH:MM:SS.mmm`."""
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}.{milliseconds:03}"


def clock_seconds(text: str) -> float | None:
    """The seconds in `83.5`, `1:23.5` or `0:01:23,5`; None for any other text."""
    if not (clock := re.fullmatch(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d+)?)", text)):
        return None
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in clock.groups())
    return 3600 * hours + 60 * minutes + seconds
