"""A short run really learns."""

import numpy as np

from scenessl.pretraining import ShotDataset, train_encoder

SCENE_SHOTS, SIZE = 8, 32
SMALL = {"batch": 32, "encoder.size": SIZE, "augmentation.min_area": 0.8, "objective.queue": 64}


def film(seed):
    """Each of four scenes is a pattern. Its shots differ in colour, which is all that an untrained encoder sees."""
    random = np.random.default_rng(seed)
    down, across = np.indices((SIZE, SIZE)) // 3 % 2
    patterns = np.repeat(random.permutation([down, across, down ^ across, 0 * down]), SCENE_SHOTS, axis=0)
    colours = random.integers(0, 195, (len(patterns), 1, 1, 3))
    pictures = (colours + 60 * patterns[..., None]).astype(np.uint8)
    return np.stack([pictures] * 3, axis=1)


def test_a_short_run_learns_what_makes_a_scene_in_films_that_it_has_not_seen():
    training = ShotDataset({f"film{seed}": film(seed) for seed in range(8)})
    unseen = ShotDataset({"a": film(8), "b": film(9)})
    labels = dict.fromkeys("ab", np.arange(1, 4 * SCENE_SHOTS) % SCENE_SHOTS == 0)

    def precision(**settings):
        summary = train_encoder(training, "demo", unseen, labels, **SMALL, **settings).summary
        return summary["end"]["same_scene_precision"]

    # The control's BatchNorm statistics move, but its weights do not.
    assert precision(steps=20, optimizer={"rate": 1e-12}) < 0.5
    assert precision(steps=80) > 0.85
