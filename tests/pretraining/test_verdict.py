"""What an encoder is judged on, by which figures, and which weights are handed back."""

import json

import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st

import scenessl
from scenessl.core.features import unit_length
from scenessl.datasets import generated
from scenessl.pretraining import ShotDataset, judge, train_encoder
from scenessl.pretraining.clips import Clips
from scenessl.pretraining.corpus import make_corpus
from scenessl.pretraining.monitor import Measurement, film_figures, join_ap

TINY = {"encoder.size": 32, "batch": 8}
HEALTHY = {"spread": 0.3, "effective_rank": 50}


@pytest.fixture(scope="module")
def film():
    return ShotDataset({"film": generated.film(0, scenes=8, lines=27)[0]})


def blank_films(lengths):
    return ShotDataset({f"film{n}": np.full((length, 3, 1, 1, 3), n, np.uint8) for n, length in enumerate(lengths)})


def shots_of(stretches):
    return [(stretch.name, shot) for stretch in stretches for shot in stretch.shots]


@given(st.lists(st.integers(1, 400), min_size=1, max_size=12), st.floats(0.01, 0.5))
def test_every_shot_is_either_trained_on_or_judged(lengths, share):
    films = blank_films(lengths)
    corpus = make_corpus(films, None, {}, share)
    assert sorted(shots_of(corpus.training.stretches) + shots_of(corpus.probes)) == sorted(shots_of(films.stretches))
    assert bool(corpus.probes) == (len(films) >= 32)
    assert len(shots_of(corpus.probes)) <= max(round(share * len(films)), 16) + len(corpus.probes)


@pytest.mark.parametrize(
    ("lengths", "probes"), [([1, 8, 80, 3, 130, 20, 60], [30, 30]), ([3] * 40, [3] * 8), ([90], [18])]
)
def test_short_clips_are_probes_only_where_there_is_nothing_longer(lengths, probes):
    assert list(map(len, make_corpus(blank_films(lengths), None, {}, 0.2).probes)) == probes


def test_labelled_films_are_the_ones_held_out_and_a_validation_film_cannot_be_trained_on():
    films = blank_films([200, 200, 50, 200])
    assert shots_of(make_corpus(films, None, {"film2": np.zeros(49)}, 0.2).probes) == shots_of(films.stretches[2:3])
    with pytest.raises(scenessl.InputError, match="film0: cannot be both"):
        make_corpus(films, blank_films([20]), {}, 0.2)
    with pytest.raises(scenessl.InputError, match="film2: has 49 cuts, but labels for 50"):
        make_corpus(films, None, {"film2": np.zeros(50)}, 0.2)


@pytest.mark.parametrize(
    "labels, message", [({"flim0": np.zeros(39)}, "labels are of flim0"), ({"film0": np.arange(39) // 8}, "must be 1")]
)
def test_labels_that_would_be_ignored_or_misread_are_refused(labels, message):
    with pytest.raises(scenessl.InputError, match=message):
        train_encoder(blank_films([40]), "smoke", labels=labels)


def test_held_out_shots_are_not_trained_on_through_a_copy_of_their_film():
    film, other = (np.full((50, 3, 1, 1, 3), shade, np.uint8) for shade in (0, 1))
    corpus = make_corpus(ShotDataset({"film": film, "other": other, "backup": film.copy()}), None, {}, 0.2)
    assert [probe.name for probe in corpus.probes] == ["film"]
    assert set(corpus.training.names) == {"film", "other"}


def test_with_no_validation_split_the_judged_shots_are_never_loaded_for_training(tmp_path, movienet, monkeypatch):
    trained_on, load = set(), Clips.load

    def watched(clips, *arguments):
        batch, shots = load(clips, *arguments), shots_of(clips.dataset.stretches)
        trained_on.update(shots[shot] for shot in batch["shot"])
        return batch

    monkeypatch.setattr(Clips, "load", watched)
    settings = {"split": "all", "steps": 6, "batch": 64, "encoder.size": 32, "positives.name": "nearest"}
    scenessl.pretrain(movienet.store, tmp_path, movienet.root, "smoke", **settings)
    summary = json.loads((tmp_path / "summary.json").read_text())
    judged = {(name, shot) for name, film in summary["films"].items() for shot in range(*film["shots"])}
    assert len(judged) == pytest.approx(0.2 * len(ShotDataset(movienet.store)), abs=2)
    assert trained_on
    assert not judged & trained_on
    assert summary["judged_by"] == ["boundary_ap", "same_scene_precision"]
    # Scenes have 7 to 14 shots, so even a random neighbour in a clip of 4 shares the scene four times in five.
    assert 0.8 < json.loads((tmp_path / "log.jsonl").read_text().splitlines()[-1])["same_scene_share"] < 1


def test_figures_tell_scenes_from_a_learnt_order_of_shots():
    random = np.random.default_rng(0)
    scenes = np.repeat(np.arange(6), [9, 14, 7, 20, 11, 12])
    planted = random.normal(size=(6, 32))[scenes] + 0.3 * random.normal(size=(len(scenes), 32))
    order_alone = np.exp(-np.square(np.subtract.outer(*[np.arange(len(scenes))] * 2) / 8))
    noise = random.normal(size=planted.shape)
    good, memorised, blind = (film_figures(unit_length(x), np.diff(scenes)) for x in (planted, order_alone, noise))
    assert good["boundary_ap"] == good["same_scene_precision"] == 1
    assert memorised["same_scene_precision"] > 0.7 > 0.4 > memorised["boundary_ap"]
    assert good["join_ap"] > 0.7 > 0.3 > blind["join_ap"]


def test_joins_between_short_films_are_found_too():
    random, films = np.random.default_rng(0), np.repeat(np.arange(8), 4)
    assert join_ap(unit_length(random.normal(size=(8, 32))[films] + 0.2 * random.normal(size=(32, 32))), films) > 0.9


def test_a_fall_in_either_figure_is_a_warning_and_labels_outrank_their_stand_ins():
    start = HEALTHY | dict.fromkeys(["boundary_ap", "same_scene_precision", "join_ap", "neighbour_precision"], 0.5)
    assert "boundary_ap fell" in judge.verdict(start, start | {"same_scene_precision": 0.74, "boundary_ap": 0.44})
    assert "same_scene_precision fell" in judge.verdict(start, start | {"same_scene_precision": 0.3})
    assert judge.verdict(start, start | {"join_ap": 0.1, "neighbour_precision": 0.1}) is None
    assert "join_ap fell" in judge.verdict(start, HEALTHY | {"join_ap": 0.1, "neighbour_precision": 0.9})
    assert "not judged" in judge.verdict(HEALTHY, HEALTHY)


def test_a_ruined_encoder_comes_with_a_warning(film):
    ruin = {"name": "adamw", "weight_decay": 30, "schedule": "constant"}
    assert "collapsed" in train_encoder(film, "smoke", optimizer=ruin, **TINY).summary["warning"]


@pytest.mark.parametrize(("scores", "kept_step"), [([0.5, 0.6, 0.8, 0.7, 0.4], 2), ([0.5, 0.4, 0.53, 0.3, 0.4], 0)])
def test_the_best_encoder_is_kept_across_a_restart(tmp_path, movienet, monkeypatch, scores, kept_step):
    """The n-th set of weights that is measured gets the n-th score. On 40 shots, a gain of 0.03 is noise."""
    seen = []

    def planted(embedder, corpus):
        fingerprint = embedder.encoder.space().fingerprint
        if fingerprint not in seen:
            seen.append(fingerprint)
        return Measurement(HEALTHY | {"join_ap": scores[seen.index(fingerprint)]}, {corpus.probes[0].name: {}})

    monkeypatch.setattr(judge, "measure", planted)
    for steps in (3, 4):
        trained = scenessl.pretrain(
            movienet.store, tmp_path, None, "smoke", steps=steps, keep="best", validate_every=1, **TINY
        )
    assert scenessl.load_encoder(tmp_path).space().fingerprint == seen[kept_step]
    assert trained.summary["kept_step"] == kept_step
    assert [trained.summary[moment]["join_ap"] for moment in ("start", "kept", "end")] == [0.5, scores[kept_step], 0.4]
    assert (trained.summary["warning"] is None) if kept_step else ("starting encoder" in trained.summary["warning"])


@pytest.mark.parametrize("backbone", ["test_resnet", "test_efficientnet", "test_vit"])
def test_adapt_fits_any_backbone_and_leaves_its_statistics_alone(film, backbone):
    settings = {"encoder.backbone": backbone, "encoder.pretrained": False, "steps": 2, "keep": "last"}
    after = train_encoder(film, "adapt", **TINY, **settings).encoder.backbone.state_dict()
    torch.manual_seed(0)
    before = timm.create_model(backbone, num_classes=0, **({"img_size": 32} if backbone == "test_vit" else {}))
    changed = [name for name, tensor in before.state_dict().items() if not torch.equal(tensor, after[name])]
    assert changed
    assert not [name for name in changed if "running_" in name]
    assert next(iter(after)) not in changed
