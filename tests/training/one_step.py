"""The gradients of one step of each objective. Run as a script, it saves them, and then its second process dies."""

import os
from dataclasses import dataclass

import torch
from torch import nn

import scenessl
from scenessl.pretraining.objectives import BYOL, MoCo, SimCLR, SimSiam
from scenessl.pretraining.positives import Pairs, Positives
from scenessl.training.processes import rank, together

BATCH, WIDTH = 8, 6


@dataclass
class Repeating(scenessl.TrainingConfig):
    shares_may_repeat = True


def across_the_batch(queries, shots, videos):
    """Each shot's partner is on the other process."""
    return Positives(torch.arange(BATCH).flip(0), own_weight=0.5)


class Watched(scenessl.Task):
    """From zero momentum at a rate of 1, the step that SGD takes is the gradient."""

    def weights(self):
        return torch.cat([weight.detach().cpu().flatten() for weight in self.parameters() if weight.requires_grad])

    def begin(self, batch):
        self.before = self.weights()


class Contrasting(Watched):
    """With no BatchNorm, whose statistics are each process's own."""

    def __init__(self, objective):
        super().__init__()
        encoder = nn.Linear(WIDTH, WIDTH)
        encoder.dim = WIDTH
        self.objective = objective(encoder, hidden=16, dim=4, batch_norm=False)
        self.objective.shares_statistics = True
        if hasattr(self.objective, "predictor"):
            self.objective.predictor = nn.Linear(4, 4)

    def forward(self, batch):
        def choose(queries):
            return Pairs(across_the_batch, queries, batch["shot"], batch["shot"] * 0, across_processes=True)

        return {"loss": self.objective(batch["query"], batch["key"], choose)}


class Regressing(Watched):
    def __init__(self):
        super().__init__()
        self.line = nn.Linear(WIDTH, WIDTH)

    def forward(self, batch):
        return {"loss": (self.line(batch["query"]) - batch["key"]).square().mean()}


def gradients_of_one_step():
    views = torch.randn(BATCH, 2, WIDTH, generator=torch.Generator().manual_seed(0))
    shots = [{"shot": shot, "query": query, "key": key} for shot, (query, key) in enumerate(views)]

    def gradient(build, config=None, **settings):
        optimizer = {"rate": 1, "weight_decay": 0} | settings.pop("optimizer", {})
        settings = {"batch": BATCH, "steps": 1, "precision": "fp32", "optimizer": optimizer} | settings
        task = scenessl.fit(build, shots, config, **settings)
        return task.before - task.weights()

    found = {kind.__name__: gradient(lambda kind=kind: Contrasting(kind)) for kind in (MoCo, SimCLR, SimSiam, BYOL)}
    found["accumulated and clipped"] = gradient(Regressing, accumulate=2, optimizer={"clip": 0.1})
    found["repeated shares"] = gradient(Regressing, Repeating(), batch=7)
    return found


if __name__ == "__main__":
    gradients = gradients_of_one_step()
    torch.save(gradients, f"rank{rank()}.pt")
    with together():
        if rank() == 1:
            os._exit(1)
