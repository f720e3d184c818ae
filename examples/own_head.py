"""A boundary head of one's own, trained in memory. The same file serves the command line:

scenessl finetune --plugin own_head.py --head.name convolution --head.hidden 64 --features FEATURES --labels LABELS
"""

import numpy as np
from torch import Tensor, nn

import scenessl


@scenessl.register_head("convolution")
class Convolution(scenessl.Head):
    """Reads two shots each side of a cut. Parameters with defaults, such as `hidden`, are the head's settings."""

    def __init__(self, layout: scenessl.Layout, hidden: int = 32) -> None:
        super().__init__(layout)
        self.layers = nn.Sequential(
            nn.ZeroPad1d((1, 2)), nn.Conv1d(layout.dim, hidden, 4), nn.ReLU(), nn.Conv1d(hidden, 1, 1)
        )

    def forward(self, shots: Tensor) -> Tensor:
        """From `[batch, shot, dim]` features to `[batch, shot]` logits, one for the cut after each shot."""
        return self.layers(shots.transpose(1, 2))[:, 0]


def generated_film(random: np.random.Generator, shots: int = 300) -> tuple[np.ndarray, np.ndarray]:
    """Features of pure noise, but for one that marks the last shot of a scene. Only labels can teach that."""
    ends_scene = random.random(shots) < 0.1
    features = random.normal(size=(shots, 8))
    features[ends_scene, 0] += 5
    return features, ends_scene[:-1]


if __name__ == "__main__":
    random = np.random.default_rng(0)
    features, labels = zip(*[generated_film(random) for _ in range(5)])
    head = scenessl.train_head(
        features, labels, head={"name": "convolution", "hidden": 16}, steps=150, optimizer={"rate": 0.02}
    )

    new_film, truth = generated_film(random)
    found = head.boundary_scores(new_film) > float(head.threshold)
    print(f"found {(found & truth).sum()} of a new film's {truth.sum()} boundaries, and {(found & ~truth).sum()} false")
