"""The losses, on `[batch, dim]` vectors of length 1. A positive may be shorter, as a mix of such vectors is."""

import torch
from torch import Tensor
from torch.nn import functional


def info_nce(
    queries: Tensor, positives: Tensor, negatives: Tensor, skip: Tensor | None = None, temperature: float = 0.07
) -> Tensor:
    """Cross-entropy of each query's positive against `[count, dim]` negatives.

    `skip` is `[batch, count]`, and marks those that are not a query's negatives after all.
    """
    positive = (queries * positives).sum(dim=1, keepdim=True)
    negative = (queries @ negatives.T).float()
    if skip is not None:
        negative = negative.masked_fill(skip, -torch.inf)
    return -functional.log_softmax(torch.cat([positive, negative], dim=1) / temperature, dim=1)[:, 0].mean()


def cosine_loss(predictions: Tensor, targets: Tensor) -> Tensor:
    """The loss of BYOL and SimSiam: the mean of 2 - 2 cos, the squared distance. Targets get no gradient."""
    return 2 - 2 * (predictions * targets.detach()).sum(dim=1).mean()
