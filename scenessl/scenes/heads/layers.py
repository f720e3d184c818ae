"""What the built-in heads' networks share."""

from torch import Tensor

_MULTIPLE = 8


def scaled(published: int, width: float) -> int:
    """The size of a layer in a head that is `width` times as wide as the published one."""
    return max(round(published * width / _MULTIPLE), 1) * _MULTIPLE


def log_odds(classes: Tensor) -> Tensor:
    """The papers' two-class outputs as one log odds."""
    return classes.float().diff(dim=-1)[..., 0]
