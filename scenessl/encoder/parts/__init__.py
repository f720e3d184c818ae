"""The built-in streams and cues. Importing this registers them."""

from scenessl.encoder.parts import colour, sound, transitions, words

__all__ = ["colour", "sound", "transitions", "words"]
