"""What films bring that clean test footage does not: stray sound, subtitles out of step, stretches and cards."""

from dataclasses import replace

import numpy as np
import pytest

import scenessl
from scenessl.core.features import Features
from scenessl.core.signals import SOUND, Series, Signals, Subtitle
from scenessl.core.timeline import Source, Timeline
from scenessl.encoder.parts import sound, words
from scenessl.encoder.streams import Footage, with_subtitles
from scenessl.scenes.fusion import Fusion
from tests.scenes.films import RATE, SCENES, SHOT_SECONDS, film, misleading

SCENE_OF = np.repeat(np.arange(len(SCENES)), SCENES)
MANY_SCENES = SCENES * 3
LOOKS = np.repeat(np.arange(len(MANY_SCENES)), MANY_SCENES)


def footage_of(edges, signals):
    seconds = np.column_stack([edges[:-1], edges[1:]]).astype(float)
    return Footage(Timeline(len(seconds), seconds=seconds), signals, lambda: iter(()))


def test_songs_laid_over_a_film_change_no_score_unless_they_happen_to_fit():
    unchanged = 0
    for seed in range(6):
        heard, _ = film(["songs"], MANY_SCENES, seed, LOOKS)
        assert "sound" in heard.streams
        silent = replace(heard, streams={"colour": heard.streams["colour"]}, cues={})
        unchanged += np.array_equal(scenessl.boundary_scores(heard), scenessl.boundary_scores(silent))
    assert unchanged >= 4


@pytest.mark.parametrize(("late", "are_used"), [(0, True), (SHOT_SECONDS, False)])
def test_subtitles_that_are_out_of_step_tie_no_shots(late, are_used, caplog):
    features, _ = film(["line"], MANY_SCENES, looks=LOOKS)
    lines = [Subtitle(line.start + late, line.end + late, line.text) for line in features.signals.subtitles[::2]]
    result = scenessl.Segmenter()(with_subtitles(features, lines))
    assert ("subtitle" in result.evidence) == are_used
    assert ("out of step" in caplog.text) != are_used
    assert result.scenes.end.tolist() == np.cumsum(MANY_SCENES).tolist()


def test_a_notice_that_stays_on_screen_changes_no_score():
    features, _ = film(looks=SCENE_OF)
    noticed = with_subtitles(features, [Subtitle(0, 1000, "Property of the archive")])
    np.testing.assert_array_equal(scenessl.boundary_scores(noticed), scenessl.boundary_scores(features))


def test_subtitles_that_count_from_a_timecode_are_reported(caplog):
    features, _ = film()
    features = replace(features, timeline=replace(features.timeline, source=Source("a.mp4", duration=282)))
    scenessl.Segmenter()(with_subtitles(features, [Subtitle(3601, 3603, "Hello")]))
    assert "a.mp4: ends before its subtitles begin, at 01:00:01" in caplog.text


def test_a_stretch_gets_no_words_from_the_rest_of_the_film():
    lines = [Subtitle(start, start + 1, f"word{letter}") for start, letter in zip((1, 11, 15, 19, 40), "abcde")]
    edges = np.array([10, 14, 18, 22])
    of_film, of_stretch = (words.shot_words(footage_of(edges, Signals({}, given))) for given in (lines, lines[1:-1]))
    np.testing.assert_array_equal(of_film, of_stretch)


@pytest.mark.parametrize("part", [sound.shot_sounds, sound.sound_change, sound.sound_dip])
def test_the_silence_before_a_stretch_is_not_heard(part):
    spectrum = np.random.default_rng(0).normal(-40, 10, (8, 32)).repeat(5 * RATE, axis=0)
    edges = np.array([0, 0.4, 2, 7, 15, 22, 40])
    unheard = np.full((60 * RATE, 32), -100)
    stretch = footage_of(60 + edges, Signals({SOUND: Series(RATE, np.vstack([unheard, spectrum]))}))
    np.testing.assert_allclose(part(stretch), part(footage_of(edges, Signals({SOUND: Series(RATE, spectrum)}))))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("यह किताब है", "मेरी किताब"),
        ("학교 가자", "우리 학교"),
        ("le caf\xe9", "un cafe\u0301"),
        ("ໂຮງຮຽນໃຫຍ່", "ໄປໂຮງຮຽນ"),
    ],
)
def test_a_word_is_found_again_in_any_script(first, second):
    lines = [Subtitle(4 * shot, 4 * shot + 1, text) for shot, text in enumerate([first, second, "other"])]
    vectors = words.shot_words(footage_of(4 * np.arange(4), Signals({}, lines)))
    assert vectors[0] @ vectors[1] > 0 == vectors[0] @ vectors[2]


def test_shots_without_words_are_not_alike_in_their_words():
    random = np.random.default_rng(0)
    speaks = np.arange(60) // 10 % 2
    pictures, said = random.normal(size=(60, 8)), random.normal(size=(60, 64)) * speaks[:, None]
    fusion = Fusion(replace(Features.of(pictures), streams={"words": said}))
    assert fusion.alone["words"][9::10].max() < 1  # at the cuts where the talk starts or stops


@pytest.mark.parametrize("options", [{"scenes": 12}, {"threshold": 0.02}])
def test_asking_for_more_scenes_makes_none_of_black(options):
    features, _ = film(["blank"], looks=SCENE_OF, black=[0, 7, 16, 46])
    scenes = scenessl.Segmenter(**options)(features).scenes
    assert len(scenes) == options.get("scenes", len(scenes)) > len(SCENES)
    assert not any(features.cards[start:end].all() for start, end in zip(scenes.start, scenes.end))


def test_a_count_that_needs_every_shot_is_still_met():
    features, _ = film(scenes=(2, 2), black=[1])
    assert len(scenessl.Segmenter(scenes=4)(features).scenes) == 4


@pytest.mark.parametrize("shots", [1, 2, 3])
def test_a_film_of_very_few_shots_is_one_scene(shots):
    features, _ = film(["room", "topic", "line"], scenes=(shots,))
    assert len(scenessl.Segmenter()(features).scenes) == 1


@pytest.mark.parametrize("mark", ["dip", "line"])
def test_a_film_that_lacks_what_a_head_relies_on_is_segmented_without_it(mark, tmp_path, caplog):
    episode, labels = misleading(mark, 0)
    scenessl.train_head([episode], [labels], steps=40, batch=2, head={"width": 0.1}).save(tmp_path / "head")
    segmenter = scenessl.Segmenter(head=tmp_path / "head")
    assert "head" in segmenter(misleading(mark, 1)[0]).evidence
    assert segmenter(film(looks=SCENE_OF)[0]).scenes.end.tolist() == np.cumsum(SCENES).tolist()
    assert "without the head" in caplog.text


def test_a_head_that_has_seen_films_of_both_kinds_serves_both():
    episodes = [misleading("dip", 0), film(looks=SCENE_OF)]
    head = scenessl.train_head(*zip(*episodes), steps=40, batch=2, head={"width": 0.1})
    assert "head" in scenessl.Segmenter(head=head)(film(looks=SCENE_OF, seed=1)[0]).evidence


def test_a_stretch_of_features_is_refused_and_not_ignored():
    with pytest.raises(scenessl.InputError, match="only to videos"):
        scenessl.Segmenter(decoding=scenessl.Decoding(start=10))(np.eye(4))


def test_feature_sets_of_different_films_are_refused():
    with pytest.raises(scenessl.InputError, match=r"same shots, but they have \[4, 5\]"):
        scenessl.boundary_scores(np.eye(4), np.eye(5))
