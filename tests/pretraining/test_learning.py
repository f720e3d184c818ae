"""A short run really learns.

One run reaches a precision of 0.9 to 1, by the seed and by how the CPU rounds, so the test takes the mean of three.
That mean is at most 0.8 with no augmentation, a key encoder that stands still, or each shot as its only positive, and
under 0.3 with positives from the wrong rows or a loss of the wrong sign. A wrong temperature or an idle queue may not
show on so easy a task: test_method.py works those out by hand.
"""

import numpy as np

from scenessl.pretraining import ShotDataset, train_encoder

SCENE_SHOTS, SIZE = 8, 32
SMALL = {"batch": 32, "encoder.size": SIZE, "augmentation.min_area": 0.8, "objective.queue": 64, "precision": "fp32"}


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
    unseen = ShotDataset({f"film{seed}": film(seed) for seed in range(8, 12)})
    labels = dict.fromkeys(unseen.names, np.arange(1, 4 * SCENE_SHOTS) % SCENE_SHOTS == 0)

    def precision(**settings):
        summary = train_encoder(training, "demo", unseen, labels, **SMALL, **settings).summary
        return summary["end"]["same_scene_precision"]

    # The control's BatchNorm statistics move, but its weights do not.
    assert precision(steps=20, optimizer={"rate": 1e-12}) < 0.5
    assert np.mean([precision(steps=80, seed=seed) for seed in range(3)]) > 0.87
