"""Each metric against its definition, written out in plain loops."""

from itertools import pairwise, permutations
from statistics import mean
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from scenessl.core.labels import UNKNOWN
from scenessl.core.spans import touching
from scenessl.metrics import retrieval
from scenessl.metrics.retrieval import retrieval_metrics
from scenessl.metrics.scenes import ScoredCuts, best_threshold, scene_metrics
from scenessl.metrics.shots import count_matches

CUT = st.tuples(st.integers(0, 10), st.booleans(), st.sampled_from([0, 0, 1, UNKNOWN]), st.integers(2, 60))
FILMS = st.lists(st.lists(CUT, max_size=14), min_size=1, max_size=3)


def case_of(cuts):
    scores, found, labels, lengths = np.array(cuts, int).reshape(-1, 4).T
    edges = np.cumsum([0, *lengths, 9])
    return ScoredCuts(scores / 10, found > 0, labels, np.column_stack([edges[:-1], edges[1:]]))


def ap(cuts):
    precisions = [mean(other[2] for other in cuts if other[0] >= cut[0]) for cut in cuts if cut[2]]
    return mean(precisions) if precisions else None


def f1(pairs):
    total = sum(found + true for found, true in pairs)
    return 2 * sum(found * true for found, true in pairs) / total if total else 1


def average(values):
    values = [value for value in values if value is not None]
    return mean(values) if values else None


def miou(case, edges, tail=True, trim=0):
    def scenes(ends):
        firsts = [0, *(shot + 1 for shot, end in enumerate(ends) if end), *[len(ends) + 1] * tail]
        return [set(range(edges[a], edges[b] - trim)) for a, b in pairwise(firsts)]

    true, found = scenes(case.labels == 1), scenes(case.predicted)
    if not true or not found:
        return 0
    return mean(
        mean(max(len(a & b) / len(a | b) for b in theirs) for a in ours)
        for ours, theirs in [(true, found), (found, true)]
    )


def recall_at_3s(case):
    cuts, ends = range(len(case.labels)), case.frames[:, 1]
    return average(
        any(case.predicted[j] and abs(i - j) <= 5 and abs(ends[i] - ends[j]) < 72 for j in cuts) * 1
        for i in cuts
        if case.labels[i] == 1
    )


@given(FILMS)
def test_scene_metrics(films):
    cases = list(map(case_of, films))
    known = [[cut for cut in film if cut[2] != UNKNOWN] for film in films]
    pooled = [cut for film in known for cut in film]
    expected = {
        "ap": ap(pooled),
        "ap_per_video": average(map(ap, known)),
        "chance": average(cut[2] for cut in pooled),
        "auc": average((a[0] > b[0]) + (a[0] == b[0]) / 2 for a in pooled for b in pooled if a[2] > b[2]),
        "f1": f1([cut[1:3] for cut in pooled]),
        "f1_per_video": mean(f1([cut[1:3] for cut in film]) for film in known),
        "f1_at_half": f1([(cut[0] > 5, cut[2]) for cut in pooled]),
        "f1_at_half_per_video": mean(f1([(cut[0] > 5, cut[2]) for cut in film]) for film in known),
        "recall_per_video": average(average(cut[1] * 1 for cut in film if cut[2]) for film in known),
        "recall_at_3s": average(map(recall_at_3s, cases)),
        "miou": mean(miou(case, [0, *case.frames[:, 1]]) for case in cases),
        "miou_lgss": mean(miou(case, [0, *case.frames[:, 1]], tail=False, trim=1) for case in cases),
        "miou_shots": mean(miou(case, range(99)) for case in cases),
    }
    found = scene_metrics(cases)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@given(
    st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=1, max_size=12).filter(
        lambda cuts: any(true for _, true in cuts)
    )
)
def test_no_threshold_beats_the_best(cuts):
    scores, truth = np.array(cuts).T
    best = best_threshold(truth > 0, scores / 10)
    assert f1([(score / 10 > best, true) for score, true in cuts]) == max(
        f1([(score > low, true) for score, true in cuts]) for low in range(9)
    )


SPANS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 6)).map(lambda span: (span[0], sum(span))), max_size=4)


@given(SPANS, SPANS)
def test_transitions_are_matched_as_well_as_they_can_be(found, truth):
    def near(a, b):
        return a is not None and any(abs(x - y) <= 2 for x in range(a[0], a[1] + 1) for y in range(b[0], b[1] + 1))

    most = max(sum(map(near, order, truth)) for order in permutations([*found, *[None] * (4 - len(found))]))
    assert count_matches(np.array(found), np.array(truth), 2) == most


def test_crowded_transitions_get_as_many_matches_as_by_scipy():
    random = np.random.default_rng(0)
    for _ in range(200):
        starts = random.integers(60, size=(2, 20))
        found, truth = np.stack([starts, starts + random.geometric(0.3, (2, 20)) - 1], axis=2)
        near = (found[:, :1] <= truth[:, 1] + 1) & (found[:, 1:] >= truth[:, 0] - 1)
        assert count_matches(found, truth, 1) == (maximum_bipartite_matching(csr_array(near)) >= 0).sum()


@given(st.lists(st.integers(0, 3), min_size=1, max_size=14), st.integers(0, 99))
def test_retrieval_metrics(scenes, seed):
    angles = np.random.default_rng(seed).uniform(0, 3, len(scenes))
    rankings = [
        [scenes[j] == scene for j in sorted(range(len(scenes)), key=lambda j: abs(angles[j] - angle))[1:]]
        for scene, angle in zip(scenes, angles)
    ]
    expected = {
        "precision_at_2": average(sum(hits[:2]) / 2 for hits in rankings if sum(hits) >= 2),
        "map": average(average(sum(hits[: k + 1]) / (k + 1) for k, hit in enumerate(hits) if hit) for hits in rankings),
    }
    vectors = np.column_stack([np.cos(angles), np.sin(angles)]) * (1 + angles[:, None])
    assert retrieval_metrics([(vectors, np.array(scenes))], [2]) == pytest.approx(expected)


@given(st.integers(0, 999))
def test_touching_ranges_are_those_of_brute_force(seed):
    first, second = np.sort(np.random.default_rng(seed).integers(30, size=(2, 8, 2)))
    wanted = np.nonzero((first[:, :1] <= second[:, 1]) & (first[:, 1:] >= second[:, 0]))
    assert np.array_equal(touching(first, second), wanted)


@given(st.integers(0, 999), st.integers(1, 12), st.booleans())
def test_retrieval_in_blocks_and_with_ties_is_that_of_a_stable_sort(seed, scene_count, in_order):
    """Every vector holds four numbers of one size, so that its cosines are exact and often tie."""
    random = np.random.default_rng(seed)
    vectors = random.permuted(np.tile([1, 1, 1, 1, 0, 0], (30, 1)), axis=1) * random.choice([-1, 1], (30, 6))
    scenes = random.integers(scene_count, size=30)
    if in_order:
        scenes.sort()
    at_3, precisions = [], []
    for shot in range(30):
        ranking = np.argsort(-vectors @ vectors[shot], kind="stable")
        hits = scenes[ranking[ranking != shot]] == scenes[shot]
        if hits.any():
            precisions.append((hits.cumsum() / np.arange(1, 30))[hits].mean())
        if hits.sum() >= 3:
            at_3.append(hits[:3].mean())
    with patch.object(retrieval, "_BLOCK_ROWS", 7):
        found = retrieval_metrics([(vectors, scenes)], [3])
    assert found == pytest.approx({"precision_at_3": average(at_3), "map": average(precisions)})
