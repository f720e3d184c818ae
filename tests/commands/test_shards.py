"""Separate jobs that fill one folder."""

import json
import os
import subprocess
import sys
import time

import scenessl
from scenessl.commands.batch import Batch
from tests import media

ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}


def write_library(folder, count):
    """Each name is in six folders, and every third video is a copy of others. Returns each one's number of frames."""
    folder.mkdir()
    samples = {
        frames: media.write(folder / ".sample.mp4", media.shot(0, frames, (32, 18))).read_bytes()
        for frames in (3, 4, 5, 6)
    }
    (folder / ".sample.mp4").unlink()
    lengths = {}
    for number in range(count):
        path = folder / f"reel{number % 3}" / f"side{number % 2}" / f"clip{number // 6}.mp4"
        path.parent.mkdir(parents=True, exist_ok=True)
        lengths[str(path)] = 3 + number // 4 % 4
        padding = b"\0\0\0\x0cfree" + number.to_bytes(4) if number % 3 else b""
        path.write_bytes(samples[lengths[str(path)]] + padding)
    return lengths


def start(library, output, shard):
    words = ["shots", library, "--output", output, "--shard", shard, "--jobs", "1", "--json"]
    return subprocess.Popen([sys.executable, "-m", "scenessl", *words], env=ENVIRONMENT, stdout=subprocess.PIPE)


def fill_with_a_kill(library, output, results_before_the_kill):
    """Returns the outcomes of both jobs."""
    killed = start(library, output, "2/2")
    while len(list(output.glob("*.json"))) < results_before_the_kill:
        assert killed.poll() is None
        time.sleep(0.002)
    killed.kill()
    killed.communicate()
    jobs = [start(library, output, "1/2"), start(library, output, "2/2")]
    outcomes = [outcome for job in jobs for outcome in json.loads(job.communicate()[0])]
    assert [job.returncode for job in jobs] == [0, 0]
    return outcomes


def check_each_is_there_once(output, lengths):
    sources = [scenessl.read_result(path).timeline for path in output.glob("*.json")]
    assert sorted((timeline.source.path, timeline.frames[-1, 1]) for timeline in sources) == sorted(lengths.items())
    assert [path.name for path in output.glob(".*") if not path.name.startswith((".lock", ".written"))] == []


def test_two_jobs_leave_each_result_once_though_one_is_killed(tmp_path):
    lengths = write_library(tmp_path / "library", 60)
    outcomes = fill_with_a_kill(tmp_path / "library", tmp_path / "out", 8)
    assert sorted(outcome["input"] for outcome in outcomes) == sorted(lengths)
    assert sum(outcome["status"] == "skipped" for outcome in outcomes) >= 8
    check_each_is_there_once(tmp_path / "out", lengths)
    alone = scenessl.shots(tmp_path / "library", tmp_path / "out")
    assert {outcome.status for outcome in alone} == {"skipped"}


def test_a_shard_holds_the_same_inputs_however_many_processes_take_it(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "0")
    for processes in (1, 2, 5):
        monkeypatch.setenv("WORLD_SIZE", str(processes))
        taken = []
        for rank in range(processes):
            monkeypatch.setenv("RANK", str(rank))
            taken += Batch(tmp_path, shard="2/3").share(list(range(20)))
        assert sorted(taken) == [1, 4, 7, 10, 13, 16, 19]


def test_launched_processes_give_one_answer_and_a_bad_video_stops_none_of_them(tmp_path):
    lengths = write_library(tmp_path / "library", 12)
    (tmp_path / "bad.mp4").write_text("no")
    # The second process is still at work long after the first has met the bad video.
    (tmp_path / "late.py").write_text("import os, time\ntime.sleep(2 * int(os.environ['RANK']))\n")
    words = ["shots", "bad.mp4", "library", "--output", "out", "--jobs", "1", "--plugin", "late.py", "--json"]
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    done = subprocess.run([*launcher, "-m", "scenessl", *words], cwd=tmp_path, env=ENVIRONMENT, capture_output=True)
    assert done.returncode == 1
    outcomes = json.loads(done.stdout)
    assert [str(tmp_path / outcome["input"]) for outcome in outcomes] == [str(tmp_path / "bad.mp4"), *sorted(lengths)]
    assert [outcome["status"] for outcome in outcomes] == ["failed"] + ["done"] * 12
    check_each_is_there_once(tmp_path / "out", lengths)
