"""Runs a job in another process, and kills it or takes its disk away just as it comes to change a folder.

A full disk is a limit on the size of files, which fails their writes in the kernel. If SMALL_DISK names a small file
system that holds nothing else, such as a tmpfs of 64 MB, the tests write there and really fill it.
"""

import multiprocessing
import os
import resource
import signal
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

SMALL_DISK = os.environ.get("SMALL_DISK")
_CHANGES = {"open", "os.mkdir", "os.rename", "os.remove", "os.rmdir", "sqlite3.connect"}
_ROOM = int(os.environ.get("ROOM_BYTES", 20))
"""What can still be written: to each file under the limit, or in whole blocks to the small disk."""
_PATIENCE_SECONDS = 120
# A fork of the tests' own process would wait for ever on FFmpeg's threads. This server has only loaded the libraries.
_FORKS = multiprocessing.get_context("forkserver")
_LIBRARIES = ["torch._dynamo", "faiss", "jsonargparse", "jinja2", "opentimelineio", "pysubs2"]
_OURS = ["pretraining.task", "scenes.finetuning", "actions.locator", "video.clips", "commands.reuse"]
_FORKS.set_forkserver_preload(["tests.faults.writers", *_LIBRARIES, *(f"scenessl.{name}" for name in _OURS)])


def kill():
    os.killpg(0, signal.SIGKILL)


def kill_in_mid_write():
    """The kernel ends the process, which can clear nothing up, after the first bytes of its next file."""
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (_ROOM, _ROOM))


def fill_the_disk():
    if not SMALL_DISK:
        resource.setrlimit(resource.RLIMIT_FSIZE, (_ROOM, _ROOM))
        return
    disk = os.statvfs(SMALL_DISK)
    with Path(SMALL_DISK, "filler").open("wb") as file, suppress(OSError):  # a worker may have taken room since
        os.posix_fallocate(file.fileno(), 0, (disk.f_bavail - _ROOM // disk.f_frsize) * disk.f_frsize)


@dataclass
class Ending:
    status: int | None
    """None if it was killed."""
    said: str
    moments: list[tuple]
    """For each change that it made to the folder, the kind of change and the lines of scenessl that led to it."""


def _is_change(event, arguments, folder):
    if event not in _CHANGES or not str(arguments[0]).startswith(str(folder)) or ".lock" in str(arguments[0]):
        return False
    if event == "open":
        return bool(arguments[2] & os.O_WRONLY)
    return os.path.lexists(arguments[0]) != (event == "os.mkdir") or event == "sqlite3.connect"


def _watched(job, folder, mishap, moment, answer):
    moments = []

    def watch(event, arguments):
        if _is_change(event, arguments, folder):
            stack = traceback.walk_stack(None)
            lines = [(frame.f_code.co_name, line) for frame, line in stack if "scenessl" in frame.f_code.co_filename]
            moments.append((event, *lines))
            if len(moments) - 1 == moment:
                mishap()

    os.setpgid(0, 0)
    sys.addaudithook(watch)
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()) as said:
        status = job()
    answer.send(Ending(status, said.getvalue(), moments))


def run_apart(job, folder, mishap=None, moment=None):
    """`job` returns an exit status. The `mishap` strikes before its change number `moment` to `folder`."""
    receiver, sender = _FORKS.Pipe(duplex=False)
    process = _FORKS.Process(target=_watched, args=(job, folder, mishap, moment, sender))
    process.start()
    sender.close()
    try:
        assert receiver.poll(_PATIENCE_SECONDS)
        return receiver.recv()
    except EOFError:
        process.join()
        assert process.exitcode in (-signal.SIGKILL, -signal.SIGXFSZ)
        return Ending(None, "", [])
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)  # with any workers that outlived it
        process.join()
        if SMALL_DISK:
            Path(SMALL_DISK, "filler").unlink(missing_ok=True)
