"""Fits the label-free method's one setting, and shows how much it owes to the films that it was fitted on.

    python -m tools.training.label_free DATA DATA...

Each DATA holds features/ and labels/. The setting is fitted to all of them, and then to all but each in turn.
"""

import argparse
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from scenessl.datasets.labels import SceneLabels
from scenessl.scenes.likeness import Setting, likeness_terms, weigh
from scenessl.scenes.relations import Relations, log_lengths
from scenessl.store.features import read_features
from tools.measuring import table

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
REGRESSED = ("posterior", "nearest", "links", "length_next")
CUTS_A_FILM = 300
"""Every film counts as if it had this many cuts."""
PULL_TO_START = 0.03


class Prepared(NamedTuple):
    band: np.ndarray
    lengths: np.ndarray
    labels: np.ndarray


def read(data: Path) -> list[Prepared]:
    labels, films = SceneLabels(data / "labels"), []
    for path in sorted((data / "features").glob("*.npz")):
        features = read_features(path)
        band = Relations(features.vectors).band(Setting.whitening)
        films.append(Prepared(band, log_lengths(features.timeline), labels.read(path.stem, features.timeline)[0]))
    return films


def fit(films: list[Prepared]) -> Setting:
    """Least log loss, with every film counting the same. The last five fields are a logistic regression."""
    truth = np.concatenate([film.labels for film in films])
    weights = np.concatenate([np.full(len(film.labels), CUTS_A_FILM / len(film.labels)) for film in films])

    def attempt(log_changes: np.ndarray) -> tuple[float, Setting]:
        setting = Setting(**{name: START[name] * np.exp(change) for name, change in zip(START, log_changes)})
        terms = np.concatenate([likeness_terms(film.band, film.lengths, setting) for film in films])
        model = LogisticRegression(C=10, solver="newton-cholesky").fit(terms, truth, weights)
        setting = replace(setting, **dict(zip(REGRESSED, model.coef_[0])), bias=model.intercept_[0])
        logits = weigh(terms, setting)
        loss = 100 * np.average(np.logaddexp(0, logits) - truth * logits, weights=weights)
        return loss + PULL_TO_START * log_changes @ log_changes, setting

    options = {"eps": 1e-3, "maxiter": 12}
    best = minimize(lambda changes: attempt(changes)[0], np.zeros(len(START)), method="L-BFGS-B", options=options)
    return attempt(best.x)[1]


def score(films: list[Prepared], setting: Setting) -> float:
    precisions = []
    for film in films:
        logits = weigh(likeness_terms(film.band, film.lengths, setting), setting)
        precisions.append(average_precision_score(film.labels, logits))
    return 100 * float(np.mean(precisions))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="+")
    sets = {data.name: read(data) for data in parser.parse_args().data}
    fitted = fit(list(chain(*sets.values())))
    print({name: round(float(value), 2) for name, value in vars(fitted).items()})
    rows = []
    for name, films in sets.items():
        others = list(chain(*(sets[other] for other in sets if other != name)))
        rows.append((name, score(films, Setting()), score(films, fit(others))))
    table(["AP per film", "Shipped setting", "Fitted to the other sets"], rows)


if __name__ == "__main__":
    main()
