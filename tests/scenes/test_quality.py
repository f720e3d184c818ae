"""The headline quality on seeded, generated dramas.

Each floor leaves room for about one cut to change sides, as rounding on another CPU might make it. A change that
lowers a figure on purpose should be borne out by `tools.studies.streams` on real films.
"""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score

import scenessl
from tests.scenes.drama import drama


@pytest.fixture(scope="module")
def dramas():
    return [drama(seed) for seed in range(8)]


def quality(films, **options):
    """The means of AP and F1, times 100."""
    segmenter, figures = scenessl.Segmenter(**options), []
    for features, truth in films:
        result = segmenter(features)
        ap = average_precision_score(truth, result.boundary_scores)
        figures.append((ap, f1_score(truth, result.scenes.boundaries())))
    return 100 * np.mean(figures, axis=0)


def test_the_label_free_method_with_every_stream(dramas):
    ap, f1 = quality(dramas)  # 90.6 and 85.7
    assert ap > 90.3
    assert f1 > 85.0


def test_the_label_free_method_on_the_picture_alone(dramas):
    ap, f1 = quality(dramas, picture_only=True)  # 60.4 and 50.3
    assert ap > 60.1
    assert f1 > 49.5


def test_the_default_head_after_one_episode():
    (corrected, labels), *others = (drama(seed, pauses=0.9) for seed in range(100, 105))
    head = scenessl.train_head([corrected], [labels], steps=100, precision="fp32")
    ap, f1 = quality(others, head=head)  # 95.9 and 90.3 with any of three seeds, against 93.8 and 85.5 with no head
    assert ap > 95.2
    assert f1 > 89.0
