"""Checks `actions locate --classes`, beside the paper's recipe.

python -m tools.studies.t3al shares VIDEO... --classes skiing cooking    # how much of each video each class marks
python -m tools.studies.t3al map VIDEO LABELS     # mAP, given a label for every frame, as GTEA has
python -m tools.studies.t3al time VIDEO --classes running eating

A VIDEO may also be its features from SigLIP, except for `time`.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import scenessl
from scenessl.core.spans import runs
from scenessl.datasets.frame_labels import read_frame_labels
from tools.measuring import SCENESSL, machine, table, timed

CAPTIONER = "HuggingFaceTB/SmolVLM-256M-Instruct"
DEFAULT, PAPER = "the default", "the paper's recipe, without captions"
VARIANTS: dict[str, dict[str, Any]] = {
    DEFAULT: {},
    "the default, without adaptation": {"steps": 0},
    "the default, with captions": {"captioner": CAPTIONER},
    PAPER: {"config": "t3al", "captioner": None},
    "the paper's recipe": {"config": "t3al"},
}


def locate(videos: list[Path], classes: list[str], variant: str, folder: Path) -> list[scenessl.Actions]:
    outcomes = scenessl.locate_actions(videos, folder / "found", classes=classes, formats=[], **VARIANTS[variant])
    return [scenessl.read_actions(outcome.output) for outcome in outcomes]


def shares(videos: list[Path], classes: list[str], folder: Path) -> Iterator[list[object]]:
    for variant in (DEFAULT, PAPER):
        for found in locate(videos, classes, variant, folder):
            labels, seconds = np.array(found.segments.labels, str), np.reshape(found.segments.seconds, (-1, 2))
            marked = [float(100 * np.diff(seconds[labels == name]).sum() / found.duration) for name in classes]
            yield [variant, Path(found.source.path).stem, *marked]


def precisions(video: Path, label_file: Path, folder: Path) -> Iterator[list[object]]:
    labels = read_frame_labels(label_file)
    classes = sorted(set(labels) - {"background"})
    for variant in VARIANTS:
        (found,) = locate([video], classes, variant, folder)
        fps, truth = float(found.source.rate), folder / "truth.csv"
        actions = [(start, end) for start, end in runs(labels) if labels[start] in classes]
        truth.write_text("".join(f"{video.stem},{start / fps},{end / fps},{labels[start]}\n" for start, end in actions))
        scores = scenessl.evaluate("detections", folder / "found", truth, thresholds=[0.1, 0.3, 0.5])["map_at"]
        found_classes = ", ".join(sorted(set(found.segments.labels)))
        yield [variant, found_classes, len(found.segments), *(100 * score for score in scores.values())]


def times(video: Path, classes: list[str], folder: Path) -> Iterator[list[object]]:
    for name, recipe in ((DEFAULT, []), ("the paper's recipe", ["--config", "t3al"])):
        output = folder / f"found{len(recipe)}"
        yield [
            name,
            *timed([*SCENESSL, "actions", "locate", video, "--output", output, *recipe, "--classes", *classes]),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=["shares", "map", "time"])
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--classes", nargs="+", default=["running", "eating"])
    options = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        files, classes, folder = options.files, options.classes, Path(scratch)
        if options.check == "shares":
            table(["", "Video", *(f"{name}, %" for name in classes)], shares(files, classes, folder))
        elif options.check == "map":
            table(["", "Classes found", "Segments", "mAP at 0.1", "0.3", "0.5"], precisions(*files, folder))
        else:
            table(["", "Seconds", "Peak MB"], times(files[0], classes, folder))


if __name__ == "__main__":
    main()
