"""The encoder and head that a stage uses, loaded only if and when some input needs them."""

from functools import cached_property
from typing import TYPE_CHECKING

from scenessl.core.features import Features, Space
from scenessl.core.files import PathLike
from scenessl.core.progress import progress
from scenessl.encoder.config import DEFAULT_ENCODER
from scenessl.store.frames import Shard

if TYPE_CHECKING:
    from scenessl.encoder.embedding import Embedder
    from scenessl.scenes.heads import Head


class Models:
    def __init__(self, encoder: PathLike | None, precision: str, head: PathLike | None = None) -> None:
        self._encoder, self._precision, self.head_path = encoder, precision, head

    @cached_property
    def head(self) -> "Head | None":
        if self.head_path is None:
            return None
        from scenessl.scenes.heads import load_head

        return load_head(self.head_path)

    @cached_property
    def embedder(self) -> "Embedder":
        from scenessl.encoder.embedding import Embedder
        from scenessl.encoder.network import load_encoder

        name = self._encoder or (self.head and self.head.space.encoder) or DEFAULT_ENCODER
        return Embedder(load_encoder(name), self._precision)

    @cached_property
    def space(self) -> Space:
        space = self.embedder.encoder.space()
        if self.head:
            self.head.space.check(space, f"the head {self.head_path}", "the encoder")
        return space

    def embed(self, shard: Shard) -> Features:
        with progress(f"embedding {shard.name}", len(shard)) as report:
            return Features(shard.timeline, self.embedder.shard(shard, report), self.space)
