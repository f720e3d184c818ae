"""Separate jobs that fill one folder."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

import scenessl
from scenessl.commands.batch import Batch
from scenessl.commands.inputs import Input
from scenessl.commands.naming import name_exports, name_uniquely, with_rivals
from scenessl.core.timeline import Source
from scenessl.runtime.files import digest, signature
from scenessl.runtime.ledger import Ledger
from scenessl.store.frames import FrameStore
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
    assert [
        path.name for path in output.glob(".*") if not path.name.startswith((".lock", ".written", ".review.lock"))
    ] == []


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


NAMES = st.sampled_from(["m", "M", "m-a", "m-b", "m-a-b", "n-a", "n"])


@given(st.lists(st.tuples(st.sampled_from(["a", "b", "a-b", "c/a"]), NAMES), unique=True), st.data())
def test_a_part_names_its_inputs_as_a_whole_job_would_whatever_is_done_already(places, data):
    inputs = [Input("video", Path("/films", folder, f"{name}.mp4"), name) for folder, name in places]
    for item in inputs:
        vars(item)["source"] = Source(str(item.path), data.draw(st.sampled_from(["one film", "another"])))
    whole = name_uniquely(inputs, lambda name: None)
    assert len({item.name.casefold() for item in whole}) == len(inputs)
    done = {named.name: item.source for item, named in zip(inputs, whole) if data.draw(st.booleans())}
    share = inputs[data.draw(st.integers(0, 2)) :: 3]
    rivals = with_rivals(share, inputs)
    assert set(share) <= set(rivals)
    assert set(name_uniquely(rivals, done.get)) <= set(whole)


def test_a_part_does_not_read_the_other_parts_videos(tmp_path, monkeypatch):
    for name in "abcd":
        media.write(tmp_path / f"{name}.mp4", media.shot(0, 3, (32, 18)))
    scenessl.shots(tmp_path, tmp_path / "out")
    read = []
    monkeypatch.setattr("scenessl.commands.inputs.signature", lambda path: read.append(path.stem) or signature(path))
    assert [outcome.status for outcome in scenessl.shots(tmp_path, tmp_path / "out", shard="2/4")] == ["skipped"]
    assert set(read) == {"b"}


def test_every_part_holds_out_its_own_copy_of_a_test_film(tmp_path, library):
    (library / "split.json").write_text(json.dumps({"test": ["movie"]}))
    for shard in ("2/2", "1/2"):
        scenessl.ingest(library, tmp_path / "store", shard=shard)
    assert len(FrameStore(tmp_path / "store").shards("test")) == 2


def test_exports_keep_their_names_while_another_part_notes_the_same_names(tmp_path, monkeypatch):
    results = [Input("result", tmp_path / f"{name}.json", name) for name in "ab"]
    for item in results:
        item.path.write_text(json.dumps({"source": {"signature": item.name}}))
    output = tmp_path / "out"
    output.mkdir()

    def digest_while_another_part_runs(*values):
        if values[:2] == ("exports", "b"):  # after the ledger was found to hold nothing for a
            monkeypatch.undo()
            name_exports(results, output, Ledger(output))
        return digest(*values)

    monkeypatch.setattr("scenessl.commands.naming.digest", digest_while_another_part_runs)
    assert name_exports(results, output, Ledger(output)) == results


def test_a_ledger_knows_what_another_process_has_written_since(tmp_path):
    ours = Ledger(tmp_path)
    for name in ("first", "second"):
        Ledger(tmp_path).write(tmp_path / name, name)
        assert ours.wrote(tmp_path / name)
    (tmp_path / "first").write_text("edited")
    assert not ours.wrote(tmp_path / "first")
