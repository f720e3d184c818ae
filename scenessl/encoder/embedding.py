"""Running an encoder over keyframes."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import repeat

import numpy as np
import torch
import xxhash
from torch import Tensor

from scenessl.core.errors import InputError, require
from scenessl.encoder.config import DEFAULT_TEXT_ENCODER
from scenessl.encoder.devices import autocast, compute_dtype, default_device
from scenessl.encoder.network import Encoder
from scenessl.encoder.siglip import Siglip, Words
from scenessl.runtime.images import decode_jpeg
from scenessl.runtime.machine import cores, keep_freed_memory
from scenessl.runtime.progress import Report
from scenessl.store.frames import KEYFRAMES, Shard

# Pixels in a batch. On a CPU, activations that stay in its cache beat larger batches.
_BATCH_PIXELS = {"cpu": 8 * 224 * 224, "mps": 32 * 224 * 224, "cuda": 256 * 224 * 224}
_MOST_CPU_PICTURES = 12
"""More small pictures at once would take more memory and be no faster."""


def _batch_key(units: Sequence[Sequence[bytes]]) -> bytes:
    return xxhash.xxh3_128_digest(b"".join(jpeg for jpegs in units for jpeg in jpegs))


class Embedder:
    def __init__(self, encoder: Encoder, precision: str = "auto", device: torch.device | None = None) -> None:
        """Moves the encoder to `device`. By default it goes where training runs, so one being trained stays put."""
        keep_freed_memory()
        self.device = device or default_device()
        self.dtype = compute_dtype(self.device, precision)
        self.encoder = encoder.to(self.device)
        self.pools = encoder.card.fusion == "pool"
        height, width = encoder.card.shape
        self._pictures = max(_BATCH_PIXELS[self.device.type] // (height * width), 1)
        if self.device.type == "cpu":
            self._pictures = min(self._pictures, _MOST_CPU_PICTURES)
        self._frames = encoder.card.chosen_frames(KEYFRAMES)
        self.batch = max(self._pictures // len(self._frames), 1) if self.pools else self._pictures
        self._ahead: dict[bytes, Tensor] = {}

    @contextmanager
    def _inference(self) -> Iterator[None]:
        training = self.encoder.training
        self.encoder.eval()
        try:
            # One autocast region casts the weights once, which inference_mode would prevent.
            with torch.no_grad(), autocast(self.device, self.dtype):
                yield
        finally:
            self.encoder.train(training)

    def _encode(self, batch: np.ndarray) -> Tensor:
        return self.encoder(torch.from_numpy(batch).to(self.device, non_blocking=True))

    def run(self, batches: Iterable[np.ndarray | Tensor], count: int, report: Report = lambda done: None) -> np.ndarray:
        """Batches of `[batch, frame, h, w, 3]` uint8 to one `[count, dim]` matrix. A tensor is a batch's vectors."""
        # Small results kept between the large buffers of each pass would fragment the heap.
        found, done = torch.empty(count, self.encoder.dim, device=self.device), 0
        with self._inference():
            for batch in batches:
                found[done : done + len(batch)] = batch if isinstance(batch, Tensor) else self._encode(batch)
                done += len(batch)
                report(done)
        vectors = found.cpu().numpy()
        require(np.isfinite(vectors).all(), f"{self.encoder.name}: gives NaN or infinity; try --precision fp32")
        return vectors

    def still(self, image: np.ndarray, frames: int) -> np.ndarray:
        """The vector of a shot in which nothing moves."""
        frames = 1 if self.pools else frames
        return self.run([np.stack([self.encoder.card.fitted(image)] * frames)[None]], 1)[0]

    def words(self) -> Words:
        if not isinstance(self.encoder.backbone, Siglip):
            raise InputError(
                f"{self.encoder.name}: has no text tower. To work with words, embed with one that has, as in "
                f"'scenessl embed INPUT --encoder {DEFAULT_TEXT_ENCODER} --output FEATURES'"
            )
        return Words(self.encoder.backbone.name)

    def _pictures_of(self, jpegs: Sequence[bytes], origin: object) -> np.ndarray:
        return np.stack([self.encoder.card.fitted(decode_jpeg(jpeg, origin)) for jpeg in jpegs])

    def ahead(self, units: Sequence[Sequence[bytes]]) -> None:
        """Embeds a batch that `shard` is likely to meet, on half the cores, since the decoder is at work too."""
        units = [[jpegs[frame] for frame in self._frames] for jpegs in units]
        threads = torch.get_num_threads()
        torch.set_num_threads(max(threads // 2, 1))
        try:
            batch = np.stack([self._pictures_of(jpegs, "a keyframe") for jpegs in units])
            with self._inference():
                self._ahead[_batch_key(units)] = self._encode(batch)
        finally:
            torch.set_num_threads(threads)

    def shard(
        self, shard: Shard, report: Report = lambda done: None, shots: Sequence[int] | None = None, stills: bool = False
    ) -> np.ndarray:
        """A vector for each of `shots`, or for every shot. With `stills`, each one's keyframes are one picture."""
        shots = range(len(shard)) if shots is None else shots
        frames, size = ([0], self._pictures) if stills and self.pools else (self._frames, self.batch)

        def read(shot: int) -> list[bytes]:
            (jpegs,) = shard.jpegs(shot, shot + 1)
            return [jpegs[frame] for frame in frames]

        def batches() -> Iterator[np.ndarray | Tensor]:
            with ThreadPoolExecutor(cores()) as threads:
                for start in range(0, len(shots), size):
                    units = [read(shot) for shot in shots[start : start + size]]
                    # Only the very same batch will do, so that how far the early work got changes no number.
                    vectors = self._ahead.pop(_batch_key(units), None) if self._ahead else None
                    if vectors is None:
                        yield np.stack(list(threads.map(self._pictures_of, units, repeat(shard.path))))
                    else:
                        yield vectors

        return self.run(batches(), len(shots), report)
