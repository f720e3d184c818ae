import cv2
import numpy as np
import pytest

import scenessl
from scenessl.retrieval import repeats
from scenessl.retrieval.repeats import find_repeats
from tests import media


def take(seed, steps, setting=None, movement=12):
    """Glimpses of a fixed setting in which something wanders."""
    random = np.random.default_rng(seed)
    background = np.random.default_rng(seed if setting is None else setting).uniform(60, 200, (12, 20))
    path = cv2.GaussianBlur(random.normal(size=(steps, 240)), (1, 0), 0.1, sigmaY=2).reshape(steps, 12, 20)
    return background + movement * path


def spans(*films):
    random = np.random.default_rng(0)
    noisy = [(film + random.normal(0, 0.4, film.shape)).clip(0, 255).astype(np.uint8) for film in films]
    found = find_repeats([lambda film=film: film for film in noisy], 10)
    return [(one.film, one.start, one.other_film, one.other_start, one.length) for one in found]


def test_a_few_seconds_out_of_a_long_take_are_placed_exactly():
    long = take(0, 2000)
    ((film, start, other_film, other_start, length),) = spans(
        long, np.vstack([take(1, 90), long[1234:1254], take(2, 50)])
    )
    assert (film, other_film, start - other_start) == (0, 1, 1234 - 90)
    assert (start, length) == (pytest.approx(1234, abs=2), pytest.approx(20, abs=4))


def test_takes_from_one_camera_position_and_blank_pictures_are_not_reuse():
    dialogue = np.vstack([take(seed, 40, setting=100 + seed % 2) for seed in range(8)])
    black = np.full((60, 12, 20), 16)
    assert spans(np.vstack([black, dialogue, black]), np.vstack([take(9, 80, setting=100), black])) == []


def test_a_still_is_listed_once_and_never_against_itself():
    still = take(0, 400, movement=0)
    assert spans(still) == []
    ((_, _, _, other_start, length),) = spans(still, np.vstack([take(1, 30), still[:40], take(2, 30)]))
    assert (other_start, length) == (pytest.approx(30, abs=2), pytest.approx(40, abs=4))


def test_a_whole_copy_is_one_span_and_a_flashback_another():
    film = np.vstack([take(seed, 50) for seed in range(12)])
    assert spans(film, film) == [(0, 0, 1, 0, 600)]
    ((_, start, _, other_start, _),) = spans(np.vstack([film, film[110:135]]))
    assert other_start - start == 490


def test_an_intro_in_every_film_takes_work_in_proportion_to_the_films(monkeypatch):
    aligned = []
    original = repeats._alignments
    monkeypatch.setattr(repeats, "_alignments", lambda *pair: aligned.append(1) or original(*pair))
    found = spans(*(np.vstack([take(0, 30), take(seed, 30)]) for seed in range(1, 61)))
    assert sorted(other_film for _, _, other_film, _, _ in found) == list(range(1, 60))
    assert len(aligned) <= 8 * 60  # of 1,770 pairs


def test_an_excerpt_at_another_size_and_rate_and_between_bars(tmp_path, encoder):
    long = media.shot(1, 300, speed=1)
    excerpt = [np.pad(cv2.resize(frame, (160, 66)), ((12, 12), (0, 0), (0, 0))) for frame in long[150:225]]
    faster = [excerpt[frame * 25 // 30] for frame in range(90)]
    media.write(tmp_path / "a.mp4", long)
    media.write(tmp_path / "b.mp4", [*media.shot(2, 60), *faster, *media.shot(3, 60)], 30, options={"crf": "30"})
    scenessl.index(tmp_path, output=tmp_path / "index", encoder=encoder)
    (found,) = scenessl.reuse(tmp_path / "index", output=tmp_path / "reuse.otio")
    assert (found.video, found.other_video) == ("a", "b")
    assert (found.start, found.end, found.other_start, found.other_end) == pytest.approx((6, 9, 2, 5), abs=0.26)
    (tmp_path / "a.mp4").unlink()
    assert scenessl.reuse(tmp_path / "index") == [found]
