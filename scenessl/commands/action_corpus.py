"""From files of features, labels and clicks to the corpus that a locator learns from."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np

from scenessl.actions.config import LOCATORS, ActionsConfig
from scenessl.actions.corpus import Corpus, TrainingVideo, build_corpus, refuse_misfits
from scenessl.commands.finding_actions import overshoot
from scenessl.core.errors import require, writing_to
from scenessl.core.features import Features, OneSpace
from scenessl.core.rows import Rows
from scenessl.core.wording import counted
from scenessl.datasets.clicks import Click, read_clicks
from scenessl.datasets.detections import LabelledVideo
from scenessl.datasets.records import class_key, video_key
from scenessl.runtime.files import PathLike, digest, signature
from scenessl.runtime.progress import log, progress
from scenessl.store.sequences import oriented, read_sequence, require_times

SIMULATED, NO_CLICKS = "simulated", "none"
_MOST_OVERSHOOT = 0.1  # of a video's duration; taking 30 frames a second for 25 gives twice this

LabelledFiles = list[tuple[list[Path], LabelledVideo]]
"""Each video's feature files, and its labels."""


def click_source(clicks: PathLike | None, method: str, videos: Iterable[LabelledVideo], labels: PathLike) -> PathLike:
    """A file, `SIMULATED` or `NO_CLICKS`, once it is known that the labels suit the method."""
    takes_clicks = LOCATORS[method].learns_from_clicks
    require(takes_clicks or clicks is None, f"the locator {method} learns from full labels, and takes no clicks")
    timed = all(len(video.seconds) == len(video.labels) for video in videos)
    needs_times = not takes_clicks or clicks == SIMULATED
    require(timed or not needs_times, f"{labels}: does not give the times of its actions")
    return clicks or (SIMULATED if takes_clicks and timed else NO_CLICKS)


def _read_features(videos: LabelledFiles, rows: Rows) -> Iterator[Features]:
    one_space, misfits = OneSpace(), []
    with progress("reading features", len(videos)) as report:
        for done, (paths, video) in enumerate(videos, 1):
            features = require_times(read_sequence(paths, rows, duration=video.duration), paths[0])
            one_space.check(features.space, paths[0])
            if video.duration and overshoot(features, video.duration) > _MOST_OVERSHOOT * video.duration:
                misfits.append(f"{paths[0]}: lasts far longer than the {video.duration:.1f} s that its labels give it")
                refuse_misfits(misfits, len(videos))
            yield features
            report(done)


def _kept_on_disk(videos: Iterable[Features]) -> list[Features]:
    """The same features with their vectors in one temporary file, since HACS's would fill memory."""
    outlines = []
    with writing_to(tempfile.gettempdir()), tempfile.TemporaryFile() as file:
        for features in videos:
            file.write(features.vectors.astype(np.float32, copy=False).tobytes())
            outlines.append(replace(features, vectors=np.broadcast_to(np.float32(0), features.vectors.shape)))
        file.flush()
        vectors = np.asarray(np.memmap(file, np.float32, "r")).reshape(-1, outlines[0].space.dim)
    ends = np.cumsum([len(features.timeline) for features in outlines])
    return [replace(features, vectors=part) for features, part in zip(outlines, np.split(vectors, ends[:-1]))]


def _timed_clicks(
    clicks: list[Click], features: Features, spellings: dict[str, str], origin: PathLike
) -> list[tuple[float, str | None]]:
    rate, timed = features.timeline.source.rate, []
    for click in clicks:
        require(rate or not click.in_frames, f"{origin}: counts in frames, so give --fps")
        require(not click.label or class_key(click.label) in spellings, f"{origin}: {click.label} is not a class")
        moment = click.moment / float(rate) if rate and click.in_frames else click.moment
        timed.append((moment, spellings[class_key(click.label)] if click.label else None))
    return timed


def _fingerprint(videos: LabelledFiles, clicks: object, rows: Rows) -> str:
    content = []
    for paths, video in videos:
        labels = (video.name, video.split, video.duration, video.labels, video.seconds, video.scores, video.ambiguous)
        content.append(([signature(path) for path in paths], labels))
    return digest(content, clicks, astuple(rows))


def read_corpus(videos: LabelledFiles, labels: PathLike, source: PathLike, rows: Rows, config: ActionsConfig) -> Corpus:
    """`source` is what `click_source` gave, and `labels` is named in errors."""
    spellings = {class_key(label): label for _, video in videos for label in video.labels}
    require(spellings, f"{labels}: has no action in any of the training videos")
    is_file = source not in (SIMULATED, NO_CLICKS)
    in_file = read_clicks(source) if is_file else {}
    clicks = [in_file.get(video_key(video.name), []) for _, video in videos]
    require(any(clicks) or not is_file, f"{source}: has no click in any of the training videos")
    rows = oriented(rows, [paths[0] for paths, _ in videos])
    labelled = []
    for features, (_, video), its_clicks in zip(_kept_on_disk(_read_features(videos, rows)), videos, clicks):
        moments = _timed_clicks(its_clicks, features, spellings, source)
        labelled.append(TrainingVideo(features, video.labels, video.spans().seconds, moments, video.ambiguous))
    corpus = build_corpus(labelled, config.streams(), config.seed if source == SIMULATED else None)
    lost = sum(map(len, clicks)) - corpus.click_count()
    if lost > 0:
        log.warning("%s: has %s past the end of a video", source, counted(lost, "click"))
    how = ""
    if source != NO_CLICKS:
        how = f", with {counted(corpus.click_count(), 'click' if is_file else 'simulated click')}"
    log.info("training %s on %s%s", config.method, counted(len(videos), "video"), how)
    clicking = [list(map(astuple, its_clicks)) for its_clicks in clicks] if is_file else source
    return replace(corpus, given=rows, fingerprint=_fingerprint(videos, clicking, rows))
