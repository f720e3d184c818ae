"""Errors that a user can act on. Each message is one line that names the file and the cause."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TINY = 1e-30
"""The lower limit of a setting that must only be above 0."""


class SceneSSLError(Exception):
    """The base of every error that scenessl raises on purpose."""


class InputError(SceneSSLError):
    """A file or setting is missing, malformed or past a limit."""


class MismatchError(SceneSSLError):
    """Two things that are each valid do not belong together, such as a head and another encoder's features."""


class TrainingError(SceneSSLError):
    """A training run cannot go on."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def within(settings: object, prefix: str, low: float, high: float, *names: str) -> None:
    """Checks those of the named settings that are set."""
    span = "above 0" + f" and at most {high:,}" * (high < 1e12) if low == TINY else f"from {low:,} to {high:,}"
    for name in names:
        value = getattr(settings, name)
        require(value is None or low <= value <= high, f"{prefix}{name} is {value}, but must be {span}")


def first_line(error: BaseException) -> str:
    """What another library's error says, in a form that fits in one of our messages."""
    if isinstance(error, KeyError):
        return f"{error} is missing"
    lines = str(getattr(error, "strerror", None) or error).strip().splitlines()
    return lines[0] if lines else type(error).__name__


@contextmanager
def reading(path: object, kind: str, disk: bool = False) -> Iterator[None]:
    """Turns whatever goes wrong while a file is parsed into an error that names the file.

    Work that also writes to `disk` lets the errors of its other files through.
    """
    try:
        yield
    except SceneSSLError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
            raise InputError(f"{path}: its output cannot be written: {describe(error)}") from error
        if disk and isinstance(error, OSError) and error.filename and Path(error.filename).name != Path(str(path)).name:
            raise InputError(describe(error)) from error
        raise InputError(f"{path}: cannot be read as {kind}: {first_line(error)}") from error


def check_format(path: object, found: object, supported: int) -> None:
    require(found == supported, f"{path}: has format {found!r}, and this version of scenessl reads format {supported}")


def describe(error: SceneSSLError | OSError) -> str:
    if isinstance(error, OSError):
        return f"{error.filename}: {first_line(error)}" if error.filename else first_line(error)
    return " ".join(str(error).splitlines())
