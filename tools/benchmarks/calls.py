"""Calls of the public functions, for commands.py: `python calls.py FUNCTION ARGUMENT...`.

A function that is not defined here is called with the arguments as they are. The others first read their arrays.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

import scenessl


def _vectors(film: Path | str) -> np.ndarray:
    return np.load(film)["features"]


def _ends_scene(labels: Path | str) -> np.ndarray:
    return np.loadtxt(labels, int)[:, 1]


def _labelled_films(folder: str) -> tuple[list[np.ndarray], list[np.ndarray]]:
    films = sorted(Path(folder, "features").iterdir())
    return [_vectors(film) for film in films], [
        _ends_scene(Path(folder, "labels", f"{film.stem}.txt")) for film in films
    ]


def _annotations(folder: str) -> dict[str, list[dict[str, Any]]]:
    database = json.loads(Path(folder, "labels.json").read_bytes())["database"]
    return {name: video["annotations"] for name, video in database.items()}


def segmenter(video: str) -> None:
    scenessl.Segmenter()(video)


def boundary_scores(film: str) -> None:
    scenessl.boundary_scores(_vectors(film))


def twfinch(rows: str) -> None:
    scenessl.twfinch(np.load(rows))


def shot_dataset(store: str) -> None:
    shots = scenessl.ShotDataset(store)
    for shot in range(len(shots)):
        shots[shot]


def fit(rows: str, steps: str) -> None:
    import torch

    vectors = torch.from_numpy(np.load(rows))

    class Copying(scenessl.Task):
        def __init__(self) -> None:
            super().__init__()
            self.layer = torch.nn.Linear(vectors.shape[1], vectors.shape[1])

        def forward(self, batch: list[torch.Tensor]) -> dict[str, torch.Tensor]:
            return {"loss": torch.nn.functional.mse_loss(self.layer(batch[0]), batch[0])}

    data = torch.utils.data.TensorDataset(vectors)
    scenessl.fit(Copying(), data, steps=int(steps), precision="fp32", optimizer={"rate": 0.001})


def train_encoder(store: str, steps: str) -> None:
    scenessl.pretraining.train_encoder(scenessl.ShotDataset(store, "train"), "smoke", steps=int(steps))


def train_head(folder: str) -> None:
    scenessl.train_head(*_labelled_films(folder))


def load_head(run: str, film: str) -> None:
    scenessl.load_head(run).boundary_scores(_vectors(film))


def train_locator(folder: str, steps: str) -> None:
    videos = []
    for name, actions in _annotations(folder).items():
        features = scenessl.read_features(Path(folder, "features", f"{name}.npz"))
        features = scenessl.Features.of(features.vectors, stride=0.64)
        labels, seconds = [action["label"] for action in actions], [action["segment"] for action in actions]
        videos.append(scenessl.TrainingVideo(features, labels, seconds))
    scenessl.train_locator(videos, "actionformer", steps=int(steps))


def load_locator(run: str, rows: str) -> None:
    scenessl.load_locator(run).locate(scenessl.Features.of(np.load(rows), stride=0.64))


def read_scenes(labels: str, film: str) -> None:
    scenessl.read_scenes(labels, scenessl.read_features(film).timeline)


def write_result(result: str) -> None:
    scenessl.write_result("written.json", scenessl.read_result(result))


def searcher(index: str, queries: str) -> None:
    opened = scenessl.open_index(index)
    for shot in range(int(queries)):
        opened.search(shot=f"0:{shot}")


def score_scenes(labels: str) -> None:
    truth = _ends_scene(labels)
    scenessl.metrics.score_scenes(np.random.default_rng(0).random(len(truth)), truth)


def score_shots(cuts: str, film: str) -> None:
    scenessl.metrics.score_shots(np.load(film)["frames"][1:, 0], np.loadtxt(cuts, int))


def score_retrieval(folder: str) -> None:
    films, labels = _labelled_films(folder)
    scenessl.metrics.score_retrieval(films, [np.append(0, ends_scene.cumsum()) for ends_scene in labels])


def score_detections(folder: str) -> None:
    results = json.loads(Path(folder, "found.json").read_bytes())["results"]
    found, truth = [], []
    for name, actions in _annotations(folder).items():
        found.append([(*detection["segment"], detection["label"], detection["score"]) for detection in results[name]])
        truth.append([(*action["segment"], action["label"]) for action in actions])
    scenessl.metrics.score_detections(found, truth)


def score_segmentation(folder: str) -> None:
    def labels(part: str) -> list[list[str]]:
        return [path.read_text().split() for path in sorted(Path(folder, part).iterdir())]

    scenessl.metrics.score_segmentation(labels("predicted"), labels("truth"))


if __name__ == "__main__":
    name, *arguments = sys.argv[1:]
    (globals().get(name) or getattr(scenessl, name))(*arguments)
