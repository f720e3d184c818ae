"""Makes short videos of each kind of difficult footage from real films, and counts those that the detector gets right.

    python -m tools.studies.difficult_footage FILM... [--count 20] [--seed N] [--errors]

The films should have about 24 frames a second. Their takes are the shots that the detector finds at a high
sensitivity. The effects are generated, and share no code with the detector's training clips.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from numpy.random import Generator

from scenessl.video.detector import DEFAULT_SENSITIVITY
from tests import media
from tools.measuring import table
from tools.studies.shots import Truth, detect, scored

WIDTH, HEIGHT, RATE = 192, 108, 24
TAKE_SENSITIVITY = 0.8
TAKE_MARGIN = 3  # frames left out at each end
LEAST_CONTRAST = 20  # grey levels of deviation in a take's middle frame, which leaves out blanks and most credits
# A jump counts if it changes this share of the pixels by this much, and is this many times the steps beside it.
JUMP_SHARE, JUMP_LEVELS, JUMP_RATIO = 0.08, 20, 2.2
STILL_CAMERA_LEVELS = 8  # by which the median pixel may change

Takes = list[np.ndarray]


class Video(NamedTuple):
    frames: np.ndarray
    transitions: list[tuple[int, int]]


def takes_of(film: Path) -> Takes:
    with av.open(film) as container:
        frames = np.array(
            [one.to_ndarray(width=WIDTH, height=HEIGHT, format="rgb24") for one in container.decode(video=0)]
        )
    timeline = detect(film, TAKE_SENSITIVITY)
    spans = [
        transition.frames or (start, start) for transition, (start, _) in zip(timeline.transitions, timeline.frames)
    ]
    takes = []
    for (_, start), (end, _) in pairwise(spans):
        take = frames[start + TAKE_MARGIN : max(end - TAKE_MARGIN, 0)]
        if len(take) and take[len(take) // 2].std() > LEAST_CONTRAST and take.mean() > LEAST_CONTRAST:
            takes.append(take)
    return takes


def excerpt(random: Generator, take: np.ndarray, length: int) -> np.ndarray:
    start = random.integers(len(take) - length + 1)
    return take[start : start + length].astype(np.float32)


def three_shots(random: Generator, takes: Takes) -> Takes:
    long_enough = [take for take in takes if len(take) >= 3 * RATE]
    chosen = random.choice(len(long_enough), 3, replace=False)
    return [excerpt(random, long_enough[number], random.integers(2 * RATE, 3 * RATE)) for number in chosen]


def joined(shots: Takes) -> Video:
    cuts = np.cumsum([len(shot) for shot in shots[:-1]]).tolist()
    return Video(np.concatenate(shots), [(cut, cut) for cut in cuts])


def jump_cut(random: Generator, takes: Takes) -> Video:
    """A plainly visible one, before a still camera."""
    while True:
        take, gap = takes[random.integers(len(takes))], random.integers(20, 60)
        if len(take) < 2 * RATE + gap:
            continue
        whole = excerpt(random, take, 2 * RATE + gap)
        video = joined([whole[:RATE], whole[-RATE:]])
        steps = np.abs(np.diff(video.frames[RATE - 3 : RATE + 3], axis=0)).mean(axis=-1)
        jump, beside = steps[2], np.delete(steps, 2, axis=0).mean(axis=(1, 2))
        is_visible = (jump > JUMP_LEVELS).mean() > JUMP_SHARE and jump.mean() > JUMP_RATIO * beside.max()
        if is_visible and np.median(jump) < STILL_CAMERA_LEVELS:
            return video


def repeated_frames(random: Generator, takes: Takes) -> Video:
    hold = random.integers(3, 6)
    return joined([shot[::hold].repeat(hold, axis=0) for shot in three_shots(random, takes)])


def moving_edge(random: Generator, takes: Takes, pushes: bool) -> Video:
    first, old, new = three_shots(random, takes)
    length = random.integers(8, 20) if pushes else random.integers(12, 30)
    mixed = []
    for step, (before, after) in enumerate(zip(old[-length:], new)):
        gone = round(WIDTH * step / length)
        parts = (before[:, gone:], after[:, :gone]) if pushes else (after[:, :gone], before[:, gone:])
        mixed.append(np.hstack(parts))
    start = len(first) + len(old) - length
    frames = np.concatenate([first, old[:-length], mixed, new[length:]])
    return Video(frames, [(len(first), len(first)), (start, start + length)])


def strobe(random: Generator, takes: Takes) -> Video:
    video = joined(three_shots(random, takes))
    period = random.integers(3, 9)
    is_lit = np.arange(len(video.frames)) % period < random.integers(1, period // 2 + 1)
    video.frames[is_lit] = video.frames[is_lit] * random.uniform(1, 1.8) + random.uniform(30, 110)
    video.frames[~is_lit] *= random.uniform(0.4, 1)
    return video


def stage_lights(random: Generator, takes: Takes) -> Video:
    video = joined(three_shots(random, takes))
    beat = random.integers(8, 17)
    for number, start in enumerate(range(0, len(video.frames), beat)):
        gains = random.uniform(0.25, 1.3, 3)
        gains[number % 3] = 1.3
        video.frames[start : start + beat] *= gains
    return video


def old_film(random: Generator, takes: Takes) -> Video:
    video = joined(three_shots(random, takes))
    for frame in video.frames:
        grey = frame.mean(axis=-1) * random.uniform(0.8, 1.2) + random.normal(random.normal(0, 12), 8, (HEIGHT, WIDTH))
        grey[:, random.integers(WIDTH)] = 230  # a scratch
        frame[:] = np.roll(grey, random.integers(-1, 2, 2), axis=(0, 1))[..., None]
    return video


def snow(random: Generator, takes: Takes) -> Video:
    shots = three_shots(random, takes)
    shots[1][:] = random.normal(128, random.uniform(20, 70), (len(shots[1]), HEIGHT, WIDTH, 1))
    return joined(shots)


def darkness(random: Generator, takes: Takes) -> Video:
    """With a shot of about a quarter of a second in the middle."""
    first, middle, last = three_shots(random, takes)
    gain = random.uniform(0.1, 0.25)
    return joined([gain * shot for shot in (first, middle[: random.integers(4, 9)], last)])


KINDS: dict[str, Callable[[Generator, Takes], Video]] = {
    "a jump cut": jump_cut,
    "repeated frames": repeated_frames,
    "a wipe": partial(moving_edge, pushes=False),
    "a push": partial(moving_edge, pushes=True),
    "a strobe": strobe,
    "stage lights": stage_lights,
    "old film": old_film,
    "snow": snow,
    "quick cuts in darkness": darkness,
}


def write_videos(folder: Path, kind: str, takes: Takes, count: int, seed: int) -> dict[Path, Truth]:
    truths = {}
    for number in range(count):
        video = KINDS[kind](np.random.default_rng([seed, list(KINDS).index(kind), number]), takes)
        path = media.write(folder / f"{kind} {number}.mp4", video.frames.clip(0, 255).astype(np.uint8), RATE)
        truths[path] = Truth(video.transitions, tolerance=0)
    return truths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("films", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=20, help="videos of each kind")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--errors", action="store_true", help="list the frames of misses and of false finds")
    arguments = parser.parse_args()
    takes = [take for film in arguments.films for take in takes_of(film)]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for kind in KINDS:
            truths = write_videos(Path(scratch), kind, takes, arguments.count, arguments.seed)
            videos = [(path, detect(path, DEFAULT_SENSITIVITY), truth) for path, truth in truths.items()]
            rows.append(scored(kind, videos, arguments.errors))
    table(["Kind", "Videos with no error", "Found", "Missed", "False", "F1"], rows)


if __name__ == "__main__":
    main()
