"""Times every command and public function, on small and large inputs, beside a peer or a limit.

    python -m tools.benchmarks.commands FILM [--sizes small large] [--only WORDS ...] [--against CHECKOUT] [--keep DIR]

FILM should last about ten minutes. It needs the `benchmark` and `text` extras, and 7 GB of disk for the large inputs.
Each time is that of a whole process, start-up included. `review` has a benchmark of its own.
"""

import argparse
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import cache, partial
from pathlib import Path

from scenessl.cli.main import COMMANDS
from tools.benchmarks.inputs import SIZES, Size, write_inputs
from tools.benchmarks.rows import GROUPS, UNTIMED, Row
from tools.measuring import SCENESSL, Cost, cost_of, machine, table

HERE = Path(__file__).absolute().parent
PROGRAMS = {
    "scenessl": SCENESSL,
    "scenedetect": [sys.executable, "-m", "scenedetect"],
    "call": [sys.executable, "-P", HERE / "calls.py"],
    "probe": [sys.executable, "-P", HERE / "probe.py"],
}
ROWS = [row for group in GROUPS.values() for row in group]
MAKERS = {row.output: row for row in [*ROWS, *UNTIMED]}
# A quick command is run several times, since one run of it is mostly noise.
MOST_RUNS, ENOUGH_SECONDS = 3, 1


class Bench:
    """A folder in which one version of scenessl works, so that each version reads only what it wrote itself."""

    def __init__(self, folder: Path, inputs: Path, checkout: Path | None = None) -> None:
        self.folder, self.checkout = folder, checkout
        folder.mkdir(exist_ok=True)
        for path in inputs.iterdir():
            if not (folder / path.name).exists():
                (folder / path.name).symlink_to(path)

    def run(self, command: str) -> Cost:
        program, *arguments = shlex.split(command)
        return cost_of([*PROGRAMS[program], *arguments], self.folder, self.checkout)

    def provide(self, output: str) -> None:
        if not (self.folder / output).exists():
            self.run_afresh(MAKERS[output])

    def run_afresh(self, row: Row) -> Cost:
        for output in [*row.needs.split(), *row.changes.split()]:
            self.provide(output)
        written = "copy" if row.changes else row.output
        if written:
            shutil.rmtree(self.folder / written, ignore_errors=True)
        if row.changes:
            shutil.copytree(self.folder / row.changes, self.folder / written)
        try:
            return self.run(row.command)
        except BaseException:
            if written:  # or a later run would take it for finished
                shutil.rmtree(self.folder / written, ignore_errors=True)
            raise


def quickest(run: Callable[[], Cost]) -> Cost:
    costs = [run()]
    while len(costs) < MOST_RUNS and sum(cost.seconds for cost in costs) < ENOUGH_SECONDS:
        costs.append(run())
    return min(costs)


@cache
def baseline_cost(bench: Bench, command: str) -> Cost:
    return quickest(partial(bench.run, command))


def prepared_inputs(folder: Path, film: Path, size: Size) -> Path:
    """They are made once, and read through so that no command is the one to fetch them from the disk."""
    inputs, unfinished = folder / "inputs", folder / "unfinished"
    if not inputs.exists():
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        write_inputs(film, unfinished, size)
        unfinished.rename(inputs)
    for path in inputs.rglob("*"):
        if path.is_file():
            path.read_bytes()
    return inputs


def cells(row: Row, bench: Bench, other: Bench | None) -> list[object]:
    assert row.baseline
    cost = quickest(partial(bench.run_afresh, row))
    baseline = baseline_cost(bench, row.baseline.command)
    figures = [row.title, cost.seconds, cost.cpu_seconds, round(cost.megabytes), row.baseline.title, baseline.seconds]
    if other:
        figures.append("" if row.is_new else quickest(partial(other.run_afresh, row)).seconds)
    return figures


def time_rows(rows: list[Row], folder: Path, inputs: Path, against: Path | None) -> None:
    bench = Bench(folder / "this-version", inputs)
    other = Bench(folder / "other-version", inputs, against) if against else None
    header = ["Command or function", "Seconds", "CPU seconds", "Peak MB", "Compared with", "Its seconds"]
    if other:
        header.append("Seconds in the other version")
    table(header, (cells(row, bench, other) for row in rows))


def rows_with_no_input(only: list[str], scratch: Path) -> Iterator[list[object]]:
    if not only or "demo" in only:
        cost = cost_of([*SCENESSL, "demo"], scratch)
        yield ["`demo`", cost.seconds, cost.cpu_seconds, round(cost.megabytes)]
    if not only or "help" in only:
        cost = max(quickest(partial(cost_of, [*SCENESSL, *name.split(), "--help"])) for name in COMMANDS)
        yield ["the slowest `--help`", cost.seconds, cost.cpu_seconds, round(cost.megabytes)]


def chosen_rows(only: list[str]) -> list[Row]:
    """A word names a group, or else is the start of titles."""
    if not only:
        return ROWS
    chosen = []
    for words in only:
        chosen += GROUPS.get(words) or [row for row in ROWS if row.title.replace("`", "").startswith(words)]
    return [row for row in ROWS if row in chosen]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("film", type=Path)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    groups = ", ".join([*GROUPS, "demo", "help"])
    parser.add_argument("--only", nargs="+", default=[], help=f"The first words of rows, or these groups: {groups}.")
    parser.add_argument("--against", type=Path, help="A checkout of another version, to time as well.")
    parser.add_argument("--keep", type=Path, help="Keep the inputs and outputs here, and use those that are here.")
    options = parser.parse_args()
    print(machine())
    rows = chosen_rows(options.only)
    with tempfile.TemporaryDirectory() as scratch:
        for size in options.sizes if rows else []:
            folder = (options.keep or Path(scratch)).absolute() / size
            inputs = prepared_inputs(folder, options.film, SIZES[size])
            print(f"\n## {size.title()} inputs")
            time_rows(rows, folder, inputs, options.against)
        without_input = list(rows_with_no_input(options.only, Path(scratch)))
    if without_input:
        table(["Command", "Seconds", "CPU seconds", "Peak MB"], without_input)
    sizes = [
        [part.metadata["text"], *(f"{getattr(SIZES[size], part.name):,}" for size in options.sizes)]
        for part in fields(Size)
    ]
    table(["Input, generated unless it is video", *map(str.title, options.sizes)], sizes)


if __name__ == "__main__":
    main()
