"""SCRL's own choice: the cluster's centre, mixed with the shot itself."""

from scenessl.pretraining.selectors.centre import select

__all__ = ["select"]
