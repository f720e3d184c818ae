import inspect
import subprocess
import sys

import pytest

import scenessl
from scenessl.cli.main import COMMANDS
from tools.write_reference import REFERENCE, reference

SCRIPT = """
import logging, os, random, signal, sys, threading, warnings
import numpy as np

def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    loggers = [(own.level, list(own.handlers)) for own in (logging.root, logging.getLogger("scenessl"))]
    seeds = random.getstate(), np.random.get_state()[1].tolist()
    settings = dict(os.environ), list(sys.path), list(warnings.filters), np.geterr()
    return settings, threading.active_count(), handlers, loggers, seeds

before = state()
import scenessl
from scenessl.cli.main import COMMANDS
[getattr(scenessl, name) for name, _ in COMMANDS.values()]
assert state() == before
assert not {"torch", "av", "cv2", "faiss", "scipy"} & set(sys.modules)
"""


def test_importing_changes_no_global_state_and_loads_nothing_heavy():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)


def test_every_command_is_a_public_function():
    assert {name for name, _ in COMMANDS.values()} <= set(scenessl.__all__)


@pytest.mark.parametrize("name", scenessl.__all__)
def test_every_public_name_is_documented_and_typed(name):
    public = getattr(scenessl, name)
    assert not public.__doc__.startswith(f"{name}(")
    if inspect.isfunction(public):
        assert {*inspect.signature(public).parameters, "return"} == set(public.__annotations__)


def test_the_reference_is_up_to_date():
    assert REFERENCE.read_text() == reference(), "run python -m tools.write_reference"
