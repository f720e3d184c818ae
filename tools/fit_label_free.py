"""Fits the label-free method's one setting, and shows how much it owes to the films that it was fitted on.

    python tools/fit_label_free.py DATA DATA...

Each DATA holds features/ and labels/. The setting is fitted to all of them, and then to all but each in turn.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from measuring import table
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from scenessl.datasets.labels import SceneLabels
from scenessl.scenes.likeness import Setting, likeness_terms, weigh
from scenessl.scenes.relations import Relations, log_lengths
from scenessl.store.features import read_features

# Round figures, so that the search does not start from what it found before.
START = {
    "length_weight": 0.25,
    "cohesion": 0.5,
    "scene_cost": 1.5,
    "length_before": 0.5,
    "length_after": 0.5,
    "link_sharpness": 2,
    "link_reach": 12,
}
FilmBand = tuple[np.ndarray, np.ndarray, np.ndarray]


def read(data: Path) -> list[FilmBand]:
    labels = SceneLabels(data / "labels")
    films = {path.stem: read_features(path) for path in sorted((data / "features").glob("*.npz"))}
    return [
        (Relations(own.vectors).band(Setting.whitening), log_lengths(own.timeline), labels.read(name, own.timeline)[0])
        for name, own in films.items()
    ]


def fit(films: list[FilmBand]) -> Setting:
    """Least log loss, with every film counting the same. The last five fields are a logistic regression."""
    truth = np.concatenate([labels for _, _, labels in films])
    weights = np.concatenate([np.full(len(labels), 300 / len(labels)) for _, _, labels in films])

    def attempt(changes: np.ndarray) -> tuple[float, Setting]:
        setting = Setting(**{name: value * np.exp(change) for (name, value), change in zip(START.items(), changes)})
        terms = np.concatenate([likeness_terms(band, lengths, setting) for band, lengths, _ in films])
        model = LogisticRegression(C=10, solver="newton-cholesky").fit(terms, truth, weights)
        setting = replace(
            setting,
            **dict(zip(("posterior", "nearest", "links", "length_next"), model.coef_[0])),
            bias=model.intercept_[0],
        )
        logits = weigh(terms, setting)
        return 100 * np.average(
            np.logaddexp(0, logits) - truth * logits, weights=weights
        ) + 0.03 * changes @ changes, setting

    best = minimize(
        lambda changes: attempt(changes)[0],
        np.zeros(len(START)),
        method="L-BFGS-B",
        options={"eps": 1e-3, "maxiter": 12},
    )
    return attempt(best.x)[1]


def score(films: list[FilmBand], setting: Setting) -> float:
    return 100 * float(
        np.mean(
            [
                average_precision_score(labels, weigh(likeness_terms(band, lengths, setting), setting))
                for band, lengths, labels in films
            ]
        )
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="+")
    sets = {data.name: read(data) for data in parser.parse_args().data}
    print(
        {
            name: round(float(value), 2)
            for name, value in vars(fit([film for own in sets.values() for film in own])).items()
        }
    )
    others = {name: [film for other, own in sets.items() if other != name for film in own] for name in sets}
    rows = ((name, score(own, Setting()), score(own, fit(others[name]))) for name, own in sets.items())
    table(["AP per film", "Shipped setting", "Fitted to the other sets"], rows)
