import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import scenessl
from scenessl.actions.backtal import affinity_loss, mix_taps, separation_loss
from scenessl.actions.config import ScnnConfig
from scenessl.actions.corpus import simulated_clicks
from scenessl.actions.proposals import contrast, resampled, suppress
from scenessl.actions.scnn import _Network, length_prior, overlap_loss
from scenessl.actions.sliding import sliding_windows
from scenessl.actions.trained import load_locator
from scenessl.store.sequences import read_sequence

SMALL = {"backtal.width": 32, "scnn.width": 16, "optimizer.rate": 0.01}


def test_affinity_weights_each_tap_and_not_each_channel():
    torch.manual_seed(0)
    inputs, weights, (left, right) = torch.randn(1, 6, 5), torch.randn(3, 4, 5), torch.randn(2, 1, 6, 1)
    found = mix_taps(inputs @ weights.flatten(0, 1).T, (left, right))
    for time in range(6):
        taps = [(left[0, time], time - 1), (1, time), (right[0, time], time + 1)]
        wanted = sum(share * weight @ inputs[0, at] for weight, (share, at) in zip(weights, taps) if 0 <= at < 6)
        assert torch.allclose(found[0, time], wanted, atol=1e-5)


def test_separation_and_affinity_losses_by_hand_and_without_clicks():
    logits = torch.tensor([[[5.0, 9], [3, 9], [0, 9], [2, 9]]]).repeat(2, 1, 1)
    labels, clicks = torch.tensor([[1.0, 0]] * 2), torch.tensor([[False, False, True, True], [False] * 4])
    assert separation_loss(logits, labels, clicks, 2) == pytest.approx(np.log1p(np.exp(1 - 4)))
    embedding = torch.tensor([[[1.0, 0], [0, 1], [0.6, 0.8], [-1, 0]]]).repeat(2, 1, 1)
    alike, unlike = 0.5 + 1.1, (0.5 + 0.7) / 2 + (0.7 + 0) / 2
    assert affinity_loss(embedding, ~clicks, clicks) == pytest.approx(alike + unlike)
    assert affinity_loss(embedding, ~clicks, clicks & False) == separation_loss(logits, labels, clicks & False, 2) == 0


def test_the_localisation_loss_is_least_at_the_overlap_to_half_the_power():
    chances = torch.linspace(0.5, 0.999, 500)
    logits, action, overlap = torch.stack([chances, 1 - chances], 1).log(), torch.tensor([0]), torch.tensor([0.55])
    totals = torch.stack([overlap_loss(row[None], action, overlap, 0.25) - row[0] for row in logits])
    assert chances[totals.argmin()] == pytest.approx(0.55**0.125, abs=2e-3)
    assert overlap_loss(logits[:1], torch.tensor([1]), overlap, 0.25) == 0


@pytest.mark.parametrize("samples", [4, 7, 16])
def test_locating_shares_work_between_windows_and_changes_nothing(samples):
    torch.manual_seed(0)
    network, vectors = _Network(5, ScnnConfig(samples=samples, width=8), 3).eval(), 9 * torch.randn(20, 5)
    rows = np.random.default_rng(0).integers(20, size=(300, samples))
    with torch.no_grad():
        assert np.allclose(network.chances(vectors, rows), network(vectors[rows]).softmax(dim=1), atol=1e-6)


def test_windows_prior_contrast_and_resampling_by_hand():
    windows, scales = sliding_windows(np.array([0, 3.0]), [2, 3, 4], 0.25)
    assert (windows.tolist(), scales.tolist()) == ([[0, 2], [0.5, 2.5], [1, 3], [0, 3]], [0, 0, 0, 1])
    assert length_prior(np.array([1, 1.5, 3]), np.array([1, 2, 16])) * 8 == pytest.approx([3, 4, 1])
    assert contrast(np.array([0.2, 1, 0.8, 0.4, 0]), np.array([[1, 3], [0, 5]]), 0.5) == pytest.approx([0.6, 0.48])
    assert resampled(np.array([[0.0], [4], [8]]), np.array([0, 1, 3, 4.0]), 2)[:, 0] == pytest.approx([2, 6])


@given(st.integers(0, 999), st.floats(0, 0.9))
def test_suppression_is_that_of_brute_force(seed, threshold):
    random, kept = np.random.default_rng(seed), []
    ranges, scores = (random.random((40, 2)) * [5, 2]).cumsum(axis=1), random.random(40)
    for place in np.argsort(-scores):
        a, b = ranges[place]
        if all((min(b, d) - max(a, c)) / (max(b, d) - min(a, c)) <= threshold for c, d in ranges[kept]):
            kept.append(place)
    assert suppress(ranges, scores, threshold).tolist() == kept


def test_simulated_clicks_fall_one_in_each_gap():
    ranges = np.array([[6, 8.0], [0, 3], [1, 2], [8.1, 9]])
    clicks = simulated_clicks(ranges, np.arange(0, 12.5, 0.5), np.random.default_rng(0))
    assert np.digitize(clicks, [3, 6, 9, 12]).tolist() == [1, 3]


@pytest.mark.parametrize(
    ("recipe", "clicks"), [("backtal", None), ("backtal", "none"), ("scnn", None), ("actionformer", None)]
)
def test_planted_actions_are_found_in_unseen_videos(tmp_path, untrimmed, recipe, clicks):
    """The arrays are time-last and untimed, as I3D's are."""
    labels = untrimmed / "labels.json"
    trained = scenessl.train_actions(untrimmed, labels, tmp_path / "run", clicks, config=recipe, steps=100, **SMALL)
    assert trained.summary["videos"] == 18
    assert [(untrimmed / "training" / f"{name}.npy").exists() for name in trained.summary["validation"]] == [True] * 2
    scenessl.locate_actions(untrimmed / "validation", tmp_path / "found", trained.run)
    scores = scenessl.evaluate("detections", tmp_path / "found", labels)
    assert scores["videos"] == 6
    assert scores["map"] > (0.5 if clicks else 0.7)


@pytest.mark.parametrize("recipe", ["backtal", "scnn", "actionformer"])
def test_a_run_goes_on_and_refuses_other_features(tmp_path, untrimmed, cli, recipe):
    words = ["actions", "train", "--config", recipe, "--features", untrimmed, "--labels", untrimmed / "labels.json"]
    assert cli(*words, "--output", tmp_path / "run", "--steps", 2).status == 0
    assert "resuming from step 2" in cli(*words, "--output", tmp_path / "run", "--steps", 3).err
    assert json.loads((tmp_path / "run" / "log.jsonl").read_text().splitlines()[-1])["step"] == 3
    assert cli(*words, "--output", tmp_path / "run", "--steps", 1, "--seed", 1, "--force").status == 0
    assert json.loads((tmp_path / "run" / "log.jsonl").read_text())["step"] == 1
    np.save(tmp_path / "other.npy", np.ones((30, 7)))
    refused = cli(
        "actions", "locate", tmp_path / "other.npy", "--model", tmp_path / "run", "--output", tmp_path / "out"
    )
    assert "other.npy: has 30-dimensional features" in refused.err


def test_real_clicks_and_labels_without_times(tmp_path, untrimmed):
    (tmp_path / "labels.csv").write_text("video,label\nclip0,run\nclip1,eat\nclip1,run\n")
    (tmp_path / "clicks.txt").write_text(
        "\ufeffURLID,URL,TagID,Tag,Start,End,Time,State\nclip0,clip0.mp4,20,background_background,0.5,0.5,1,1\n"
        "clip0,clip0.mp4,3,Run,4,4,1,1\nclip0,clip0.mp4,20,background_background,999,999,1,1\n"
    )
    arguments = untrimmed, tmp_path / "labels.csv", tmp_path / "run"
    with pytest.raises(scenessl.InputError, match="give --stride or --fps"):
        scenessl.train_actions(*arguments, steps=1)
    with pytest.raises(scenessl.InputError, match="does not give the times"):
        scenessl.train_actions(*arguments, config="scnn")
    trained = scenessl.train_actions(*arguments, tmp_path / "clicks.txt", rows=scenessl.Rows(fps=4), steps=2, **SMALL)
    assert (trained.summary["classes"], trained.summary["clicks"]) == (["eat", "run"], 2)


@pytest.mark.parametrize(("fps", "cause"), [(30, "before some of its actions start"), (2, "lasts far longer")])
def test_a_wrong_stride_is_refused(tmp_path, untrimmed, fps, cause):
    with pytest.raises(scenessl.MismatchError, match=f"v_clip.*npy: .*{cause}.*check the stride"):
        scenessl.train_actions(untrimmed, untrimmed / "labels.json", tmp_path, rows=scenessl.Rows(fps=fps), steps=1)


def test_a_model_remembers_how_its_rows_lay_in_time_unless_a_duration_says_otherwise(tmp_path, untrimmed):
    rows, video = scenessl.Rows(0.25, 2), untrimmed / "validation" / "v_clip20.npy"
    run = scenessl.train_actions(untrimmed, untrimmed / "labels.json", tmp_path / "run", rows=rows, steps=1).run
    (outcome,) = scenessl.locate_actions(video, tmp_path / "out", run, rows=scenessl.Rows(fps=24))
    assert scenessl.read_actions(outcome.output).duration == np.load(video).shape[1] / 4 + 0.875

    def duration_found(stated):
        (tmp_path / "lengths.json").write_text(json.dumps({"clip20": {"duration": stated, "annotations": []}}))
        (outcome,) = scenessl.locate_actions(video, tmp_path / "out", run, durations=tmp_path / "lengths.json")
        return scenessl.read_actions(outcome.output).duration

    remembered = np.load(video).shape[1] / 4 + 0.875
    assert duration_found(remembered + 0.875) == remembered
    assert duration_found(60) == pytest.approx(60)


def test_backtals_loss_has_every_term_and_a_shut_gate_silences_one_branch(tmp_path, untrimmed):
    settings = {"config": "backtal_thumos", "steps": 1, "precision": "fp32"} | SMALL
    run = scenessl.train_actions(untrimmed, untrimmed / "labels.json", tmp_path, **settings).run
    logged = json.loads((run / "log.jsonl").read_text())
    weights = {"video": 1, "click": 1, "separation": 1, "affinity": 0.8, "gate": 1e-4}
    assert min(logged[name] for name in weights) > 0
    assert logged["loss"] == pytest.approx(sum(logged[name] * weight for name, weight in weights.items()), rel=1e-5)
    model = load_locator(run).cpu().train()
    torch.nn.init.constant_(model.gate[2].bias, -1e4)
    (suppressed, base), _, _ = model(torch.ones(1, 9, 16))
    assert base.logits.any()
    assert not suppressed.logits.any()


def test_segment_cnn_sifts_by_proposals_and_weights_by_the_prior(tmp_path, untrimmed):
    settings = {"config": "scnn", "steps": 30, "scnn.proposal_threshold": 0.7, "scnn.classification": True} | SMALL
    run = scenessl.train_actions(untrimmed, untrimmed / "labels.json", tmp_path, **settings).run
    model = load_locator(run, "fp32")
    video = read_sequence([untrimmed / "validation" / "v_clip20.npy"], scenessl.Rows(fps=4), 16)
    model.config = replace(model.config, suppression=1)
    weighted = model.locate(video)
    model.config = replace(model.config, prior=False)
    priors = dict(zip(model.card.classes, model.card.sizes["priors"]))
    scales = np.abs(np.diff(weighted.seconds) - model.card.sizes["lengths"]).argmin(axis=1)
    unweighted = [score / priors[label][at] for score, label, at in zip(weighted.scores, weighted.labels, scales)]
    assert unweighted
    assert sorted(unweighted) == pytest.approx(sorted(model.locate(video).scores))
    torch.nn.init.constant_(model.proposal.window[-1].bias[1:], 1e4)
    assert not len(model.locate(video))
