"""The encoder and head that a stage uses, loaded only if and when some input needs them."""

from functools import cached_property
from typing import TYPE_CHECKING

from scenessl.core.errors import require
from scenessl.core.features import Features, Space
from scenessl.core.rows import DEFAULT_STRIDE, Rows, Windowing
from scenessl.encoder.config import DEFAULT_ENCODER
from scenessl.runtime.files import PathLike
from scenessl.runtime.progress import progress
from scenessl.store.frames import Shard

if TYPE_CHECKING:
    from scenessl.encoder.embedding import Embedder
    from scenessl.scenes.head import Head


class Models:
    def __init__(
        self, encoder: PathLike | None, precision: str, head: PathLike | None = None, rows: Rows | None = None
    ) -> None:
        """With `rows`, videos are embedded over fixed windows."""
        self._encoder, self._precision, self.head_path, self._rows = encoder, precision, head, rows

    @cached_property
    def windowing(self) -> Windowing | None:
        if self._rows is None:
            return None
        stride, window = self._rows.stride or self._rows.window or DEFAULT_STRIDE, self._rows.window
        return Windowing(float(stride), float((0 if self.embedders[0].pools else stride) if window is None else window))

    @cached_property
    def head(self) -> "Head | None":
        if self.head_path is None:
            return None
        from scenessl.scenes.head import load_head

        return load_head(self.head_path)

    @cached_property
    def embedders(self) -> list["Embedder"]:
        """One, unless the head reads several feature sets."""
        from scenessl.encoder.embedding import Embedder
        from scenessl.encoder.network import load_encoder

        names = [self._encoder or DEFAULT_ENCODER]
        if self.head and not self._encoder:
            names = [space.encoder or "" for space in self.head.spaces]
            require(all(names), f"{self.head_path}: was trained on another tool's features, so it needs those as input")
        return [Embedder(load_encoder(name), self._precision) for name in names]

    @cached_property
    def spaces(self) -> list[Space]:
        spaces = [embedder.encoder.space() for embedder in self.embedders]
        if self.head:
            self.head.check(spaces, f"the head {self.head_path}", spaces[0].encoder)
        return spaces

    def embed(self, shard: Shard) -> list[Features]:
        stills = bool(self.windowing and not self.windowing.window)
        with progress(f"embedding {shard.name}", len(shard)) as report:
            return [
                Features(shard.timeline, own.shard(shard, report, stills=stills), space, self.windowing)
                for own, space in zip(self.embedders, self.spaces)
            ]
