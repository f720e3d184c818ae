"""A stream and a cue of one's own. The same file serves the command line:

scenessl segment FILM --plugin own_stream.py --output out
"""

from dataclasses import replace

import numpy as np

import scenessl


@scenessl.register_stream("lighting")
def lighting(footage: scenessl.Footage) -> np.ndarray:
    """`[shot, dim]` vectors that are alike within a scene: here, the brightness from top to bottom."""
    return footage.thumbnails.mean(axis=(1, 3, 4))


@scenessl.register_cue("flash_frame")
def flash_frame(footage: scenessl.Footage) -> np.ndarray | None:
    """`[cut]` log odds: here, against a boundary just after a shot of under three frames."""
    frames = footage.timeline.frames
    if frames is None:
        return None
    return np.where(frames[:-1, 1] - frames[:-1, 0] < 3, -2.0, 0.0)


if __name__ == "__main__":
    # Generated shots: three scenes that are lit from the top, the middle and the bottom, and an encoder's noise.
    random = np.random.default_rng(0)
    lit_rows = np.repeat([0, 18, 35], [8, 10, 7])
    light = 200 * np.exp(-np.abs(np.arange(36) - lit_rows[:, None]) / 12)
    pictures = (light[:, :, None, None] + random.uniform(0, 50, (25, 36, 64, 3))).astype(np.uint8)
    features = scenessl.Features.of(random.normal(size=(25, 32)), stride=6)

    footage = scenessl.Footage(features.timeline, features.signals, lambda: ([picture] for picture in pictures))
    result = scenessl.Segmenter(scenes=3)(replace(features, streams={"lighting": lighting(footage)}))
    print("scenes start at shots", result.scenes.start.tolist(), "on the evidence of", list(result.evidence))
