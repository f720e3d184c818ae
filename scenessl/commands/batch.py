"""Where a command that works through many inputs writes, and which of the inputs are this process's."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from scenessl.commands.inputs import Input
from scenessl.core.decoding import Decoding
from scenessl.core.errors import expect
from scenessl.runtime.files import PathLike, locked
from scenessl.runtime.machine import launch


@dataclass(frozen=True)
class Batch:
    output: Path
    decoding: Decoding = field(default_factory=Decoding)
    force: bool = False
    shard: str | None = None
    formats: Sequence[str] = ()
    media: PathLike | None = None

    def _part(self) -> tuple[int, int]:
        """This process's number from 0, and how many share the inputs. They need not talk to each other.

        A job's processes divide its shard, so a shard holds the same inputs however many processes take it.
        """
        rank, processes = launch()
        given = re.fullmatch(r"(\d{1,6})/(\d{1,6})", self.shard or "1/1")
        job, jobs = (int(given[1]), int(given[2])) if given else (0, 0)
        expect(1 <= job <= jobs, f"shard is {self.shard}, but must be I/N with I from 1 to N, such as 2/8")
        return rank * jobs + job - 1, processes * jobs

    @property
    def is_shared(self) -> bool:
        _, parts = self._part()
        return parts > 1

    def share(self, inputs: list[Input]) -> list[Input]:
        part, parts = self._part()
        return inputs[part::parts]

    def in_turn(self) -> AbstractContextManager[object]:
        """To be held while changing a file that all the parts share."""
        from filelock import FileLock

        return FileLock(self.output / ".scenessl.lock") if self.is_shared else nullcontext()

    @contextmanager
    def held(self) -> Iterator[Path]:
        """Keeps other commands out of the output, and yields a folder for what is needed only meanwhile."""
        part, _ = self._part()
        scratch = self.output / f".scratch{part}"
        with locked(self.output, part if self.is_shared else None):
            # A killed command leaves its scratch folder. Those of other parts may be in use.
            for leftover in [scratch] if self.is_shared else self.output.glob(".scratch[0-9]*"):
                shutil.rmtree(leftover, ignore_errors=True)
            scratch.mkdir(exist_ok=True)
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
