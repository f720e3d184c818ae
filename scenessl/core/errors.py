"""Errors that a user can act on. Each message is one line that names the file and the cause."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TINY = 1e-30
"""The lower limit of a setting that must only be above 0."""
_NO_LIMIT = 1e12
_DISK_FULL = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


class SceneSSLError(Exception):
    """The base of every error that scenessl raises on purpose."""


class InputError(SceneSSLError):
    """A file or setting is missing, malformed or past a limit."""


class UnavailableError(InputError):
    """A model or a device cannot be had. No input is at fault, so it stops a whole batch."""


class BadValueError(InputError, ValueError):
    """A value cannot be right. The message gives only the cause, and `reading` adds the file that it came from."""


class MismatchError(SceneSSLError):
    """Two things that are each valid do not belong together, such as a head and another encoder's features."""


class TrainingError(SceneSSLError):
    """A training run cannot go on."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def expect(condition: object, cause: str) -> None:
    """A check by code that does not know where the value came from."""
    if not condition:
        raise BadValueError(cause)


def within(settings: object, prefix: str, low: float, high: float, *names: str) -> None:
    """Checks those of the named settings that are set."""
    if low != TINY:
        allowed = f"from {low:,} to {high:,}"
    elif high < _NO_LIMIT:
        allowed = f"above 0 and at most {high:,}"
    else:
        allowed = "above 0"
    for name in names:
        value = getattr(settings, name)
        expect(value is None or low <= value <= high, f"{prefix}{name} is {value}, but must be {allowed}")


def first_line(error: BaseException) -> str:
    """What another library's error says, in a form that fits in one of our messages."""
    if isinstance(error, KeyError):
        return f"{error} is missing"
    lines = str(getattr(error, "strerror", None) or error).strip().splitlines()
    return lines[0] if lines else type(error).__name__


@contextmanager
def reading(path: object, kind: str, *library_errors: type[Exception]) -> Iterator[None]:
    """Names the file in the errors that bad input raises, and lets every other error through as the bug that it is.

    Bad input raises `BadValueError` from our own checks, `OSError`, and the `library_errors` of whatever parses it.
    Where those are as broad as `ValueError`, the block should hold the library's call and nothing else.
    """
    expected: tuple[type[Exception], ...] = (OSError, *library_errors)
    try:
        yield
    except BadValueError as error:
        raise InputError(f"{path}: cannot be read as {kind}: {error}") from error
    except SceneSSLError:
        raise
    except expected as error:
        if isinstance(error, OSError) and _is_of_another_file(error, path):
            raise InputError(describe(error)) from error
        raise InputError(f"{path}: cannot be read as {kind}: {first_line(error)}") from error


def _is_of_another_file(error: OSError, path: object) -> bool:
    if error.errno in _DISK_FULL:
        return True
    return bool(error.filename) and Path(str(error.filename)).name != Path(str(path)).name


@contextmanager
def writing_to(path: object) -> Iterator[None]:
    """Names the output in the errors of writing to an open file, such as a full disk, which come with no name."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


def check_format(path: object, found: object, supported: int) -> None:
    require(found == supported, f"{path}: has format {found!r}, and this version of scenessl reads format {supported}")


def describe(error: SceneSSLError | OSError) -> str:
    if isinstance(error, OSError):
        return f"{error.filename}: {first_line(error)}" if error.filename else first_line(error)
    return " ".join(str(error).splitlines())
