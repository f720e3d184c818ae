"""The stages: shots, ingest, embed, segment and export."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from scenessl.batch.exports import Exporter
from scenessl.batch.inputs import Input
from scenessl.batch.jobs import Job, Scanned
from scenessl.batch.models import Models
from scenessl.batch.options import Decoding
from scenessl.batch.stage import Stage
from scenessl.core.errors import InputError, SceneSSLError, require
from scenessl.core.files import PathLike, digest, signature, split_of
from scenessl.core.outcomes import Outcome
from scenessl.core.progress import counted, log
from scenessl.core.segments import Result
from scenessl.core.timeline import Source
from scenessl.scenes import label_free
from scenessl.scenes.division import divide
from scenessl.store import frames
from scenessl.store.features import Origin, read_features, read_origin, read_sets, write_features
from scenessl.store.results import read_result, result_json, write_result


def _shard_path(item: Input, scanned: Scanned | None) -> Path | None:
    return scanned.shard if scanned else item.path if item.kind == "shard" else None


class Ingest(Stage):
    suffix = frames.SUFFIX

    def __init__(self, output: PathLike, decoding: Decoding, splits: list[dict[str, list[str]]]) -> None:
        super().__init__(output, decoding)
        self.splits = splits

    def begin(self, inputs: list[Input]) -> None:
        # The splits go in first, so that a store left half made cannot train on test films.
        if self.rank == 0:
            store = frames.FrameStore.create(self.output)
            for splits in self.splits:
                store.add_splits(splits)
            # A second copy of a held-out film gets a name of its own, and must be held out too.
            for item in inputs:
                split = split_of(item.path.stem, store.splits)
                if split not in (
                    "train",
                    split_of(item.name, store.splits),
                ):
                    store.add_splits({split: [item.name]})

    def owner(self, target: Path) -> Source:
        return frames.Shard(target).source

    def plan(self, item: Input) -> Job | Outcome | None:
        try:
            shard = frames.Shard(self.target(item))
            if shard.settings == self.provenance(item):
                return self.skipped(item, shard.source)
        except SceneSSLError:
            pass  # missing or damaged, and so made again
        return self.job(item, self.target(item))

    def finish(self, item: Input, scanned: Scanned | None) -> Outcome:
        assert scanned
        return self.outcome(item, scanned.timeline, warning=scanned.warning)


class Embed(Stage):
    suffix = ".npz"

    def __init__(self, output: PathLike, decoding: Decoding, models: Models) -> None:
        super().__init__(output, decoding)
        self.models = models

    def _origin(self, target: Path) -> Origin:
        if (origin := read_origin(target)) is None:
            raise InputError(f"{target}: was not written by scenessl; move it, or name another output")
        return origin

    def owner(self, target: Path) -> Source:
        return self._origin(target).source

    def prepare(self) -> None:
        _ = self.models.spaces

    def plan(self, item: Input) -> Job | Outcome | None:
        if self.target(item).exists():
            origin = self._origin(self.target(item))
            if (origin.settings, origin.space.fingerprint) == (
                self.provenance(item),
                self.models.spaces[0].fingerprint,
            ):
                return self.skipped(item, origin.source)
        return self.job(item, self.scratch(item))

    def finish(self, item: Input, scanned: Scanned | None) -> Outcome:
        (features,) = self.models.embed(frames.Shard(_shard_path(item, scanned) or item.path))
        shard = str(item.path.absolute()) if item.kind == "shard" else None
        write_features(self.target(item), features, self.provenance(item), shard)
        return self.outcome(item, features.timeline, warning=scanned.warning if scanned else None)


class Shots(Stage):
    """Writes results and their exports. A result that is up to date or corrected is kept."""

    suffix = ".json"

    def __init__(self, output: PathLike, decoding: Decoding, formats: Collection[str]) -> None:
        super().__init__(output, decoding)
        self.formats = formats
        self._kept: dict[Input, Result] = {}

    @cached_property
    def exporter(self) -> Exporter:
        return Exporter(self.output, self.formats)

    def settings(self, item: Input) -> str:
        """A segmented result's settings begin with these, so finding shots again leaves its scenes alone."""
        return self.provenance(item)

    def needs_keyframes(self) -> bool:
        return "html" in self.formats

    def make(self, item: Input, scanned: Scanned | None) -> Result:
        assert scanned
        return Result(scanned.timeline, settings=self.settings(item))

    def owner(self, target: Path) -> Source:
        return read_result(target).timeline.source

    def plan(self, item: Input) -> Job | Outcome | None:
        if self.target(item).exists():
            result = read_result(self.target(item))
            if result.corrected:
                self._check_corrections(item, result)
            if result.corrected or (result.settings or "").startswith(self.settings(item)):
                self._kept[item] = result
                return self._thumbnails(item, result)
        if item.kind == "features" and "html" in self.formats:
            return self._thumbnails(item, Result(read_features(item.path).timeline))
        return self.job(item, self.scratch(item) if self.needs_keyframes() else None)

    def _check_corrections(self, item: Input, result: Result) -> None:
        require(
            result.timeline.source.signature in (None, item.source().signature),
            f"{self.target(item)}: holds corrections of an earlier {item.path.name}; move it, or name another output",
        )

    def _thumbnails(self, item: Input, result: Result) -> Job | None:
        if item.kind == "video":  # it may have moved since the result was written
            source = replace(result.timeline.source, path=str(item.path.absolute()))
            self._kept[item] = result = replace(result, timeline=replace(result.timeline, source=source))
        return None if item.kind == "shard" else self.exporter.keyframes_job(item.name, result, self.scratch(item))

    def finish(self, item: Input, scanned: Scanned | None) -> Outcome:
        result = kept = self._kept.pop(item, None)
        if result is None:
            write_result(self.target(item), result := self.make(item, scanned))
        self.exporter.export(item.name, result, _shard_path(item, scanned))
        if kept:
            return self.skipped(item, kept.timeline.source, "corrections kept" if kept.corrected else "up to date")
        scenes = f", {counted(len(result.scenes), 'scene')}" if result.scenes else ""
        return self.outcome(item, result.timeline, scenes, scanned.warning if scanned else None)


class Segment(Shots):
    def __init__(
        self,
        output: PathLike,
        decoding: Decoding,
        formats: Collection[str],
        models: Models,
        embeds: bool,
        count: int | None,
        min_length: float,
        threshold: float | None,
    ) -> None:
        super().__init__(output, decoding, formats)
        self.models, self.embeds = models, embeds
        self.count, self.min_length, self.threshold = count, min_length, threshold

    def prepare(self) -> None:
        _ = self._method, self.embeds and self.models.spaces

    @cached_property
    def _method(self) -> object:
        return self.models.head.fingerprint() if self.models.head else vars(label_free.Setting())

    def settings(self, item: Input) -> str:
        spaces = [] if item.kind == "features" else self.models.spaces
        encoder = [*(space.fingerprint for space in spaces), *map(signature, item.others)]
        return self.provenance(item) + digest(encoder, self._method, self.count, self.min_length, self.threshold)

    def needs_keyframes(self) -> bool:
        return True

    def _check_corrections(self, item: Input, result: Result) -> None:
        super()._check_corrections(item, result)
        target = self.target(item)
        require(result.scenes, f"{target}: holds corrected shots; segment to another output with --shots {target}")

    def make(self, item: Input, scanned: Scanned | None) -> Result:
        if item.kind == "features":
            sets = read_sets([item.path, *item.others])
        else:
            sets = self.models.embed(frames.Shard(_shard_path(item, scanned) or item.path))
        if head := self.models.head:
            head.check([features.space for features in sets], f"the head {self.models.head_path}", item.path)
            scores, threshold = head.scores(head.inputs(sets)), float(head.threshold)
        else:
            scores, threshold = label_free.label_free_scores(*sets), label_free.THRESHOLD
        threshold = threshold if self.threshold is None else self.threshold
        scenes = divide(sets[0].timeline, scores, threshold, self.count, self.min_length)
        if self.count and len(scenes) < self.count:
            log.warning("%s: has room for only %d of the %d scenes asked for", item.path, len(scenes), self.count)
        return Result(sets[0].timeline, scores, scenes, self.settings(item))


class Export(Shots):
    """The input is itself the result, and is copied only if `json` is among the formats."""

    def owner(self, target: Path) -> Source:
        raise InputError(f"{target}: exports keep their result's name")

    def plan(self, item: Input) -> Job | Outcome | None:
        return self._thumbnails(item, read_result(item.path))

    def finish(self, item: Input, scanned: Scanned | None) -> Outcome:
        result, target = read_result(item.path), self.target(item)
        held = read_result(target) if target.exists() else None
        video = (result.timeline.source.signature, result.timeline.source.path)
        require(
            not held or (held.timeline.source.signature or held.timeline.source.path) in video,
            f"{target}: describes another video of the same name; name another output",
        )
        if "json" in self.formats and not (held and result_json(held) == result_json(result)):
            require(not (held and held.corrected), f"{target}: holds other corrections; name another output")
            write_result(target, result)
        self.exporter.export(item.name, result, _shard_path(item, scanned))
        return Outcome(item.name, item.path, "done", self.output, ", ".join(self.formats))
