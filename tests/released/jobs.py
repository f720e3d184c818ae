"""Writes the files of tests/released/0.2.0, all from generated data, with release 0.2.0 (commit f0611a7) installed:

    python tests/released/jobs.py FOLDER

The tests give today's code the same jobs on those files.
"""

import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
import timm
from timm.models import register_model
from torch import nn

import scenessl


@register_model
def tiny_backbone(pretrained=False, in_chans=3, num_classes=0, **_):
    """So small that its checkpoints can be kept with the tests."""
    layers = nn.Conv2d(in_chans, 12, 4, 4), nn.BatchNorm2d(12), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    model = nn.Sequential(*layers)
    model.pretrained_cfg = timm.models.PretrainedCfg().to_dict()
    return model


SHORT = {"steps": 8, "save_every": 4, "precision": "fp32"}
PRETRAINING = SHORT | {
    "config": "demo",
    "batch": 8,
    "encoder": {"backbone": "tiny_backbone", "size": 16},
    "objective": {"hidden": 16, "dim": 8},
}
TRAINERS = {
    "encoder": lambda output: scenessl.pretrain("store", output, **PRETRAINING),
    "head": lambda output: scenessl.finetune("planted", "labels", output, head={"width": 0.1}, **SHORT),
    "bilstm": lambda output: scenessl.finetune("planted", "labels", output, "scrl", head={"width": 0.01}, **SHORT),
    "backtal": lambda output: scenessl.train_actions("planted", "actions.csv", output, backtal={"width": 8}, **SHORT),
    "scnn": lambda output: scenessl.train_actions(
        "planted", "actions.csv", output, config="scnn", scnn={"width": 8, "proposal_threshold": 0.1}, **SHORT
    ),
}
OUTPUTS = {
    "shots": lambda output: scenessl.shots("film.mp4", output),
    "store": lambda output: scenessl.ingest("film.mp4", output),
    "features": lambda output: scenessl.embed("film.mp4", output, "encoder"),
    "scenes": lambda output: scenessl.segment("film.mp4", output, "encoder", formats=["edl"], scenes=3),
}


def answers(scratch):
    """What the stored files answer."""

    def scores(inputs, name, **options):
        outcome = scenessl.segment(inputs, scratch / name, **options)[0]
        return scenessl.read_result(outcome.output).boundary_scores.tolist()

    def detections(model):
        (outcome,) = scenessl.locate_actions("planted/a.npz", scratch / model, model, precision="fp32")
        segments = scenessl.read_actions(outcome.output).segments
        return np.column_stack([segments.seconds, segments.scores]).tolist()

    def hits(index, shot):
        return [[hit.shot, hit.start, hit.score] for hit in scenessl.search(index, shot=shot, top=4)]

    (embedded,) = scenessl.embed("store", scratch / "embedded", "encoder", "fp32")
    return {
        "vectors": scenessl.read_features(embedded.output).vectors.tolist(),
        "scores of features": scores("features", "plain"),
        "scores of head": scores("planted/a.npz", "head", head="head"),
        "scores of bilstm": scores("planted/a.npz", "bilstm", head="bilstm"),
        "backtal": detections("backtal"),
        "scnn": detections("scnn"),
        "exact hits": hits("index", "film:2"),
        "compressed hits": hits("compressed", "a:2"),
    }


def _write_inputs():
    from tests import media

    media.write(Path("film.mp4"), media.film([10] * 8 + [14], (64, 36)), options={"crf": "30"})
    Path("planted").mkdir()
    Path("labels").mkdir()
    for seed, name in enumerate("ab"):
        random = np.random.default_rng(seed)
        scenes = np.repeat(np.arange(10), [4, 6] * 5)
        vectors = random.normal(size=(10, 8))[scenes] + 0.5 * random.normal(size=(50, 8))
        frames = np.column_stack([np.arange(50), np.arange(1, 51)]) * 25
        np.savez(f"planted/{name}.npz", features=vectors.astype(np.float32), frames=frames, fps=25)
        Path(f"labels/{name}.txt").write_text("".join(f"{shot} {ends}\n" for shot, ends in enumerate(np.diff(scenes))))
    Path("actions.csv").write_text("a,4,10,run\na,24,30,eat\nb,14,20,run\n")


def _write_all():
    from scenessl.retrieval import structures
    from scenessl.training.run import Run

    def save_and_stop(run, *arguments, save=Run.save):
        save(run, *arguments)
        raise KeyboardInterrupt

    _write_inputs()
    OUTPUTS["store"]("store")
    for name, train in TRAINERS.items():
        train(name)
        Path(name, "checkpoint.safetensors").unlink()
        with mock.patch.object(Run, "save", save_and_stop), suppress(KeyboardInterrupt):
            train(f"half-{name}")
    for name, make in OUTPUTS.items():
        make(name)
    scenessl.cluster_actions("planted/a.npz", "clusters", 3)
    scenessl.locate_actions("planted/a.npz", "detections", "backtal")
    scenessl.index("features", output="index")
    with mock.patch.object(structures, "EXACT_UP_TO", 10):
        scenessl.index("planted", output="compressed")
    Path("answers.json").write_text(json.dumps(answers(Path("scratch"))))
    for leftover in ("scratch", "scnn/proposal", "scnn/classification"):
        shutil.rmtree(leftover)
    for lock in Path().rglob(".lock"):
        lock.unlink()


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True)
    os.chdir(sys.argv[1])
    _write_all()
