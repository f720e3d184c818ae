"""Runs a scenessl command, and saves what this process alone holds at the end of training."""

import os
import sys

import torch

from scenessl.cli.main import run
from scenessl.pretraining.task import Pretraining

forward, summary, shots = Pretraining.forward, Pretraining.summary, []


def watched(task, batch):
    shots.append(batch["shot"])
    return forward(task, batch)


def saved(task):
    held = {"state": task.state_dict(), "shots": torch.stack(shots), "world": torch.distributed.get_world_size()}
    torch.save(held, f"rank{os.environ['RANK']}.pt")
    return summary(task)


Pretraining.forward, Pretraining.summary = watched, saved
sys.exit(run(sys.argv[1:]))
