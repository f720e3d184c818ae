"""What became of each input of a command."""

from collections.abc import Sized
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from scenessl.core.errors import InputError
from scenessl.core.features import Features
from scenessl.core.segments import Result
from scenessl.core.spans import Actions


@dataclass(frozen=True)
class Outcome:
    """What became of one input."""

    name: str
    input: Path
    status: Literal["done", "partial", "skipped", "failed"]
    """`partial` is a damaged input whose readable part was kept; `skipped` was already done."""
    output: Path | None
    message: str
    counts: dict[str, int] = field(default_factory=dict)
    """What the output holds, such as `{"shots": 130, "scenes": 14}`."""


def is_corrected(output: object) -> bool:
    """Whether a person has edited an output, or marked it as reviewed."""
    return isinstance(output, Result | Actions) and (output.corrected or output.reviewed)


def counts_of(output: object) -> dict[str, int]:
    if isinstance(output, Actions):
        return {"segments": len(output.segments), "labels": len(set(output.segments.labels))}
    if isinstance(output, Result):
        counts = {"shots": len(output.timeline)}
        if output.scenes:
            counts["scenes"] = len(output.scenes)
        return counts
    if isinstance(output, Features):
        return {"windows" if output.windowing else "shots": len(output.timeline)}
    return {"shots": len(output)} if isinstance(output, Sized) else {}


class BatchError(InputError):
    """Some inputs failed. It is raised once all the others are done."""

    def __init__(self, outcomes: list[Outcome]) -> None:
        failed = [outcome for outcome in outcomes if outcome.status == "failed"]
        more = f" (and {len(failed) - 1} more of the {len(outcomes)} inputs failed)" if len(failed) > 1 else ""
        super().__init__(failed[0].message + more)
        self.outcomes = outcomes


@dataclass(frozen=True)
class Trained:
    """A finished run."""

    run: Path
    """The RUN folder, which names the encoder or head to other commands."""
    summary: dict[str, Any]
    """As in RUN/summary.json."""
