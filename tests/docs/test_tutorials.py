"""The tutorials' commands, taken from their pages and shrunk. `tools/tutorials.py` runs them as they are printed."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from tools.tutorials import PAGES, differences, read_steps, run_in_shell

ROOT = Path(__file__).parents[2]
# In a page's commands and in its output alike.
SHRUNK = {r"\b400\b": "2", r"\b12\b": "3"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_tutorial_prints_what_its_page_shows(page, tmp_path, monkeypatch, cli, encoder, fresh_registries):
    """The encoders here are barely trained, so their scores and scenes are not the page's, and are not compared."""
    monkeypatch.chdir(tmp_path)
    programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": programs, "PYTHONPATH": str(ROOT)}

    def run(command):
        if not command.startswith("scenessl ") or command.startswith("scenessl review"):
            return run_in_shell(command, tmp_path, environment)
        words = shlex.split(command)[1:]
        if words[0] == "segment":
            words += ["--encoder", encoder]  # in place of the one that is downloaded
        finished = cli(*words)  # in this process, which has imported PyTorch already
        assert finished.status == 0, finished.err
        return finished.out

    markdown = page.read_text(encoding="utf-8")
    for full, shrunk in SHRUNK.items():
        markdown = re.sub(full, shrunk, markdown)
    steps = read_steps(markdown)
    assert len(steps) >= 5
    for step in steps:
        printed = "".join(run(command) for command in step.commands)
        assert differences(step.shown, printed, check_figures=False) == []


SHOWN = "done  a.json  78 shots, 9 scenes\n...\nscore  0.604 ± 0.120\n0:16 Scene 2\n"


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("...", "any\nlines", True),
        ("score  0.604", "score 0.70", True),
        ("9 scenes", "10 scenes", True),
        ("0:16", "0:18", True),
        ("0.604", "0.304", False),
        ("0.604", "-0.604", False),
        ("9 scenes", "7 scenes", False),
        ("0:16", "1:16", False),
        ("78", "77", False),
        ("done", "failed", False),
        ("Scene 2\n", "Scene 2\nmore\n", False),
    ],
)
def test_output_may_differ_only_within_the_tolerances(old, new, is_same):
    assert (differences(SHOWN, SHOWN.replace(old, new)) == []) == is_same
