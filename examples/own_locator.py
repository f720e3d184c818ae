"""A locator of one's own: one convolution that labels each row. It is trained and used on arrays, in memory.

As a plugin:

    scenessl actions train --plugin own_locator.py --method rowwise --reach 4 --features clips --labels labels.csv
"""

import numpy as np
import torch
from torch.nn import functional

import scenessl


@scenessl.register_locator("rowwise")
class Rowwise(scenessl.Locator):
    def __init__(self, card: scenessl.LocatorCard, reach: int = 1) -> None:
        """`reach` is the rows that are seen on each side. A parameter with a default is a setting."""
        super().__init__(card)
        self.layer = torch.nn.Conv1d(card.dim, len(card.classes), 2 * reach + 1, padding=reach)

    def forward(self, vectors: torch.Tensor | np.ndarray) -> torch.Tensor:
        """From `[batch, row, dim]` to `[batch, row, class]` logits."""
        return self.layer(self.standard(vectors).mT).mT

    def losses(self, batch: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        return {"loss": functional.binary_cross_entropy_with_logits(self(batch["vectors"]), batch["present"])}

    def detect(self, rows: np.ndarray, timeline: scenessl.Timeline) -> scenessl.Spans:
        return self.stretches_above(self(rows[None])[0].sigmoid(), 0.5, timeline)


def generated_video(number: int) -> scenessl.TrainingVideo:
    """Twenty seconds of noise at four rows a second, in which one action lasts three."""
    random = np.random.default_rng(number)
    vectors, start = random.normal(size=(80, 8)), int(random.integers(17))
    vectors[4 * start : 4 * start + 12, number % 2] += 5
    label = ["wave", "jump"][number % 2]
    return scenessl.TrainingVideo(scenessl.Features.of(vectors, stride=0.25), [label], [(start, start + 3)])


if __name__ == "__main__":
    videos = [generated_video(number) for number in range(20)]
    locator = scenessl.train_locator(videos, method="rowwise", steps=150, optimizer={"rate": 0.05})
    check = locator.summary["check"]
    print(f"mAP on held-out videos: {check['map']:.2f}; the priors get {check['priors_map']:.2f}")

    unseen = generated_video(20)
    print("planted:", unseen.labels, unseen.seconds)
    print("found:", locator.locate(unseen.features).rows())
