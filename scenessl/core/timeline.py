"""A video's units in frames and seconds. Every range is half-open and counts from 0."""

import re
from dataclasses import asdict, dataclass, field, fields
from fractions import Fraction
from typing import Any, Literal, Self, get_args

import numpy as np

from scenessl.core.errors import BadValueError

MAX_TIME = 1e13
"""In frames or seconds: far past any video, and small enough that sums and roundings cannot overflow."""
_MAX_RATE = 1e6
_MAX_CHANNELS = 256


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
    sound_channels: list[int] | None = None
    """How many channels each sound track has; empty for a silent video. Files written by release 0.2.0 do not say."""
    duration: float | None = None
    """When the whole video's last picture ends, which a timeline of a stretch does not show."""

    def __post_init__(self) -> None:
        """These come back from files that people edit."""
        valid = {
            "fps": _is_rate,
            "display_size": lambda size: _is_whole_numbers(size) and len(size) == 2,
            "picture": lambda box: _is_whole_numbers(box) and len(box) == 4,
            "offset": _is_time,
            "partial": lambda partial: isinstance(partial, bool),
            "sound_channels": _is_channel_counts,
            "duration": lambda seconds: _is_time(seconds) and seconds >= 0,
        }
        for described in fields(self):
            value = getattr(self, described.name)
            unknown = value is None and described.default is None
            is_valid = valid.get(described.name, _is_text)
            if not (unknown or is_valid(value)):
                raise BadValueError(f"the video's {described.name} cannot be {str(value)[:40]!r}")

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


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value


def _is_time(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < MAX_TIME


def _is_whole_numbers(values: object) -> bool:
    return isinstance(values, list) and all(isinstance(value, int) for value in values)


def _is_channel_counts(counts: Any) -> bool:
    return _is_whole_numbers(counts) and all(0 <= count <= _MAX_CHANNELS for count in [len(counts), *counts])


def _is_rate(value: Any) -> bool:
    if not re.fullmatch(r"[\d./]{1,20}", str(value)):
        return False
    try:
        return 0 < Fraction(value) < _MAX_RATE
    except (ValueError, ZeroDivisionError):
        return False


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
            raise BadValueError(f"a transition is a cut, dissolve, fade or wipe, not {str(self.kind)[:40]!r}")
        if self.frames is not None:
            first, end = self.frames
            if not (isinstance(first, int) and isinstance(end, int) and 0 <= first <= end < MAX_TIME):
                raise BadValueError(f"a transition cannot span the frames {str(self.frames)[:40]}")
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
    """The video's `path`, `fps`, `display_size` and first `timecode`, as far as they are known."""
    transitions: list[Transition | None] | None = None
    """How each shot begins, where a detector has said. The later pieces of a take that was split have None."""

    def __post_init__(self) -> None:
        if self.count < 1:
            raise BadValueError("there are no shots")
        if self.transitions is not None and len(self.transitions) != self.count:
            raise BadValueError(f"there are {len(self.transitions)} transitions for {self.count} shots")
        for name, ranges in (("frames", self.frames), ("seconds", self.seconds)):
            if ranges is None:
                continue
            if ranges.shape != (self.count, 2):
                raise BadValueError(f"{name} has shape {ranges.shape}, not ({self.count}, 2)")
            wrong = ~((ranges >= 0) & (ranges < MAX_TIME)).all(axis=1) | (ranges[:, 1] <= ranges[:, 0])
            wrong[1:] |= ranges[1:, 0] <= ranges[:-1, 0]
            if wrong.any():
                unit = wrong.argmax()
                raise BadValueError(f"shot {unit} is empty or out of order: its {name} are {ranges[unit].tolist()}")

    def __len__(self) -> int:
        return self.count

    @classmethod
    def from_frames(cls, frames: Any, fps: float | None = None) -> Self:
        """A timeline at a constant frame rate, or at an unknown one."""
        frames = np.asarray(frames)
        if not (np.abs(frames.astype(np.float64)) < MAX_TIME).all():
            raise BadValueError("a frame's number is too large, or is not a number")
        frames = frames.astype(np.int64, copy=False)
        if fps is None:
            return cls(len(frames), frames)
        if not 0 < fps < _MAX_RATE:
            raise BadValueError(f"{fps} is not a frame rate")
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
        transitions = [stored and Transition(**stored) for stored in value.get("transitions", [])]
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
    """The seconds in `83.5`, `1:23.5` or `0:01:23,5`; None for any other text, and for a slip such as `1:75`."""
    clock = re.fullmatch(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d+)?)", text)
    if not clock:
        return None
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in clock.groups())
    if (clock[2] and seconds >= 60) or (clock[1] and minutes >= 60):
        return None
    return 3600 * hours + 60 * minutes + seconds
