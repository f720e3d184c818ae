"""Train a model of your own in scenessl's loop: here, one that tells which way a dot moves."""

import tempfile

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import TensorDataset

import scenessl

FRAMES, WIDTH = 3, 16


def moving_dots(count: int) -> TensorDataset:
    """Generated clips of one line of pixels, and whether the dot in each goes right."""
    goes_right = torch.randint(2, (count,))
    starts = torch.randint(WIDTH, (count, 1))
    places = (starts + (2 * goes_right[:, None] - 1) * torch.arange(FRAMES)) % WIDTH
    clips = functional.one_hot(places, WIDTH) + 0.1 * torch.randn(count, FRAMES, WIDTH)
    return TensorDataset(clips, goes_right)


class Direction(scenessl.Task):
    def __init__(self, held_out: TensorDataset) -> None:
        super().__init__()
        self.held_out = held_out
        self.network = nn.Sequential(nn.Flatten(), nn.Linear(FRAMES * WIDTH, 64), nn.ReLU(), nn.Linear(64, 2))

    def forward(self, batch: list[Tensor]) -> dict[str, Tensor]:
        clips, goes_right = batch
        return {"loss": functional.cross_entropy(self.network(clips), goes_right)}

    def validate(self, step: int) -> dict[str, float]:
        clips, goes_right = self.held_out.tensors
        guesses = self.network(clips.to(self.network[1].weight.device)).argmax(dim=1).cpu()
        return {"accuracy": (guesses == goes_right).float().mean().item()}


if __name__ == "__main__":
    torch.manual_seed(0)
    training, held_out = moving_dots(1024), moving_dots(256)
    settings = {"batch": 32, "optimizer": {"name": "adamw", "rate": 0.01, "clip": 1.0, "average": 0.99}}

    task = scenessl.fit(Direction(held_out), training, steps=200, **settings)
    print(f"in memory: accuracy {task.history[-1]['accuracy']:.2f} on generated clips that it has not seen")

    # With a RUN folder the loop also keeps a log and a checkpoint, and a second call goes on from the first.
    with tempfile.TemporaryDirectory() as run:
        scenessl.fit(Direction(held_out), training, run=run, steps=100, **settings)
        task = scenessl.fit(Direction(held_out), training, run=run, steps=200, **settings)
        print(f"resumed: logged steps {task.history[0]['step']} to {task.history[-1]['step']}")
