"""Running an encoder over keyframes."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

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
        self.batch = max(self._pictures // KEYFRAMES, 1) if self.pools else self._pictures

    def run(self, batches: Iterable[np.ndarray], count: int, report: Report = lambda done: None) -> np.ndarray:
        """Batches of `[batch, frame, h, w, 3]` uint8 to one `[count, dim]` matrix."""
        training = self.encoder.training
        self.encoder.eval()
        # Small results kept between the large buffers of each pass would fragment the heap.
        found, done = torch.empty(count, self.encoder.dim, device=self.device), 0
        # One autocast region casts the weights once, which inference_mode would prevent.
        with torch.no_grad(), autocast(self.device, self.dtype):
            for batch in batches:
                pixels = torch.from_numpy(batch).to(self.device, non_blocking=True)
                found[done : done + len(batch)] = self.encoder(pixels)
                done += len(batch)
                report(done)
        self.encoder.train(training)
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

    def shard(
        self, shard: Shard, report: Report = lambda done: None, shots: Sequence[int] | None = None, stills: bool = False
    ) -> np.ndarray:
        """A vector for each of `shots`, or for every shot. With `stills`, each one's keyframes are one picture."""
        shots = range(len(shard)) if shots is None else shots
        frames, size = ([0], self._pictures) if stills and self.pools else (list(range(KEYFRAMES)), self.batch)

        def load(shot: int) -> np.ndarray:
            (jpegs,) = shard.jpegs(shot, shot + 1)
            return np.stack([self.encoder.card.fitted(decode_jpeg(jpegs[frame], shard.path)) for frame in frames])

        def batches() -> Iterator[np.ndarray]:
            # A GPU works on one batch while these threads decode the next.
            with ThreadPoolExecutor(cores()) as threads:
                spread = map if self.device.type == "cpu" else threads.map
                for start in range(0, len(shots), size):
                    yield np.stack(list(spread(load, shots[start : start + size])))

        return self.run(batches(), len(shots), report)
