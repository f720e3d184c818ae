"""What `search` and `reuse` return."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hit:
    """One shot that a query found."""

    query: str
    video: str
    shot: int
    """Counted from 0."""
    scene: int | None
    """Counted from 1, as in the report; None where the index was given no scenes."""
    start: float | None
    """In seconds, as is `end`."""
    end: float | None
    start_timecode: str | None
    end_timecode: str | None
    score: float
    """The cosine with the query. For words that are said, 1 as a phrase and 0.5 in any order."""
    said: str | None = None
    """The subtitle that matched."""
    unit: str = "shot"
    """What `shot` counts, which is `window` in an index of fixed windows."""


@dataclass(frozen=True)
class Reuse:
    """The same footage in two places, which may be in one film."""

    video: str
    start: float
    """In seconds, as are the other starts and ends."""
    end: float
    start_timecode: str
    other_video: str
    other_start: float
    other_end: float
    other_start_timecode: str
    score: float
    """How alike the pictures are, up to 1."""
