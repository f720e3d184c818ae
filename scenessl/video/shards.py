"""From a video file to its timeline, and to a shard of its keyframes if one is wanted."""

import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from scenessl.core.decoding import Decoding
from scenessl.core.errors import writing_to
from scenessl.core.rows import Windowing
from scenessl.core.shots import ShotList
from scenessl.core.timeline import Timeline
from scenessl.runtime.machine import return_freed_memory
from scenessl.runtime.progress import Report
from scenessl.store.frames import write_shard
from scenessl.store.preview import PreviewWriter

if TYPE_CHECKING:
    from scenessl.video.keyframes import Keyframes


@dataclass(frozen=True, eq=False)
class Job:
    """One pass over one video."""

    video: Path
    shard: Path | None = None
    decoding: Decoding = field(default_factory=Decoding)
    given: ShotList | None = None
    windowing: Windowing | None = None
    """Set where the video is cut into fixed windows, and not into shots."""
    settings: str = ""
    content: str | None = None
    """These two are recorded with what is found, so that a rerun can tell that it is up to date."""
    listen: bool = False
    """Whether the shard also gets the sound and the subtitle track."""
    preview: bool = False
    """Whether keyframes are also written beside the shard as they are found, so that embedding can begin."""


@dataclass(frozen=True, eq=False)
class Scanned:
    timeline: Timeline
    warnings: list[str]


def _previewing(report: Report, keyframes: "Keyframes", preview: PreviewWriter) -> Report:
    """Passes on the units that have been finished, whenever progress is reported."""

    def report_and_preview(done: float) -> None:
        if len(keyframes.units) > preview.count:
            preview.add(keyframes.since(preview.count))
        report(done)

    return report_and_preview


def scan_video(job: Job, threads: int = 0, report: Report = lambda done: None) -> Scanned:
    scanned = _scan(job, threads, report)
    if job.shard:
        return_freed_memory()  # a worker lives on while its shard is embedded
    return scanned


def _scan(job: Job, threads: int, report: Report) -> Scanned:
    # The process that only hands out jobs has no use for PyAV.
    from scenessl.video.decode import Decoder
    from scenessl.video.keyframes import Keyframes
    from scenessl.video.listening import Listening
    from scenessl.video.scan import scan_shots
    from scenessl.video.windows import take_windows

    decoding = job.decoding
    warnings: list[str] = []
    start, end = decoding.stretch
    with ExitStack() as stack:
        decoder = stack.enter_context(Decoder(job.video, threads, frame_rate=decoding.frame_rate, start=start, end=end))
        keyframes = listening = None
        if job.shard:
            stack.enter_context(writing_to(job.shard.parent))
            keyframes = Keyframes(stack.enter_context(tempfile.TemporaryFile(dir=job.shard.parent)))
            listening = Listening(decoder) if job.listen else None
            if job.preview:
                preview = stack.enter_context(closing(PreviewWriter(job.shard)))
                report = _previewing(report, keyframes, preview)
        if job.windowing and keyframes:
            timeline = take_windows(decoder, job.windowing, keyframes, report)
        else:
            timeline = scan_shots(
                decoder,
                given=job.given,
                max_shot=decoding.max_shot,
                sensitivity=decoding.sensitivity,
                keyframes=keyframes,
                report=report,
                warn=warnings.append,
            )
        timeline = replace(timeline, source=replace(timeline.source, content=job.content))
        if job.shard and keyframes:
            write_shard(job.shard, timeline, keyframes, job.settings, listening.signals() if listening else None)
    return Scanned(timeline, warnings)
