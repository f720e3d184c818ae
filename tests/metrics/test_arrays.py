"""The public functions, on examples worked by hand."""

import numpy as np
import pytest

import scenessl
from scenessl.metrics import score_detections, score_retrieval, score_scenes, score_segmentation, score_shots


def test_scenes_of_one_video_and_of_several():
    one = score_scenes([0.9, 0.8, 0.1, 0.6], [0, 1, 0, -1])
    assert (one["ap"], one["f1"], one["miou"]) == (pytest.approx((1 / 2 + 2 / 3) / 2), 0.8, None)
    two = score_scenes(
        [[0.9, 0.1], [0.2]], [[True, False], [True]], frames=[[[0, 1], [1, 2], [2, 4]], [[0, 1], [1, 4]]]
    )
    assert (two["ap"], two["recall"], two["miou"]) == (1, 0.5, (1 + (0.5 + 0.75) / 2) / 2)


def test_shots():
    assert score_shots([10, 50, 90], [12, 70])["f1"] == 0.4
    assert score_shots([[], [50]], [[5], [40]], truth_ends=[[5], [48]])["recall"] == 0.5


def test_retrieval():
    features = np.array([[1, 0], [1, 0.1], [0, 1], [1, 0.3]])
    assert score_retrieval(features, [0, 0, 1, 1], [1])["precision_at_1"] == 0.75


def test_detections_by_number_or_name():
    for label in (3, "run"):
        found = [(5, 6, label, 0.9), (0, 1, label, 0.8)]
        assert score_detections(found, [(0, 1, label)])["map"] == 0.5
        assert score_detections(found, [(0, 1, label)], protocol="thumos", ambiguous=[(5, 7)])["map"] == 1
        assert score_detections([[], found], [[(0, 1, label)], [(0, 1, label)]])["map"] == 0.25


def test_segmentation_by_name_or_by_matching():
    truth = ["rest", "rest", "run", "run"]
    assert score_segmentation(["run"] * 4, truth, background=["rest"])["edit"] == 1
    assert score_segmentation(["run"] * 4, truth, background="rest")["edit"] == 1
    assert score_segmentation([7, 7, 7, 2], truth)["mof"] == 0
    assert score_segmentation([7, 7, 7, 2], truth, "video")["mof"] == 0.75


@pytest.mark.parametrize(
    ("truth", "cause"), [([0], "has 1 rows, and not 2"), ([0, 3], "0, 1 or -1"), ([[0, 1], [0, 1]], "for 2 videos")]
)
def test_arrays_that_do_not_fit_are_refused(truth, cause):
    with pytest.raises(scenessl.InputError, match=cause):
        score_scenes([0.1, 0.2], truth)
