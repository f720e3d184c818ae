from types import SimpleNamespace

import numpy as np
import pytest
import torch

import scenessl
from scenessl.actions.presence import evidence_for, shown, sustained
from scenessl.actions.t3al import T3al, agreeing, losses, prompt_for
from scenessl.core.features import Features, Space
from scenessl.core.timeline import Timeline
from scenessl.encoder.embedding import Embedder
from scenessl.encoder.repeats import originals
from scenessl.runtime.recipes import resolve
from tests import media

LOOKS = dict(zip(["run", "eat", "swim", "odd"], torch.eye(4, 12)))


@pytest.fixture
def words():
    """A text tower that knows four words, and takes all else for the background."""

    def hidden(texts, precision=None):
        return torch.stack([LOOKS.get(text.split()[-1], torch.eye(12)[-1]) for text in texts])

    head = torch.nn.Linear(12, 12)
    head.load_state_dict({"weight": torch.eye(12), "bias": torch.zeros(12)})
    return SimpleNamespace(hidden=hidden, texts=hidden, head=head, scale=10.0, bias=-5.0)


def footage(plan, seed=0):
    """Two seconds of each word, at 4 rows a second; `-` is background."""
    looks = [LOOKS[word].numpy() if word != "-" else np.eye(12)[-1] for word in plan.split()]
    vectors = np.repeat(looks, 8, axis=0) + 0.02 * np.random.default_rng(seed).normal(size=(8 * len(looks), 12))
    frames = np.arange(len(vectors))[:, None] + [0, 1]
    return Features(Timeline.from_frames(frames, 4), vectors.astype(np.float32), Space(12))


def listed(spans):
    return [(label, *np.rint(seconds / 2).astype(int)) for label, seconds in zip(spans.labels, spans.seconds)]


@pytest.mark.parametrize("presence", [True, False])
def test_several_classes_are_found_and_an_absent_one_is_not(words, presence):
    video, classes = footage("- run run - eat - run -"), ["swim", "eat", "run"]
    found = T3al(words, classes, scenessl.T3alConfig(presence=presence)).locate(video, None)
    assert listed(found) == [("run", 1, 3), ("eat", 4, 5), ("run", 6, 7)]
    only_one = scenessl.T3alConfig(presence=presence, max_classes=1)
    assert set(T3al(words, classes, only_one).locate(video, None).labels) == {"run"}


def test_nothing_is_found_where_no_class_is_shown_unless_the_papers_recipe_is_named(words):
    video, papers = footage("- odd - -"), resolve(scenessl.T3alConfig, "locate", "t3al", {})
    assert not len(T3al(words, ["run", "eat"], scenessl.T3alConfig()).locate(video))
    assert len(T3al(words, ["run", "eat"], papers).locate(video))


def test_an_action_may_fill_the_video_and_its_score_is_its_evidence(words):
    found = T3al(words, ["eat", "run"], scenessl.T3alConfig()).locate(footage("run run run"))
    assert listed(found) == [("run", 0, 3)]
    assert found.scores == pytest.approx([1 / (1 + np.exp(-3))])


def test_evidence_needs_a_lead_over_the_background_and_no_far_better_rival():
    classes = np.array([[6.0, 4], [6, 10], [9, 0]])
    background = np.array([[0.0, 0], [0, 0], [-13, 13]])
    assert evidence_for(classes, background, 5).tolist() == [[1, -1], [-1, 3], [-1, -3]]


@pytest.mark.parametrize("stride", [0.49, 0.5, 12 / 23.976])
def test_a_videos_rate_or_last_frame_does_not_change_how_long_evidence_must_last(stride):
    assert sustained(np.eye(9)[4], stride) == pytest.approx([0, 0, 0.2, 0.2, 0.2, 0.2, 0.2, 0, 0])


def test_a_stretch_survives_a_dip_but_not_a_flash():
    evidence, lasting = np.array([2, -1, 2, -3, 2, -3.0]), np.array([1, 1, 1, -1, -1, -1.0])
    assert shown(evidence, lasting).tolist() == [True] * 3 + [False] * 3


def test_classes_that_are_shown_at_once_share_the_time_by_which_stands_out(words):
    video = footage("run run eat eat")
    video.vectors[:, :2] += 3
    found = T3al(words, ["run", "eat"], scenessl.T3alConfig()).locate(video)
    assert listed(found) == [("run", 0, 2), ("eat", 2, 4)]


def test_repeats_take_an_earlier_picture_but_small_movements_and_slow_fades_do_not():
    random = np.random.default_rng(0)
    first, second = random.integers(40, 200, (2, 72, 128, 3), np.uint8)
    noisy, ball = first + random.integers(0, 6, first.shape, np.uint8), first.copy()
    ball[8:12, 8:12] = 255
    pictures = [first, noisy, second, first, ball, second + 10, second + 20, second + 30]
    assert originals(pictures, 8, 16).tolist() == [0, 0, 2, 0, 4, 2, 6, 6]


def test_a_still_stretch_is_embedded_once(tmp_path, siglip, monkeypatch):
    first, second = media.shot(0, 2)[0], media.shot(1, 2)[0]
    video = media.write(tmp_path / "slides.mp4", [first] * 50 + [second] * 50 + [first] * 50)
    counts, run = [], Embedder.run
    monkeypatch.setattr(Embedder, "run", lambda *given: counts.append(len(vectors := run(*given))) or vectors)
    scenessl.locate_actions(video, tmp_path / "out", classes=["red"], encoder=siglip, formats=[])
    assert sum(counts) == 2


def test_a_region_with_an_odd_caption_is_dropped(words):
    t3al = T3al(words, ["run"], scenessl.T3alConfig())
    found = t3al.locate(footage("run - run - run -"), lambda times: ["odd" if 4 < at < 6 else "run" for at in times])
    assert listed(found) == [("run", 0, 1), ("run", 4, 5)]
    assert agreeing(np.eye(3), 0.6).all()


def test_adaptation_moves_the_text_towards_the_video_and_leaves_nothing_behind(words):
    t3al = T3al(words, ["run", "eat"], scenessl.T3alConfig(rate=1e-3))
    vectors = footage("- run run -").vectors + np.float32(0.5)
    first, _ = t3al.adapted(vectors, 0.25, 0)
    action, background = torch.from_numpy(vectors[10:14]), torch.from_numpy(vectors[:4])
    before, after = ((background @ text).mean() / (action @ text).mean() for text in (LOOKS["run"], first))
    assert abs(after) < before / 2
    t3al.locate(footage("eat - eat", 1), None)
    assert torch.equal(t3al.adapted(vectors, 0.25, 0)[0], first)


@pytest.mark.parametrize("rows", [1, 2, 3, 7])
def test_short_videos_work(words, rows):
    video = Features(
        Timeline.from_frames(np.arange(rows)[:, None] + [0, 1], 4), footage("eat").vectors[:rows], Space(12)
    )
    assert set(T3al(words, ["run", "eat"], scenessl.T3alConfig()).locate(video, None).labels) == {"eat"}


def test_the_losses_by_hand():
    text, other = torch.tensor([2.0, 0]), torch.tensor([0.0, 3])
    assert losses(text[None], other[None], text) == pytest.approx((2 - 2 * 0.9) + (2 - 2 * 0.9))
    assert losses(other[None], text[None], text) == pytest.approx((2 - 2 * 0.1) + (2 - 2 * 0.1))


def test_prompts_split_names():
    assert prompt_for("CleanAndJerk", "a {}") == "a Clean And Jerk"


def test_the_order_of_videos_does_not_matter(tmp_path, siglip, encoder):
    videos = [media.write(tmp_path / f"{seed}.mp4", media.film(seed=seed)) for seed in range(2)]
    for name, order in (("forward", videos), ("backward", videos[::-1])):
        options = {"captioner": None, "rate": 0.01, "steps": 5, "jobs": 1, "formats": [], "config": "t3al"}
        scenessl.locate_actions(order, tmp_path / name, classes=["red", "hill"], encoder=siglip, **options)
    for name in ("0.json", "1.json"):
        assert len(scenessl.read_actions(tmp_path / "forward" / name).segments)
        assert (tmp_path / "forward" / name).read_text() == (tmp_path / "backward" / name).read_text()
    with pytest.raises(scenessl.InputError, match="has no text tower"):
        scenessl.locate_actions(videos, tmp_path / "out", classes=["red"], encoder=encoder)


def test_finding_nothing_is_not_taken_for_a_correction(tmp_path, video, siglip):
    options = {"classes": ["red"], "encoder": siglip, "formats": []}
    (nothing,) = scenessl.locate_actions(video, tmp_path / "out", margin=100, **options)
    (something,) = scenessl.locate_actions(video, tmp_path / "out", presence=False, **options)
    assert nothing.counts["segments"] == 0 < something.counts["segments"]
