"""Parts that are chosen by name, where adding one is adding a file."""

import importlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeVar

Part = TypeVar("Part")


class Plugins(Mapping[str, Part]):
    """What each module of a package holds under one `attribute`. Listing the names imports nothing."""

    def __init__(self, package: str, attribute: str) -> None:
        self._package, self._attribute = package, attribute
        folder = Path(__file__).parents[2].joinpath(*package.split("."))
        self._names = sorted(path.stem for path in folder.glob("[!_.]*.py"))

    def __getitem__(self, name: str) -> Part:
        if name not in self._names:
            raise KeyError(name)
        return getattr(importlib.import_module(f"{self._package}.{name}"), self._attribute)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
