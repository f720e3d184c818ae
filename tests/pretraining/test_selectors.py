import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from scenessl.pretraining import centre, nearest, random_neighbour, soft_centre, soft_scene


def one_film(queries):
    shots = torch.arange(len(queries))
    return functional.normalize(queries), shots, torch.zeros_like(shots)


def test_a_soft_centre_mixes_the_own_key_with_the_middle_member_of_a_planted_cluster():
    angles = torch.tensor([0.0, 0.1, 0.25, 3.0, 3.2, 3.15])
    positives = soft_centre(*one_film(torch.stack([angles.cos(), angles.sin()], 1)), clusters=2, own_weight=0.25)
    assert positives.partners.tolist() == [1, 1, 1, 5, 5, 5]
    assert positives.weights()[0].tolist() == [0.25, 0.75, 0, 0, 0, 0]


@pytest.mark.parametrize(("shots", "clusters"), [(2, 1), (16, 3), (128, 24)])
def test_the_cluster_count_follows_the_batch(shots, clusters):
    torch.manual_seed(0)
    assert len(centre(*one_film(torch.randn(shots, 16))).partners.unique()) == clusters


def test_identical_or_broken_queries_do_not_stop_the_clustering():
    assert len(centre(*one_film(torch.ones(16, 4)), clusters=99).partners) == 16
    assert len(centre(*one_film(torch.full((16, 4), torch.nan))).partners) == 16


def test_neighbours_are_near_and_in_the_same_video():
    torch.manual_seed(0)
    queries, videos = functional.normalize(torch.randn(21, 4)), torch.arange(21) // 10
    allowed = [[j for j in range(21) if 0 < abs(i - j) <= 3 and videos[i] == videos[j]] or [i] for i in range(21)]
    best = [max(rows, key=lambda j, i=i: queries[i] @ queries[j]) for i, rows in enumerate(allowed)]
    assert nearest(queries, torch.arange(21), videos, window=3).partners.tolist() == best
    draws = torch.stack([random_neighbour(queries, torch.arange(21), videos, window=3).partners for _ in range(100)])
    assert [column.unique().tolist() for column in draws.T] == allowed


def planted_scenes(lengths, seed=0):
    """Shots alternate between two set-ups of their scene, and every other scene looks the same."""
    torch.manual_seed(seed)
    scenes = torch.repeat_interleave(torch.tensor(lengths))
    setups = 2 * scenes + torch.arange(len(scenes)) % 2
    looks = torch.randn(2, 64)[scenes % 2] + 0.7 * torch.randn(2 * len(lengths), 64)[setups]
    return functional.normalize(looks + 0.3 * torch.randn(len(scenes), 64)), scenes


def test_soft_scene_stays_in_the_scene_where_centres_do_not_and_is_harder_than_the_nearest():
    queries, scenes = planted_scenes([9, 14, 5, 20, 11, 7, 13, 17])
    shots = torch.arange(len(scenes))

    def judged(selector):
        others = selector(queries, shots, shots // 16).weights().fill_diagonal_(0)
        return [(others * values).sum() / others.sum() for values in (scenes[:, None] == scenes, queries @ queries.T)]

    share, cosine = judged(soft_scene)
    assert share > 0.99
    assert cosine < judged(nearest)[1] - 0.05
    assert judged(lambda *batch: centre(*batch, clusters=4))[0] < 0.6


def test_soft_scene_worked_by_hand():
    """Two clips of two. Their links lie one deviation above and below the mean, so the log odds are 1.5 and -2.5."""
    queries = torch.tensor([[1.0, 0], [1, 0], [-1, 1], [-1, -1]])
    weights = soft_scene(queries, torch.tensor([0, 1, 7, 8]), torch.zeros(4), clusters=2).weights()
    strong, weak = torch.tensor([1.5, -2.5]).sigmoid().tolist()
    clips = [torch.tensor([[0.2, chance], [chance, 0.2]]) / (0.2 + chance) for chance in (strong, weak)]
    torch.testing.assert_close(weights, torch.block_diag(*clips))


def test_k_means_parts_a_clip_that_the_weights_alone_would_only_weaken():
    queries, scenes = planted_scenes([6, 6])
    together = soft_scene(*one_film(queries), clusters=2).not_negative()
    assert torch.equal(together, scenes[:, None] == scenes)
    assert soft_scene(*one_film(queries), clusters=1).not_negative().all()


@given(st.lists(st.integers(0, 40), min_size=1, max_size=30, unique=True), st.sampled_from([0, 1, torch.nan]))
def test_soft_scene_mixes_only_shots_of_one_clip_in_a_batch_of_any_order(numbers, scale):
    shots = torch.tensor(numbers)
    queries = scale * torch.randn(41, 8, generator=torch.Generator().manual_seed(0))[shots]
    weights = soft_scene(queries, shots, shots // 10).weights()
    torch.testing.assert_close(weights.sum(dim=1), torch.ones(len(shots)))
    for first, second in shots[weights.nonzero()].tolist():
        assert first // 10 == second // 10
        assert set(range(first, second)) <= set(numbers)
    order = shots.argsort()
    torch.testing.assert_close(
        soft_scene(queries[order], shots[order], shots[order] // 10).weights(), weights[order][:, order]
    )
