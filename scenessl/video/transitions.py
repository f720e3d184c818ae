"""Cuts, fades and dissolves in a run of thumbnails.

Every measure is a ratio to the picture's own contrast, so one setting serves bright, dark and monochrome footage.
"""

from functools import cache
from itertools import pairwise, repeat

import cv2
import numpy as np

CONTEXT_SECONDS = 5
"""No decision depends on frames further away than this."""

_NOISE = 1.5  # grey levels of contrast that compression alone can make
_CUT_FLOOR = 0.08  # the smallest distance that can be a cut, in a still picture
_CUT_RATIO = 2.0  # how far a small cut must exceed the motion around it
_BESIDE = 1.5  # how far any cut must exceed the steps next to it
_UNRELATED = 0.45  # the distance between pictures that have nothing in common
_SAME = 0.33  # the distance that motion during a flash can leave
_ALIKE = 0.6  # the correlation of detail above which two frames are one picture
_RELIT = 0.45  # the same, where the light has changed too
_FLASH_SECONDS = 0.17
_ABRUPT = 0.6  # no step inside a dissolve is this large
_DISSOLVE_SECONDS = (0.06, 0.12, 0.18, 0.25, 0.35, 0.5, 0.7, 1.0, 1.4)  # half lengths
_DISSOLVE_DOUBT = 1.05  # a perfect dissolve between still pictures has a doubt of 0.5
_BLANK = 0.2  # of the contrast nearby


def find_transitions(thumbnails: np.ndarray, fps: float) -> list[int]:
    """The frames at which new shots start, given `[frame, 3, h, w]` YUV thumbnails.

    A gradual transition gives one start, in its middle.
    """
    if len(thumbnails) < 2:
        return []
    run = _Run(thumbnails, fps)
    cuts = run.cuts()
    starts = set(cuts)
    taken = np.zeros(len(thumbnails) + 1, bool)
    taken[cuts] = True
    for first, middle, last in run.fades():
        near = 0 if middle is None else run.frames(0.25)
        inside = [cut for cut in cuts if first - near <= cut <= last + near]
        # A fast fade looks like a cut or two as well, and one boundary is enough.
        starts.difference_update(inside)
        if middle is not None:
            starts.add(max(inside, key=lambda cut: run.steps[cut]) if inside else middle)
        taken[first : last + 1] = True
    return sorted(starts.union(run.dissolves(taken)))


class _Run:
    def __init__(self, thumbnails: np.ndarray, fps: float) -> None:
        self.fps = fps
        self.count = len(thumbnails)
        self.yuv = _inside_bars(thumbnails)
        count, _, height, width = self.yuv.shape
        planes = self.yuv.reshape(-1, width)
        half = cv2.resize(planes, (width // 2, len(planes) // 2)).reshape(count, 3, -1).astype(np.float32)
        coarse = cv2.resize(planes, (16, count * 3 * 9), interpolation=cv2.INTER_AREA)
        self.coarse = coarse.reshape(count, -1).astype(np.float32)
        centred = half - half.mean(axis=2, keepdims=True)
        self.contrast = np.abs(centred, out=centred).mean(axis=2).sum(axis=1)
        # steps[t] is how much frame t differs from frame t - 1, with no allowance for motion.
        change = cv2.absdiff(half[1:].reshape(count - 1, -1), half[:-1].reshape(count - 1, -1)).mean(axis=1) * 3
        self.steps = np.append(np.zeros(1), change / (self.contrast[1:] + self.contrast[:-1] + 2 * _NOISE))
        # Fine detail: motion soon decorrelates it, and a dissolve halves its energy.
        luma = self.yuv[:, 0].reshape(-1, width)
        across = cv2.subtract(luma[:, 1:], luma[:, :-1], dtype=cv2.CV_32F).reshape(count, height, -1)[:, ::2]
        down = np.subtract(self.yuv[:, 0, 1:, ::2], self.yuv[:, 0, :-1, ::2], dtype=np.float32)
        self.detail = np.concatenate([across.reshape(count, -1), down.reshape(count, -1)], axis=1)
        self.energy = np.vecdot(self.detail, self.detail)
        self._distances: dict[tuple[int, int], float] = {}

    def frames(self, seconds: float) -> int:
        return max(round(seconds * self.fps), 1)

    def distance(self, a: int, b: int) -> float:
        """What motion cannot explain of the difference between two frames: 0 for none, about 0.5 if unrelated."""
        a, b = max(a, 0), min(b, self.count - 1)
        if (a, b) not in self._distances:
            residual = _unexplained(self.yuv[a], self.yuv[b])
            self._distances[a, b] = residual / (self.contrast[a] + self.contrast[b] + 2 * _NOISE)
        return self._distances[a, b]

    def likeness(self, a: int, b: int) -> float:
        """The correlation of two frames' detail, which a change of light leaves high."""
        floor = _NOISE * self.detail.shape[1]
        return float(self.detail[a] @ self.detail[b] / np.sqrt((self.energy[a] + floor) * (self.energy[b] + floor)))

    def cuts(self) -> list[int]:
        large = np.flatnonzero(self.steps > _CUT_FLOOR).tolist()
        found = {frame for frame in large if self._stands_out(frame, frame) and not self._is_flash(frame - 1, frame)}
        # A cut may take two steps: interlacing and rate conversion leave a blended frame in it.
        for first, last in pairwise(large):
            free = last == first + 1 and found.isdisjoint(range(first - 1, last + 2))
            if free and self._stands_out(first, last) and not self._is_flash(first - 1, last):
                found.add(max(first, last, key=self._jump))
        return sorted(found)

    def _jump(self, frame: int) -> float:
        return self.distance(frame - 1, frame)

    def _stands_out(self, first: int, last: int) -> bool:
        """Whether the steps into the frames from `first` to `last` are more than the motion around accounts for."""
        step = self.steps[first : last + 1].min()
        beside = []
        for others in (range(first - 1, first - 4, -1), range(last + 1, last + 4)):
            # Repeated frames say nothing about motion.
            beside += [other for other in others if 0 < other < self.count and self.steps[other] > 0.04 * step][:1]
        if step <= _CUT_FLOOR or any(step < 1.2 * self.steps[other] for other in beside):
            return False
        jump = self.distance(first - 1, last)
        if jump < _BESIDE * (1 + last - first) * max(map(self._jump, beside), default=0.0):
            return False
        # A jump between unrelated pictures need only beat its neighbours, so that rapid cuts are found.
        if jump > _UNRELATED or last > first:
            return jump > _UNRELATED
        # A smaller one must beat the half second each way, bar three steps that may be cuts or flashes themselves.
        around = np.arange(max(first - self.frames(0.5), 1), min(first + self.frames(0.5) + 1, self.count))
        around = around[around != first]
        busy = around[np.argsort(-self.steps[around])][3:5].tolist()
        # An encoder's keyframe renews all the noise at once, which in a dull, still picture looks like a small cut.
        noise = 2 * _NOISE / (self.contrast[first - 1] + self.contrast[first] + 2 * _NOISE)
        return jump > max(_CUT_FLOOR, noise) + _CUT_RATIO * max(map(self._jump, busy), default=0.0)

    def _is_flash(self, before: int, after: int) -> bool:
        """Whether only the light changes, or the picture comes back at once, as when something passes the lens."""
        near = min(0.55 * self.distance(before, after), _SAME)
        return self._relit(before, after) or any(
            a >= 0 and b < self.count and self.distance(a, b) < near
            for length in range(1, self.frames(_FLASH_SECONDS) + 1)
            for a, b in ((before, after + length), (before - length, after))
        )

    def _relit(self, a: int, b: int) -> bool:
        """Whether two frames are one picture in stronger or weaker light."""
        pair = self.yuv[[a, b], 0].astype(np.float32)
        change = pair[0] - pair[1]
        size = np.abs(change)
        if abs(change.sum()) <= 0.85 * size.sum():
            return False
        # Only what changed is compared, or a caption that stays through a cut would make the two alike.
        changed = (size > 0.25 * size.mean()).astype(np.uint8)
        inside = cv2.erode(changed, np.ones((3, 3), np.uint8))[:-1, :-1] > 0
        first, second = ((pair[:, 1:, :-1] + pair[:, :-1, 1:] - 2 * pair[:, :-1, :-1]) * inside).reshape(2, -1)
        floor = 0.3 * _NOISE * inside.sum() + 1
        return bool(first @ second > _RELIT * np.sqrt((first @ first + floor) * (second @ second + floor)))

    def fades(self) -> list[tuple[int, int | None, int]]:
        """The first frame, the new shot's start and the last frame of each passage through a blank picture.

        There is no start where the same picture comes back, or where nothing comes before or after.
        """
        reach = self.frames(2)
        padded = np.pad(self.contrast, reach, mode="edge")
        nearby = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1).max(axis=1)
        blank = (self.contrast < np.minimum(_BLANK * nearby, 4 * _NOISE)) & (nearby > 2 * _NOISE)
        blank |= self.contrast < 0.3 * _NOISE
        edges = np.flatnonzero(np.diff(blank, prepend=False, append=False)).reshape(-1, 2).tolist()
        found: list[tuple[int, int | None, int]] = []
        for start, end in edges:
            first, last = self._ramp(start, -1), self._ramp(end - 1, 1)
            fades_out, fades_in = (
                abs(edge - top) > 1 and self.contrast[edge] < 0.75 * self.contrast[top]
                for edge, top in ((max(start - 1, 0), first), (min(end, self.count - 1), last))
            )
            # A few blank frames between two cuts are one transition too.
            brief = end - start <= self.frames(0.25) and start > 0 and end < self.count
            if not (fades_out or fades_in or brief):
                continue
            first, last = first if fades_out else start - brief, last if fades_in else end
            if end - start > self.frames(1.5) or start == 0 or end == self.count:
                # A long blank is a shot of its own, unless the film opens or closes on it.
                if fades_out:
                    found.append((first, start if end < self.count else None, min(start + self.frames(1), end)))
                if fades_in:
                    found.append((max(end - self.frames(1), start), end if start > 0 else None, last))
            else:
                comes_back = last - first < self.frames(0.7) and self.distance(first, last) < _SAME
                found.append((first, None if comes_back else (start + end) // 2, last))
        return found

    def _ramp(self, frame: int, direction: int) -> int:
        """The frame at which contrast stops rising, going one way from a blank frame."""
        patience = self.frames(0.12)
        top = frame
        for other in range(frame + direction, frame + direction * self.frames(2.5), direction):
            if not 0 <= other < self.count or abs(other - top) > patience:
                break
            if self.contrast[other] > self.contrast[top] * (1 + 0.3 / self.fps * abs(other - top)):
                abrupt = self.steps[max(other, other - direction)] > 0.3 and self.contrast[top] > 4 * _NOISE
                if abrupt and self.likeness(other, other - direction) < 0.3:
                    break  # a cut to a livelier shot, not more of the fade
                top = other
        return top

    def dissolves(self, taken: np.ndarray) -> list[int]:
        """Frames that are an even mix of an earlier and a later frame, where those two are different pictures.

        Motion within a shot can look like a mix when seen coarsely, but it does not also thin out the detail.
        """
        energy = self.energy + 0.1 * _NOISE * self.detail.shape[1]
        breaks = np.cumsum(taken[:-1] | (self.steps > _ABRUPT))
        candidates: list[tuple[float, int, int]] = []
        for half in sorted({self.frames(seconds) for seconds in _DISSOLVE_SECONDS}):
            middle = np.arange(half, self.count - half, max(half // 6, 1))
            dip = 2 * energy[middle] / (energy[middle - half] + energy[middle + half])
            ends = np.sort([self.contrast[middle - half], self.contrast[middle + half]], axis=0)
            possible = (dip < 0.92) & (breaks[middle + half] == breaks[middle - half]) & (ends[0] > _BLANK * ends[1])
            middle, dip = middle[possible], dip[possible]
            change = self.coarse[middle + half] - self.coarse[middle - half]
            so_far = self.coarse[middle] - self.coarse[middle - half]
            size = np.vecdot(change, change) + 1e-3
            share = np.vecdot(so_far, change) / size
            misfit = np.sqrt(np.maximum(np.vecdot(so_far, so_far) / size - share**2, 0))
            doubt = misfit + np.abs(share - 0.5) + np.maximum(dip, 0.5)
            likely = doubt < _DISSOLVE_DOUBT
            candidates += zip(doubt[likely].tolist(), middle[likely].tolist(), repeat(half))
        found = []
        busy = np.zeros(self.count, bool)
        for doubted, frame, half in sorted(candidates):
            first, last = frame - half, frame + half
            if busy[first : last + 1].any() or self.likeness(first, last) > _ALIKE:
                continue
            if doubted + 1.5 * max(_UNRELATED - self.distance(first, last), 0) < _DISSOLVE_DOUBT:
                found.append(frame)
                busy[max(first - half // 2, 0) : last + half // 2 + 1] = True
        return found


def _inside_bars(thumbnails: np.ndarray) -> np.ndarray:
    """Crops the rows and columns that are black throughout, to an even size."""
    lit = thumbnails[:, 0].max(axis=0) > 20
    spans = []
    for axis in (1, 0):
        places = np.flatnonzero(lit.any(axis=axis))
        # The outermost lit line is partly bar, and the edge that it makes never changes.
        first, end = (places[0], places[-1] + 1) if len(places) >= 12 else (0, lit.shape[1 - axis])
        first, end = first + (first > 0), end - (end < lit.shape[1 - axis])
        spans.append(slice(first, end - (end - first) % 2))
    return np.ascontiguousarray(thumbnails[:, :, spans[0], spans[1]])


def _unexplained(a: np.ndarray, b: np.ndarray, reach: int = 4, block: int = 8) -> float:
    """The mean difference between two `[3, h, w]` frames, once each block of `b` has found its best match in `a`."""
    _, height, width = a.shape
    span = 2 * reach + 1
    stride = width + 2 * reach
    # In flattened padded planes a shift is an offset, so every shift is compared in one long contiguous pass.
    first, second = np.zeros((2, 3, height + span, stride), np.uint8)
    for plane, padded in zip(a, first):
        cv2.copyMakeBorder(plane, reach, reach + 1, reach, reach, cv2.BORDER_REPLICATE, padded)
    second[:, :height, :width] = b
    size = height * stride
    shifted = np.ndarray((3, span, span, size), np.uint8, first, 0, (first[0].size, stride, 1, 1))
    y, u, v = (
        cv2.absdiff(plane.reshape(-1, size), cv2.repeat(target.reshape(1, -1)[:, :size], span * span, 1))
        for plane, target in zip(shifted, second)
    )
    error = cv2.add(y, cv2.add(u, v)).reshape(span * span, height, stride).astype(np.float32)
    blocks = _block_sums(height, height, block).T @ error @ _block_sums(stride, width, block)
    return float(blocks.min(axis=0).sum()) / (height * width)


@cache
def _block_sums(length: int, used: int, block: int) -> np.ndarray:
    """The matrix that sums the first `used` of `length` values in runs of `block`."""
    places = np.arange(length)[:, None]
    return ((places // block == np.arange(-(-used // block))) & (places < used)).astype(np.float32)
