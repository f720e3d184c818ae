import json
import re
import shutil

import numpy as np
import pytest
from scipy import stats

import scenessl
from scenessl.commands.compare import compare
from scenessl.commands.compare_encoders import film_estimates
from scenessl.core.features import unit_length
from scenessl.metrics.intervals import jackknife_estimate, mean_estimate
from scenessl.pretraining import monitor


def write_run(folder, losses, films=None, **settings):
    folder.mkdir(parents=True)
    lines = [json.dumps({"step": step, "world_size": 1, "loss": loss}) for step, loss in enumerate(losses, 1)]
    (folder / "log.jsonl").write_text("\n".join([*lines, '{"step": 9']))
    (folder / "config.yaml").write_text(json.dumps({"batch": 8} | settings))
    if films:
        (folder / "summary.json").write_text(json.dumps({"films": {film: {"ap": ap} for film, ap in films.items()}}))
    return folder


def test_intervals_agree_with_the_textbook():
    values = np.random.default_rng(0).normal(size=9)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_estimate(values) == pytest.approx((values.mean(), (high - low) / 2))
    # For a mean, the jackknife is exact.
    left_out = [np.delete(values, place).mean() for place in range(9)]
    assert jackknife_estimate(values.mean(), left_out) == pytest.approx(mean_estimate(values))
    assert mean_estimate([0.5]) == (0.5, None)


def test_a_films_interval_is_about_as_wide_as_films_like_it_vary(monkeypatch):
    monkeypatch.setattr(monitor, "join_ap", lambda *_: None)  # the slow one
    scenes = np.repeat(np.arange(12), 8)
    estimates = []
    for seed in range(24):
        random = np.random.default_rng(seed)
        points = unit_length(random.normal(size=(12, 16))[scenes] + 1.2 * random.normal(size=(96, 16)))
        estimates.append(film_estimates(points, np.diff(scenes))["same_scene_precision"])
    values, margins = np.array(estimates).T
    assert np.mean(np.abs(values - values.mean()) <= margins) > 0.85
    assert margins.mean() < 4 * values.std()


def test_the_table_has_what_differs_and_the_gain_film_by_film(tmp_path):
    first = write_run(tmp_path / "a/run", [3, 2], {"one": 0.2, "two": 0.8}, seed=0)
    second = write_run(tmp_path / "b/run", [3, 2, 1], {"one": 0.3, "two": 0.9}, seed=1)
    unfinished = write_run(tmp_path / "<b>late", [], seed=0)
    found = compare([first, second, unfinished], tmp_path / "page.html")
    table = found["runs"]["b/run"]
    assert (table["seed"], table["steps taken"], table["last loss"]) == (1, 3, 1)
    assert "batch" not in table
    assert table["ap"] == pytest.approx({"value": 0.6, "margin": 12.706 * 0.3}, rel=1e-4)
    assert table["ap, gain on a/run"] == pytest.approx({"value": 0.1, "margin": 0})
    page = (tmp_path / "page.html").read_text()
    assert "&lt;b&gt;late" in page
    assert "<b>" not in page
    curves = [re.findall(r"([\d.]+),([\d.]+)", points) for points in re.findall(r'points="(.*?)"', page)]
    assert [[float(y) for _, y in curve] for curve in curves] == [[0, 50], [0, 50, 100]]


def test_a_plugins_settings_the_precision_and_the_processes_are_differences_too(tmp_path):
    first = write_run(tmp_path / "a", [1], precision="fp32", workers=0)
    second = write_run(tmp_path / "b", [1], precision="bf16", workers=2, positives={"settings": {"gap": 2}})
    (second / "log.jsonl").write_text('{"step": 1, "world_size": 8, "loss": 1}\n')
    table = compare([first, second], tmp_path)["runs"]["b"]
    assert table == {"precision": "bf16", "positives.gap": 2, "processes": 8, "steps taken": 1, "last loss": 1}


def test_recorded_scores_of_different_shots_give_no_gain(tmp_path):
    for name, start in (("a", 0), ("b", 50)):
        origin = {"steps": 1, "trained_on": ["film"], "held_out": {"film": str(start)}}
        summary = {"films": {"film": {"shots": [start, start + 20], "end": {"join_ap": 0.5}}}, "origin": origin}
        (write_run(tmp_path / name, [1, 1] if start else [1]) / "summary.json").write_text(json.dumps(summary))
    found = compare([tmp_path / "a", tmp_path / "b"], tmp_path)
    assert "join_ap, gain on a" not in found["runs"]["b"]
    assert "held out different data" in found["notes"][0]
    assert found["notes"][1:] == ["b: has not ended, and its encoder is that of step 1"]


def test_a_run_from_a_store_without_the_splits_is_not_taken_to_be_fair(tmp_path, movienet, encoder):
    store = shutil.copytree(movienet.store, tmp_path / "store")
    (store / "store.json").write_text('{"format": 1, "splits": {}}')
    leaky = scenessl.pretrain(store, tmp_path / "leaky", config="smoke", steps=1, held_out=0).run
    chosen = shutil.copytree(encoder, tmp_path / "chosen")
    summary = json.loads((chosen / "summary.json").read_text())
    (chosen / "summary.json").write_text(json.dumps(summary | {"kept_step": 2}))
    notes = compare([encoder, leaky, chosen], tmp_path, movienet.store)["notes"]
    assert [note.split(" the shots scored")[0] for note in notes if "flatter" in note] == [
        "leaky: may have been trained on",
        "chosen: its encoder was chosen as the best of several on",
    ]


def test_encoders_are_scored_on_the_same_held_out_shots_as_their_runs(tmp_path, movienet):
    store = shutil.copytree(movienet.store, tmp_path / "job/store")
    labels = shutil.copytree(movienet.root, tmp_path / "job/labels")
    trained = {
        name: scenessl.pretrain(store, tmp_path / "job" / name, labels, "smoke", steps=2, split=split).summary
        for name, split in (("fair", "train"), ("all", "all"))
    }
    job = (tmp_path / "job").rename(tmp_path / "moved")
    found = compare([job / "fair", job / "all"], job)
    for figure in ("same_scene_precision", "boundary_ap"):
        assert found["runs"]["fair"][figure]["value"] == pytest.approx(trained["fair"]["end"][figure], abs=0.01)
    page = (job / "comparison.html").read_text()
    assert page.count("data:image/jpeg") == 8 * (1 + 2 * 5)
    assert "all: may have been trained on" in page
    assert "fair: may have been trained on" not in page
    assert str(tmp_path) not in page


def test_an_encoder_that_records_no_store_is_scored_on_the_one_named(tmp_path, movienet, encoder):
    (tmp_path / "converted").mkdir()
    shutil.copy(encoder / "encoder.safetensors", tmp_path / "converted")
    assert compare(tmp_path / "converted", tmp_path)["runs"] == {"converted": {}}
    assert "--store names it" in (tmp_path / "comparison.html").read_text()
    table = compare(tmp_path / "converted", tmp_path, movienet.store)["runs"]["converted"]
    assert 0 < table["neighbour_precision"]["value"] <= 1


@pytest.mark.parametrize(
    "file, text",
    [
        ("log.jsonl", "words\n"),
        ("log.jsonl", '{"loss": 1}\n'),
        ("summary.json", '{"films": {"one": {"shots": "all"}}}'),
        ("summary.json", '{"origin": {"steps": 1}}'),
        ("summary.json", "[]"),
        ("config.yaml", "- 1"),
    ],
)
def test_a_damaged_run_is_named(tmp_path, file, text):
    (write_run(tmp_path / "run", [1]) / file).write_text(text)
    with pytest.raises(scenessl.InputError, match=re.escape(file)):
        compare(tmp_path / "run", tmp_path)


def test_a_page_of_the_users_is_not_replaced(tmp_path):
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(scenessl.InputError, match="not written by scenessl"):
        compare(write_run(tmp_path / "run", [1]), tmp_path / "mine.html")
    with pytest.raises(scenessl.InputError, match="is not a RUN folder"):
        compare(tmp_path)
