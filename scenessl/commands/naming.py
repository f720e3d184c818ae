"""Giving each input the name of its output. An output belongs to one video, whatever else later takes its path."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

from scenessl.commands.inputs import Input
from scenessl.core.errors import SceneSSLError
from scenessl.core.timeline import Source
from scenessl.runtime.files import digest, signature, size_of
from scenessl.runtime.ledger import Ledger
from scenessl.runtime.shapes import load_json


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
        yield from _usual_names(item)
        if holder(item.name) is not None:  # one camera card after another
            yield f"{item.name}-{digest(str(item.path.absolute()), item.source.signature)[:8]}"

    return _named(inputs, choices, [is_its_own_in_place, is_its_own, is_free])


def with_rivals(share: list[Input], inputs: list[Input]) -> list[Input]:
    """Those of the inputs that must be named together, for a share of them to get the names that it would among all.

    Naming reads a video and its output, which each of many jobs cannot afford to do for a whole library.
    """
    names = {item.name.casefold() for item in inputs}

    def family(item: Input) -> str:
        """Each choice of a name is that name and a suffix, so `movie` may come to want the name `movie-b`."""
        beginnings = accumulate(item.name.casefold().split("-"), "{}-{}".format)
        return next(beginning for beginning in beginnings if beginning in names)

    families = {family(item) for item in share}
    return [item for item in inputs if family(item) in families]


@dataclass(frozen=True)
class _Described:
    source: dict[str, Any] = field(default_factory=dict)


def name_exports(results: list[Input], folder: Path, ledger: Ledger) -> list[Input]:
    """The same for results that are exported to a folder. Its ledger remembers which video each name was given to."""
    noted = ledger.entries()  # as they are now, since other parts of the job may be adding theirs

    @cache
    def video_of(path: Path) -> str | None:
        source = load_json(path, "a result", _Described).source  # which is far quicker than reading the result
        return source.get("signature") or source.get("path")

    def is_beside_it(item: Input, name: str) -> bool:
        return item.path.parent.samefile(folder)

    def is_its_own(item: Input, name: str) -> bool:
        return digest("exports", name.casefold(), video_of(item.path)) in noted

    def is_free(item: Input, name: str) -> bool:
        return digest("exports", name.casefold()) not in noted

    def choices(item: Input) -> Iterator[str]:
        yield from _usual_names(item)
        yield f"{item.name}-{digest(video_of(item.path))[:8]}"

    named = _named(results, choices, [is_beside_it, is_its_own, is_free])
    for item in named:
        with suppress(SceneSSLError, OSError):
            ledger.note(digest("exports", item.name.casefold(), video_of(item.path)))
            ledger.note(digest("exports", item.name.casefold()))
    return named


def _usual_names(item: Input) -> list[str]:
    path = item.path.absolute()
    return [item.name, f"{item.name}-{path.parent.name}", f"{item.name}-{digest(str(path))[:8]}"]


def _named(
    inputs: list[Input], choices: Callable[[Input], Iterator[str]], claims: list[Callable[[Input, str], bool]]
) -> list[Input]:
    """Each input gets the first of its choices to which it has a claim. The strongest claims are settled first."""
    names: dict[Input, str] = {}
    taken: set[str] = set()
    for has_claim in claims:
        for item in [item for item in inputs if item not in names]:
            with suppress(SceneSSLError, OSError):  # an input that cannot be read fails in its turn
                for name in choices(item):
                    if name.casefold() not in taken and has_claim(item, name):
                        names[item] = name
                        taken.add(name.casefold())
                        break
    return [replace(item, name=names.get(item, item.name)) for item in inputs]
