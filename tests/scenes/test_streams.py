from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit
from sklearn.metrics import average_precision_score

import scenessl
from scenessl.core.features import EVIDENCE, Features
from scenessl.core.signals import SOUND, Series, Signals, Subtitle
from scenessl.core.timeline import Timeline, Transition
from scenessl.encoder.parts import transitions, words
from scenessl.encoder.streams import Footage, described, part_names
from scenessl.scenes.config import HeadConfig
from scenessl.scenes.head import Layout, build_head
from tests.scenes.films import SCENES, film, misleading

SCENE_OF = np.repeat(np.arange(len(SCENES)), SCENES)


def precision(features, truth, scorer=scenessl.boundary_scores):
    return average_precision_score(truth, scorer(features))


@pytest.mark.parametrize(
    ("mark", "evidence", "least"),
    [
        ("colour", "colour", 0.9),
        ("room", "sound", 0.9),
        ("room", "sound_change", 0.9),
        ("topic", "words", 0.9),
        ("dip", "sound_dip", 0.7),
        ("voice", "speech", 0.6),
        ("line", "subtitle", 0.9),
        ("blank", "blank", 0.9),
        ("fade", "fade", 0.6),
        ("dissolve", "dissolve", 0.9),
        ("wipe", "wipe", 0.9),
    ],
)
def test_each_kind_of_evidence_alone_finds_the_scenes(mark, evidence, least):
    found, without = [], []
    for seed in range(3):
        features, truth = film([mark], seed=seed)
        streams = {name: vectors for name, vectors in features.streams.items() if name == evidence}
        cues = {name: values for name, values in features.cues.items() if name == evidence}
        found.append(precision(replace(features, streams=streams, cues=cues), truth))
        without.append(precision(features.bare(), truth))
    assert np.mean(without) < 0.3
    assert np.mean(found) > least


@pytest.mark.parametrize("bed", ["hiss", "music"])
def test_a_steady_sound_changes_no_scene(bed):
    (silent, _), (heard, _) = film(looks=SCENE_OF), film([bed], looks=SCENE_OF)
    assert "sound" not in heard.streams
    assert scenessl.Segmenter()(heard).scenes.end.tolist() == np.cumsum(SCENES).tolist()
    np.testing.assert_allclose(
        logit(scenessl.boundary_scores(heard)), logit(scenessl.boundary_scores(silent)), atol=0.6
    )


def test_a_stream_of_noise_or_of_zeros_does_not_hide_the_scenes():
    features, truth = film(looks=SCENE_OF)
    noise = np.random.default_rng(0).normal(size=(len(SCENE_OF), 4))
    assert precision(replace(features, streams={"colour": noise, "words": 0 * noise}), truth) == 1


def test_the_evidence_adds_up_to_the_scores():
    features, _ = film(["room", "topic", "line", "fade"], looks=SCENE_OF, black=[7])
    result = scenessl.Segmenter()(features)
    assert {"picture", "colour", "sound", "words", "blank", "subtitle", "cards"} <= set(result.evidence)
    assert np.ptp(logit(result.boundary_scores) - sum(result.evidence.values())) < 1e-6
    assert set(part_names()) - {"motion"} < set(EVIDENCE)


@pytest.mark.parametrize("black", [[0], [7], [6, 7], [11], [len(SCENE_OF) - 1]])
@pytest.mark.parametrize("count", [None, len(SCENES)])
def test_black_is_no_scene_and_splits_none(black, count):
    features, _ = film(looks=SCENE_OF, black=black)
    assert np.flatnonzero(features.cards).tolist() == black
    scenes = scenessl.Segmenter(scenes=count)(features).scenes
    found = np.repeat(np.arange(len(scenes)), scenes.end - scenes.start)
    assert np.delete(found, black).tolist() == np.delete(SCENE_OF, black).tolist()
    assert len(scenes) == len(SCENES)


def test_a_card_goes_with_the_side_that_it_is_like():
    for like, end in ((6, 8), (8, 7)):
        features, _ = film(looks=SCENE_OF, black=[7])
        features.vectors[7] = features.vectors[like]
        features.cues["fade"] = 2 * np.eye(len(SCENE_OF) - 1)[14 - end]  # at the card's other edge
        assert scenessl.Segmenter()(features).scenes.end[0] == end


def test_a_scene_may_end_between_an_end_card_and_a_title():
    features, _ = film(looks=SCENE_OF, black=[6, 7])
    features.vectors[[6, 7]] = features.vectors[[5, 8]]
    assert scenessl.Segmenter()(features).scenes.end.tolist() == np.cumsum(SCENES).tolist()


def test_a_short_shot_and_the_black_after_it_are_no_scene():
    features, _ = film(["blank"], scenes=(8, 2, 8), looks=np.repeat([0, 1, 2], (8, 2, 8)), black=[9])
    edges = np.cumsum([0, *[6] * 8, 3, 1, *[6] * 8])
    timeline = Timeline.from_frames(np.column_stack([edges[:-1], edges[1:]]), 1)
    assert len(scenessl.Segmenter()(replace(features, timeline=timeline)).scenes) == 2


@pytest.mark.parametrize(("seconds", "count"), [(3, 2), (20, 3)])
def test_one_shot_is_a_scene_only_if_it_is_long(seconds, count):
    features, _ = film(["blank"], scenes=(8, 1, 8), looks=np.repeat([0, 1, 2], (8, 1, 8)))
    edges = np.cumsum([0, *[6] * 8, seconds, *[6] * 8])
    timeline = Timeline.from_frames(np.column_stack([edges[:-1], edges[1:]]), 1)
    assert len(scenessl.Segmenter()(replace(features, timeline=timeline)).scenes) == count


def footage_of(count, signals=None, kinds=None):
    timeline = Timeline.from_frames(np.arange(count)[:, None] + [0, 1], 0.25)
    marks = kinds and [Transition(kind) for kind in kinds]
    return Footage(replace(timeline, transitions=marks), signals or Signals(), lambda: iter(()))


def test_a_dissolve_among_dissolves_counts_for_little():
    kinds = ["cut"] * 5 + ["dissolve"] + ["cut"] * 5 + ["dissolve"] * 9
    found = transitions.dissolve(footage_of(len(kinds), kinds=kinds))
    assert (found[3], found[4], found[10], found[14]) == (0, 1, 0.5, 0)


def test_a_subtitle_crosses_only_the_cuts_that_it_reaches_well_past():
    lines = [Subtitle(1, 4.1, "lingers"), Subtitle(7, 13, "crosses two"), Subtitle(15.9, 18, "early")]
    assert (words.subtitle_across(footage_of(5, Signals({}, lines))) < 0).tolist() == [False, True, True, False]


def test_words_match_whatever_their_case_and_without_spaces():
    texts = ["The HARBOUR", "the harbour!", "東京に行く", "東京は雨", "the desert"]
    lines = [Subtitle(4 * shot + 1, 4 * shot + 2, text) for shot, text in enumerate(texts)]
    vectors = words.shot_words(footage_of(6, Signals({}, lines)))
    assert vectors[0].tolist() == vectors[1].tolist()
    assert vectors[2] @ vectors[3] == pytest.approx(np.log(5 / 2) ** 2)
    assert not vectors[5].any()


def test_sound_that_ends_before_the_pictures_is_no_fault():
    sound = Series(20, np.random.default_rng(0).normal(-30, 9, (30, 32)))
    footage = footage_of(4, Signals({SOUND: sound}))
    footage = replace(footage, keyframes=lambda: iter([[np.zeros((4, 4, 3), np.uint8)] * 3] * 4))
    features = described(replace(Features.of(np.eye(4)), timeline=footage.timeline), footage)
    assert np.isfinite(scenessl.boundary_scores(features)).all()


@pytest.mark.parametrize("mark", ["dip", "wipe", "topic"])
def test_one_episode_teaches_a_head_the_mark_of_its_series(mark):
    (features, labels), *others = (misleading(mark, seed) for seed in range(4))
    head = scenessl.train_head([features], [labels], steps=60, batch=2, head={"width": 0.1})
    before = np.mean([precision(*episode) for episode in others])
    assert np.mean([precision(*episode, head.boundary_scores) for episode in others]) > before + 0.1


def test_an_untrained_head_is_the_label_free_method_on_what_it_was_made_for():
    features, _ = film(["room", "blank"], looks=SCENE_OF, black=[7])
    for seen in (features, features.bare()):
        head = build_head(HeadConfig(), Layout.of([seen])).eval()
        np.testing.assert_allclose(head.boundary_scores(features), scenessl.boundary_scores(seen), atol=2e-3)


def test_a_published_head_and_picture_only_read_nothing_but_the_vectors():
    features, _ = film(["room", "blank"], looks=SCENE_OF, black=[7])
    head = build_head(HeadConfig("mlp", 0.01), Layout.of([features])).eval()
    for finder in (scenessl.Segmenter(head=head), scenessl.Segmenter(picture_only=True)):
        np.testing.assert_array_equal(finder(features).boundary_scores, finder(features.bare()).boundary_scores)
