"""Everything that writes, as steps that a test can stop."""

import json
import re
import shutil
import sys
from pathlib import Path
from unittest import mock

import scenessl
from scenessl.cli.main import run
from scenessl.commands import demo
from scenessl.core.errors import describe
from scenessl.reviewing.exports import Refresher
from scenessl.reviewing.library import Library
from scenessl.store.results import result_json

# Each command, and the files that it would write. `{0}` is the folder of inputs.
COMMANDS = {
    "shots {0}/film.mp4 --formats csv clips": "film.json film.csv film.clips/shot-001.mp4",
    "segment {0}/features --formats html": "a.json a.html",
    "export {0}/scenes/a.json --formats json edl": "a.json a.edl",
    "ingest {0}/film.mp4": "store.json film.shard",
    "embed {0}/film.mp4 --encoder {0}/encoder --stride 1": "film.npz",
    "pretrain --store {0}/store --config smoke --steps 2 --save_every 1": "config.yaml log.jsonl encoder.safetensors",
    "finetune --features {0}/features --labels {0}/labels --steps 2": "summary.json checkpoint.safetensors",
    "index {0}/features": "index.json",
    "actions cluster {0}/features --k 2 --formats vtt": "a.json a.vtt",
    "actions train --features {0}/features --labels {0}/actions.csv --steps 2": "config.yaml locator.safetensors",
    "actions locate {0}/features --model {0}/locator": "a.json",
    "convert {0}/train.pkl": "features/a.npz split.train.json",
}


def copy_a_result(inputs, out):
    shutil.copytree(inputs / "result", out)


def copy_an_index(inputs, out):
    shutil.copytree(inputs / "said", out)


def copy_an_index_of_0_2_0(inputs, out):
    shutil.copytree(Path(__file__).parents[1] / "released/0.2.0/compressed", out)


def with_another_scene(value):
    """So that every later clip gets another number, and one a title."""
    value["scenes"][1]["title"] = "The end"
    value["scenes"].insert(1, {"start_frame": 12})
    return value


def correct_it(inputs, out):
    path = out / "film.json"
    path.write_text(json.dumps(with_another_scene(json.loads(path.read_text()))))


def save_in_review(inputs, out):
    """What the server does when it is sent an edit, and when the editing pauses."""
    ((film, _),) = Library([out]).summaries()
    edited = with_another_scene(result_json(scenessl.read_result(inputs / "result/film.json")))
    film.save(edited, film.revision())
    refresher = Refresher()
    refresher.note_edit(film)
    refresher.flush()


def draw_a_demo_film(inputs, out):
    with mock.patch.object(demo, "_SCENES", 1):
        demo._generate(out, 1)


TEXT_EXPORTS = "csv chapters vtt otio edl fcpxml premiere"
TRAINING = "--steps 2 --save_every 1 --optimizer.average 0.5 --output {1}"
# The last step of each is stopped, and those before it leave good work in its way. `{1}` is the output.
WRITERS = {re.split(r" [{-]", command)[0]: [command + " --output {1}"] for command in COMMANDS}
WRITERS |= {
    "exports": [f"export {{0}}/result --formats html thumbnails {TEXT_EXPORTS} --level shots --output {{1}}"],
    "renumbering": [copy_a_result, correct_it, "export {1} --formats clips --output {1}"],
    "backup": [copy_a_result, correct_it, "segment {0}/embedded --scenes 1 --force --output {1}"],
    "review": [copy_a_result, save_in_review],
    "embed": ["embed {0}/film.mp4 --encoder {0}/encoder --output {1}"],
    "movienet": ["ingest {0}/movienet --output {1}"],
    "part": ["segment {0}/features --formats csv --shard 2/2 --output {1}"],
    "subtitles": [copy_an_index, "index {0}/again.npz --output {1}"],
    "old index": [copy_an_index_of_0_2_0, "index {0}/more.npz --output {1}"],
    "reuse": [copy_an_index, "reuse {1} --output {1}/found/reuse.csv"],
    "hits": ["search {0}/said --said hello --output {1}/hits.html"],
    "compare": ["compare {0}/head {0}/locator --output {1}"],
    "pretrain": ["pretrain --store {0}/store --labels {0}/labelled --config smoke " + TRAINING],
    "finetune": ["finetune --features {0}/features --labels {0}/labels " + TRAINING],
    "actions train": [
        "actions train --features {0}/features --labels {0}/actions.csv --config actionformer " + TRAINING
    ],
    "demo": [draw_a_demo_film],
}


def take(step, inputs, out):
    """Returns the exit status."""
    if isinstance(step, str):
        return run(step.format(inputs, out).split())
    try:
        step(inputs, out)
    except (scenessl.SceneSSLError, OSError) as error:
        print("error:", describe(error), file=sys.stderr)
        return 1
    return 0
