import json
from dataclasses import replace

import numpy as np
import pytest
import torch

import scenessl
from scenessl.core.features import Features, Space
from scenessl.core.labels import UNKNOWN
from scenessl.core.timeline import Timeline
from scenessl.scenes.config import HEADS, HeadConfig
from scenessl.scenes.finetuning import train_head
from scenessl.scenes.head import Layout, build_head, load_head
from scenessl.scenes.label_free import boundary_scores
from scenessl.scenes.pretext import pseudo, splice
from scenessl.scenes.windows import HeadInputs, Windows, _shuffle_scenes, hold_out

BUILT_IN = ["bilstm", "mlp", "relational", "transformer"]


def features_of(vectors):
    return Features(Timeline(len(vectors)), np.asarray(vectors, np.float32), Space(len(vectors[0])))


@pytest.fixture
def marked(tmp_path):
    """Films of pure noise, but for one direction that marks a scene's last shot. Only labels can teach that."""
    random = np.random.default_rng(0)
    for folder in ("noise", "features", "labels"):
        (tmp_path / folder).mkdir()
    for film in range(6):
        labels = random.random(400) < 0.12
        np.save(tmp_path / f"features/{film}.npy", random.normal(size=(400, 8)) + np.outer(labels, [5] + [0] * 7))
        np.save(tmp_path / f"noise/{film}.npy", random.normal(size=(400, 5)))
        np.savetxt(tmp_path / f"labels/{film}.txt", np.column_stack([range(399), labels[:-1]]), "%d")
    (tmp_path / "split.json").write_text(json.dumps({"train": list("0123"), "val": ["4"], "test": ["5"]}))
    return tmp_path


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_head_learns_the_right_cut(marked, name):
    head = {"name": name, "width": 0.25 if name == "relational" else 0.06, "prior": 1.5}
    trained = scenessl.finetune(
        marked / "features",
        marked,
        marked / "head",
        head=head,
        steps=120,
        optimizer={"rate": 0.01},
        batch=8 if name in ("relational", "bilstm") else 48,
    )
    scenessl.segment(marked / "features", marked / "scenes", head=trained.run)
    scores = scenessl.evaluate("scenes", marked / "scenes", marked, split="test")
    assert min(scores["ap"], scores["f1"]) > 0.7 > 2 * trained.summary["label_free_ap"]


def test_test_films_change_nothing_and_the_best_validation_step_is_kept(marked):
    first = scenessl.finetune(marked / "features", marked, marked / "a", steps=20)
    (marked / "features/5.npy").write_text("never read")
    second = scenessl.finetune(marked / "features", marked, marked / "b", steps=20)
    assert load_head(first.run).fingerprint() == load_head(second.run).fingerprint()
    logged = [json.loads(line)["validation_ap"] for line in (first.run / "log.jsonl").read_text().splitlines()]
    scenessl.segment(marked / "features/4.npy", marked / "scenes", head=first.run)
    assert scenessl.evaluate("scenes", marked / "scenes", marked)["ap"] == pytest.approx(max(logged))
    assert json.loads((first.run / "summary.json").read_text())["films"] == {"4": {"ap": pytest.approx(max(logged))}}


def test_results_that_nobody_has_looked_at_teach_nothing(marked, caplog):
    (marked / "split.json").unlink()
    outcomes = scenessl.segment(marked / "features", marked / "results")
    scenessl.finetune(marked / "features", marked / "results", marked / "unseen", steps=1)
    assert "no result is corrected or reviewed" in caplog.text
    for outcome, mark in zip(outcomes, ("corrected", "reviewed")):
        scenessl.write_result(outcome.output, replace(scenessl.read_result(outcome.output), **{mark: True}))
    trained = scenessl.finetune(marked / "features", marked / "results", marked / "head", steps=1)
    assert trained.summary["validation"] == ["0", "1"]


def test_several_feature_sets_and_their_mismatches(marked):
    sets = [marked / "noise", marked / "features"]
    trained = scenessl.finetune(
        sets, marked, marked / "head", steps=80, head={"prior": 1.5}, optimizer={"rate": 0.01}, batch=8
    )
    scenessl.segment(sets, marked / "scenes", head=trained.run)
    assert scenessl.evaluate("scenes", marked / "scenes", marked, split="test")["ap"] > 0.7
    for wrong, cause in ((sets[::-1], "8-dimensional"), (sets[0], "2 feature sets")):
        with pytest.raises(scenessl.BatchError, match=cause):
            scenessl.segment(wrong, marked / "wrong", head=trained.run)


@pytest.mark.parametrize("pretext", ["splice", "pseudo"])
def test_a_pretext_changes_where_the_head_starts(marked, pretext):
    plain, warmed = (
        scenessl.finetune(marked / "features", marked, marked / name, steps=2, choose_by="last", pretext=name)
        for name in ("none", pretext)
    )
    assert load_head(plain.run).fingerprint() != load_head(warmed.run).fingerprint()


def test_the_untrained_relational_head_is_the_label_free_method():
    features = features_of(np.random.default_rng(0).normal(size=(150, 6)).cumsum(axis=0))
    head = build_head(HeadConfig(), Layout.of([features])).eval()
    np.testing.assert_allclose(head.boundary_scores(features), boundary_scores(features), atol=2e-3)


@pytest.mark.parametrize("name", BUILT_IN)
@pytest.mark.parametrize("count", [1, 2, 45])
def test_every_cut_of_any_film_gets_a_score(name, count):
    features = features_of(np.random.default_rng(0).normal(size=(count, 6)))
    head = build_head(HeadConfig(name, 0.05), Layout.of([features])).eval()
    scores = head.boundary_scores(features)
    assert scores.shape == (count - 1,)
    assert ((scores > 0) & (scores < 1)).all()


def test_the_bilstm_has_its_published_size():
    with torch.device("meta"):
        assert sum(
            weight.numel() for weight in build_head(HeadConfig("bilstm"), Layout([Space(2048)])).parameters()
        ) == pytest.approx(15.2e6, rel=0.005)


@pytest.mark.parametrize("count", [1, 7])
def test_held_out_cuts_are_never_trained_on(count):
    films = [HeadInputs(str(n), np.zeros((51, 1)), (np.arange(50) % 5 == 4)[None] * 1) for n in range(count)]
    training, validation = (
        {(film.name, cut) for film in part for cut in np.flatnonzero(film.labels[0] != UNKNOWN)}
        for part in hold_out(films, 0)
    )
    assert training.isdisjoint(validation)
    assert (len(training), len(validation)) == ((40, 10) if count == 1 else (300, 50))


def test_windows_pair_each_shot_with_its_label_and_reach_every_cut():
    labels = (np.arange(99) % 7 == 0) * 1
    head = build_head(HeadConfig("bilstm", 0.05), Layout([Space(1)]))
    batch = Windows([HeadInputs("a", np.arange(100)[:, None], labels[None])], head, False, "").load(
        0, 60, slice(0, 60), 0
    )
    known = batch["labels"] != UNKNOWN
    shots = batch["inputs"][..., 0][known]
    assert (batch["labels"][known] == labels[shots]).all()
    assert set(shots) == set(range(99))


def test_shuffled_scenes_stay_whole_and_their_joins_are_the_boundaries():
    labels = np.array([0, 1, 0, 0, 1, 1, 0, 0])
    scenes = np.array([0, 0, 1, 1, 1, 2, 3, 3])
    rows, shuffled = _shuffle_scenes(np.arange(8), labels, np.random.default_rng(0))
    assert sorted(rows) == list(range(8)) != rows.tolist()
    assert shuffled.tolist() == [*(np.diff(scenes[rows]) != 0), 0]
    assert shuffled.sum() == 3


def test_pretext_boundaries():
    random = np.random.default_rng(0)
    (spliced,), labels = splice([features_of(np.arange(100)[:, None])], random)
    assert labels[0].tolist() == (np.diff(spliced.vectors[:, 0]) != 1).tolist()
    assert 3 < labels.sum() < 30
    _, labels = pseudo([features_of(np.eye(2)[[0] * 6 + [1] * 6] + 0.01 * random.normal(size=(12, 2)))], random)
    assert (labels == 1).sum(axis=0).argmax() == 5
    assert (labels == 1).sum() == (labels == 0).sum()


PLUGIN = """
import torch
import scenessl


@scenessl.register_head("relational_of_mine")
class Mine(scenessl.Head):
    def __init__(self, layout, hidden: int = 3):
        super().__init__(layout)
        self.layers = torch.nn.Sequential(torch.nn.Linear(layout.dim, hidden), torch.nn.Linear(hidden, 1))

    def forward(self, shots):
        return self.layers(shots)[..., 0]
"""


def test_a_plugin_head_takes_its_settings_and_is_named_when_it_is_missing(marked, fresh_registries):
    (marked / "mine.py").write_text(PLUGIN)
    scenessl.load_plugin(marked / "mine.py")
    head = {"name": "relational_of_mine", "hidden": 5}
    run = scenessl.finetune(marked / "features", marked, marked / "head", head=head, steps=2, scene_shuffling=True).run
    assert load_head(run).layers[0].out_features == 5
    del HEADS._parts["relational_of_mine"]
    with pytest.raises(scenessl.InputError, match=r"relational_of_mine.*--plugin mine\.py"):
        load_head(run)


def test_scene_shuffling_is_refused_for_a_head_that_reads_neighbours(marked):
    with pytest.raises(scenessl.InputError, match="scene_shuffling needs"):
        scenessl.finetune(marked / "features", marked, marked / "head", scene_shuffling=True)


def test_training_in_memory_gives_the_head_that_the_command_gives(marked, monkeypatch):
    (marked / "split.json").unlink()
    monkeypatch.chdir(marked)
    files = set(marked.rglob("*"))
    features = [np.load(marked / f"features/{film}.npy") for film in range(6)]
    labels = [np.loadtxt(marked / f"labels/{film}.txt")[:, 1] for film in range(6)]
    head = train_head(features, labels, steps=4)
    assert set(marked.rglob("*")) == files
    run = scenessl.finetune(marked / "features", marked / "labels", marked / "head", steps=4).run
    assert head.fingerprint() == load_head(run).fingerprint()


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_head_makes_one_scene_of_identical_shots(name):
    head = build_head(HeadConfig(name, 0.05), Layout([Space(4)])).eval()
    assert not head.boundary_scores(np.ones((40, 4))).any()
