"""Finds the scenes in a matrix with one row for each shot, from any encoder. It needs no file and no PyTorch."""

import numpy as np

import scenessl

if __name__ == "__main__":
    # Generated features: each shot is its scene's look plus noise.
    random = np.random.default_rng(0)
    shots_in_scene = [8, 5, 12, 6, 9]
    looks = random.normal(size=(len(shots_in_scene), 64))
    features = np.repeat(looks, shots_in_scene, axis=0) + 0.5 * random.normal(size=(sum(shots_in_scene), 64))

    scores = scenessl.boundary_scores(features)  # one for the cut after each shot but the last
    found = np.flatnonzero(scores > 0.5) + 1

    print("planted scenes start at shots", np.cumsum(shots_in_scene)[:-1].tolist())
    print("  found scenes start at shots", found.tolist())
