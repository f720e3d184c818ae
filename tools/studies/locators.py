"""Scores the trained locators, and their ablations, beside a baseline that knows only the training labels.

    python -m tools.studies.locators weizmann FOLDER    # the nine people's .npz files, with `features` and `labels`
    python -m tools.studies.locators mad FOLDER         # twelve people's, two files each

Both data sets have ten trimmed actions, so untrimmed videos are spliced from them: six actions are classes and four
are background, in a random order. The people who are tested on are never trained on.
"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import scenessl
from scenessl.actions.checking import Priors, detection_precisions
from scenessl.actions.corpus import Corpus, build_corpus
from scenessl.core.spans import runs
from tools.measuring import machine, table


@dataclass(frozen=True)
class DataSet:
    fps: int
    classes: list[int]
    background: list[int]
    training_files: int
    videos_a_file: int


DATA_SETS = {
    "weizmann": DataSet(25, [9, 5, 8, 1, 2, 3], [6, 10, 7, 4], training_files=6, videos_a_file=12),
    "mad": DataSet(15, [2, 3, 5, 6, 8, 9], [1, 4, 7, 10], training_files=14, videos_a_file=6),
}
PROPOSALS, CLASSIFICATION = {"scnn.proposal_threshold": 0.7}, {"scnn.classification": True}
PAPERS_BACKGROUND = {"scnn.background": 0.3, "scnn.background_share": None}
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "actionformer": ("actionformer", {}),
    "actionformer, with attention": ("actionformer", {"actionformer.attention": 19}),
    "backtal": ("backtal", {}),
    "backtal, without centring": ("backtal", {"centring": 0}),
    "backtal, with affinity": ("backtal", {"backtal.affinity_weight": 0.8, "backtal.affinity_convolution": True}),
    "backtal, without clicks": ("backtal", {"simulate_clicks": False}),
    "scnn": ("scnn", {}),
    "scnn, with proposals": ("scnn", PROPOSALS),
    "scnn, with classification": ("scnn", CLASSIFICATION),
    "scnn, without the overlap loss": ("scnn", {"scnn.overlap_weight": 0}),
    "scnn, with the paper's background": ("scnn", PAPERS_BACKGROUND),
    "scnn, with the paper's background and stages": ("scnn", PAPERS_BACKGROUND | PROPOSALS | CLASSIFICATION),
}


def spliced_video(clips: dict[int, np.ndarray], data: DataSet, random: np.random.Generator) -> scenessl.TrainingVideo:
    """Three actions, with one to three clips of background before, between and after them."""
    background = [label for label in data.background if label in clips]
    plan = []
    for action in [*random.choice(data.classes, 3, replace=False), None]:
        plan += [*random.choice(background, random.integers(1, 4), replace=False), action]
    # Clips are cropped, so that a class is not known by its length.
    parts = [clips[label][random.integers(len(clips[label]) // 3) :] for label in plan[:-1]]
    edges = np.cumsum([0, *map(len, parts)]) / data.fps
    places = [place for place, label in enumerate(plan) if label in data.classes]
    features = scenessl.Features.of(np.vstack(parts), 1 / data.fps)
    labels = [f"action {plan[place]}" for place in places]
    return scenessl.TrainingVideo(features, labels, [edges[place : place + 2] for place in places])


def spliced_videos(folder: Path, data: DataSet) -> list[scenessl.TrainingVideo]:
    random, videos = np.random.default_rng(0), []
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as arrays:
            features, labels = arrays["features"], arrays["labels"].ravel()
        clips = {int(labels[start]): features[start:end] for start, end in runs(labels)}
        videos += [spliced_video(clips, data, random) for _ in range(data.videos_a_file)]
    return videos


def percentages(found: list[scenessl.Spans], testing: Corpus) -> list[float]:
    return [100 * precision for precision in detection_precisions(found, testing).values()]


def trial(name: str, training: list[scenessl.TrainingVideo], testing: Corpus, seeds: int) -> list[object]:
    recipe, settings = VARIANTS[name]
    scores, seconds = [], []
    for seed in range(seeds):
        start = time.perf_counter()
        locator = scenessl.train_locator(training, recipe, seed=seed, **settings)
        seconds.append(time.perf_counter() - start)
        scores.append(percentages([locator.locate(example.features) for example in testing.examples], testing))
    by_seed = ", ".join(f"{score:.1f}" for score in np.mean(scores, axis=1))
    return [name, float(np.mean(scores)), by_seed, float(np.mean(scores, axis=0).min()), float(np.mean(seconds))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", choices=DATA_SETS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    options = parser.parse_args()
    data = DATA_SETS[options.data]
    videos, split = spliced_videos(options.folder, data), data.training_files * data.videos_a_file
    training, testing = videos[:split], build_corpus(videos[split:], [], None)
    priors = Priors(build_corpus(training, [], None))
    baseline = percentages([priors.locate(example) for example in testing.examples], testing)
    print(f"{machine()}\nThe priors alone have an mAP of {np.mean(baseline):.1f}.")
    rows = (trial(name, training, testing, options.seeds) for name in options.only)
    table(["Locator", "mAP", "By seed", "AP of the worst class", "Seconds to train"], rows)


if __name__ == "__main__":
    main()
