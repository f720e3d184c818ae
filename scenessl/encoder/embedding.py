"""Running an encoder over keyframes."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from scenessl.core.errors import InputError, require
from scenessl.encoder.config import DEFAULT_TEXT_ENCODER
from scenessl.encoder.devices import autocast, compute_dtype, default_device
from scenessl.encoder.network import Card, Encoder
from scenessl.encoder.siglip import Siglip, Words
from scenessl.runtime.images import decode_jpeg, resize
from scenessl.runtime.machine import cores, keep_freed_memory
from scenessl.runtime.progress import Report
from scenessl.store.frames import Shard

# Pixels in a batch. On a processor, activations that stay in its cache beat larger batches.
_BATCH_PIXELS = {"cpu": 8 * 224 * 224, "cuda": 256 * 224 * 224}


def frame_for(card: Card, image: np.ndarray) -> np.ndarray:
    """An image as the encoder's square input."""
    if card.framing == "centre":
        side = min(image.shape[:2])
        top, left = (image.shape[0] - side) // 2, (image.shape[1] - side) // 2
        image = image[top : top + side, left : left + side]
    return resize(image, card.size, card.size)


class Embedder:
    def __init__(self, encoder: Encoder, precision: str = "auto") -> None:
        keep_freed_memory()
        self.device = default_device()
        self.dtype = compute_dtype(self.device, precision)
        self.encoder = encoder.to(self.device)
        self.pools = encoder.card.fusion == "pool"
        self._images = _BATCH_PIXELS[self.device.type] // encoder.card.size**2
        self.batch = max(self._images // (3 if self.pools else 1), 1)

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
                report(done := done + len(batch))
        self.encoder.train(training)
        vectors = found.cpu().numpy()
        require(np.isfinite(vectors).all(), f"{self.encoder.name}: gives NaN or infinity; try --precision fp32")
        return vectors

    def still(self, image: np.ndarray, frames: int) -> np.ndarray:
        """The vector of a shot in which nothing moves."""
        frames = 1 if self.pools else frames
        return self.run([np.stack([frame_for(self.encoder.card, image)] * frames)[None]], 1)[0]

    def words(self) -> Words:
        if not isinstance(self.encoder.backbone, Siglip):
            raise InputError(
                f"{self.encoder.name}: has no text tower. To work with words, embed with one that has, as in "
                f"'scenessl embed INPUT --encoder {DEFAULT_TEXT_ENCODER} --output FEATURES'"
            )
        return Words(self.encoder.backbone.name)

    def shard(
        self, shard: Shard, report: Report = lambda done: None, shots: range | None = None, stills: bool = False
    ) -> np.ndarray:
        """A vector for each of `shots`, or for every shot. With `stills`, each one's keyframes are one picture."""
        shots, once = shots or range(len(shard)), stills and self.pools
        size = max(self._images, 1) if once else self.batch

        def load(jpegs: Sequence[bytes]) -> np.ndarray:
            jpegs = jpegs[:1] if once else jpegs
            return np.stack([frame_for(self.encoder.card, decode_jpeg(jpeg, shard.path)) for jpeg in jpegs])

        # A GPU works on one batch while these threads decode the next.
        with ThreadPoolExecutor(cores()) as threads:
            batches = (shard.jpegs(start, min(start + size, shots.stop)) for start in shots[::size])
            spread = threads.map if self.device.type == "cuda" else map
            return self.run((np.stack(list(spread(load, batch))) for batch in batches), len(shots), report)
