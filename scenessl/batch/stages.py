"""The stages that write keyframes and features: ingest and embed."""

from pathlib import Path

from scenessl.batch.jobs import Job, Scanned
from scenessl.batch.models import Models
from scenessl.batch.options import Decoding
from scenessl.batch.stage import Stage, shard_path
from scenessl.commands.inputs import Input
from scenessl.commands.outcomes import Outcome
from scenessl.core.errors import InputError, require
from scenessl.core.rows import Windowing
from scenessl.core.timeline import Source
from scenessl.core.wording import counted
from scenessl.runtime.files import PathLike, split_of
from scenessl.store import frames
from scenessl.store.features import Origin, read_features, read_origin, write_features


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
                if split not in ("train", split_of(item.name, store.splits)):
                    store.add_splits({split: [item.name]})

    def owner(self, target: Path) -> Source:
        return frames.Shard(target).source

    def plan(self, item: Input) -> Job | Outcome | None:
        if (target := self.target(item)).exists() and not frames.is_damaged(target):
            shard = frames.Shard(target)
            if shard.settings == self.provenance(item):
                return self.skipped(item, shard.source)
        return self.job(item, target)

    def finish(self, item: Input, scanned: Scanned | None) -> Outcome:
        assert scanned
        return self.outcome(item, scanned.timeline.source, counted(len(scanned.timeline), "shot"), scanned.warning)


class Embed(Stage):
    suffix = ".npz"

    def __init__(self, output: PathLike, decoding: Decoding, models: Models) -> None:
        super().__init__(output, decoding)
        self.models = models

    def windowing(self) -> Windowing | None:
        return self.models.windowing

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
            held, same = "windows" if origin.windowing else "shots", bool(origin.windowing) == bool(self.windowing())
            require(same, f"{self.target(item)}: holds features of {held}; name another output")
            wanted = self.provenance(item), self.models.spaces[0].fingerprint
            if (origin.settings, origin.space.fingerprint) == wanted:
                return self.skipped(item, read_features(self.target(item)).timeline.source)  # which checks it whole
        return self.job(item, self.scratch(item))

    def finish(self, item: Input, scanned: Scanned | None) -> Outcome:
        (features,) = self.models.embed(frames.Shard(shard_path(item, scanned) or item.path))
        shard = str(item.path.absolute()) if item.kind == "shard" else None
        write_features(self.target(item), features, self.provenance(item), shard)
        count = counted(len(features.timeline), "window" if features.windowing else "shot")
        return self.outcome(item, features.timeline.source, count, scanned.warning if scanned else None)
