"""Self-supervised pretraining of a shot encoder: the whole method, and its parts for a loop of your own."""

import importlib
from typing import Any

# The settings are read without PyTorch, so each part is imported when it is first asked for.
_PARTS = {
    "augmentation": ("TwoViews",),
    "clips": ("ClipSampler",),
    "config": ("PretrainConfig", "register_objective", "register_selector"),
    "dataset": ("ShotDataset",),
    "losses": ("cosine_loss", "info_nce"),
    "objectives": ("BYOL", "Follower", "MoCo", "Objective", "SimCLR", "SimSiam"),
    "positives": ("Pairs", "Positives", "on_host"),
    "selectors": ("centre", "itself", "nearest", "random_neighbour", "soft_centre"),
    "task": ("train_encoder",),
}
_MODULE_OF = {name: module for module, names in _PARTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
