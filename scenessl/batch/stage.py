"""Running one stage of the chain over many inputs: in parallel, resumably, and past any that fail."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path

from scenessl.batch.jobs import Job, Scanned
from scenessl.batch.options import Decoding
from scenessl.batch.workers import Workers
from scenessl.commands.inputs import Input, name_uniquely
from scenessl.commands.outcomes import BatchError, Outcome
from scenessl.core.errors import InputError, SceneSSLError, describe
from scenessl.core.rows import Windowing
from scenessl.core.shots import ShotList
from scenessl.core.timeline import Source
from scenessl.datasets.shot_lists import ShotLists, read_shot_list
from scenessl.runtime.files import PathLike, digest, locked, signature
from scenessl.runtime.machine import cores, launch
from scenessl.runtime.progress import log, progress
from scenessl.store.frames import SUFFIX, Shard

# Raise this when detection changes, so that earlier outputs are made again rather than skipped.
_DETECTOR = 1


def shard_path(item: Input, scanned: Scanned | None) -> Path | None:
    return scanned.shard if scanned else item.path if item.kind == "shard" else None


class Stage(ABC):
    """Turns each input into the file `NAME + suffix` in the output folder."""

    suffix: str

    def __init__(self, output: PathLike, decoding: Decoding) -> None:
        self.output, self.decoding = Path(output), decoding
        self._lists = ShotLists(decoding.shots) if decoding.shots else None
        self._alone = False
        # Under a launcher each process takes its share of the inputs. They need not talk to each other.
        self.rank, self._world = launch()
        self._scratch = self.output / f".scratch{self.rank}"

    @abstractmethod
    def owner(self, target: Path) -> Source:
        """The video whose output an existing file is. Raises if it is not one of this stage's outputs."""

    @abstractmethod
    def plan(self, item: Input) -> Job | Outcome | None:
        """The decoding that an input needs, None if it needs none, or its outcome if there is nothing to do."""

    @abstractmethod
    def finish(self, item: Input, scanned: Scanned | None) -> Outcome: ...

    def begin(self, inputs: list[Input]) -> None:  # noqa: B027
        """Called with all the inputs, under their final names, once the output folder is held."""

    def prepare(self) -> None:  # noqa: B027
        """Loads what `finish` needs, while the first videos decode. A failure here stops the whole batch."""

    def windowing(self) -> Windowing | None:
        """Set where videos are cut into fixed windows, and not into shots."""
        return None

    def target(self, item: Input) -> Path:
        return self.output / (item.name + self.suffix)

    def scratch(self, item: Input) -> Path:
        """Where to put a shard that is needed only until its input is finished."""
        return self._scratch / (item.name + SUFFIX)

    def _given(self, item: Input) -> ShotList | None:
        if self._lists is None:
            return None
        if path := self._lists.find(item.name, self._alone) or self._lists.find(item.path.stem):
            return read_shot_list(path)
        raise InputError(f"{self._lists.path}: has no shot list named for {item.path.name}")

    def provenance(self, item: Input) -> str:
        """Identifies an input together with the options that decide its shots."""
        if item.kind == "shard":
            return Shard(item.path).fingerprint
        if item.kind != "video":
            return item.film.signature() if item.film else signature(item.path)
        if windowing := self.windowing():
            return digest(signature(item.path), astuple(windowing))
        given = self._given(item)
        return digest(signature(item.path), given.frames.tolist() if given else _DETECTOR, self.decoding.max_shot)

    def job(self, item: Input, shard: Path | None) -> Job | None:
        if item.film:
            return Job(item.film, shard, self.provenance(item))
        if item.kind == "video":
            shots = self._given(item), self.decoding.max_shot
            return Job(item.path, shard, self.provenance(item), *shots, self.windowing())
        return None

    def outcome(self, item: Input, source: Source, message: str, warning: str | None = None) -> Outcome:
        partial = source.partial
        damage = "is damaged; its readable part was kept" if item.kind == "video" else "is of an incomplete film"
        warning = warning or (damage if partial else None)
        if warning:
            log.warning("%s: %s", item.path, warning)
        message = "; ".join(filter(None, [message, warning]))
        return Outcome(item.name, item.path, "partial" if partial else "done", self.target(item), message)

    def skipped(self, item: Input, source: Source, message: str = "up to date") -> Outcome:
        return Outcome(item.name, item.path, "skipped", self.target(item), message + "; partial" * source.partial)

    @contextmanager
    def _holding_output(self) -> Iterator[None]:
        with locked(self.output, self.rank if self._world > 1 else None):
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._scratch.mkdir()
            try:
                yield
            finally:
                shutil.rmtree(self._scratch, ignore_errors=True)

    def named(self, inputs: list[Input]) -> list[Input]:
        def owner(name: str) -> Source | None:
            target = self.output / (name + self.suffix)
            return self.owner(target) if os.path.isfile(target) else None  # noqa: PTH113

        return name_uniquely(inputs, owner)

    def run(self, inputs: list[Input]) -> list[Outcome]:
        """Raises `BatchError` at the end if any input failed."""
        self._alone = len(inputs) == 1
        with self._holding_output():
            self.begin(inputs := self.named(inputs))
            inputs = inputs[self.rank :: self._world]
            count = max(min(self.decoding.jobs or min(cores(), 8), len(inputs)), 1)
            with (
                Workers(count, self.decoding.timeout) as workers,
                progress("inputs", len(inputs), not self._alone) as report,
            ):
                outcomes = {}
                for item, outcome in self._outcomes(inputs, workers, count):
                    outcomes[item] = outcome
                    report(len(outcomes))
        ordered = [outcomes[item] for item in inputs]
        if any(outcome.status == "failed" for outcome in ordered):
            raise BatchError(ordered)
        return ordered

    def _outcomes(self, inputs: list[Input], workers: Workers, count: int) -> Iterator[tuple[Input, Outcome]]:
        def failed(item: Input, error: SceneSSLError | OSError) -> Outcome:
            message = describe(error)
            message = message if item.path.name in message else f"{item.path}: {message}"
            return Outcome(item.name, item.path, "failed", None, message)

        waiting = inputs[::-1]
        running: dict[Future, Input] = {}
        while waiting or running:
            # Decoding runs only a little ahead, or scratch shards would pile up behind a slow encoder.
            while waiting and len(running) <= count:
                item = waiting.pop()
                try:
                    planned = self.plan(item)
                except (SceneSSLError, OSError) as error:
                    planned = failed(item, error)
                if isinstance(planned, Outcome):
                    yield item, planned
                elif planned:
                    running[workers.submit(planned)] = item
                else:
                    nothing: Future[None] = Future()
                    nothing.set_result(None)
                    running[nothing] = item
            if running:
                self.prepare()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                item = running.pop(future)
                try:
                    yield item, self.finish(item, future.result())
                except (SceneSSLError, OSError) as error:
                    yield item, failed(item, error)
                self.scratch(item).unlink(missing_ok=True)
