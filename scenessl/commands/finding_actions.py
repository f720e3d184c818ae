"""What `actions cluster` and `actions locate` share. Their inputs are videos, embedded over windows, or features."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

from scenessl.commands.exports import Format
from scenessl.commands.inputs import Input
from scenessl.commands.runner import Method, Work
from scenessl.core.errors import require
from scenessl.core.features import Features
from scenessl.core.spans import Actions
from scenessl.encoder.models import Embedding
from scenessl.runtime.files import digest

_SLACK_ROWS, _SLACK_SECONDS = 2, 1.0


def overshoot(features: Features, duration: float) -> float:
    """The seconds by which timed features end after their video, or before it, beyond what a last row explains."""
    end = features.timeline.span(0, len(features.timeline))["end"]
    slack = max(_SLACK_ROWS * end / len(features.timeline), _SLACK_SECONDS)
    return math.copysign(max(abs(end - duration) - slack, 0), end - duration)


def formats_for(inputs: list[Input], formats: Sequence[Format] | None) -> Sequence[Format]:
    if formats is not None:
        return formats
    return ["html"] if any(item.kind == "video" for item in inputs) else []


def actions_method(
    embedding: Embedding,
    read: Callable[[Input], Features],
    find: Callable[[Input, Features], Actions],
    key: Callable[[Input], str],
    prepare: Callable[[], object] = lambda: None,
    needs_streams: bool = False,
) -> Method:
    """`read` gives the features in a file, and `find` the actions in features. `key` hashes the options."""
    embed = embedding if needs_streams else embedding.pictures

    def make(work: Work) -> Actions:
        return find(work.item, embed(work.shard) if work.shard else read(work.item))

    def check(target: Path, held: object, is_kept: bool) -> None:
        require(isinstance(held, Actions), f"{target}: holds shots and scenes, not actions")

    return Method(
        make,
        key=lambda item: digest(key(item), embedding.key if item.kind == "video" else None),
        check=check,
        prepare=prepare,
        released_key=lambda item: None,
        windowing=lambda: embedding.windowing,
    )
