"""The smallest task: the slope of a line through the origin, which is 3."""

import numpy as np
import torch

from scenessl import Batches, Task


class Line(Task):
    def __init__(self, breaks_at=None):
        super().__init__()
        self.slope = torch.nn.Parameter(torch.zeros(1, 1))
        self.offset = torch.nn.Parameter(torch.zeros(1))
        self.breaks_at = breaks_at

    def forward(self, batch):
        loss = (self.slope * batch["x"] + self.offset - 3 * batch["x"]).square().mean()
        is_broken = self.breaks_at is not None and self.progress >= self.breaks_at
        return {"loss": loss * torch.nan if is_broken else loss}


class Points(Batches):
    samples, fingerprint = 64, "points"

    def load(self, step, batch, part, seed):
        return {"x": np.random.default_rng([seed, step]).normal(size=batch).astype(np.float32)[part]}
