"""What every locator shares: training in memory, the check on held-out videos, centring, and plugins."""

import json
import runpy
import subprocess
import sys
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import torch

import scenessl
from scenessl.actions.backtal import exclusion_loss
from scenessl.actions.checking import Priors, chance_precision, check, check_locator, held_out_videos, warning_for
from scenessl.actions.corpus import build_corpus
from scenessl.actions.scaling import centred
from scenessl.core.rows import Windowing
from scenessl.core.signals import Signals
from scenessl.encoder.parts.motion import motion
from scenessl.encoder.streams import Footage
from tools.studies.motion import embedded_clips, texture

PLUGIN = Path(__file__).parents[2] / "examples" / "own_locator.py"
QUICK = {"steps": 60, "optimizer.rate": 0.01, "backtal.width": 32, "actionformer.width": 16, "precision": "fp32"}


def planted(count, strengths=(3, 3), setting=0.0, seed=0):
    """Each video has one action of three seconds, over noise and a look that the whole video shares."""
    random, videos = np.random.default_rng(seed), []
    for number in range(count):
        label, start = number % len(strengths), int(random.integers(1, 12))
        vectors = 0.5 * random.normal(size=(64, 16)) + setting * random.normal(size=16)
        vectors[4 * start : 4 * start + 12, label] += strengths[label]
        videos.append(scenessl.TrainingVideo(scenessl.Features.of(vectors, 0.25), ["abc"[label]], [(start, start + 3)]))
    return videos


def test_a_locator_trains_in_memory_says_what_it_has_not_learnt_and_can_be_saved(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    locator = scenessl.train_locator(planted(60, (4, 4, 0)), "actionformer", held_out=0.5, **QUICK)
    assert not list(tmp_path.iterdir())
    figures = locator.summary["check"]
    assert (figures["held_out"], figures["videos"], figures["not_learnt"]) == (True, 30, ["c"])
    assert "has learnt nothing of c" in caplog.text
    locator.save(tmp_path / "model")
    features = planted(1, seed=1)[0].features
    assert scenessl.load_locator(tmp_path / "model").locate(features).rows() == locator.locate(features).rows()
    locator.settings["novelty"] = 1
    locator.save(tmp_path / "later")
    with pytest.raises(scenessl.InputError, match="does not take: novelty"):
        scenessl.load_locator(tmp_path / "later")


def test_features_that_say_nothing_are_reported_and_held_out_videos_are_not_trained_on(caplog):
    videos = planted(40, (0, 0))
    locator = scenessl.train_locator(videos, held_out=0.5, **QUICK)
    assert "has learnt nothing: its mAP" in caplog.text
    assert len(locator.summary["validation"]) == 20
    for place in locator.summary["validation"]:
        videos[place] = replace(videos[place], features=scenessl.Features.of(np.ones((64, 16)), 0.25))
    assert scenessl.train_locator(videos, held_out=0.5, **QUICK).fingerprint() == locator.fingerprint()


def test_held_out_videos_cover_the_classes_and_leave_each_its_half():
    presence = np.eye(4, dtype=bool)[[0] * 20 + [1] * 4 + [2] * 2 + [3]]
    for seed in range(5):
        assert presence[held_out_videos(presence, 0.12, seed)].sum(axis=0).tolist() == [1, 1, 1, 0]


def test_the_priors_find_an_action_that_is_always_at_one_place():
    corpus = build_corpus([replace(video, seconds=[(6, 9)]) for video in planted(4, (3,))], [], None)
    found = Priors(corpus).locate(corpus.examples[0])
    assert found.seconds[found.scores.argmax()].tolist() == [6, 9]


def test_labels_without_times_are_checked_by_each_videos_classes():
    corpus = build_corpus([replace(video, seconds=None) for video in planted(4)], [], None)
    found = [scenessl.Spans(["a"], np.array([[0.0, 1]]), None, np.array([score])) for score in (-1.0, -3, -2, -4)]
    figures = check(found, corpus, corpus)
    assert (figures["ap_by_class"], figures["priors_map"]) == ({"a": 1, "b": 0}, chance_precision(2, 4))
    assert "learnt nothing" in warning_for(figures)


@pytest.mark.parametrize(("positives", "count"), [(1, 1), (1, 3), (2, 4), (3, 8)])
def test_chance_is_the_mean_precision_of_every_order(positives, count):
    ranks = np.array(list(combinations(range(1, count + 1), positives)))
    assert chance_precision(positives, count) == pytest.approx((np.arange(1, positives + 1) / ranks).mean())


@pytest.mark.parametrize(("known", "not_learnt"), [("ab", ["c"]), ("abc", [])])
def test_a_class_that_no_held_out_video_has_is_judged_on_the_training_videos(known, not_learnt):
    videos = planted(30, (3, 3, 3))
    truths = {video.features: scenessl.Spans(video.labels, np.array(video.seconds, float)) for video in videos}

    def locate(features):
        return truths[features].take(np.flatnonzero([label in known for label in truths[features].labels]))

    corpus = build_corpus(videos, [], None)
    figures = check_locator(locate, corpus.only(range(2, 30)), corpus.only([0, 1]))
    assert (figures["map"], figures["not_checked"], figures["not_learnt"]) == (1, ["c"], not_learnt)


@pytest.mark.parametrize("method", ["actionformer", "backtal", "scnn", "rowwise"])
def test_a_video_gives_the_same_times_at_another_stride_or_start_and_without_frames(method, fresh_registries):
    runpy.run_path(PLUGIN)
    locator = scenessl.train_locator(planted(8), method=method, **QUICK | {"scnn.width": 32, "scnn.samples": 4})
    features = planted(1, seed=1)[0].features
    finer = scenessl.Features.of(np.repeat(features.vectors, 4, axis=0), 0.25 / 4)
    found, found_finer = locator.locate(features), locator.locate(finer)
    assert len(found)
    assert found_finer.seconds == pytest.approx(found.seconds, abs=1e-4)
    assert found_finer.scores == pytest.approx(found.scores, abs=1e-4)
    assert (found_finer.frames == np.rint(16 * found_finer.seconds)).all()
    frameless = locator.locate(replace(features, timeline=replace(features.timeline, frames=None)))
    assert (frameless.seconds.tolist(), frameless.frames) == (found.seconds.tolist(), None)
    later = replace(features.timeline, seconds=features.timeline.seconds + 64)
    assert locator.locate(replace(features, timeline=later)).seconds == pytest.approx(found.seconds + 64, abs=1e-4)


def test_backtal_learns_where_videos_differ_more_than_actions_do():
    videos = planted(40, setting=8)
    with_centring, without = (
        scenessl.train_locator(videos, centring=share, held_out=0.3, **QUICK).summary["check"] for share in (None, 0)
    )
    assert with_centring["map"] > 0.8
    assert without["map"] < 0.3


def test_a_mean_that_tells_the_class_is_left_alone():
    videos = planted(20)
    for number, video in enumerate(videos):
        video.features.vectors[:, 5] += 20 * (number % 2)
    assert centred(build_corpus(videos, [], None), None)[1] < 0.01


def test_the_exclusion_loss_by_hand():
    logits = torch.tensor([[[0.1, 0.2, 0.7], [0.3, 0.6, 0.1]]]).log()
    assert exclusion_loss(logits, torch.tensor([[1.0, 0]])) == pytest.approx(-np.log(0.8 * 0.4) / 2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seconds": [(3, 1)]}, "ends before it starts"),
        ({"seconds": [(1, 2), (3, 4)]}, "a start and an end for each"),
        ({"seconds": [(40, 52)]}, "that the labels are in seconds"),
        ({"features": np.ones((9, 16))}, "how long a row lasts"),
        ({"seconds": None}, "needs the times"),
        ({"clicks": [(1.0, "z")]}, "z, which is not a class"),
        ({"features": scenessl.Features.of(np.ones((9, 16)))}, "how long a row lasts"),
    ],
)
def test_wrong_training_videos_are_refused(change, cause):
    with pytest.raises((scenessl.InputError, scenessl.MismatchError), match=cause):
        scenessl.train_locator([replace(planted(1)[0], **change)], "actionformer")


def test_a_plugins_locator_has_its_own_settings_and_is_named_when_missing(tmp_path, untrimmed, cli, fresh_registries):
    data = ["--features", untrimmed, "--labels", untrimmed / "labels.json", "--output", tmp_path / "run"]
    settings = ["--method", "rowwise", "--reach", 2, "--steps", 60, "--optimizer.rate", 0.05]
    assert cli("actions", "train", "--plugin", PLUGIN, *data, *settings).status == 0
    assert json.loads((tmp_path / "run" / "summary.json").read_text())["check"]["map"] > 0.8
    assert scenessl.load_locator(tmp_path / "run").layer.kernel_size == (5,)
    locate = [sys.executable, "-m", "scenessl", "actions", "locate", untrimmed, "--model", tmp_path / "run"]
    refused = subprocess.run(locate, capture_output=True, text=True, cwd=tmp_path)
    assert "needs the locator rowwise, which is not registered; give --plugin own_locator.py" in refused.stderr


def test_motion_gives_the_same_speed_at_any_stride():
    """The camera pans 8 pixels a second."""
    wall, speeds = texture(np.random.default_rng(0), 192, 64), []
    for stride in (0.125, 0.25, 0.5):
        pictures = [[wall[:, left : left + 96]] for left in range(0, 16, round(8 * stride))]
        timeline = scenessl.Features.of(np.ones((len(pictures), 1)), stride).timeline
        footage = Footage(timeline, Signals(), pictures.__iter__, Windowing(stride, 0))
        speeds.append(motion(footage)[:, 2].mean() ** 2)
    assert speeds == pytest.approx([2, 2, 2], rel=0.05)


def test_motion_tells_an_action_from_its_reverse(tmp_path, encoder):
    videos = embedded_clips(20, encoder, tmp_path)
    settings = QUICK | {"held_out": 0.4, "steps": 100, "batch": 8}
    moving, still = (scenessl.train_locator(videos, "actionformer", motion=on, **settings) for on in (True, False))
    assert moving.summary["check"]["map"] > 0.8
    assert still.summary["check"]["map"] < 0.65  # guessing each action's direction gives about 0.5
    with pytest.raises(scenessl.MismatchError, match="lack the motion stream"):
        moving.locate(replace(videos[0].features, streams={}))

    moving.save(tmp_path / "model")
    (outcome,) = scenessl.locate_actions(tmp_path / "000.mp4", tmp_path / "found", tmp_path / "model", formats=[])
    assert scenessl.read_actions(outcome.output).segments.rows() == moving.locate(videos[0].features).rows()
    assert str(encoder).encode() not in (tmp_path / "model" / "locator.safetensors").read_bytes().replace(b"../", b"-")
