"""The shots of several films, numbered from first to last."""

import copy
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset

from scenessl.core.errors import require
from scenessl.runtime.files import PathLike, digest
from scenessl.runtime.images import decode_jpeg, resize
from scenessl.store.frames import KEYFRAMES, FrameStore, Shard

Keyframes = Sequence[np.ndarray]
"""One shot's pictures, each `[h, w, 3]` uint8 RGB and all of one size."""


@dataclass(frozen=True, eq=False)
class Stretch:
    """Consecutive shots of one film, which is a store's shard or a `[shot, frame, h, w, 3]` array."""

    name: str
    film: Shard | np.ndarray
    shots: range

    def __len__(self) -> int:
        return len(self.shots)

    def part(self, start: int, end: int) -> "Stretch":
        """Counted from the stretch's own first shot."""
        return Stretch(self.name, self.film, self.shots[start:end])

    def keyframes(self) -> Iterator[Keyframes]:
        if isinstance(self.film, np.ndarray):
            for shot in self.shots:
                yield list(self.film[shot])
            return
        for jpegs in self.film.jpegs(self.shots.start, self.shots.stop):
            frames = [decode_jpeg(jpeg, self.film.path) for jpeg in jpegs]
            height, width, _ = frames[0].shape
            yield [frame if frame.shape == frames[0].shape else resize(frame, width, height) for frame in frames]

    def is_copy_of(self, other: "Stretch") -> bool:
        return len(self) == len(other) and self.fingerprint() == other.fingerprint()

    def fingerprint(self) -> str:
        if isinstance(self.film, np.ndarray):
            content = hashlib.sha256(np.ascontiguousarray(self.film).data).hexdigest()
        else:
            content = self.film.fingerprint
        is_whole = len(self) == len(self.film)
        return content if is_whole else f"{content} {self.shots.start} {self.shots.stop}"


def _whole_films(films: PathLike | FrameStore | Mapping[str, np.ndarray], split: str) -> list[Stretch]:
    if not isinstance(films, Mapping):
        store = films if isinstance(films, FrameStore) else FrameStore(films)
        return [Stretch(shard.name, shard, range(len(shard))) for shard in store.shards(split)]
    require(films, "there are no films to take shots from")
    require(split == "all", f"films in memory have no split '{split}'")
    stretches = []
    for name, pixels in films.items():
        array = np.asarray(pixels)
        is_shots = array.ndim == 5 and array.size and array.shape[1] == KEYFRAMES and array.shape[-1] == 3
        require(
            is_shots and array.dtype == np.uint8,
            f"{name}: is {array.dtype} {list(array.shape)}, but a film must be uint8 [shot, {KEYFRAMES}, h, w, 3]",
        )
        stretches.append(Stretch(name, array, range(len(array))))
    return stretches


class ShotDataset(Dataset):
    """A map-style data set of shots. An item holds `frames`, its own index as `shot`, and its film's as `video`.

    Args:
        store: A store made by `ingest`, or a mapping from films' names to uint8 `[shot, 3, h, w, 3]` arrays.
        split: Which of the store's films to take: `all`, `train`, `val` or `test`.
        size: Films differ in shape, so `frames` are squeezed to uint8 `[3, size, size, 3]`, which can be batched.
        transform: Makes `frames` from a shot's keyframes at their stored size instead, as `TwoViews` does.
    """

    def __init__(
        self,
        store: PathLike | FrameStore | Mapping[str, np.ndarray],
        split: str = "all",
        size: int = 224,
        transform: Callable[[Keyframes], Any] | None = None,
    ) -> None:
        self.size, self.transform = size, transform
        self._hold(_whole_films(store, split))

    def _hold(self, stretches: list[Stretch]) -> None:
        self.stretches = stretches
        self._firsts = np.cumsum([0, *map(len, stretches)])

    def of(self, stretches: list[Stretch]) -> "ShotDataset":
        """The same kind of data set, over other shots."""
        other = copy.copy(self)
        other._hold(stretches)
        return other

    @property
    def names(self) -> list[str]:
        """The name of each `video`."""
        return [stretch.name for stretch in self.stretches]

    @property
    def fingerprint(self) -> str:
        return digest([stretch.fingerprint() for stretch in self.stretches])

    def __len__(self) -> int:
        return int(self._firsts[-1])

    def videos(self, shots: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._firsts, shots, "right") - 1

    def keyframes(self, shots: np.ndarray) -> Iterator[Keyframes]:
        """Each run of consecutive shots is read at once."""
        breaks = (np.diff(shots) != 1) | (np.diff(self.videos(shots)) != 0)
        for run in np.split(shots, np.flatnonzero(breaks) + 1):
            video = int(self.videos(run[0]))
            start = int(run[0] - self._firsts[video])
            yield from self.stretches[video].part(start, start + len(run)).keyframes()

    def __getitem__(self, index: int) -> dict[str, Any]:
        shots = np.array([range(len(self))[index]])
        (keyframes,) = self.keyframes(shots)
        if self.transform:
            frames = self.transform(keyframes)
        else:
            frames = torch.from_numpy(np.stack([resize(frame, self.size, self.size) for frame in keyframes]))
        return {"frames": frames, "shot": int(shots[0]), "video": int(self.videos(shots)[0])}
