"""Splices real shots into test videos with known cuts, dissolves, fades, wipes and flashes.

    python -m tools.studies.spliced_transitions FILM... --output DIR [--seed N]
    scenessl shots DIR --output FOUND && scenessl evaluate shots FOUND --truth DIR

Each FILM needs a shot list beside it, named `FILM.<anything>shots.txt` or `FILM.<anything>cuts.txt`. The footage is
real; the transitions, and so the labels, are generated. This shares no code with the splicing that the detector is
trained on, and its videos go through a real encoder, so that it can check that splicing.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

WIDTH, HEIGHT = 320, 180
FPS = 24
LOOKS = {
    "plain": lambda frame: frame,
    "dark": lambda frame: frame / 6,
    "monochrome": lambda frame: np.repeat(frame.mean(axis=2, keepdims=True), 3, axis=2),
}
STYLES = {"cut": 0.25, "dissolve": 0.25, "fade": 0.25, "wipe": 0.15, "push": 0.1}
TAKES_A_FILM = 20  # the same for each, so that a long film does not decide the score


class Spliced(NamedTuple):
    kind: str
    first: int
    end: int


def takes(film: Path) -> Iterator[np.ndarray]:
    """Up to six seconds from inside each shot that is long enough and has no fade in it."""
    listed = next(path for kind in ("shots", "cuts") for path in film.parent.glob(f"{film.stem}.*{kind}.txt"))
    starts = [0, *(int(line.split()[0]) for line in listed.read_text().splitlines() if line.strip())]
    with av.open(film) as container:
        frames = [frame.reformat(WIDTH, HEIGHT, "rgb24").to_ndarray() for frame in container.decode(video=0)]
    for start, end in zip(starts, [*starts[1:], len(frames)]):
        take = frames[start + 3 : min(end - 3, start + 6 * FPS)]
        contrast = [frame[::4, ::4].std() for frame in take]
        if len(take) >= 2 * FPS and min(contrast) > max(10, 0.6 * max(contrast)):
            yield np.stack(take)


def joined(style: str, before: np.ndarray, after: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """The frames of a gradual transition from the end of one take to the start of the next."""
    shares = np.arange(1, len(before) + 1, dtype=np.float32) / (len(before) + 1)
    ramp = shares[:, None, None, None]
    if style == "dissolve":
        return list(before * (1 - ramp) + after * ramp)
    if style == "fade":
        colour = np.full_like(before[0], random.choice([0, 0, 255]))
        held = [colour] * int(random.integers(0, 12))
        return [*(before * (1 - ramp) + colour * ramp), *held, *(after * ramp + colour * (1 - ramp))]
    turns = int(random.integers(4))
    frames = []
    for old, new, share in zip(np.rot90(before, turns, (1, 2)), np.rot90(after, turns, (1, 2)), shares):
        edge = round(share * len(old))
        parts = (new[:edge], old[edge:]) if style == "wipe" else (old[edge:], new[:edge])
        frames.append(np.rot90(np.concatenate(parts), -turns))
    return frames


def splice(chosen: list[np.ndarray], random: np.random.Generator) -> tuple[list[np.ndarray], list[Spliced]]:
    frames: list[np.ndarray] = []
    transitions = []
    room = 0
    for take in chosen:
        take = take.astype(np.float32)
        style = str(random.choice(list(STYLES), p=list(STYLES.values())))
        longest = FPS if style == "push" else 2 * FPS
        length = min(int(random.integers(6, longest + 1)), room, len(take) // 2 - 4)
        if random.random() < 0.25:
            flash = slice(len(take) // 2, len(take) // 2 + int(random.integers(1, 4)))
            take[flash] = np.minimum(take[flash] * random.uniform(1.5, 3) + random.uniform(20, 160), 255)
        room = len(take) // 2 - 4
        if frames and style == "cut":
            transitions.append(Spliced("cut", len(frames), len(frames)))
        elif frames:
            first = len(frames) - length
            frames[first:] = joined(style, np.stack(frames[first:]), take[:length], random)
            transitions.append(Spliced("wipe" if style == "push" else style, first, len(frames)))
            take = take[length:]
        frames += list(take)
    return frames, transitions


def write_videos(films: Sequence[Path], output: Path, seed: int) -> dict[Path, list[Spliced]]:
    """One video in each look, with its list of cuts beside it."""
    random = np.random.default_rng(seed)
    by_film = [list(takes(film)) for film in films]
    written = {}
    for name, look in LOOKS.items():
        chosen = [listed[index] for listed in by_film for index in random.permutation(len(listed))[:TAKES_A_FILM]]
        frames, transitions = splice([chosen[index] for index in random.permutation(len(chosen))], random)
        path = output / f"{name}.mp4"
        with av.open(path, "w") as container:
            stream = container.add_stream("libx264", FPS, {"preset": "veryfast"}, width=WIDTH, height=HEIGHT)
            for frame in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(look(frame).round().astype(np.uint8, "C"))))
            container.mux(stream.encode())
        lines = [f"{first}\n" if kind == "cut" else f"{first}~{end}\n" for kind, first, end in transitions]
        (output / f"{name}.cuts.txt").write_text("".join(lines))
        written[path] = transitions
    return written


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("films", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    write_videos(arguments.films, arguments.output, arguments.seed)


if __name__ == "__main__":
    main()
