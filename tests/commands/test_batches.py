import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import scenessl
from scenessl.commands import workers
from scenessl.runtime.files import locked
from scenessl.store.frames import FrameStore
from tests import media


def statuses(outcomes):
    return {outcome.name: outcome.status for outcome in outcomes}


def test_a_result_has_the_documented_fields(tmp_path, video, encoder):
    scenessl.segment(video, tmp_path / "out", encoder, scenes=3)
    result = json.loads((tmp_path / "out/film.json").read_text())
    expected = {
        "format": 1,
        "video": "film.mp4",
        "frames": 98,
        "duration": 3.92,
        "display_size": [160, 90],
        "partial": False,
    }
    assert {key: result[key] for key in expected} == expected
    span = {"start": 1.2, "end": 2.84, "start_frame": 30, "end_frame": 71}
    assert result["shots"][1] == span | {"transition": "cut"}
    assert result["scenes"][1] == span | {"start_shot": 1, "end_shot": 2}
    assert len(result["boundary_scores"]) == 2


def test_bad_files_fail_alone_and_a_rerun_skips_the_rest(tmp_path, library, cli):
    (library / "empty.mp4").touch()
    (library / "text.MKV").write_text("no")
    (library / "._movie.mp4").write_text("a twin that macOS makes")
    first = cli("shots", library, "--output", tmp_path / "out", "--json")
    assert first.status == 1
    assert {row["name"]: row["status"] for row in first.json} == {
        "movie": "done",
        "movie-b": "done",
        "empty": "failed",
        "text": "failed",
    }
    assert first.err.count("\n") == 1
    assert "2 failed" in (again := cli("shots", library, "--output", tmp_path / "out")).out
    assert "2 skipped" in again.out


def test_a_name_stays_with_its_video_across_runs_and_moves(tmp_path, library):
    scenessl.shots(library / "b", tmp_path / "out")
    assert [outcome.name for outcome in scenessl.shots(library, tmp_path / "out")] == ["movie-a", "movie"]
    assert len(scenessl.read_result(tmp_path / "out/movie.json").timeline) == 3
    (library / "b").rename(library / "c")
    assert statuses(scenessl.shots(library / "c", tmp_path / "out")) == {"movie": "skipped"}


def test_a_changed_option_is_done_again(tmp_path, video):
    scenessl.ingest(video, tmp_path / "store")
    assert statuses(scenessl.ingest(video, tmp_path / "store", scenessl.Decoding(max_shot=1.0))) == {"film": "done"}
    assert list(map(len, FrameStore(tmp_path / "store").shards())) == [6]
    same = scenessl.Decoding(max_shot=1, jobs=1, timeout=50)
    assert statuses(scenessl.ingest(video, tmp_path / "store", same)) == {"film": "skipped"}
    assert statuses(scenessl.ingest(video, tmp_path / "store", same, force=True)) == {"film": "done"}


@pytest.mark.parametrize(("fault", "message"), [("time.sleep(600)", "no progress for 5 s"), ("os._exit(9)", "crashed")])
def test_a_decoder_that_hangs_or_crashes_costs_one_file(tmp_path, library, monkeypatch, fault, message):
    script = (
        "import os, time; from scenessl.video import shards; scan = shards.scan_video\n"
        f"shards.scan_video = lambda job, *rest: {fault} if job.video.parent.name == 'a' else scan(job, *rest)\n"
        "from scenessl.commands.workers import serve; serve()"
    )
    monkeypatch.setattr(workers, "_COMMAND", [sys.executable, "-c", script])
    with pytest.raises(scenessl.BatchError, match=message) as raised:
        scenessl.shots(library, tmp_path / "out", decoding=scenessl.Decoding(jobs=1, timeout=5))
    assert statuses(raised.value.outcomes) == {"movie": "failed", "movie-b": "done"}


def test_a_damaged_video_succeeds_with_a_warning(tmp_path, cli):
    path = media.write(tmp_path / "a.mkv", media.film([40] * 5))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    done = cli("shots", path, "--output", tmp_path)
    assert done.status == 0
    assert "warning" in done.err
    assert json.loads((tmp_path / "a.json").read_text())["partial"] is True


def test_a_result_edited_by_hand_is_kept_and_exported(tmp_path, planted):
    planted(tmp_path, "a", [6, 6, 6])
    (outcome,) = scenessl.segment(tmp_path / "features", tmp_path / "out", formats=["csv"])
    edited = json.loads(outcome.output.read_text()) | {"scenes": [{"start_shot": 0, "end_shot": 18}]}
    outcome.output.write_text(json.dumps(edited))
    (again,) = scenessl.segment(tmp_path / "features", tmp_path / "out", formats=["csv"], scenes=5)
    assert again.message == "corrections kept"
    assert json.loads(outcome.output.read_text()) == edited
    assert len((tmp_path / "out/a.csv").read_text().splitlines()) == 2


@pytest.mark.parametrize("name", ["film.json", "film.csv"])
def test_a_file_that_is_not_ours_is_not_replaced(tmp_path, video, name):
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(scenessl.BatchError, match=name):
        scenessl.shots(video, tmp_path, ["csv"])
    assert (tmp_path / name).read_text() == '{"mine": 1}'


def test_two_commands_cannot_share_an_output(tmp_path, video):
    with locked(tmp_path / "out"), pytest.raises(scenessl.InputError, match="another scenessl command"):
        scenessl.shots(video, tmp_path / "out")


def test_launched_processes_share_ingest_and_embed(tmp_path, library, encoder, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_RANK", "0")
    for call in (
        lambda: scenessl.ingest(library, tmp_path / "store"),
        lambda: scenessl.embed(tmp_path / "store", tmp_path / "features", encoder),
    ):
        done = []
        for rank in "10":
            monkeypatch.setenv("RANK", rank)
            done.append(statuses(call()))
        assert sorted(map(list, done)) == [["movie"], ["movie-b"]]
    assert len(list((tmp_path / "features").glob("*.npz"))) == 2


def test_videos_stores_and_features_give_the_same_scenes(tmp_path, encoder):
    video = media.write(tmp_path / "film.mp4", media.film([12] * 9))
    scenessl.ingest(video, tmp_path / "store")
    scenessl.embed(tmp_path / "store", tmp_path / "features", encoder)
    inputs = [(video, encoder), (tmp_path / "store", encoder), (tmp_path / "features", None)]
    results = [
        scenessl.read_result(scenessl.segment(path, tmp_path / str(n), own)[0].output)
        for n, (path, own) in enumerate(inputs)
    ]
    for result in results[1:]:
        np.testing.assert_allclose(result.boundary_scores, results[0].boundary_scores, atol=1e-6)
        assert result.timeline.to_json() == results[0].timeline.to_json()


def test_a_video_with_no_cuts_is_one_scene(tmp_path, encoder):
    (outcome,) = scenessl.segment(media.write(tmp_path / "a.mp4", media.shot(0, 40)), tmp_path, encoder)
    assert outcome.message == "1 shot, 1 scene"


def test_an_exported_report_gets_its_thumbnails_from_the_video(tmp_path, video):
    scenessl.shots(video, tmp_path / "out")
    shutil.copy(tmp_path / "out/film.json", tmp_path / "copy.json")
    scenessl.export(tmp_path / "copy.json", tmp_path / "pages", ["html"])
    assert (tmp_path / "pages/copy.html").read_text().count("data:image/jpeg") == 3


def test_light_commands_never_import_torch(tmp_path, video, planted):
    planted(tmp_path, "a", [5, 5])
    (tmp_path / "blocked/torch").mkdir(parents=True)
    (tmp_path / "blocked/torch/__init__.py").write_text("raise SystemExit('torch was imported')")
    for words in (
        ["shots", video, "--output", "shots"],
        ["ingest", video, "--output", "store"],
        ["segment", "features", "--output", "scenes"],
        ["index", "features", "--output", "index"],
        ["search", "index", "--shot", "a:1"],
        ["pretrain", "--help"],
    ):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "blocked")}
        subprocess.run([sys.executable, "-m", "scenessl", *words], cwd=tmp_path, env=environment, check=True)


def test_a_second_copy_of_a_test_film_is_held_out_too(tmp_path, library):
    (library / "split.json").write_text(json.dumps({"test": ["movie"]}))
    scenessl.ingest(library, tmp_path / "store")
    assert len(FrameStore(tmp_path / "store").shards("test")) == 2


def test_finding_shots_again_keeps_the_scenes(tmp_path, video, encoder):
    scenessl.segment(video, tmp_path / "out", encoder)
    assert scenessl.read_result(scenessl.shots(video, tmp_path / "out")[0].output).scenes


def test_work_on_one_video_is_never_passed_off_as_anothers(tmp_path, video):
    (outcome,) = scenessl.shots(video, tmp_path / "out")
    outcome.output.write_text(json.dumps(json.loads(outcome.output.read_text()) | {"corrected": True}))
    media.write(video, media.film((60, 60)))
    with pytest.raises(scenessl.BatchError, match="is of a video with 98"):
        scenessl.shots(video, tmp_path / "new", decoding=scenessl.Decoding(shots=tmp_path / "out"))
    (newer,) = scenessl.shots(video.rename(tmp_path / "film.mov"), tmp_path / "new")
    with pytest.raises(scenessl.BatchError, match="another video"):
        scenessl.export(outcome.output, newer.output.parent, ["json"])
