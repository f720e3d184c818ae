"""What a search returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hit:
    """One shot that a query found."""

    query: str
    video: str
    shot: int
    scene: int | None
    """Counted from 1, as in the report; None where the index was given no scenes."""
    start: float | None
    end: float | None
    start_timecode: str | None
    end_timecode: str | None
    score: float
    """The cosine with the query."""
