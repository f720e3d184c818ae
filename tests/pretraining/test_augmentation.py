"""The fast augmentations against torchvision's and Pillow's, which SCRL uses."""

from random import Random

import numpy as np
import pytest
import torch
from PIL import Image, ImageFilter
from scipy.stats import ks_2samp
from torchvision import transforms
from torchvision.transforms import functional

from scenessl.pretraining.augmentation import Draw, apply, draw
from scenessl.pretraining.config import AugmentationConfig
from tests import media

WHOLE = (0, 0, 224, 224)
PICTURE = media.shot(3, 1, (224, 224))[0] // 2 + np.indices((224, 224, 3)).sum(axis=0).astype(np.uint8) // 8 % 2 * 90


@pytest.mark.parametrize(
    ("drawn", "reference"),
    [
        *(
            (
                Draw(WHOLE, [(name, amount)]),
                lambda image, name=name, amount=amount: getattr(functional, f"adjust_{name}")(image, amount),
            )
            for name, amounts in {
                "brightness": (0.6, 1.4),
                "contrast": (0.6, 1.4),
                "saturation": (0.6, 1.4),
                "hue": (-0.1, 0.1),
            }.items()
            for amount in amounts
        ),
        (Draw(WHOLE, grey=True), transforms.Grayscale(3)),
        (Draw(WHOLE, flip=True), functional.hflip),
        (Draw(WHOLE, blur=1.7), lambda image: image.filter(ImageFilter.GaussianBlur(1.7))),
        (Draw((10, 30, 120, 150)), lambda image: functional.resized_crop(image, 10, 30, 120, 150, [224, 224])),
    ],
)
def test_each_change_matches_its_original_on_all_three_frames(drawn, reference):
    apply([PICTURE] * 3, drawn, view := np.empty((3, 224, 224, 3), np.uint8))
    expected = np.asarray(reference(Image.fromarray(PICTURE)))
    assert (view == view[0]).all()
    assert media.difference(view[0], expected) < 1.1 < media.difference(PICTURE, expected) / 2


def test_draws_have_the_published_distribution():
    torch.manual_seed(0)
    random = Random(0)
    keys = [draw(random, 240, 426, AugmentationConfig(), colour=True) for _ in range(4000)]
    theirs = [transforms.RandomResizedCrop.get_params(torch.empty(240, 426), (0.2, 1), (3 / 4, 4 / 3)) for _ in keys]
    assert ks_2samp([key.box for key in keys], theirs).pvalue.min() > 0.005
    chances = np.mean([(bool(key.jitter), key.grey, key.blur > 0, key.flip) for key in keys], axis=0)
    np.testing.assert_allclose(chances, [0.5, 0.2, 0.5, 0.5], atol=0.025)
    queries = [draw(random, 240, 426, AugmentationConfig(), colour=False) for _ in range(100)]
    assert not any(query.jitter or query.grey for query in queries)
