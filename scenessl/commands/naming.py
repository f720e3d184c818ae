"""Giving each input the name of its output. An output belongs to one video, whatever else later takes its path."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from scenessl.commands.inputs import Input
from scenessl.core.errors import SceneSSLError
from scenessl.core.timeline import Source
from scenessl.runtime.files import digest, signature, size_of


def is_version_of(source: Source, earlier: Source) -> bool:
    """Whether a video is the one that an output describes, though its download may since have finished."""
    if source.signature and source.signature == earlier.signature:
        return True
    if source.path != earlier.path:
        return False
    if not earlier.is_video:  # another tool's features are known only by their path
        return True
    video = Path(source.path or "")
    if not earlier.content or not video.is_file():
        return False
    size = size_of(earlier.content)
    holes_were_filled = earlier.partial and size == video.stat().st_size
    return holes_were_filled or signature(video, size) == earlier.signature


def name_uniquely(inputs: list[Input], owner: Callable[[str], Source | None]) -> list[Input]:
    """Gives inputs that share a name, with each other or with another video's earlier output, names of their own.

    `owner` says which video's output already has a name. An input gets its earlier name back, in whatever company.
    """

    @cache
    def holder(name: str) -> Source | None:
        try:
            return owner(name)
        except (SceneSSLError, OSError):
            return None  # the runner reports it, against the input that wants the name

    def is_its_own(item: Input, name: str) -> bool:
        earlier = holder(name)
        return earlier is not None and is_version_of(item.source, earlier)

    def is_its_own_in_place(item: Input, name: str) -> bool:
        """Of two copies of a video, each keeps the name that it had."""
        earlier = holder(name)
        return earlier is not None and earlier.path == item.source.path and is_its_own(item, name)

    def is_free(item: Input, name: str) -> bool:
        return holder(name) is None

    def choices(item: Input) -> Iterator[str]:
        path = item.path.absolute()
        yield from (item.name, f"{item.name}-{path.parent.name}", f"{item.name}-{digest(str(path))[:8]}")
        if holder(item.name) is not None:  # one camera card after another
            yield f"{item.name}-{digest(str(path), item.source.signature)[:8]}"

    names: dict[Input, str] = {}
    taken: set[str] = set()
    for suits in (is_its_own_in_place, is_its_own, is_free):
        for item in (item for item in inputs if item not in names):
            with suppress(SceneSSLError, OSError):  # an input that cannot be read fails in its turn
                name = next((name for name in choices(item) if name.casefold() not in taken and suits(item, name)), "")
                if name:
                    names[item] = name
                    taken.add(name.casefold())
    return [replace(item, name=names.get(item, item.name)) for item in inputs]
