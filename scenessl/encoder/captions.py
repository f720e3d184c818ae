"""Describing pictures in words, with SmolVLM or another chat model that reads images."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
import torch

from scenessl.encoder.devices import compute_dtype, embedding_device
from scenessl.encoder.hub import load_part

_QUESTION = "Describe the action in this picture in one short sentence."
_BATCH, _TOKENS = 8, 20


class Captioner:
    def __init__(self, name: str, precision: str = "auto") -> None:
        device = embedding_device()
        self._processor = load_part(name, "AutoProcessor")
        model = load_part(name, "AutoModelForImageTextToText", use_safetensors=True)
        self._model = model.to(device, compute_dtype(device, precision))
        message = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": _QUESTION}]}
        self._prompt = self._processor.apply_chat_template([message], add_generation_prompt=True)

    def describe(self, images: Iterable[np.ndarray]) -> list[str]:
        captions, coming = [], iter(images)
        while batch := [[image] for image in islice(coming, _BATCH)]:
            # Tiling a picture would cost seventeen passes, for detail that one sentence does not need.
            inputs = self._processor(
                text=[self._prompt] * len(batch), images=batch, do_image_splitting=False, return_tensors="pt"
            ).to(self._model.device, self._model.dtype)
            with torch.no_grad():
                tokens = self._model.generate(**inputs, max_new_tokens=_TOKENS, do_sample=False)
            captions += self._processor.batch_decode(
                tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True
            )
        return [caption.strip() for caption in captions]
