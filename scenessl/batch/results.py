"""Stages that write result files and their exports."""

from abc import abstractmethod
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

from scenessl.batch.exports import Exporter
from scenessl.batch.jobs import Job, Scanned
from scenessl.batch.options import Decoding
from scenessl.batch.stage import Stage, shard_path
from scenessl.commands.inputs import Input
from scenessl.commands.outcomes import Outcome
from scenessl.core.errors import InputError, require
from scenessl.core.segments import Result
from scenessl.core.spans import Actions
from scenessl.core.timeline import Source
from scenessl.runtime.files import PathLike
from scenessl.store.features import read_features
from scenessl.store.results import read_either, read_result, result_json, write_result

Kind = TypeVar("Kind", Result, Actions)


class Exporting(Stage):
    suffix = ".json"

    def __init__(self, output: PathLike, decoding: Decoding, formats: Collection[str]) -> None:
        super().__init__(output, decoding)
        self.formats = formats

    @cached_property
    def exporter(self) -> Exporter:
        return Exporter(self.output, self.formats)

    def thumbnails(self, item: Input, result: Result | Actions) -> Job | None:
        return None if item.kind == "shard" else self.exporter.keyframes_job(item.name, result, self.scratch(item))


class Finding(Exporting, Generic[Kind]):
    """Finds something in each input. A result that is up to date or corrected is kept."""

    def __init__(self, output: PathLike, decoding: Decoding, formats: Collection[str]) -> None:
        super().__init__(output, decoding, formats)
        self._kept: dict[Input, Kind] = {}

    @abstractmethod
    def read(self, target: Path) -> Kind:
        """Refuses a result of another kind, which is therefore never replaced."""

    @abstractmethod
    def settings(self, item: Input) -> str:
        """A result whose own settings begin with these is up to date."""

    @abstractmethod
    def make(self, item: Input, scanned: Scanned | None) -> Kind: ...

    def needs_keyframes(self) -> bool:
        return True

    def owner(self, target: Path) -> Source:
        return read_either(target).source

    def plan(self, item: Input) -> Job | Outcome | None:
        if self.target(item).exists():
            result = self.read(self.target(item))
            if result.corrected:
                self.check_corrections(item, result)
            if result.corrected or (result.settings or "").startswith(self.settings(item)):
                # The video may have moved since the result was written.
                self._kept[item] = result = result.moved(item.path) if item.kind == "video" else result
                return self.thumbnails(item, result)
        return self.fresh(item)

    def fresh(self, item: Input) -> Job | None:
        return self.job(item, self.scratch(item) if self.needs_keyframes() else None)

    def check_corrections(self, item: Input, result: Kind) -> None:
        require(
            result.source.signature in (None, item.source().signature),
            f"{self.target(item)}: holds corrections of an earlier {item.path.name}; move it, or name another output",
        )

    def finish(self, item: Input, scanned: Scanned | None) -> Outcome:
        result = kept = self._kept.pop(item, None)
        if result is None:
            write_result(self.target(item), result := self.make(item, scanned))
        self.exporter.export(item.name, result, shard_path(item, scanned))
        if kept:
            return self.skipped(item, kept.source, "corrections kept" if kept.corrected else "up to date")
        return self.outcome(item, result.source, result.contents(), scanned.warning if scanned else None)


class Shots(Finding[Result]):
    def read(self, target: Path) -> Result:
        return read_result(target)

    def settings(self, item: Input) -> str:
        """A segmented result's settings begin with these, so finding shots again leaves its scenes alone."""
        return self.provenance(item)

    def needs_keyframes(self) -> bool:
        return "html" in self.formats

    def fresh(self, item: Input) -> Job | None:
        if item.kind == "features" and "html" in self.formats:
            return self.thumbnails(item, Result(read_features(item.path).timeline))
        return super().fresh(item)

    def make(self, item: Input, scanned: Scanned | None) -> Result:
        assert scanned
        return Result(scanned.timeline, settings=self.settings(item))


class Export(Exporting):
    """The input is itself the result, and is copied only if `json` is among the formats."""

    def owner(self, target: Path) -> Source:
        raise InputError(f"{target}: exports keep their result's name")

    def plan(self, item: Input) -> Job | Outcome | None:
        return self.thumbnails(item, read_either(item.path))

    def finish(self, item: Input, scanned: Scanned | None) -> Outcome:
        result, target = read_either(item.path), self.target(item)
        held = read_either(target) if target.exists() else None
        video = (result.source.signature, result.source.path)
        require(
            not held or (held.source.signature or held.source.path) in video,
            f"{target}: describes another video of the same name; name another output",
        )
        if "json" in self.formats and not (held and result_json(held) == result_json(result)):
            require(not held or type(held) is type(result), f"{target}: holds another kind of result")
            require(not (held and held.corrected), f"{target}: holds other corrections; name another output")
            write_result(target, result)
        self.exporter.export(item.name, result, shard_path(item, scanned))
        return Outcome(item.name, item.path, "done", self.output, ", ".join(self.formats))
