"""Scores BackTAL and Segment-CNN, and their ablations, against a baseline that knows only the training priors.

    python tools/compare_locators.py weizmann FOLDER    # the nine people's .npz files, with `features` and `labels`
    python tools/compare_locators.py thumos FOLDER CLICKS    # real labels and clicks, with generated features

Weizmann's clips are trimmed, so untrimmed videos are spliced from them: six of its ten actions are classes and four
are background, in a random order. Six people are trained on, and three others are tested on.
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from measuring import machine, table

import scenessl
from scenessl.core.spans import runs
from scenessl.datasets.detections import Detections

FPS = 25
ABLATIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "BackTAL": ("backtal", {}),
    "without affinity": ("backtal", {"backtal.affinity_weight": 0, "backtal.affinity_convolution": False}),
    "without separation": ("backtal", {"backtal.separation_weight": 0}),
    "clicks alone": (
        "backtal",
        {"backtal.affinity_weight": 0, "backtal.affinity_convolution": False, "backtal.separation_weight": 0},
    ),
    "without clicks": ("backtal", {"clicks": "none"}),
    "Segment-CNN": ("scnn", {}),
    "without proposals": ("scnn", {"scnn.proposal_threshold": 0}),
    "without the classification start": ("scnn", {"scnn.classification": False}),
    "without the overlap loss": ("scnn", {"scnn.overlap_weight": 0}),
}


def splice_weizmann(source: Path, folder: Path, people: dict[str, range], videos: int = 12) -> dict[str, Any]:
    """Each video has three actions, with one to three clips of background before, between and after them."""
    random, database, paths = np.random.default_rng(0), {}, sorted(source.glob("*.npz"))
    for split, numbers in people.items():
        for person in numbers:
            with np.load(paths[person]) as arrays:
                features, labels = arrays["features"], arrays["labels"].ravel()
            clips = {int(labels[start]): features[start:end] for start, end in runs(labels)}
            order = np.random.default_rng(1).permutation(sorted(clips))
            for number in range(videos):
                plan = []
                for action in [*random.choice(order[:6], 3, replace=False), None]:
                    plan += [*random.choice(order[6:], random.integers(1, 4), replace=False), action]
                # Clips are cropped, so that a class is not known by its length.
                parts = [clips[own][random.integers(len(clips[own]) // 3) :] for own in plan[:-1]]
                edges = np.cumsum([0, *map(len, parts)]) / FPS
                found = [
                    {"label": f"action {own}", "segment": edges[place : place + 2].tolist()}
                    for place, own in enumerate(plan[:-1])
                    if own in order[:6]
                ]
                database[name := f"person{person}_{number}"] = {"subset": split, "annotations": found}
                database[name]["duration"] = edges[-1]
                np.savez(folder / split / f"{name}.npz", features=np.vstack(parts), fps=FPS)
    return database


def generate_thumos(source: Path, folder: Path) -> dict[str, Any]:
    """GENERATED features: a fixed vector for each class, over a slowly changing scene and noise. Rows last 0.64 s."""
    random, database, labels = np.random.default_rng(0), {}, Detections([source])
    classes = dict(zip(labels.classes, random.normal(size=(len(labels.classes), 64))))
    for video in labels.videos.values():
        ends = [end for _, end in video.seconds + video.ambiguous]
        times = (np.arange(round((video.duration or max(ends) + 5) / 0.64)) + 0.5) * 0.64
        features = 1.5 * random.normal(size=(len(times), 64)) + 0.5 * random.normal(size=64)
        for label, (start, end) in zip(video.labels, video.seconds):
            features[(times >= start) & (times < end)] += 0.7 * classes[label]
        split = "training" if video.split == "val" else "testing"
        found = [{"label": label, "segment": seconds} for label, seconds in zip(video.labels, video.seconds)]
        database[video.name] = {"subset": split, "duration": len(times) * 0.64, "annotations": found}
        np.savez(folder / split / f"{video.name}.npz", features=features.astype(np.float32), fps=1 / 0.64)
    return database


def priors_only(database: dict[str, Any], path: Path) -> Path:
    """Windows of each class's median length all along every test video, scored by how often they fit a training one."""
    training = [video for video in database.values() if video["subset"] == "training"]
    actions = [(own["label"], *own["segment"], video["duration"]) for video in training for own in video["annotations"]]
    places = Counter((label, int(5 * (start + end) / duration)) for label, start, end, duration in actions)
    lengths = {name: np.median([end - start for own, start, end, _ in actions if own == name]) for name, _ in places}
    results = {
        name: [
            {"label": label, "segment": [start, start + length], "score": score}
            for label, length in lengths.items()
            for start in np.arange(0, video["duration"] - length, length / 2).tolist()
            if (score := places[label, int(10 * (start + length / 2) / video["duration"])])
        ]
        for name, video in database.items()
        if video["subset"] == "testing"
    }
    path.write_text(json.dumps({"results": results}))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", choices=["weizmann", "thumos"])
    parser.add_argument("source", type=Path)
    parser.add_argument("clicks", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=ABLATIONS, default=list(ABLATIONS))
    parser.add_argument("--validate", action="store_true", help="Test on two of the six training people instead.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for split in ("training", "testing"):
            (folder / split).mkdir()
        if options.data == "weizmann":
            trained, end = (4, 6) if options.validate else (6, 9)
            people = {"training": range(trained), "testing": range(trained, end)}
            database = splice_weizmann(options.source, folder, people)
        else:
            database = generate_thumos(options.source, folder)
        (labels := folder / "labels.json").write_text(json.dumps({"database": database}))

        def score(results: Path) -> list[float]:
            scores = scenessl.evaluate("detections", results, labels)
            return [100 * value for value in (*scores["map_at"].values(), scores["map"])]

        def trial(name: str) -> list[object]:
            recipe, settings = ABLATIONS[name]
            settings = ({"clicks": options.clicks} if recipe == "backtal" else {}) | settings
            scores = []
            for seed in range(options.seeds):
                run = folder / f"{name}-{seed}"
                scenessl.train_actions(folder / "training", labels, run, config=recipe, seed=seed, **settings)
                scenessl.locate_actions(folder / "testing", run / "found", run)
                scores.append(score(run / "found"))
            return [name, *np.mean(scores, axis=0).tolist(), float(np.std(scores, axis=0)[-1])]

        print(machine())
        baseline = ["Priors alone", *score(priors_only(database, folder / "priors.json")), "-"]
        rows = (trial(name) if name else baseline for name in ["", *options.only])
        table(["", "0.3", "0.4", "0.5", "0.6", "0.7", "mAP", "sd over seeds"], rows)


if __name__ == "__main__":
    main()
