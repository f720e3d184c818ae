"""The built-in streams and cues. Importing this registers them."""

from scenessl.encoder.parts import colour

__all__ = ["colour"]
