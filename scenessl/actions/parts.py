"""Importing this registers the built-in locators."""

from scenessl.actions import actionformer, backtal, scnn

__all__ = ["actionformer", "backtal", "scnn"]
