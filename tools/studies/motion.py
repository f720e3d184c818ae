"""Trains a locator to tell actions from their reverses in GENERATED clips, with the motion stream and without it.

    python -m tools.studies.motion [ENCODER]

A door opens or closes, and a wheel turns one way or the other. Each action is drawn once and played forwards or
backwards at random, so no single frame tells an action from its reverse.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import scenessl
from scenessl.video.encode import write_video

FPS, WIDTH, HEIGHT = 8, 128, 96
PAIRS = {"door": ("opening", "closing"), "wheel": ("turning clockwise", "turning anticlockwise")}


def texture(random: np.random.Generator, width: int, height: int) -> np.ndarray:
    cells = random.integers(0, 120, (height // 6, width // 6, 3)) + random.integers(0, 135, 3)
    return cv2.resize(cells.astype(np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)


def door(random: np.random.Generator, wall: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """It is hinged on its left."""
    left, top, leaf = random.integers(10, 70), random.integers(5, 20), texture(random, 48, 70)
    for share in np.cos(np.linspace(0.5, 1.4, count)):
        frame, width = wall.copy(), round(48 * share)
        frame[top : top + 70, left : left + 44] = 10
        frame[top : top + 70, left : left + width] = cv2.resize(leaf, (width, 70), interpolation=cv2.INTER_AREA)
        yield frame


def wheel(random: np.random.Generator, wall: np.ndarray, count: int) -> Iterator[np.ndarray]:
    centre, face = (int(random.integers(36, 92)), int(random.integers(34, 62))), texture(random, WIDTH, HEIGHT)
    is_wheel = cv2.circle(np.zeros((HEIGHT, WIDTH, 1), np.uint8), centre, 30, 1, -1) > 0
    for degrees in random.uniform(0, 360) + random.uniform(3, 6) * np.arange(count):
        turned = cv2.warpAffine(face, cv2.getRotationMatrix2D(centre, -degrees, 1), (WIDTH, HEIGHT))
        yield np.where(is_wheel, turned, wall)


def generated_clip(seed: int) -> tuple[list[np.ndarray], list[str], list[tuple[float, float]]]:
    """The frames of a door's scene and a wheel's, each still before and after its action; the labels; their times."""
    random, frames, labels, seconds = np.random.default_rng(seed), [], [], []
    for draw in random.permutation([door, wheel]):
        before, count, after = random.integers([4, 12, 4], [12, 20, 12])
        action, is_reversed = list(draw(random, texture(random, WIDTH, HEIGHT), count)), random.integers(2)
        if is_reversed:
            action.reverse()
        labels.append(PAIRS[draw.__name__][is_reversed])
        seconds.append(((len(frames) + before) / FPS, (len(frames) + before + count) / FPS))
        frames += [action[0]] * before + action + [action[-1]] * after
    return frames, labels, seconds


def embedded_clips(count: int, encoder: str | Path, folder: Path) -> list[scenessl.TrainingVideo]:
    clips = [generated_clip(seed) for seed in range(count)]
    paths = [folder / f"{seed:03}.mp4" for seed in range(count)]
    for path, (frames, _, _) in zip(paths, clips):
        write_video(path, frames, FPS)
    outcomes = scenessl.embed(paths, folder / "features", encoder, stride=0.25)
    outputs = {outcome.input.stem: outcome.output for outcome in outcomes}
    return [
        scenessl.TrainingVideo(scenessl.read_features(outputs[path.stem]), labels, seconds)
        for path, (_, labels, seconds) in zip(paths, clips)
    ]


if __name__ == "__main__":
    from tools.measuring import table

    with tempfile.TemporaryDirectory() as scratch:
        videos = embedded_clips(60, sys.argv[1] if sys.argv[1:] else "resnet18.a1_in1k@128x96", Path(scratch))
    rows = []
    for motion in (False, True):
        locator = scenessl.train_locator(videos, "actionformer", motion=motion, held_out=0.4, steps=200)
        precisions = locator.summary["check"]["ap_by_class"]
        rows.append([motion, *(100 * precision for precision in precisions.values())])
    table(["Motion", *precisions], rows)
