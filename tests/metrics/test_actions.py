import json
import os
from functools import cache
from itertools import groupby
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import scenessl
from scenessl.metrics import detections as detection_module
from scenessl.metrics import score_detections
from scenessl.metrics.segmentation import matched, segmentation_metrics


def detections(tmp_path, found, truth, **options):
    (tmp_path / "found.csv").write_text("video-id,t-start,t-end,score,label\n" + "\n".join(found))
    (tmp_path / "truth.csv").write_text("video-id,t-start,t-end,label\n" + "\n".join(truth))
    return scenessl.evaluate("detections", tmp_path / "found.csv", tmp_path / "truth.csv", thresholds=[0.5], **options)


def test_the_two_protocols_by_hand(tmp_path):
    truth = ["a,0,10,x", "a,20,30,x", "a,40,50,Ambiguous", "b,0,1,y"]
    found = ["a,41,42,0.9,x", "a,0,6,0.8,x", "a,0,10,0.7,x", "a,20,25,0.6,x"]
    # Miss, hit, miss, hit: precision 1/2 at both. The class y has no detections.
    assert detections(tmp_path, found, truth)["map_at"] == {"0.5": 0.25}
    # Ignored, outbid, hit, and exactly at the threshold.
    assert detections(tmp_path, found, truth, protocol="thumos")["map"] == 0.125
    assert detections(tmp_path, found, truth, exclude=["b"])["map"] == 0.5
    assert detections(tmp_path, ["c,0,10,1,x", "a,0,10,0.5,X"], truth[:1])["map"] == 0.5


def overlap(a, b):
    shared = max(min(a[1], b[1]) - max(a[0], b[0]), 0)
    return shared / (a[1] - a[0] + b[1] - b[0] - shared)


@given(st.integers(0, 9999), st.sampled_from(["activitynet", "thumos"]), st.sampled_from([0.05, 0.3, 0.6]))
def test_detections_are_matched_as_by_comparing_every_pair(seed, protocol, threshold):
    random = np.random.default_rng(seed)
    starts = random.uniform(0, 60, 34)
    ranges = np.column_stack([starts, starts + random.lognormal(1, 1.2, 34)]).tolist()
    found, truth, ambiguous = ranges[:20], ranges[20:31], ranges[31:]
    takers, free = (truth, list(found)) if protocol == "thumos" else (found, list(truth))
    matched_ranges = []
    for taker in takers:
        best = max(free, key=lambda other: overlap(taker, other), default=None)
        if best and overlap(taker, best) > threshold:
            free.remove(best)
            matched_ranges += [taker, best]
    counted = found
    if protocol == "thumos":
        counted = [one for one in found if one in matched_ranges or not any(overlap(one, a) for a in ambiguous)]
    hits = np.array([one in matched_ranges for one in counted], bool)
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    if protocol == "activitynet":
        precision = np.array([precision[place:].max() for place in range(len(hits))])

    rows = [(*one, 0, -place) for place, one in enumerate(found)]
    with patch.object(detection_module, "_BLOCK_ROWS", 3):
        scores = score_detections(rows, [(*one, 0) for one in truth], [threshold], protocol, ambiguous)
    assert scores["map"] == pytest.approx(precision[hits].sum() / len(truth))


def test_an_option_of_another_kind_is_refused(tmp_path):
    with pytest.raises(scenessl.InputError, match="tolerance is for evaluating shots"):
        detections(tmp_path, ["a,0,1,1,x"], ["a,0,1,x"], tolerance=5)


def test_results_for_other_classes_or_videos_are_refused(tmp_path):
    with pytest.raises(scenessl.InputError, match="none of its labels"):
        detections(tmp_path, ["a,0,1,1,z"], ["a,0,1,x"])
    with pytest.raises(scenessl.InputError, match="none of the videos"):
        detections(tmp_path, ["b,0,1,1,x"], ["a,0,1,x"])
    with pytest.raises(scenessl.InputError, match=r"found\.csv, line 2: ends at 1"):
        detections(tmp_path, ["a,2,1,1,x"], ["a,0,1,x"])


def test_segmentation_scores_by_hand():
    true, found = np.array([0, 1, 1, 1, 1, 2, 2, 2]), np.array([0, 0, 1, 2, 1, 2, 2, 2])
    scores = segmentation_metrics([(found, true)], [0])
    assert (scores["mof"], scores["edit"]) == (0.75, 0.5)
    assert scores["iou"] == pytest.approx((1 / 2 + 2 / 4 + 3 / 4) / 3)
    assert scores["f1"] == pytest.approx((2 / 3 + 4 / 6 + 6 / 7) / 3)
    assert scores["f1_at"] == pytest.approx({"10": 4 / 6, "25": 4 / 6, "50": 2 / 6})


def test_the_scope_of_matching_matters_and_a_spare_cluster_earns_nothing():
    pairs = [(np.array([0, 0, 0, 1]), np.array([0, 0, 0, 1])), (np.array([0, 0, 1, 2]), np.array([1, 1, 0, 0]))]
    assert segmentation_metrics(matched(pairs), [])["mof_pooled"] == 4 / 8
    assert segmentation_metrics(matched(pairs[:1]) + matched(pairs[1:]), [])["mof_pooled"] == 7 / 8


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=25))
def test_the_edit_score_is_that_of_the_recursion(frames):
    found, true = np.array(frames).T
    a = [label for label, _ in groupby(found) if label]
    b = [label for label, _ in groupby(true) if label]

    @cache
    def distance(i, j):
        if not i or not j:
            return i + j
        return min(distance(i - 1, j) + 1, distance(i, j - 1) + 1, distance(i - 1, j - 1) + (a[i - 1] != b[j - 1]))

    wanted = 1 - distance(len(a), len(b)) / max(len(a), len(b), 1)
    assert segmentation_metrics([(found, true)], [0])["edit"] == pytest.approx(wanted)


@pytest.fixture
def published():
    if not (folder := Path(os.environ.get("SCENESSL_DATA", "absent")) / "actions").is_dir():
        pytest.skip("needs the public data in SCENESSL_DATA")
    return folder


def test_the_authors_partitions_of_breakfast(tmp_path, published):
    scenessl.cluster_actions(published / "breakfast", tmp_path, 4)
    for name, wanted in json.loads((published / "breakfast" / "twfinch_expected.json").read_text()).items():
        found = json.loads((tmp_path / f"{name}.json").read_text())
        assert found["level_sizes"] == wanted["level_sizes"]
        assert [segment["start_frame"] for segment in found["segments"][1:]] == wanted["boundaries"]
        mof = scenessl.evaluate("segmentation", tmp_path / f"{name}.json", published / "breakfast")["mof"]
        assert round(100 * mof, 2) == wanted["mof"]


def test_the_published_scores_of_stpn_and_ed_tcn(tmp_path, published):
    def stpn(**options):
        folder, thresholds = published / "thumos14", [0.1, 0.2, 0.3, 0.4, 0.5]
        scores = scenessl.evaluate("detections", folder / "stpn_results.json", folder, thresholds=thresholds, **options)
        return [round(100 * value, 2) for value in scores["map_at"].values()]

    assert stpn(exclude=["video_test_0000270", "video_test_0001496"]) == [52.12, 44.20, 34.70, 26.06, 17.70]
    assert stpn(protocol="thumos") == [46.57, 40.29, 32.45, 25.04, 17.16]
    for name, labels in np.load(published / "50salads_edtcn.npz").items():
        (tmp_path / name[:-3]).mkdir(exist_ok=True)
        np.savetxt(tmp_path / name[:-3] / f"{name[-2:]}.txt", labels, "%d")
    scores = scenessl.evaluate("segmentation", tmp_path / "predicted", tmp_path / "truth", background=["0"])
    found = [
        *scores["f1_at"].values(),
        scores["edit"],
        scores["mof"],
        *scores["f1_at_pooled"].values(),
        scores["mof_pooled"],
    ]
    assert [round(100 * value, 1) for value in found] == [68.0, 63.9, 52.6, 59.8, 64.7, 67.1, 63.0, 51.9, 64.4]


def test_only_activitynet_takes_the_envelope_of_precision(tmp_path):
    found, truth = ["a,5,6,0.9,x", "a,0,1,0.8,x", "a,2,3,0.7,x"], ["a,0,1,x", "a,2,3,x"]
    assert detections(tmp_path, found, truth)["map"] == pytest.approx(2 / 3)
    assert detections(tmp_path, found, truth, protocol="thumos")["map"] == pytest.approx((1 / 2 + 2 / 3) / 2)
