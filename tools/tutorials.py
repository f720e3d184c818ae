"""Runs the tutorials as they are printed, each in an empty folder, and checks the output that they show.

python -m tools.tutorials ENVIRONMENT/bin [PAGE ...]

The commands find `scenessl` in that folder, and this checkout is kept off their path. A page's `sh` blocks are its
commands, and a `text` block is the standard output of the `sh` block before it.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

PAGES = sorted((Path(__file__).parents[1] / "docs" / "tutorials").glob("*.md"))

_BLOCK = re.compile(r"^```(sh|text)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^.*<<'END'\n(?s:.*?)^END$|^.+$", re.MULTILINE)
"""A here-document, or else a line."""


@dataclass(frozen=True)
class Figure:
    """A kind of number that varies with the CPU. All else in a page's output must be the same."""

    pattern: str
    tolerance: float
    """As the pages state it."""


_FIGURES = {
    "score": Figure(r"-?\d+\.\d+", 0.25),
    "time": Figure(r"\d+:\d\d", 3),
    "scenes": Figure(r"\d+(?= scenes)|(?<=Scene )\d+", 1),
}
_ANY_FIGURE = "|".join(f"(?P<{kind}>{figure.pattern})" for kind, figure in _FIGURES.items())
_WHOLE_FIGURE = re.compile(rf"(?<![\d.])(?:{_ANY_FIGURE})(?![\d.])")


@dataclass
class Step:
    commands: list[str]
    shown: str = ""


def read_steps(markdown: str) -> list[Step]:
    steps = []
    for language, text in _BLOCK.findall(markdown):
        if language == "sh":
            steps.append(Step(_COMMAND.findall(text)))
        else:
            steps[-1].shown = text
    return steps


def _single_spaced(text: str) -> str:
    """A table's columns move with the widths of its figures."""
    return "\n".join(" ".join(line.split()) for line in text.splitlines())


def _value(figure: str) -> float:
    """A time is taken in seconds."""
    minutes, _, rest = figure.rpartition(":")
    return 60 * int(minutes or 0) + float(rest)


def _literal(text: str) -> str:
    return ".*?".join(map(re.escape, text.split("...")))


def differences(shown: str, printed: str, check_figures: bool = True) -> list[str]:
    """How a step's output departs from what the page shows, in which `...` stands for any text."""
    text = _single_spaced(shown)
    pattern, figures, done = "", [], 0
    for match in _WHOLE_FIGURE.finditer(text):
        figure = _FIGURES[str(match.lastgroup)]
        pattern += _literal(text[done : match.start()]) + f"({figure.pattern})"
        figures.append((match[0], figure.tolerance))
        done = match.end()
    matched = re.fullmatch(pattern + _literal(text[done:]), _single_spaced(printed), re.DOTALL)
    if not matched:
        return [f"the page shows:\n{shown}but the commands printed:\n{printed}"]
    found = []
    for (expected, tolerance), actual in zip(figures, matched.groups()):
        if check_figures and abs(_value(expected) - _value(actual)) > tolerance:
            found.append(f"the page shows {expected}, but it was {actual}")
    return found


def run_in_shell(command: str, folder: Path, environment: Mapping[str, str]) -> str:
    """Returns its standard output. `review` is asked for its first page, and then stopped as Ctrl-C would."""
    without_browser = {**environment, "BROWSER": "true"}
    words = ["bash", "-c", command]
    with subprocess.Popen(words, cwd=folder, env=without_browser, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        printed = process.stdout.readline()
        address = re.search(r"http://127\.0\.0\.1:\S+", printed)
        if address:
            try:
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address[0]).close()
            finally:
                process.send_signal(signal.SIGINT)
        printed += process.stdout.read()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return printed


def _check_page(page: Path, environment: Mapping[str, str]) -> list[str]:
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for step in read_steps(page.read_text(encoding="utf-8")):
            printed = ""
            for command in step.commands:
                print(f"$ {command}", flush=True)
                output = run_in_shell(command, Path(folder), environment)
                print(output, end="", flush=True)
                printed += output
            found += [f"{page.name}: {difference}" for difference in differences(step.shown, printed)]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder that holds the `scenessl` to run")
    parser.add_argument("pages", type=Path, nargs="*", default=PAGES)
    options = parser.parse_args()
    if not (options.programs / "scenessl").is_file():
        parser.error(f"{options.programs} holds no scenessl")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["PATH"] = f"{options.programs.absolute()}{os.pathsep}{os.environ['PATH']}"
    found = [difference for page in options.pages for difference in _check_page(page, environment)]
    print("\n".join(found) or "The output is as the pages show it.")
    sys.exit(bool(found))


if __name__ == "__main__":
    main()
