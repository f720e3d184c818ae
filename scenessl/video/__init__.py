"""Decoding, shot detection, keyframes and clips."""
