"""Use the data set, augmentation, selector and loss in an ordinary PyTorch loop, with a network of your own."""

import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader

from scenessl.datasets import generated
from scenessl.pretraining import ClipSampler, ShotDataset, TwoViews, info_nce, soft_scene


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(3, 32, 5, stride=2),
            nn.ReLU(),
            nn.Conv2d(32, 64, 3, stride=2),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(64, 32),
            nn.BatchNorm1d(32, affine=False),
        )

    def forward(self, shots: torch.Tensor) -> torch.Tensor:
        """From uint8 `[batch, frame, h, w, 3]`, of which it looks at the middle frame."""
        return functional.normalize(self.layers(shots[:, 1].permute(0, 3, 1, 2) / 255))


if __name__ == "__main__":
    torch.manual_seed(0)
    films = {f"film {seed}": generated.film(seed)[0] for seed in range(4)}  # or the path of a store
    dataset = ShotDataset(films, transform=TwoViews(32))
    loader = DataLoader(dataset, batch_size=32, sampler=ClipSampler(dataset, clip_length=4), drop_last=True)
    network = Network()
    optimizer = torch.optim.AdamW(network.parameters(), lr=0.003)

    for epoch in range(1, 6):
        losses = []
        for batch in loader:
            query, key = batch["frames"].unbind(dim=1)
            queries, keys = network(query), network(key)
            positives = soft_scene(queries, batch["shot"], batch["video"])
            loss = info_nce(queries, positives.mix(keys), keys, skip=positives.not_negative(), temperature=0.2)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        print(f"epoch {epoch}: loss {sum(losses) / len(losses):.2f} on generated films")
