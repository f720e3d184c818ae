"""The stages that find actions, in videos or in features."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import asdict, astuple, dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from scenessl.actions.config import T3alConfig
from scenessl.batch.exports import video_of
from scenessl.batch.jobs import Scanned
from scenessl.batch.models import Models
from scenessl.batch.options import Decoding
from scenessl.batch.results import Finding
from scenessl.commands.inputs import Input
from scenessl.core.errors import InputError, MismatchError, reading, require
from scenessl.core.features import Features
from scenessl.core.rows import Rows, Windowing
from scenessl.core.spans import Actions, Spans
from scenessl.datasets.detections import Detections
from scenessl.datasets.frame_labels import FrameLabels, read_frame_labels
from scenessl.runtime.files import PathLike, digest, signature
from scenessl.runtime.progress import log, progress
from scenessl.store.frames import Shard
from scenessl.store.results import read_actions
from scenessl.store.sequences import oriented, read_sequence, require_times

if TYPE_CHECKING:
    from scenessl.actions.locator import Locator
    from scenessl.actions.t3al import T3al
    from scenessl.encoder.captions import Captioner

_CAPTION_LINES = 384


@dataclass(frozen=True)
class Common:
    """What every one of these stages takes."""

    output: PathLike
    formats: Collection[str]
    jobs: int | None
    models: Models
    rows: Rows
    min_score: float | None = None


class Acting(Finding[Actions]):
    method: str

    def __init__(self, common: Common) -> None:
        super().__init__(common.output, Decoding(jobs=common.jobs), common.formats)
        self.models, self.rows, self.min_score = common.models, common.rows, common.min_score

    @abstractmethod
    def options(self, item: Input) -> object:
        """Whatever decides the result, beside the features."""

    @abstractmethod
    def find(self, item: Input, features: Features) -> tuple[Spans, list[Spans]]:
        """The segments, and any levels of a hierarchy."""

    def begin(self, inputs: list[Input]) -> None:
        self._given_rows, self.rows = self.rows, oriented(self.rows, [item.path for item in inputs])
        if any(item.kind == "video" for item in inputs):
            _ = self.models.spaces

    def windowing(self) -> Windowing | None:
        return self.models.windowing

    def read(self, target: Path) -> Actions:
        return read_actions(target)

    def settings(self, item: Input) -> str:
        made = self.models.spaces[0].fingerprint if item.kind == "video" else astuple(self._given_rows)
        return digest(
            self.provenance(item),
            made,
            list(map(signature, item.others)),
            self.method,
            self.options(item),
            self.min_score,
        )

    def sequence(self, item: Input) -> Features:
        return read_sequence([item.path, *item.others], self.rows)

    def make(self, item: Input, scanned: Scanned | None) -> Actions:
        features = self.models.embed(Shard(scanned.shard))[0] if scanned and scanned.shard else self.sequence(item)
        timeline = features.timeline
        whole, (spans, levels) = timeline.span(0, len(timeline)), self.find(item, features)
        if self.min_score is not None and spans.scores is not None:
            spans = spans.take((spans.scores >= self.min_score).nonzero()[0])
        extent = whole["end_frame"], whole["end"]
        return Actions(self.method, timeline.source, *extent, spans, levels, self.settings(item))


class Cluster(Acting):
    def __init__(self, common: Common, count: int | None, labels: PathLike | None, temporal: bool) -> None:
        super().__init__(common)
        self.method, self._count = "twfinch" if temporal else "finch", count
        self._labels = FrameLabels(labels) if labels else None
        self._counts = self._labels.usual_counts() if self._labels and not count else {}

    def _label_file(self, item: Input) -> Path | None:
        """From the labels that were given, or else from the data set that the features lie in."""
        if self._labels:
            return self._labels.find(item.path.stem, self._alone)
        root = next((parent for parent in item.path.absolute().parents[:3] if (parent / "groundTruth").is_dir()), None)
        return FrameLabels(root).find(item.path.stem) if root else None

    def options(self, item: Input) -> int | None:
        if self._labels and not self._count:
            require(path := self._label_file(item), f"{self._labels.path}: has no labels for {item.path.name}")
            return self._counts[path]  # type: ignore[index]
        return self._count

    def sequence(self, item: Input) -> Features:
        path = self._label_file(item) if item.path.suffix.lower() == ".npy" and self.rows.layout == "auto" else None
        count = len(read_frame_labels(path)) if path else None
        return read_sequence([item.path, *item.others], self.rows, None, count)

    def find(self, item: Input, features: Features) -> tuple[Spans, list[Spans]]:
        from scenessl.actions.finch import Hierarchy

        hierarchy = Hierarchy(features.vectors, self.method == "twfinch")
        count = self.options(item) or hierarchy.natural_count()
        if count > len(features.vectors):
            log.warning("%s: has only %d rows, and so that many clusters", item.path, len(features.vectors))
        spans = partial(Spans.of_units, features.timeline)
        return spans(hierarchy.cut(count)), list(map(spans, hierarchy.levels))


class Locate(Acting):
    """With a model that `actions train` made."""

    def __init__(self, common: Common, locator: "Locator", path: PathLike, durations: PathLike | None) -> None:
        super().__init__(common)
        self.method, self._locator, self._name = locator.method, locator, f"the model {path}"
        self._fingerprint = locator.fingerprint()
        self._durations = Detections([durations]) if durations else None

    def begin(self, inputs: list[Input]) -> None:
        card = self._locator.card
        if any(item.kind == "video" for item in inputs):
            require(card.space.encoder, f"{self._name} was trained on another tool's features, so it needs those")
            card.space.check(self.models.spaces[0], self._name, self.models.spaces[0].encoder)
        super().begin(inputs)
        # Another tool's rows lie in time as they did in training, unless the user says otherwise.
        given = {name: value for name, value in asdict(self.rows).items() if value not in (None, "auto")}
        self.rows = replace(card.rows, **given)

    def _duration(self, item: Input) -> float | None:
        return video.duration if self._durations and (video := self._durations.find(item.path.stem)) else None

    def options(self, item: Input) -> object:
        return self._fingerprint, self._duration(item)

    def sequence(self, item: Input) -> Features:
        paths, card = [item.path, *item.others], self._locator.card
        return read_sequence(paths, self.rows, card.space.dim // len(paths), None, self._duration(item), card.stride)

    def find(self, item: Input, features: Features) -> tuple[Spans, list[Spans]]:
        self._locator.card.space.check(features.space, self._name, item.path)
        return self._locator.locate(require_times(features, item.path)), []


class LocateByName(Acting):
    method = "t3al"

    def __init__(self, common: Common, classes: Sequence[str], config: T3alConfig, precision: str) -> None:
        super().__init__(common)
        self._classes, self._config, self._precision = list(classes), config, precision

    @cached_property
    def _t3al(self) -> "T3al":
        from scenessl.actions.t3al import T3al

        return T3al(self.models.embedders[0].words(), self._classes, self._config)

    @cached_property
    def _captioner(self) -> "Captioner":
        from scenessl.encoder.captions import Captioner

        return Captioner(self._config.captioner or "", self._precision)

    def prepare(self) -> None:
        _ = self._t3al

    def options(self, item: Input) -> object:
        return self._classes, asdict(self._config)

    def _describe(self, video: Path, seconds: Sequence[float]) -> list[str]:
        from scenessl.video.stills import still

        captioner = self._captioner
        with progress(f"describing {video.name}", len(seconds)) as report, reading(video, "a video"):
            pictures = ((still(video, moment, _CAPTION_LINES), report(done)) for done, moment in enumerate(seconds))
            return captioner.describe(picture for picture, _ in pictures)

    def find(self, item: Input, features: Features) -> tuple[Spans, list[Spans]]:
        space = self.models.spaces[0]
        if features.space.fingerprint != space.fingerprint:
            raise MismatchError(f"{item.path}: has {features.space}, but words can be compared only with {space}")
        video = video_of(features.timeline.source) if self._config.captioner else None
        if self._config.captioner and not video:
            raise InputError(f"{item.path}: captions need its video, which has moved; or give --captioner null")
        return self._t3al.locate(features, partial(self._describe, video) if video else None), []


def rows_for(locator: "Locator", rows: Rows) -> Rows:
    """Videos are embedded as the model's training videos were."""
    own = locator.card.windowing
    if own is None:
        return replace(rows, stride=rows.stride or locator.card.stride)
    return Rows(rows.stride or own.stride, own.window if rows.window is None else rows.window)
