"""What a program that calls the command line relies on."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import scenessl
from scenessl.cli.printing import show
from scenessl.commands import workers
from scenessl.runtime.files import locked
from scenessl.runtime.hardware import let_idle_threads_sleep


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


def start_with_plugin(folder, plugin, *words, **variables):
    (folder / "plugin.py").write_text(plugin)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | variables
    command = [sys.executable, "-m", "scenessl", *words, "--plugin", "plugin.py", "--json"]
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE)


NOISY_AND_SLOW = """
import os, pathlib, signal, time
print("noise from Python")
os.write(1, b"noise from a library")
try:
    pathlib.Path("begun").touch()
    time.sleep(60)
finally:
    signal.raise_signal(signal.SIGTERM)
    pathlib.Path("cleared up").touch()
"""


def test_a_stop_by_the_scheduler_is_one_json_value_and_a_second_lets_it_clear_up(tmp_path):
    process = start_with_plugin(tmp_path, NOISY_AND_SLOW, "shots", "film.mp4", "--output", "out")
    while not (tmp_path / "begun").exists() and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGTERM)
    assert json.loads(process.communicate()[0])["exit_status"] == process.returncode == 130
    assert (tmp_path / "cleared up").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_an_output_that_is_closed_or_full_gives_no_traceback():
    def version_into(output):
        command = [sys.executable, "-m", "scenessl", "--version"]
        done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
        os.close(output)
        return done.returncode, done.stderr

    reader, writer = os.pipe()
    os.close(reader)
    assert version_into(writer) == (141, "")
    full = version_into(os.open("/dev/full", os.O_WRONLY))
    assert full == (1, "scenessl: error: standard output: No space left on device\n")


def test_a_plugin_that_exits_still_leaves_one_json_value(tmp_path, cli):
    (tmp_path / "script.py").write_text("raise SystemExit(0)")
    done = cli("shots", "film.mp4", "--output", tmp_path, "--plugin", tmp_path / "script.py", "--json")
    assert done.status == done.json["exit_status"] == 1


def test_json_has_numbers_for_numpys_and_null_for_nan(capsys):
    show({"count": np.int64(3), "scores": [np.float32(0.5), float("nan")]}, as_json=True)
    assert capsys.readouterr().out == '{"count": 3, "scores": [0.5, null]}\n'


COUNTS_THREADS = """
import pathlib, sys, threadpoolctl
def count(*_):
    import cv2
    threads = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} | {cv2.getNumThreads()}
    pathlib.Path("threads").write_text(str(threads))
    return []
sys.modules["scenessl.commands.shots"].find_inputs = count
"""


def test_threads_limits_the_libraries_that_are_loaded_before_and_after(tmp_path):
    words = ["shots", "film.mp4", "--output", "out", "--threads", "1"]
    start_with_plugin(tmp_path, COUNTS_THREADS, *words, OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="2").communicate()
    assert (tmp_path / "threads").read_text() == "{1}"


@pytest.mark.parametrize("chosen", [{}, {"OMP_WAIT_POLICY": "ACTIVE"}, {"GOMP_SPINCOUNT": "7"}, {"KMP_BLOCKTIME": "9"}])
def test_idle_threads_spin_briefly_unless_the_user_has_chosen(monkeypatch, chosen):
    monkeypatch.setattr(os, "environ", dict(chosen))
    let_idle_threads_sleep()
    if chosen:
        assert os.environ == chosen
    else:
        assert set(os.environ) == {"GOMP_SPINCOUNT", "KMP_BLOCKTIME"}


def test_quiet_lists_only_the_inputs_that_failed(tmp_path, cli, planted):
    planted(tmp_path, "good", [3, 3])
    for name in ("bad", "worse"):
        (tmp_path / f"features/{name}.npz").write_text("no")
    done = cli("segment", tmp_path / "features", "--output", tmp_path / "out", "--quiet")
    assert done.status == 1
    assert [line.split()[:2] for line in done.out.splitlines()] == [
        ["failed", "bad"],
        ["failed", "worse"],
        ["2", "failed"],
    ]


def test_inputs_may_come_after_options(tmp_path, cli, planted):
    for name in "ab":
        planted(tmp_path, name, [3, 3])
    features = tmp_path / "features"
    assert len(cli("segment", features / "a.npz", "--output", tmp_path / "out", features / "b.npz", "--json").json) == 2
    assert cli("evaluate", "scenes", "--truth", tmp_path / "labels", tmp_path / "out", "--json").status == 0


def test_every_list_is_read_and_finds_a_name_with_a_decomposed_accent(tmp_path, planted, cli):
    for number, name in enumerate(["cafe\u0301", "plain"]):
        planted(tmp_path, name, [3, 3])
        (tmp_path / f"{number}.txt").write_text(f"# to do\n{tmp_path}/features/{name}.npz\n,,\n", "utf-8")
    done = cli("segment", "--list", tmp_path / "0.txt", "--list", tmp_path / "1.txt", "--output", tmp_path, "--json")
    assert [row["status"] for row in done.json] == ["done", "done"]
