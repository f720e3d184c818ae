"""An encoder by its name, loaded once and only when it is first needed, since PyTorch takes seconds to import."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from scenessl.core.features import Features, Space
from scenessl.core.rows import DEFAULT_STRIDE, Rows, Windowing
from scenessl.encoder.config import DEFAULT_ENCODER
from scenessl.runtime.files import PathLike
from scenessl.runtime.options import options_key
from scenessl.runtime.progress import progress
from scenessl.store.frames import Shard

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
        from scenessl.encoder.embedding import Embedder
        from scenessl.encoder.network import load_encoder

        return Embedder(load_encoder(self.encoder or DEFAULT_ENCODER), self.precision)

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
        return options_key(replace(self, encoder=self.space.fingerprint))

    def __call__(self, shard: Shard) -> Features:
        stills = bool(self.windowing and not self.windowing.window)
        with progress(f"embedding {shard.name}", len(shard)) as report:
            vectors = self.embedder.shard(shard, report, stills=stills)
        return Features(shard.timeline, vectors, self.space, self.windowing)
