"""Splices real shots into test videos with known cuts, dissolves, fades and flashes.

    python tools/splice_transitions.py FILM... --output DIR [--seed N]
    scenessl shots DIR --output FOUND && scenessl evaluate shots FOUND --truth DIR

Each FILM needs a shot list beside it, named `FILM.<anything>shots.txt` or `FILM.<anything>cuts.txt`. The footage is
real; the transitions, and so the labels, are generated.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

SIZE = (320, 180)
FPS = 24
LOOKS = {
    "plain": lambda frame: frame,
    "dark": lambda frame: frame / 6,
    "monochrome": lambda frame: np.repeat(frame.mean(axis=2, keepdims=True), 3, axis=2),
}


def takes(film: Path) -> Iterator[np.ndarray]:
    """Up to six seconds from inside each shot that is long enough and has no fade in it."""
    listed = next(path for kind in ("shots", "cuts") for path in film.parent.glob(f"{film.stem}.*{kind}.txt"))
    starts = [0, *(int(line.split()[0]) for line in listed.read_text().splitlines() if line.strip())]
    with av.open(film) as container:
        frames = [frame.reformat(*SIZE, "rgb24").to_ndarray() for frame in container.decode(video=0)]
    for start, end in zip(starts, [*starts[1:], len(frames)]):
        take = frames[start + 3 : min(end - 3, start + 6 * FPS)]
        contrast = [frame[::4, ::4].std() for frame in take]
        if len(take) >= 2 * FPS and min(contrast) > max(10, 0.6 * max(contrast)):
            yield np.stack(take)


def splice(chosen: list[np.ndarray], random: np.random.Generator) -> tuple[list[np.ndarray], list[str]]:
    frames: list[np.ndarray] = []
    labels = []
    room = 0
    for take in chosen:
        take = take.astype(np.float32)
        kind = random.choice(["cut", "dissolve", "fade"], p=[0.4, 0.4, 0.2])
        length = min(int(random.integers(6, 49)), room, len(take) // 2 - 4)
        if random.random() < 0.25:
            flash = slice(len(take) // 2, len(take) // 2 + int(random.integers(1, 4)))
            take[flash] = np.minimum(take[flash] * random.uniform(1.5, 3) + random.uniform(20, 160), 255)
        ramp = np.arange(1, length + 1, dtype=np.float32)[:, None, None, None] / (length + 1)
        room = len(take) // 2 - 4
        if frames and kind == "cut":
            labels.append(str(len(frames)))
        elif frames and kind == "dissolve":
            labels.append(f"{len(frames) - length}~{len(frames)}")
            frames[-length:] = np.stack(frames[-length:]) * (1 - ramp) + take[:length] * ramp
            take = take[length:]
        elif frames:
            colour, hold = random.choice([0, 0, 255]), int(random.integers(0, 12))
            labels.append(f"{len(frames) - length}~{len(frames) + hold + length}")
            frames[-length:] = np.stack(frames[-length:]) * (1 - ramp) + colour * ramp
            frames += [np.full_like(take[0], colour)] * hold
            take[:length] = take[:length] * ramp + colour * (1 - ramp)
        frames += list(take)
    return frames, labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("films", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(arguments.seed)
    by_film = [list(takes(film)) for film in arguments.films]
    for name, look in LOOKS.items():
        # Every film gives the same number of takes, so that a long one does not decide the score.
        chosen = [own[index] for own in by_film for index in random.permutation(len(own))[:20]]
        frames, labels = splice([chosen[index] for index in random.permutation(len(chosen))], random)
        with av.open(arguments.output / f"{name}.mp4", "w") as container:
            stream = container.add_stream("libx264", FPS, {"preset": "veryfast"}, width=SIZE[0], height=SIZE[1])
            for frame in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(look(frame).round().astype(np.uint8))))
            container.mux(stream.encode())
        (arguments.output / f"{name}.cuts.txt").write_text("\n".join(labels) + "\n")


if __name__ == "__main__":
    main()
