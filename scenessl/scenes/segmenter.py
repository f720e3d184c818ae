"""From a video, its keyframes or its features to its scenes."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scenessl.core.decoding import Decoding
from scenessl.core.errors import InputError, expect, require
from scenessl.core.features import Features
from scenessl.core.segments import Result, Segments
from scenessl.core.signals import Subtitle
from scenessl.core.timeline import Source, Timeline, clock_text
from scenessl.datasets.shot_lists import ShotLists, read_shot_list
from scenessl.datasets.subtitles import SubtitleFiles
from scenessl.encoder.config import QUICK_ENCODER
from scenessl.encoder.models import Embedding
from scenessl.runtime.files import PathLike, content_hash, existing
from scenessl.runtime.options import options_key
from scenessl.runtime.progress import log
from scenessl.scenes import label_free
from scenessl.scenes.cards import NO_CARDS, Cards
from scenessl.scenes.division import divide
from scenessl.scenes.relevance import SUBTITLE_CUE
from scenessl.store.features import read_features
from scenessl.store.frames import SUFFIX as SHARD_SUFFIX
from scenessl.store.frames import Shard
from scenessl.training.config import Precision
from scenessl.video.shards import Job, scan_video

if TYPE_CHECKING:
    from scenessl.scenes.head import Head

_TWFINCH_THRESHOLD = 0.5


def _name_of(timeline: Timeline) -> str:
    return timeline.source.path or "the features"


def _warn_of_unused_subtitles(features: Features, evidence: label_free.Evidence) -> None:
    name, subtitles, end = _name_of(features.timeline), features.signals.subtitles, features.timeline.source.duration
    if subtitles and end and subtitles[0].start >= end:
        log.warning("%s: ends before its subtitles begin, at %s", name, clock_text(subtitles[0].start))
    elif SUBTITLE_CUE in label_free.cues_of(features) and SUBTITLE_CUE not in evidence.parts:
        log.warning("%s: its subtitles seem out of step with its scenes, so only their words are used", name)


@dataclass(frozen=True)
class Segmenter:
    """Finds scenes and leaves no file. Its models are loaded once, when it is first called.

    Its options are those of `segment`. Call it with the path of a video, a shard or a feature file, with `Features`,
    or with a list of the same film's features where the head reads several sets. `head` may also be a `Head`.
    """

    encoder: PathLike | None = None
    head: "PathLike | Head | None" = None
    scenes: int | None = None
    min_length: float = 0
    threshold: float | None = None
    precision: Precision = "auto"
    decoding: Decoding = field(default_factory=Decoding)
    twfinch: bool = False
    subtitles: PathLike | None = None
    picture_only: bool = False

    def __post_init__(self) -> None:
        scenes, threshold = self.scenes, self.threshold
        expect(scenes is None or scenes > 0, f"scenes is {scenes}, but must be above 0")
        expect(self.min_length >= 0, f"min_length is {self.min_length}, but cannot be negative")
        expect(threshold is None or 0 <= threshold <= 1, f"threshold is {threshold}, but must be from 0 to 1")
        expect(scenes is None or threshold is None, "give either a number of scenes or a threshold")
        expect(not (self.twfinch and self.head), "give either a head or twfinch")
        expect(not (self.picture_only and self.head), "a head reads what it was trained on, so leave out picture_only")

    def __call__(self, film: PathLike | Shard | Features | Sequence[Features]) -> Result:
        if isinstance(film, str | Path):
            path = existing(film)
            if path.suffix.lower() == SHARD_SUFFIX:
                film = Shard(path)
            elif path.suffix.lower() in (".npz", ".npy"):
                film = read_features(path)
            else:
                return self._of_video(path)
        expect(self.decoding == Decoding(), "decoding applies only to videos: the shots of features are settled")
        if isinstance(film, Shard):
            return self.of_shard(film, self._given_subtitles(film.source))
        sets = label_free.as_sets(film if isinstance(film, list | tuple) else [film])
        return self.of_features(sets, self._given_subtitles(sets[0].timeline.source))

    def _given_subtitles(self, source: Source) -> list[Subtitle] | None:
        return SubtitleFiles(self.subtitles).read(Path(source.path or "features"), look_beside=False)

    def _of_video(self, video: Path) -> Result:
        given = None
        if self.decoding.shots:
            listed = ShotLists(self.decoding.shots).find(video.stem, alone=True)
            if listed is None:
                raise InputError(f"{self.decoding.shots}: has no shot list named for {video.name}")
            given = read_shot_list(listed)
        subtitles = SubtitleFiles(self.subtitles).read(video)
        _ = self.embeddings  # a wrong encoder should not cost a whole decoding
        with tempfile.TemporaryDirectory() as folder:
            shard = Path(folder) / f"{video.stem}.shard"
            scanned = scan_video(Job(video, shard, self.decoding, given, content=content_hash(video), listen=True))
            for warning in scanned.warnings:
                log.warning("%s: %s", video, warning)
            return self.of_shard(Shard(shard), subtitles)

    def of_shard(self, shard: Shard, subtitles: list[Subtitle] | None = None) -> Result:
        return self.of_features([embedding(shard, subtitles) for embedding in self.embeddings])

    def of_features(self, sets: Sequence[Features], subtitles: list[Subtitle] | None = None) -> Result:
        timeline = sets[0].timeline
        name = _name_of(timeline)
        if sets[0].windowing:
            log.warning("%s: is embedded over fixed windows, which are taken for shots", name)
        if subtitles is not None:
            from scenessl.encoder.streams import with_subtitles

            require(timeline.seconds is not None, f"{name}: subtitles need times, and there is no frame rate")
            sets = [with_subtitles(features, subtitles) for features in sets]
        if self.picture_only:
            sets = [features.for_scenes().bare() for features in sets]
        if self.twfinch:
            from scenessl.actions.finch import scene_scores

            scores = scene_scores(sets[0].for_scenes().vectors, self.scenes)
            return Result(timeline, scores, self._divide(timeline, scores, _TWFINCH_THRESHOLD))
        head = self.trained_head
        evidence = head.weigh_evidence(sets, self._head_name, name) if head else label_free.weigh_evidence(sets)
        if not head or head.layout.evidence:
            _warn_of_unused_subtitles(sets[0], evidence)
        scenes = self._divide(timeline, evidence.scores, evidence.threshold, evidence.cards)
        return Result(timeline, evidence.scores, scenes, evidence=evidence.parts)

    def _divide(
        self, timeline: Timeline, scores: np.ndarray, usual_threshold: float, cards: Cards = NO_CARDS
    ) -> Segments:
        threshold = usual_threshold if self.threshold is None else self.threshold
        scenes = divide(timeline, scores, threshold, self.scenes, self.min_length, cards)
        if self.scenes and len(scenes) < self.scenes:
            message = "%s: has room for only %d of the %d scenes asked for"
            log.warning(message, _name_of(timeline), len(scenes), self.scenes)
        return scenes

    @property
    def _head_name(self) -> str:
        return f"the head {self.head}" if isinstance(self.head, str | Path) else "the head"

    @cached_property
    def trained_head(self) -> "Head | None":
        if not isinstance(self.head, str | Path):
            return self.head
        from scenessl.scenes.head import load_head

        return load_head(self.head)

    @cached_property
    def embeddings(self) -> list[Embedding]:
        """Loaded. There is one, unless the head reads several feature sets."""
        head, names = self.trained_head, [self.encoder or QUICK_ENCODER]
        if head and not self.encoder:
            names = [space.encoder or "" for space in head.spaces]
            require(all(names), f"{self._head_name} was trained on another tool's features, so it needs those as input")
        embeddings = [Embedding(name, self.precision) for name in names]
        spaces = [embedding.space for embedding in embeddings]
        if head:
            from scenessl.encoder.streams import part_names

            head.layout.check(spaces, self._head_name, spaces[0].encoder)
            lacking = ", ".join(sorted(set(head.layout.evidence) - set(part_names())))
            require(not lacking, f"{self._head_name} was trained with {lacking}; give the --plugin that registers it")
        return embeddings

    @cached_property
    def key(self) -> str:
        """A hash of the options, in which the head counts by its weights. Encoders and subtitles have their own."""
        head = self.trained_head.fingerprint() if self.trained_head else None
        options = replace(self, encoder=None, head=head, decoding=Decoding(), subtitles=None)
        return options_key(options, label_free.VERSION)
