"""The stage that finds scenes."""

from collections.abc import Collection
from functools import cached_property

from scenessl.batch.jobs import Scanned
from scenessl.batch.models import Models
from scenessl.batch.options import Decoding
from scenessl.batch.results import Shots
from scenessl.batch.stage import shard_path
from scenessl.commands.inputs import Input
from scenessl.core.errors import require
from scenessl.core.segments import Result
from scenessl.runtime.files import PathLike, digest, signature
from scenessl.runtime.progress import log
from scenessl.scenes import label_free
from scenessl.scenes.division import divide
from scenessl.store import frames
from scenessl.store.features import read_sets


class Segment(Shots):
    def __init__(
        self,
        output: PathLike,
        decoding: Decoding,
        formats: Collection[str],
        models: Models,
        embeds: bool,
        count: int | None,
        min_length: float,
        threshold: float | None,
        twfinch: bool,
    ) -> None:
        super().__init__(output, decoding, formats)
        self.models, self.embeds, self.twfinch = models, embeds, twfinch
        self.count, self.min_length, self.threshold = count, min_length, threshold

    def prepare(self) -> None:
        _ = self._method, self.embeds and self.models.spaces

    @cached_property
    def _method(self) -> object:
        if self.twfinch:
            return "twfinch"
        return self.models.head.fingerprint() if self.models.head else vars(label_free.Setting())

    def settings(self, item: Input) -> str:
        spaces = [] if item.kind == "features" else self.models.spaces
        encoder = [*(space.fingerprint for space in spaces), *map(signature, item.others)]
        return self.provenance(item) + digest(encoder, self._method, self.count, self.min_length, self.threshold)

    def needs_keyframes(self) -> bool:
        return True

    def check_corrections(self, item: Input, result: Result) -> None:
        super().check_corrections(item, result)
        target = self.target(item)
        require(result.scenes, f"{target}: holds corrected shots; segment to another output with --shots {target}")

    def make(self, item: Input, scanned: Scanned | None) -> Result:
        if item.kind == "features":
            sets = read_sets([item.path, *item.others])
        else:
            sets = self.models.embed(frames.Shard(shard_path(item, scanned) or item.path))
        if sets[0].windowing:
            log.warning("%s: holds fixed windows, which are taken for shots", item.path)
        if head := self.models.head:
            head.check([features.space for features in sets], f"the head {self.models.head_path}", item.path)
            scores, threshold = head.scores(head.inputs(sets)), float(head.threshold)
        elif self.twfinch:
            from scenessl.actions.finch import scene_scores

            scores, threshold = scene_scores(sets[0].vectors, self.count), 0.5
        else:
            scores, threshold = label_free.label_free_scores(*sets), label_free.THRESHOLD
        threshold = threshold if self.threshold is None else self.threshold
        scenes = divide(sets[0].timeline, scores, threshold, self.count, self.min_length)
        if self.count and len(scenes) < self.count:
            log.warning("%s: has room for only %d of the %d scenes asked for", item.path, len(scenes), self.count)
        return Result(sets[0].timeline, scores, scenes, self.settings(item))
