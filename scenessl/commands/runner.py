"""The one runner: it gives each input an output, keeps those that are up to date or corrected, and makes the rest."""

import os
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from scenessl.commands import released
from scenessl.commands.batch import Batch
from scenessl.commands.exports import Exporter, editing
from scenessl.commands.given_shots import GivenShots, check_settled, shots_key
from scenessl.commands.inputs import Input
from scenessl.commands.naming import name_uniquely, with_rivals
from scenessl.commands.outcomes import Outcome, counts_of, is_corrected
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
from scenessl.runtime.files import atomic, content_hash, digest
from scenessl.runtime.progress import Report, log
from scenessl.store.frames import SUFFIX, Shard
from scenessl.store.results import read_either, write_result
from scenessl.video.shards import Job, Scanned, scan_video

if TYPE_CHECKING:
    from scenessl.datasets.movienet import Film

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
    released_settings: Callable[[Input, str], str | None] | None = None
    """In place of `released_key`, where it recorded one hash of the shots' settings and all the rest."""
    meanwhile: Callable[[Path], bool] | None = None
    """Does a little early work on the shards that are being written in a folder. False if there was none to do."""
    suffix: str = ".json"
    read: Callable[[Path], Any] = read_either
    """An earlier output, with its `source` and `settings`; or None for one that is damaged and can be made again."""
    keyframes: bool = True
    listens: bool = False
    """Whether the sound and subtitles are taken too."""
    windowing: Callable[[], Windowing | None] = lambda: None
    exports_shots: bool = False
    """Whether the formats asked for hold the shots, even of a result that has scenes."""


def run(
    inputs: list[Input], batch: Batch, method: Method, begin: Callable[[list[Input]], None] | None = None
) -> list[Outcome]:
    """`begin` is told this process's inputs, under their final names, once the output folder is held."""

    def owner(name: str) -> Source | None:
        target = batch.output / (name + method.suffix)
        held = method.read(target) if os.path.isfile(target) else None  # noqa: PTH113 (a name may be too long)
        return None if held is None else held.source

    exporter = Exporter(batch.output, batch.formats, batch.media)
    shots_exporter = Exporter(batch.output, batch.formats, batch.media, "shots") if method.exports_shots else exporter
    with batch.held() as scratch:
        share = batch.share(inputs)
        rivals = with_rivals(share, inputs)
        named = dict(zip(rivals, name_uniquely(rivals, owner)))
        share = [named[item] for item in share]
        if begin:
            if batch.is_shared:
                method.prepare()  # now, and not while the other parts wait for their turn
            with batch.in_turn():
                begin(share)
        lists = GivenShots(batch.decoding.shots, inputs) if batch.decoding.shots else None

        def process(item: Input) -> Steps[Outcome]:
            if item.kind != "video":
                check_settled(item, batch.decoding)
            given = lists[item] if lists else None
            return (yield from _Task(item, given, batch, method, scratch).steps(exporter, shots_exporter))

        meanwhile = partial(method.meanwhile, scratch) if method.meanwhile else None
        return work_through(share, process, batch.decoding, method.prepare, meanwhile)


def _copy_film(film: "Film", shard: Path, settings: str, threads: int, report: Report) -> Scanned:
    from scenessl.datasets.movienet import ingest_film

    warning = ingest_film(film, shard, settings)
    return Scanned(Shard(shard).timeline, [warning] if warning else [])


class _Task:
    """The work on one input."""

    def __init__(self, item: Input, given: ShotList | None, batch: Batch, method: Method, scratch: Path) -> None:
        self.item, self.given, self.batch, self.method = item, given, batch, method
        self.target = batch.output / (item.name + method.suffix)
        self.spare = scratch / (item.name + SUFFIX)
        self.video = item.path if item.kind == "video" else None
        self.decoding = replace(batch.decoding, frame_rate=batch.decoding.frame_rate or item.frame_rate)
        self.windowing = method.windowing() if self.video else None

    def steps(self, exporter: Exporter, shots_exporter: Exporter) -> Steps[Outcome]:
        item = self.item
        held = self.method.read(self.target) if self.target.exists() else None
        recorded_content = None if held is None else held.source.content
        content = exporter.ledger.content_of(self.video, recorded_content) if self.video else None
        is_kept = held is not None and not self.batch.force and self._keeps(held, content)
        shard = Shard(item.path) if item.kind == "shard" else None
        output, warnings = held, []
        if not is_kept:
            scanned = yield self._decoding_call(content)
            timeline = None
            if scanned:
                timeline, warnings = scanned.timeline, scanned.warnings
                shard = Shard(self.spare) if self.method.keyframes else None
            work = Work(item, self.target, self._settings(), self.given, timeline, shard)
            output = self.method.make(work)
            if isinstance(output, Result | Actions):
                output = replace(output, settings=work.settings)
                self._save(output)
        if isinstance(output, Result):
            exporter = shots_exporter if output.scenes else exporter
            if shard and not np.array_equal(shard.timeline.frames, output.timeline.frames):  # type: ignore[arg-type]
                shard = None  # the cuts were corrected, so its pictures are of other shots
        if isinstance(output, Result | Actions):
            near = self.batch.output if is_kept else item.path.parent
            warnings += yield from exporter.export(item.name, output, shard, self.spare, near, self.video)
        self.spare.unlink(missing_ok=True)
        return _outcome(item, self.target, output, is_kept, warnings)

    def _shots_key(self) -> str:
        """It passes from a video to its store, features and result, so that each knows which shots it has."""
        if self.item.film:
            return self.item.film.signature()
        if self.item.made_from is not None:
            return self.item.made_from.settings[:_KEY_LENGTH]
        return shots_key(self.item, self.decoding, self.given, self.windowing)

    def _settings(self) -> str:
        item, stored = self.item, []
        if self.method.key is None:
            return self._shots_key()
        if item.kind == "features":
            stored = [content_hash(path) for path in (item.path, *item.others)]
        elif item.kind == "shard":
            stored = [Shard(item.path).fingerprint, item.source.content or ""]
        return self._shots_key() + digest(stored, self.method.key(item))

    def _keeps(self, held: Any, content: str | None) -> bool:
        is_same_video = content is None or held.source.content in (None, content)
        if is_corrected(held):
            require(
                is_same_video and held.source.signature in (None, self.item.source.signature),
                f"{self.target}: holds corrections of an earlier {self.item.path.name}; move it, or give --force",
            )
            is_kept = True
        else:
            is_up_to_date = is_same_video and (held.settings or "").startswith(self._settings())
            is_kept = is_up_to_date or self._is_as_released(held)
        self.method.check(self.target, held, is_kept)
        return is_kept

    def _is_as_released(self, held: Any) -> bool:
        """Whether release 0.2.0, which recorded no content, made the output with these same options."""
        if held.source.content is not None:
            return False
        recorded = held.settings or ""
        shots = released.shots_settings(self.item, self.decoding, self.given, self.windowing)
        if shots and self.method.released_settings:
            return recorded == self.method.released_settings(self.item, shots)
        if not (shots and recorded.startswith(shots)):
            return False
        rest = self.method.released_key(self.item)
        return rest is not None and recorded.startswith(shots + rest)

    def _decoding_call(self, content: str | None) -> Call | None:
        item, shard = self.item, self.spare if self.method.keyframes else None
        if item.film and shard:
            return Call(item.path, partial(_copy_film, item.film, shard, item.film.signature()), watched=False)
        if not self.video:
            return None
        job = Job(self.video, shard, self.decoding, self.given, self.windowing, self._shots_key(), content)
        job = replace(job, listen=self.method.listens, preview=self.method.meanwhile is not None)
        return Call(self.video, partial(scan_video, job))

    def _save(self, made: Result | Actions) -> None:
        if not self.target.exists():
            write_result(self.target, made)
            return
        with editing(self.target):
            self._spare_what_a_person_did(read_either(self.target), made)
            write_result(self.target, made)

    def _spare_what_a_person_did(self, held: Result | Actions, made: Result | Actions) -> None:
        if is_corrected(held):
            require(self.batch.force, f"{self.target}: was corrected while it was being made again, and is kept")
            log.warning("%s: its corrections are now in %s", self.target, _back_up(self.target).name)
        elif held.source.content is None and held.source.timecode != made.source.timecode:
            # Release 0.2.0 kept no hash by which to tell whether a person typed it.
            log.warning("%s: had another timecode, and is now in %s", self.target, _back_up(self.target).name)


def _back_up(path: Path) -> Path:
    """A command that was killed just after this finds its copy again, and makes no second one."""
    content = path.read_bytes()
    backups = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
    backup = next(backup for backup in backups if not backup.exists() or backup.read_bytes() == content)
    with atomic(backup) as temporary:
        temporary.write_bytes(content)
    return backup


def _outcome(item: Input, target: Path, made: Any, is_kept: bool, warnings: list[str]) -> Outcome:
    source = made.timeline.source if isinstance(made, Features) else made.source
    counts = counts_of(made)
    if is_kept:
        status = "skipped"
        notes = ["corrections kept" if is_corrected(made) else "up to date"]
        if source.partial:
            notes.append("partial")
    else:
        status = "partial" if source.partial else "done"
        notes = [", ".join(counted(number, noun.removesuffix("s")) for noun, number in counts.items())]
        if source.partial and not warnings:
            is_video = item.kind == "video"
            warnings = ["is damaged; its readable part was kept" if is_video else "is of an incomplete film"]
    for warning in warnings:
        log.warning("%s: %s", item.path, warning)
    return Outcome(item.name, item.path, status, target, "; ".join(notes + warnings), counts)  # type: ignore[arg-type]
