"""Choose positives in a way of your own. As a plugin:

scenessl pretrain --plugin examples/own_selector.py --positives.name reverse_shot --positives.gap 2 --store store
"""

import torch
from torch import Tensor

import scenessl
from scenessl.datasets import generated
from scenessl.pretraining import train_encoder


@scenessl.register_selector("reverse_shot")
def reverse_shot(queries: Tensor, shots: Tensor, videos: Tensor, gap: int = 1) -> Tensor:
    """In a dialogue the cut goes to the other speaker: of the shots `gap` before and after, take the more similar."""
    is_candidate = ((shots[:, None] - shots).abs() == gap) & (videos[:, None] == videos)
    cosines = (queries @ queries.T).masked_fill(~is_candidate, -torch.inf)
    itself = torch.arange(len(shots), device=shots.device)
    return torch.where(is_candidate.any(dim=1), cosines.argmax(dim=1), itself)


if __name__ == "__main__":
    films, labels = {}, {}
    for seed in range(4):
        films[f"film {seed}"], labels[f"film {seed}"] = generated.film(seed)

    positives = {"name": "reverse_shot", "gap": 2}
    encoder, summary = train_encoder(scenessl.ShotDataset(films), "smoke", labels=labels, positives=positives)
    print(f"trained an encoder of width {encoder.dim} for a few steps on generated films")
    for figure in summary["judged_by"]:
        print(f"{figure} on held-out shots: {summary['start'][figure]:.2f} before, {summary['end'][figure]:.2f} after")
