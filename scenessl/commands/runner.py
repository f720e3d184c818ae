"""The one runner: it gives each input an output, keeps those that are up to date or corrected, and makes the rest."""

import os
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from scenessl.commands import released
from scenessl.commands.batch import Batch
from scenessl.commands.exports import Exporter
from scenessl.commands.given_shots import GivenShots, check_settled
from scenessl.commands.inputs import Input
from scenessl.commands.naming import name_uniquely
from scenessl.commands.outcomes import Outcome, counts_of
from scenessl.commands.scheduling import Steps, work_through
from scenessl.commands.workers import Call
from scenessl.core.errors import require
from scenessl.core.features import Features
from scenessl.core.rows import Windowing
from scenessl.core.segments import Result
from scenessl.core.shots import ShotList
from scenessl.core.spans import Actions
from scenessl.core.timeline import Source, Timeline
from scenessl.core.wording import counted
from scenessl.datasets.movienet import Film, ingest_film
from scenessl.runtime.files import content_hash, digest
from scenessl.runtime.options import options_key
from scenessl.runtime.progress import Report, log
from scenessl.store.edits import part
from scenessl.store.frames import SUFFIX, Shard
from scenessl.store.results import read_either, write_result
from scenessl.video.shards import Job, Scanned, scan_video

_KEY_LENGTH = len(digest())


@dataclass(frozen=True)
class Work:
    """One input, once any decoding is done."""

    item: Input
    target: Path
    settings: str
    """To be recorded in the output: a hash of what decides the shots, and then one of all the rest."""
    given: ShotList | None
    timeline: Timeline | None
    shard: Shard | None


@dataclass(frozen=True)
class Method:
    """What a command hands the runner."""

    make: Callable[[Work], Any]
    """Returns a result, which is then written and exported; or writes its own file and returns what that holds."""
    key: Callable[[Input], str] | None = None
    """A hash of the options, if any but those of decoding matter."""
    check: Callable[[Path, Any, bool], None] = lambda target, held, is_kept: None
    """Raises if an earlier output can be neither kept nor replaced, as the case may be."""
    prepare: Callable[[], object] = lambda: None
    """Loads the models, while the first videos decode."""
    released_key: Callable[[Input], str | None] = lambda item: ""
    """What release 0.2.0 recorded in place of the key."""
    _: KW_ONLY
    meanwhile: Callable[[Path], bool] | None = None
    """Does a little early work on the shards that are being written in a folder. False if there was none to do."""
    suffix: str = ".json"
    read: Callable[[Path], Any] = read_either
    """An earlier output, with its `source` and `settings`; or None for one that is damaged and can be made again."""
    keyframes: bool = True
    listens: bool = False
    """Whether the sound and subtitles are taken too."""
    windowing: Callable[[], Windowing | None] = lambda: None


def run(
    inputs: list[Input], batch: Batch, method: Method, begin: Callable[[list[Input]], None] | None = None
) -> list[Outcome]:
    """`begin` is told all the inputs, under their final names, once the output folder is held."""

    def owner(name: str) -> Source | None:
        target = batch.output / (name + method.suffix)
        held = method.read(target) if os.path.isfile(target) else None  # noqa: PTH113 (a name may be too long)
        return None if held is None else held.source

    exporter = Exporter(batch.output, batch.formats, batch.media)
    with batch.held() as scratch:
        inputs = name_uniquely(inputs, owner)
        if begin:
            begin(inputs)
        lists = GivenShots(batch.decoding.shots, inputs) if batch.decoding.shots else None
        runner = _Runner(batch, method, lists, exporter, scratch)
        meanwhile = partial(method.meanwhile, scratch) if method.meanwhile else None
        return work_through(batch.share(inputs), runner.process, batch.decoding, method.prepare, meanwhile)


def is_corrected(held: Any) -> bool:
    return isinstance(held, Result | Actions) and (held.corrected or held.reviewed)


def _copy_film(film: Film, shard: Path, settings: str, threads: int, report: Report) -> Scanned:
    warning = ingest_film(film, shard, settings)
    return Scanned(Shard(shard).timeline, [warning] if warning else [])


@dataclass(frozen=True)
class _Runner:
    batch: Batch
    method: Method
    lists: GivenShots | None
    exporter: Exporter
    scratch: Path

    def process(self, item: Input) -> Steps[Outcome]:
        target, spare = self.batch.output / (item.name + self.method.suffix), self.scratch / (item.name + SUFFIX)
        if item.kind != "video":
            check_settled(item, self.batch.decoding)
        given = self.lists[item] if self.lists else None
        held = self.method.read(target) if target.exists() else None
        content = None
        if item.kind == "video":
            content = self.exporter.ledger.content_of(item.path, held and held.source.content)
        is_kept = held is not None and not self.batch.force and self._keeps(item, given, content, target, held)

        warnings: list[str] = []
        shard = Shard(item.path) if item.kind == "shard" else None
        made = held
        if not is_kept:
            scanned = yield self._decoding(item, given, content, spare if self.method.keyframes else None)
            if scanned:
                warnings = scanned.warnings
                shard = Shard(spare) if self.method.keyframes else None
            work = Work(item, target, self._settings(item, given), given, scanned and scanned.timeline, shard)
            made = self._save(work, self.method.make(work))
        if isinstance(made, Result | Actions):
            video = item.path if item.kind == "video" else None
            warnings += yield from self.exporter.export(item.name, made, shard, spare, item.path.parent, video)
        spare.unlink(missing_ok=True)
        return _outcome(item, target, made, is_kept, warnings)

    def _windowing(self, item: Input) -> Windowing | None:
        return self.method.windowing() if item.kind == "video" else None

    def _shots_key(self, item: Input, given: ShotList | None) -> str:
        """It passes from a video to its store, features and result, so that each knows which shots it has."""
        if item.film:
            return item.film.signature()
        if made_from := Shard(item.path) if item.kind == "shard" else item.origin():
            return made_from.settings[:_KEY_LENGTH]
        listed = part(given.frames, given.seconds) if given else None
        return options_key(item.source.signature, replace(self.batch.decoding, shots=listed), self._windowing(item))

    def _settings(self, item: Input, given: ShotList | None) -> str:
        if self.method.key is None:
            return self._shots_key(item, given)
        stored = [content_hash(path) for path in (item.path, *item.others)] if item.kind == "features" else []
        if item.kind == "shard":
            stored = [Shard(item.path).fingerprint, item.source.content or ""]
        return self._shots_key(item, given) + digest(stored, self.method.key(item))

    def _keeps(self, item: Input, given: ShotList | None, content: str | None, target: Path, held: Any) -> bool:
        is_same_video = content is None or held.source.content in (None, content)
        if is_corrected(held):
            require(
                is_same_video and held.source.signature in (None, item.source.signature),
                f"{target}: holds corrections of an earlier {item.path.name}; move it, or give --force",
            )
            is_kept = True
        else:
            recorded = held.settings or ""
            is_kept = is_same_video and recorded.startswith(self._settings(item, given))
            if not is_kept and held.source.content is None:
                shots = released.shots_settings(item, self.batch.decoding, given, self._windowing(item))
                if shots and recorded.startswith(shots):
                    rest = self.method.released_key(item)
                    is_kept = rest is not None and recorded.startswith(shots + rest)
        self.method.check(target, held, is_kept)
        return is_kept

    def _decoding(self, item: Input, given: ShotList | None, content: str | None, shard: Path | None) -> Call | None:
        if item.film and shard:
            return Call(item.path, partial(_copy_film, item.film, shard, item.film.signature()), watched=False)
        if item.kind != "video":
            return None
        settings = self._shots_key(item, given)
        job = Job(item.path, shard, self.batch.decoding, given, self._windowing(item), settings, content)
        job = replace(job, listen=self.method.listens, preview=self.method.meanwhile is not None)
        return Call(item.path, partial(scan_video, job))

    def _save(self, work: Work, made: Any) -> Any:
        if not isinstance(made, Result | Actions):
            return made
        made, target = replace(made, settings=work.settings), work.target
        if target.exists() and is_corrected(read_either(target)):
            require(self.batch.force, f"{target}: was corrected while it was being made again, and is kept")
            backups = (target.with_name(f"{target.name}.{number}.bak") for number in count(1))
            backup = next(path for path in backups if not path.exists())
            backup.write_bytes(target.read_bytes())
            log.warning("%s: its corrections are now in %s", target, backup.name)
        write_result(target, made)
        return made


def _outcome(item: Input, target: Path, made: Any, is_kept: bool, warnings: list[str]) -> Outcome:
    source = made.timeline.source if isinstance(made, Features) else made.source
    counts, is_partial = counts_of(made), source.partial
    if is_kept:
        status, notes = "skipped", ["corrections kept" if is_corrected(made) else "up to date"]
        notes += ["partial"] if is_partial else []
    else:
        status = "partial" if is_partial else "done"
        notes = [", ".join(counted(number, noun.removesuffix("s")) for noun, number in counts.items())]
        if is_partial and not warnings:
            warnings = [
                "is damaged; its readable part was kept" if item.kind == "video" else "is of an incomplete film"
            ]
    for warning in warnings:
        log.warning("%s: %s", item.path, warning)
    return Outcome(item.name, item.path, status, target, "; ".join(notes + warnings), counts)  # type: ignore[arg-type]
