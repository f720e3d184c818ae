import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import scenessl
from scenessl.actions.counting import half_life
from scenessl.actions.distances import residues
from scenessl.actions.finch import Hierarchy, row_times, scene_scores
from scenessl.actions.neighbours import first_neighbours


def all_distances(vectors, times, published=False):
    _, which, copies = np.unique(vectors, axis=0, return_inverse=True, return_counts=True)
    floors = residues(vectors) * (published & (copies[which] > 1) & vectors.any(axis=1))
    vectors = vectors.astype(float)
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-300)
    found = np.maximum(np.rint((1 - units @ units.T) * 2.0**40) / 2.0**40, floors[:, None])
    found *= 1 if times is None else np.abs(times[:, None] - times)
    np.fill_diagonal(found, np.inf)
    return found


def between_means(vectors, labels, temporal):
    if temporal and labels.max() + 1 == len(vectors):
        return all_distances(vectors, row_times(len(vectors)), True)
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    means = np.array([vectors[rows].astype(float).mean(axis=0) for rows in members])
    return all_distances(means, np.array([rows.mean() for rows in members]) if temporal else None)


def brute_force(vectors, count, temporal):
    """The levels, and `count` clusters if the first level has that many."""
    labels, levels = np.arange(len(vectors)), []
    while labels.max():
        groups = np.arange(labels.max() + 1)
        for row, link in enumerate(between_means(vectors, labels, temporal).argmin(axis=1)):
            low, high = sorted((groups[row], groups[link]))
            groups[groups == high] = low
        levels.append(labels := np.unique(groups, return_inverse=True)[1][labels])
    levels = levels[:-1] or levels
    labels = next((level for level in levels[::-1] if level.max() >= count - 1), None)
    while labels is not None and labels.max() >= count:
        found = between_means(vectors, labels, temporal)
        low, high = sorted(np.unravel_index(found.argmin(), found.shape))
        labels = np.unique(np.where(labels == high, low, labels), return_inverse=True)[1]
    return levels, labels


def footage(kind, count, dim, seed):
    random = np.random.default_rng(seed)
    noise = random.normal(size=(count, dim))
    scenes = random.normal(size=(6, dim))[np.sort(random.integers(0, 30, count)) % 6]
    vectors = {
        "noise": noise,
        "drift": noise.cumsum(axis=0),
        "still": scenes + 1e-3 * noise,
        "frozen": np.where(random.random((count, 1)) < 0.7, scenes, noise),
        "replay": np.resize(noise[: count // 3 + 1], noise.shape) + 1e-3 * random.normal(size=noise.shape),
        "blanks": noise * (random.random((count, 1)) < 0.6),
    }[kind]
    return vectors.astype(np.float32)


KINDS = st.sampled_from(["noise", "drift", "still", "frozen", "replay", "blanks"])


@given(KINDS, st.integers(2, 1200), st.sampled_from([2, 9, 60]), st.integers(0, 99), st.sampled_from([0, 1, 2]))
def test_first_neighbours_are_those_of_the_full_matrix(kind, count, dim, seed, clock):
    vectors = footage(kind, count, dim, seed)
    times = [None, np.arange(count, dtype=float), np.random.default_rng(seed).random(count) ** 3][clock]
    assert (first_neighbours(vectors, times)[0] == all_distances(vectors, times).argmin(axis=1)).all()


@given(KINDS, st.integers(2, 400), st.integers(0, 99), st.integers(1, 30), st.booleans())
def test_levels_and_any_count_are_those_of_brute_force(kind, rows, seed, count, temporal):
    vectors = footage(kind, rows, 16, seed)
    levels, labels = brute_force(vectors, count, temporal)
    hierarchy = Hierarchy(vectors, temporal)
    assert [level.tolist() for level in hierarchy.levels] == [level.tolist() for level in levels]
    cut = hierarchy.cut(count)
    assert len(set(cut)) == min(count, rows)
    assert labels is None or cut.tolist() == labels.tolist()


@pytest.mark.parametrize("count", [2, 5, 9])
def test_the_number_of_planted_actions_is_found(count):
    random = np.random.default_rng(count)
    truth = np.repeat(np.arange(count), random.integers(60, 140, count))
    hierarchy = Hierarchy(random.normal(size=(count, 32))[truth] + 0.3 * random.normal(size=(len(truth), 32)))
    assert hierarchy.natural_count() == count
    assert (hierarchy.cut(count) == truth).mean() > 0.95


@pytest.mark.parametrize(("count", "rows", "noise"), [(8, 40, 0), (3, 4, 0.01), (2, 5, 0.01)])
def test_slides_and_very_short_actions_are_counted_though_the_first_level_has_no_more_clusters(count, rows, noise):
    for seed in range(12):
        random = np.random.default_rng(seed)
        vectors = np.repeat(random.normal(size=(count, 32)), rows, axis=0)
        vectors += noise * random.normal(size=vectors.shape)
        assert Hierarchy(vectors.astype(np.float32)).natural_count() == count


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [np.float32(2.0**124), 1e200])
def test_huge_numbers_give_the_same_clusters(scale):
    vectors = footage("still", 300, 16, 0) + 0.1 * footage("noise", 300, 16, 1)
    huge = vectors.astype(np.result_type(scale)) * scale
    assert scenessl.twfinch(huge).tolist() == scenessl.twfinch(vectors).tolist()


def test_one_row_or_one_picture_is_one_cluster():
    for vectors in (np.ones((1, 4)), np.ones((50, 4)), np.zeros((50, 4))):
        hierarchy = Hierarchy(vectors)
        assert not hierarchy.cut(hierarchy.natural_count()).any()


@pytest.mark.parametrize("kind", ["noise", "still", "frozen", "blanks"])
def test_memory_is_far_below_a_matrix_of_all_pairs(kind):
    vectors = footage(kind, 8000, 32, 0)
    tracemalloc.start()
    Hierarchy(vectors)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000**2 * 4 / 10


def test_scene_scores_pass_one_half_at_planted_boundaries():
    random = np.random.default_rng(0)
    truth = np.repeat(np.arange(4), [10, 14, 9, 15])
    scores = scene_scores(random.normal(size=(4, 32))[truth] + 0.2 * random.normal(size=(48, 32)), None)
    assert ((scores > 0.5) == (np.diff(truth) > 0)).all()
    assert 0 < scores.min() < scores.max() < 1


@pytest.mark.parametrize("seed", range(8))
def test_a_still_video_is_merged_as_brute_force_merges_it(seed):
    vectors = np.tile(np.random.default_rng(seed).integers(1, 256, 16).astype(np.float32), (500, 1))
    labels, cut = brute_force(vectors, 3, True)[1], Hierarchy(vectors).cut(3)
    assert len(set(cut)) == 3
    assert labels is None or cut.tolist() == labels.tolist()


def test_twfinch_takes_an_array_and_refuses_what_is_not_one_of_rows():
    truth = np.repeat([0, 1, 2], [30, 50, 40])
    vectors = np.eye(3, 8)[truth] + 0.05 * np.random.default_rng(0).normal(size=(120, 8))
    assert scenessl.twfinch(vectors).tolist() == scenessl.twfinch(vectors.tolist(), 3).tolist() == truth.tolist()
    for wrong in (np.ones(5), np.ones((0, 3)), np.full((4, 2), np.nan)):
        with pytest.raises(scenessl.InputError, match="the vectors"):
            scenessl.twfinch(wrong)


def drifting(rows, half_life, seed=0):
    """Each row keeps so much of the last that the correlation halves in `half_life` rows."""
    return lfilter([1], [1, -(0.5 ** (1 / half_life))], np.random.default_rng(seed).normal(size=(rows, 64)), axis=0)


@pytest.mark.parametrize("rows", [2, 6, 15])
def test_the_half_life_is_found_through_noise(rows):
    vectors = drifting(6000, rows)
    noisy = vectors + 0.5 * vectors.std() * np.random.default_rng(1).normal(size=vectors.shape)
    assert half_life(noisy) == pytest.approx(rows, rel=0.15)


def test_without_clear_clusters_the_count_follows_the_pace_and_not_the_frame_rate():
    slow, fast = drifting(1400, 20), drifting(1400, 8)
    counts = [Hierarchy(vectors).natural_count() for vectors in (slow, slow[::4], fast)]
    assert counts == pytest.approx([5, 5, 12.5], abs=1.5)
