"""Writes generated films in the layout of a MovieNet download with scene318 beside it, quirks included.

python -m tools.generated_movienet ROOT [--films TRAIN VAL TEST]
"""

import argparse
import json
import shutil
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from scenessl.datasets import generated
from scenessl.runtime.images import encode_jpeg

FPS = 24


def write_movienet(
    root: Path, films: Sequence[int] = (40, 8, 8), scenes: int = 12, lines: int = 96, quirks: bool = True
) -> dict[str, list[str]]:
    """Returns the splits. Film n is drawn from seed 1000 + n, so the corpus is the same everywhere."""
    names = [f"tt{9_000_000 + number}" for number in range(sum(films))]
    train, val, _ = films
    splits = {"train": names[:train], "val": names[train : train + val], "test": names[train + val :]}
    for folder in ("240P", "shot", "scene318/label318", "scene318/shot_movie318", "scene318/meta"):
        (root / folder).mkdir(parents=True)
    for number, name in enumerate(names):
        script = generated.write_script(1000 + number, scenes)
        edges = np.cumsum([0, *generated.frame_counts(script, FPS)]).tolist()
        shot_list = "\n".join(_shot_row(start, end - 1) for start, end in pairwise(edges))
        for folder in ("shot", "scene318/shot_movie318"):
            (root / folder / f"{name}.txt").write_text(shot_list)
        labels = np.diff([shot.scene for shot in script]).tolist()
        folder = root / "240P" / name
        folder.mkdir()
        # Black bars were cropped from the real films, so their widths differ.
        cropped = (number % 3) * lines // 6 if quirks else 0
        for shot, scripted in enumerate(script):
            for frame, image in enumerate(generated.keyframes(scripted, lines)):
                image = image[:, : image.shape[1] - cropped]
                (folder / f"shot_{shot:04}_img_{frame}.jpg").write_bytes(encode_jpeg(image))
        if quirks:
            labels = _add_quirks(folder, labels, number, name == splits["test"][0])
        text = "\n".join(f"{shot:04} {label}" for shot, label in enumerate(labels))
        ending = "\n" if number % 2 else ""
        (root / "scene318/label318" / f"{name}.txt").write_text(text + ending)
    (root / "movie1K.split.v1.json").write_text(json.dumps(splits | {"full": names}))
    (root / "scene318/meta/split318.json").write_text(json.dumps(splits | {"all": names}))
    (root / "movie1K.video_info.v1.json").write_text(json.dumps({name: {"fps": 23.976} for name in names}))
    return splits


def _shot_row(first: int, last: int) -> str:
    """A shot's first and last frames, and its keyframes at the quarter points."""
    quarter = (last - first) // 4
    return f"{first} {last} {first + quarter} {first + 2 * quarter} {first + 3 * quarter}"


def _add_quirks(folder: Path, labels: list[int], number: int, first_test: bool) -> list[int]:
    labels[labels.index(1)] = -1
    if number == 1:  # one keyframe missing, and none at all for the last two shots
        for path in [folder / "shot_0003_img_1.jpg", *sorted(folder.iterdir())[-6:]]:
            path.unlink()
    if number % 2:
        shutil.make_archive(str(folder), "zip" if number == 3 else "tar", folder.parent, folder.name)
        shutil.rmtree(folder)
    if number == 0:  # a row too many, and below, one too few
        return [*labels, -1]
    return labels[:-1] if first_test else labels


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("root", type=Path)
    parser.add_argument("--films", type=int, nargs=3, default=(40, 8, 8))
    arguments = parser.parse_args()
    write_movienet(arguments.root, arguments.films)
