"""Describing pictures in words, with SmolVLM or another chat model that reads images."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
import torch

from scenessl.core.errors import UnavailableError
from scenessl.encoder.devices import compute_dtype, embedding_device
from scenessl.encoder.published import PROCESSOR, TOKENIZER, WEIGHTS, Published

_QUESTION = "Describe the action in this picture in one short sentence."
_BATCH, _TOKENS = 8, 20


class Captioner:
    def __init__(self, name: str, precision: str = "auto") -> None:
        device = embedding_device()
        published = Published(name, [*PROCESSOR, *TOKENIZER, *WEIGHTS])
        self._processor = published.part("AutoProcessor")
        if not getattr(self._processor, "chat_template", None):
            raise UnavailableError(f"{name}: has no chat template, so it cannot be asked for a caption")
        model = published.network("AutoModelForImageTextToText")
        self._model = model.to(device, compute_dtype(device, precision))
        message = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": _QUESTION}]}
        self._prompt = self._processor.apply_chat_template([message], add_generation_prompt=True)

    def describe(self, images: Iterable[np.ndarray]) -> list[str]:
        captions: list[str] = []
        coming = iter(images)
        while True:
            batch = list(islice(coming, _BATCH))
            if not batch:
                return captions
            captions += self._describe_batch(batch)

    @torch.no_grad()
    def _describe_batch(self, images: list[np.ndarray]) -> list[str]:
        # Tiling a picture would cost seventeen passes, for detail that one sentence does not need.
        inputs = self._processor(
            text=[self._prompt] * len(images),
            images=[[image] for image in images],
            do_image_splitting=False,
            return_tensors="pt",
        ).to(self._model.device, self._model.dtype)
        padding = self._processor.tokenizer.pad_token_id
        tokens = self._model.generate(**inputs, max_new_tokens=_TOKENS, do_sample=False, pad_token_id=padding)
        answers = tokens[:, inputs["input_ids"].shape[1] :]
        return [caption.strip() for caption in self._processor.batch_decode(answers, skip_special_tokens=True)]
