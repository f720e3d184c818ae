"""An encoder by its name, loaded once and only when it is first needed, since PyTorch takes seconds to import."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from scenessl.core.features import Features, Space
from scenessl.core.rows import DEFAULT_STRIDE, Rows, Windowing
from scenessl.core.signals import Subtitle
from scenessl.encoder.config import DEFAULT_ENCODER
from scenessl.runtime.files import PathLike
from scenessl.runtime.machine import without_garbage_collection
from scenessl.runtime.options import options_key
from scenessl.runtime.progress import progress
from scenessl.store.frames import Shard
from scenessl.store.preview import PreviewReader

if TYPE_CHECKING:
    from scenessl.encoder.embedding import Embedder


@dataclass(frozen=True)
class Embedding:
    """The options that decide a video's features."""

    encoder: PathLike | None = None
    precision: str = "auto"
    rows: Rows | None = None
    """Set where videos are embedded over fixed windows, and not over shots."""

    @cached_property
    def embedder(self) -> "Embedder":
        with without_garbage_collection():
            from scenessl.encoder.devices import embedding_device
            from scenessl.encoder.embedding import Embedder
            from scenessl.encoder.network import load_encoder

        embedder = Embedder(load_encoder(self.encoder or DEFAULT_ENCODER), self.precision, embedding_device())
        embedder.encoder.narrow(embedder.dtype)
        return embedder

    @cached_property
    def space(self) -> Space:
        return self.embedder.encoder.space()

    @cached_property
    def windowing(self) -> Windowing | None:
        if self.rows is None:
            return None
        stride = self.rows.stride or self.rows.window or DEFAULT_STRIDE
        window = self.rows.window
        if window is None:
            window = 0 if self.embedder.pools else stride
        return Windowing(float(stride), float(window))

    @cached_property
    def key(self) -> str:
        """The encoder counts by its weights, so moving it changes nothing and training it further does."""
        from scenessl.encoder.streams import part_names

        return options_key(replace(self, encoder=self.space.fingerprint), part_names())

    @cached_property
    def _previews(self) -> PreviewReader:
        return PreviewReader()

    def work_ahead(self, folder: Path) -> bool:
        """Embeds one batch from the videos that are being decoded into a folder. False if none is ready."""
        units = self._previews.take(folder, self.embedder.batch)
        if units:
            self.embedder.ahead(units)
        return bool(units)

    def pictures(self, shard: Shard) -> Features:
        """The encoder's vectors, with no other stream."""
        stills = bool(self.windowing and not self.windowing.window)
        with progress(f"embedding {shard.name}", len(shard)) as report:
            vectors = self.embedder.shard(shard, report, stills=stills)
        return Features(shard.timeline, vectors, self.space, self.windowing)

    def __call__(self, shard: Shard, subtitles: list[Subtitle] | None = None) -> Features:
        """With every stream and cue that the video has. `subtitles` take the place of any that the shard holds."""
        from scenessl.encoder.streams import Footage, described

        footage = Footage.of(shard, self.windowing)
        if subtitles is not None:
            footage = replace(footage, signals=replace(footage.signals, subtitles=subtitles))
        return described(self.pictures(shard), footage)
