"""The built-in streams and cues. Importing this registers them."""

from scenessl.encoder.parts import colour, motion, sound, transitions, words

__all__ = ["colour", "motion", "sound", "transitions", "words"]
