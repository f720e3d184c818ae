import pytest
import torch
from torch.nn import functional

from scenessl.pretraining import centre, nearest, random_neighbour, soft_centre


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
