"""The work done in a worker process: one input to its shots, and to a shard if one is wanted."""

import os
import pickle
import signal
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from scenessl.core.errors import SceneSSLError, reading
from scenessl.core.rows import Windowing
from scenessl.core.shots import ShotList
from scenessl.core.timeline import Timeline
from scenessl.datasets.movienet import Film, ingest_film
from scenessl.runtime.machine import keep_freed_memory
from scenessl.runtime.progress import Report
from scenessl.store.frames import Shard, write_shard


@dataclass(frozen=True, eq=False)
class Job:
    source: Path | Film
    shard: Path | None = None
    settings: str = ""
    given: ShotList | None = None
    max_shot: float | None = None
    windowing: Windowing | None = None


@dataclass(frozen=True, eq=False)
class Scanned:
    timeline: Timeline
    shard: Path | None
    warning: str | None = None


def work(job: Job, threads: int, report: Report) -> Scanned:
    if isinstance(job.source, Film):
        assert job.shard
        warning = ingest_film(job.source, job.shard, job.settings)
        return Scanned(Shard(job.shard).timeline, job.shard, warning)

    import cv2

    from scenessl.video.keyframes import Keyframes
    from scenessl.video.scan import scan
    from scenessl.video.windows import scan_windows

    cv2.setNumThreads(0)
    warnings: list[str] = []
    with tempfile.TemporaryFile(dir=job.shard and job.shard.parent) as spool:
        keyframes = Keyframes(spool) if job.shard else None
        if job.windowing and keyframes:
            timeline = scan_windows(job.source, job.windowing, keyframes, threads, report)
        else:
            timeline = scan(job.source, job.given, job.max_shot, keyframes, threads, report, warnings.append)
        if job.shard and keyframes:
            write_shard(job.shard, timeline, keyframes, job.settings)
    return Scanned(timeline, job.shard, *warnings)


def serve() -> None:
    """Answers each job from the parent with a stream of progress figures, then a result or an error."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it, and stops its workers
    keep_freed_memory()
    # Whatever a library prints must not land among the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    last = 0.0

    def answer(value: object) -> None:
        try:
            pickle.dump(value, answers)
            answers.flush()
        except BrokenPipeError:
            os._exit(1)  # the parent has been killed

    def report(done: float) -> None:
        nonlocal last
        if time.monotonic() - last > 0.2:
            last = time.monotonic()
            answer(float(done))

    jobs = os.fdopen(0, "rb")
    while jobs.peek(1):
        job, threads = pickle.load(jobs)
        try:
            with reading(getattr(job.source, "keyframes", job.source), "a video", disk=True):
                answer(work(job, threads, report))
        except SceneSSLError as error:
            answer(error)
