"""What one corrected episode teaches about the rest of a generated series, from the videos to the scores.

    python -m tools.studies.series [--marks pause dissolve room]

In each episode the place changes every few shots, whatever the scene. Scenes are marked only by a pause in the sound,
by a dissolve, or by a change in the room's tone, which the default weighs less than a change of place.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import scenessl
from scenessl.encoder.config import QUICK_ENCODER
from tests import media
from tools.measuring import table

MARKS = ["pause", "dissolve", "room"]
EPISODES, SCENES = 4, 10
RATE, SAMPLE_RATE = 10, 48000
DISSOLVE_FRAMES = 8
NEW_PLACE_CHANCE = 0.2


def room_tone(random: np.random.Generator, frames: int, pitch: float) -> np.ndarray:
    """Noise, with a hum above it."""
    times = np.arange(frames * SAMPLE_RATE // RATE) / SAMPLE_RATE
    return (random.normal(0, 0.02, len(times)) + 0.2 * np.sin(2 * np.pi * pitch * times)).astype(np.float32)


def write_episode(folder: Path, number: int, mark: str) -> None:
    random = np.random.default_rng([MARKS.index(mark), number])
    frames: list[np.ndarray] = []
    sounds, starts, tint = [], [], random.uniform(0, 255, 3)
    for scene in range(SCENES):
        before = len(frames)
        for shot in range(random.integers(5, 10)):
            if random.random() < NEW_PLACE_CHANCE:
                tint = random.uniform(0, 255, 3)
            pictures = media.shot(random.integers(2**31), random.integers(25, 45))
            pictures = [(0.6 * picture + 0.4 * tint).astype(np.uint8) for picture in pictures]
            dissolves = mark == "dissolve" and scene and not shot
            frames = media.dissolve(frames, pictures, DISSOLVE_FRAMES) if dissolves else frames + pictures
        sounds.append(room_tone(random, len(frames) - before, random.uniform(100, 4000) if mark == "room" else 200))
        if mark == "pause":
            sounds[-1][-SAMPLE_RATE // 4 :] = 0
        starts.append(before / RATE)
    media.write(folder / f"videos/{number}.mp4", frames, RATE, sound=np.concatenate(sounds))
    np.savetxt(folder / f"labels/{number}.txt", starts, "%.1f")


def measure(folder: Path, mark: str) -> tuple[str, float, float]:
    for part in ("videos", "labels"):
        (folder / part).mkdir(parents=True)
    for number in range(EPISODES):
        write_episode(folder, number, mark)
    corrected, *others = (
        outcome.output for outcome in scenessl.embed(folder / "videos", folder / "features", QUICK_ENCODER)
    )
    head = scenessl.finetune(corrected, folder / "labels", folder / "head").run
    scores = []
    for name, given in (("before", None), ("after", head)):
        scenessl.segment(others, folder / name, head=given)
        scores.append(100 * scenessl.evaluate("scenes", folder / name, folder / "labels")["ap_per_video"])
    return mark, *scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--marks", nargs="+", choices=MARKS, default=MARKS)
    marks = parser.parse_args().marks
    with tempfile.TemporaryDirectory() as scratch:
        rows = (measure(Path(scratch) / mark, mark) for mark in marks)
        table(["Scenes marked by", "AP by default", "AP after one corrected episode"], rows)
