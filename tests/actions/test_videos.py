"""From video files, through a pretrained RUN's encoder, to actions."""

import json

import numpy as np
import pytest

import scenessl
from scenessl.core.rows import Windowing
from scenessl.runtime.images import decode_jpeg
from scenessl.store.frames import Shard
from scenessl.video.shards import Job, scan_video
from tests import media


@pytest.mark.parametrize(("stride", "window", "suffix"), [(0.2, 0, "mp4"), (0.4, 2, "mkv"), (0.01, 0, "mp4")])
def test_windows_tile_the_video_and_show_the_frames_at_their_middles(tmp_path, stride, window, suffix):
    """Each frame's brightness is its number."""
    frames = [np.full((48, 64, 3), 40 + 4 * number, np.uint8) for number in range(48)]
    job = Job(media.write(tmp_path / f"a.{suffix}", frames), tmp_path / "a.shard", windowing=Windowing(stride, window))
    timeline = scan_video(job, 1).timeline
    starts = np.arange(0, 48, max(round(25 * stride), 1))
    assert timeline.frames.tolist() == np.column_stack([starts, [*starts[1:], 48]]).tolist()
    assert timeline.seconds == pytest.approx(timeline.frames / 25)
    shown = [[(decode_jpeg(jpeg).mean() - 40) / 4 for jpeg in unit] for unit in Shard(job.shard).jpegs(0, len(starts))]
    wanted = np.floor(starts[:, None] + 25 * (stride / 2 + window * np.array([-0.25, 0, 0.25]))).clip(0, 47)
    assert np.abs(shown - wanted).max() < 0.7


def test_each_method_takes_video_through_a_runs_encoder(tmp_path, cli, encoder):
    """Shot 0 is the background, and shots 1 and 2 are the actions."""
    random, rows = np.random.default_rng(0), []
    for number in range(7):
        plan, lengths = [0, 1 + number % 2, 0], random.integers(30, 60, 3)
        (folder := tmp_path / ("test" if number > 4 else "train")).mkdir(exist_ok=True)
        media.write(
            folder / f"{number}.mp4", [frame for shot, n in zip(plan, lengths) for frame in media.shot(shot, 60)[:n]]
        )
        rows.append(f"{number},{lengths[0] / 25},{lengths[:2].sum() / 25},shot {plan[1]}\n")
    (tmp_path / "train.csv").write_text("".join(rows[:5]))
    (tmp_path / "test.csv").write_text("".join(rows[5:]))

    cli("actions", "cluster", tmp_path / "test", "--k", 3, "--encoder", encoder, "--output", tmp_path / "clusters")
    found = scenessl.read_actions(tmp_path / "clusters" / "6.json").segments
    assert np.abs(found.frames[:, 1:] - lengths.cumsum()).min(axis=0).max() <= 7
    cli("embed", tmp_path / "test", "--stride", 0.25, "--encoder", encoder, "--output", tmp_path / "features")
    cli("actions", "cluster", tmp_path / "features", "--k", 3, "--output", tmp_path / "again")
    assert scenessl.read_actions(tmp_path / "again" / "6.json").segments.rows() == found.rows()

    for recipe in ("backtal", "scnn"):
        small = {"steps": 80, "backtal.width": 32, "scnn.width": 16, "optimizer.rate": 0.005}
        run = scenessl.train_actions(
            tmp_path / "train", tmp_path / "train.csv", tmp_path / recipe, encoder=encoder, config=recipe, **small
        ).run
        assert cli("actions", "locate", tmp_path / "test", "--model", run, "--output", run / "found").status == 0
        scores = cli("evaluate", "detections", run / "found", "--truth", tmp_path / "test.csv", "--json").json
        assert scores["map_at"]["0.5"] > 0.7


def test_a_video_is_embedded_at_the_models_stride_and_min_score_thins_the_result(tmp_path, video, encoder):
    (embedded,) = scenessl.embed(video, tmp_path / "features", encoder, stride=0.4)
    features = scenessl.read_features(embedded.output)
    locator = scenessl.train_locator([scenessl.TrainingVideo(features, ["a"], [(1, 2)])], "actionformer", steps=8)
    locator.save(tmp_path / "model")
    whole = locator.locate(features)
    least = float(np.median(whole.scores))
    (outcome,) = scenessl.locate_actions(video, tmp_path / "out", tmp_path / "model", min_score=least, formats=[])
    wanted = [row for row in whole.rows() if row["score"] >= least]
    assert 0 < len(wanted) < len(whole)
    assert scenessl.read_actions(outcome.output).segments.rows() == wanted


def test_corrections_and_other_results_are_never_replaced(tmp_path, video, encoder):
    (outcome,) = scenessl.cluster_actions(video, tmp_path / "out", 3, encoder=encoder, formats=[])
    value = json.loads(outcome.output.read_text())
    value["segments"][0]["label"] = "titles"
    outcome.output.write_text(json.dumps(value))
    (again,) = scenessl.cluster_actions(video, tmp_path / "out", 2, encoder=encoder, formats=["vtt"])
    assert again.message == "corrections kept"
    assert "titles" in (tmp_path / "out" / "film.vtt").read_text()
    with pytest.raises(scenessl.InputError, match="holds actions"):
        scenessl.shots(video, tmp_path / "out")
    scenessl.shots(video, tmp_path / "shots")
    with pytest.raises(scenessl.InputError, match="holds shots"):
        scenessl.cluster_actions(video, tmp_path / "shots", encoder=encoder)

    value["segments"][1].update(start=0.4, end=2.0)
    outcome.output.write_text(json.dumps(value))
    scenessl.export(outcome.output, tmp_path / "clips", ["clips", "html"])
    lengths = [len(media.read(path)) for path in sorted((tmp_path / "clips" / "film.clips").glob("*.mp4"))]
    assert lengths == [round(25 * (row["end"] - row["start"])) for row in value["segments"]]


def test_twfinch_groups_shots_into_scenes(tmp_path, planted):
    truth = planted(tmp_path, "film", [9, 14, 11, 13], noise=0.3)
    (outcome,) = scenessl.segment(tmp_path / "features", tmp_path / "out", twfinch=True)
    assert (scenessl.read_result(outcome.output).scenes.boundaries() == truth).all()


def test_windows_neither_replace_shots_nor_pass_for_them_unremarked(tmp_path, cli, video, encoder):
    scenessl.embed(video, tmp_path / "shots", encoder)
    with pytest.raises(scenessl.InputError, match="holds features of shots"):
        scenessl.embed(video, tmp_path / "shots", encoder, stride=1)
    scenessl.embed(video, tmp_path / "windows", encoder, stride=1)
    assert "fixed windows" in cli("segment", tmp_path / "windows", "--output", tmp_path / "out").err
