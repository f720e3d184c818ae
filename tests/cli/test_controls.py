"""What a program that calls the command line relies on."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

import scenessl
from scenessl.commands import workers
from scenessl.runtime.files import locked


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("dance", 2),
        ("shots film.mp4", 2),
        ("shots --output out", 2),
        ("shots film.mp4 --output out --max_shot 0", 2),
        ("shots film.mp4 --output out --shard 3/2", 2),
        ("shots film.mp4 --output out --start soon", 2),
        ("shots film.mp4 --output out --device tpu", 2),
        ("segment film.mp4 --output out --scenes 0", 2),
        ("pretrain --store . --steps many", 2),
        ("shots absent.mp4 --output out", 1),
        ("shots film.mp4 --output held", 1),
        ("shots film.mp4 --output out --plugin absent.py", 1),
    ],
)
def test_every_error_is_one_json_value_with_its_status(tmp_path, monkeypatch, cli, words, status):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "film.mp4").touch()
    with locked(tmp_path / "held"):
        done = cli(*words.split(), "--json")
    assert done.status == done.json["exit_status"] == status
    assert done.json["error"] in done.err
    assert "Traceback" not in done.err


def test_debug_shows_a_traceback_and_quiet_only_what_is_wrong(tmp_path, cli, planted):
    assert "Traceback" in cli("shots", tmp_path / "absent.mp4", "--output", tmp_path, "--debug").err
    planted(tmp_path, "a", [4, 4])
    done = cli("segment", tmp_path / "features", "--output", tmp_path / "out", "--quiet")
    assert (done.status, done.out, done.err) == (0, "", "")


def test_inputs_come_from_a_list_and_counts_are_numbers(tmp_path, cli, planted):
    for name in ("a", "b b", "left out"):
        planted(tmp_path, name, [4, 5])
    (tmp_path / "list.txt").write_text(f'{tmp_path}/features/a.npz\r\n\r\n"{tmp_path}/features/b b.npz"\r\n')
    done = cli("segment", "--list", tmp_path / "list.txt", "--output", tmp_path / "out", "--scenes", 2, "--json")
    counts = {"shots": 9, "scenes": 2}
    assert {row["name"]: row["counts"] for row in done.json} == {"a": counts, "b b": counts}


def test_parts_fill_one_output_at_once_and_keep_a_whole_job_out(tmp_path, planted):
    for name in "abcde":
        planted(tmp_path, name, [3, 3])
    with locked(tmp_path / "out", part=0):
        second = scenessl.segment(tmp_path / "features", tmp_path / "out", shard="2/2")
        for shard in ("1/2", None):
            with pytest.raises(scenessl.InputError, match="another scenessl command"):
                scenessl.segment(tmp_path / "features", tmp_path / "out", shard=shard)
    first = scenessl.segment(tmp_path / "features", tmp_path / "out", shard="1/2")
    assert [[outcome.name for outcome in part] for part in (first, second)] == [list("ace"), list("bd")]


def test_a_bug_of_ours_is_not_blamed_on_the_video_and_spares_the_other_inputs(tmp_path, library, cli, monkeypatch):
    script = (
        "from scenessl.video import scan; real = scan.scan_shots\n"
        "scan.scan_shots = lambda video, **rest: [][0] if video.path.parent.name == 'a' else real(video, **rest)\n"
        "from scenessl.commands.workers import serve; serve()"
    )
    monkeypatch.setattr(workers, "_COMMAND", [sys.executable, "-c", script])
    done = cli("shots", library, "--output", tmp_path / "out", "--jobs", 1, "--json")
    assert done.status == 1
    assert "not in your files: IndexError" in done.json["error"]
    assert "cannot be read" not in done.err
    assert (tmp_path / "out/movie-b.json").exists()


def test_a_stop_by_the_scheduler_is_one_json_value(tmp_path):
    (tmp_path / "slow.py").write_text("import time\nprint('noise')\nopen('begun', 'w').close()\ntime.sleep(60)\n")
    words = ["shots", "film.mp4", "--output", "out", "--plugin", "slow.py", "--json"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    process = subprocess.Popen(
        [sys.executable, "-m", "scenessl", *words], cwd=tmp_path, env=environment, stdout=subprocess.PIPE
    )
    while not (tmp_path / "begun").exists() and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGTERM)
    assert json.loads(process.communicate()[0])["exit_status"] == process.returncode == 130


def test_every_list_is_read_and_finds_a_name_with_a_decomposed_accent(tmp_path, planted, cli):
    for number, name in enumerate(["cafe\u0301", "plain"]):
        planted(tmp_path, name, [3, 3])
        (tmp_path / f"{number}.txt").write_text(f"# to do\n{tmp_path}/features/{name}.npz\n,,\n", "utf-8")
    done = cli("segment", "--list", tmp_path / "0.txt", "--list", tmp_path / "1.txt", "--output", tmp_path, "--json")
    assert [row["status"] for row in done.json] == ["done", "done"]
