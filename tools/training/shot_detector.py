"""Trains the shot detector from two films and generated pictures, on a CPU.

    python -m tools.training.shot_detector FILMS --cache DIR

FILMS holds the videos that shot_clips/takes.yaml names. The cache keeps their frames and the measured clips,
about 12 GB in all; empty it after a change to the measures or to shot_clips.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.numpy import save_file
from torch.nn import functional

from scenessl.runtime.machine import keep_freed_memory
from scenessl.video.measures import measure
from scenessl.video.network import BLANK, CUT, DILATIONS, GRADUAL, KINDS, WEIGHTS, logits
from tools.training.shot_clips.footage import Footage
from tools.training.shot_clips.splicing import KIND, UNSURE, labelled_clip

CLIPS_A_FILE = 250
CELL_WIDTH, STATE_WIDTH, HIDDEN_WIDTH = 48, 48, 64
BATCH = 8
LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.1
LOSS_WEIGHTS = {CUT: 8, GRADUAL: 1, BLANK: 0.3, KIND: 0.15}  # cuts are few among the samples, and matter most
# In standard deviations. Without noise, the network knows each clip by the exact levels of its measures.
CLIP_NOISE, SAMPLE_NOISE = 0.12, 0.12
PARTS = ("cells", "whole", "labels")


def write_clips(footage: Footage, seed: int, first: int, paths: list[Path]) -> None:
    made = []
    for number in range(first, first + CLIPS_A_FILE):
        thumbnails, labels = labelled_clip(footage, seed, number)
        made.append([*(part.astype(np.float16) for part in measure(thumbnails)), labels])
    for path, arrays in zip(paths, zip(*made)):
        np.save(path, arrays)


def measured_clips(films: Path, cache: Path, seed: int, count: int) -> list[tuple[np.ndarray, ...]]:
    """Each clip's `PARTS`, mapped from the cache."""
    footage = Footage(films, cache)
    clips: list[tuple[np.ndarray, ...]] = []
    for first in range(0, count, CLIPS_A_FILE):
        paths = [cache / f"{seed}-{first}.{part}.npy" for part in PARTS]
        if not paths[-1].exists():
            write_clips(footage, seed, first, paths)
            print(f"made {first + CLIPS_A_FILE} clips", flush=True)
        clips += zip(*(np.load(path, mmap_mode="r") for path in paths))
    return clips[:count]


def stacked(clips: list[tuple[np.ndarray, ...]]) -> list[torch.Tensor]:
    return [torch.from_numpy(np.stack(part)).float() for part in zip(*clips)]


def noisy_batch(clips: list[tuple[np.ndarray, ...]], spreads: dict[str, tuple]) -> list[torch.Tensor]:
    """Clips stay whole, so that the network learns what the first and last moments of a video look like."""
    cells, whole, labels = stacked(clips)
    cells += CLIP_NOISE * spreads["cells"][0] * torch.randn_like(cells[:, :1, :1])
    whole += spreads["whole"][0] * (
        CLIP_NOISE * torch.randn_like(whole[:, :1]) + SAMPLE_NOISE * torch.randn_like(whole)
    )
    return [cells, whole, labels]


def initial_weights(cell_measures: int, whole_measures: int) -> dict[str, torch.Tensor]:
    shapes = {
        "cells": (cell_measures, CELL_WIDTH),
        "verdicts": (CELL_WIDTH, CELL_WIDTH),
        "pooled": (2 * CELL_WIDTH, STATE_WIDTH),
        "whole": (whole_measures, STATE_WIDTH),
        "outputs": (STATE_WIDTH, KINDS.stop),
    }
    for block in range(len(DILATIONS)):
        shapes[f"gather{block}"] = (3 * STATE_WIDTH, HIDDEN_WIDTH)
        shapes[f"update{block}"] = (HIDDEN_WIDTH, STATE_WIDTH)
    weights = {}
    for name, (inputs, outputs) in shapes.items():
        gain = 0.3 if name.startswith(("update", "outputs", "whole")) else 1.2
        weights[f"{name}.weight"] = torch.randn(inputs, outputs) * gain / inputs**0.5
        weights[f"{name}.bias"] = torch.zeros(outputs)
    weights["outputs.bias"][: KINDS.start] = -3  # most samples are none of these
    return {name: tensor.requires_grad_() for name, tensor in weights.items()}


def standardising(weights: dict[str, torch.Tensor], spreads: dict[str, tuple]) -> dict[str, torch.Tensor]:
    """The weights that do to plain measures what the given ones do to standardised measures."""
    folded = dict(weights)
    for name, (deviation, mean) in spreads.items():
        folded[f"{name}.weight"] = weights[f"{name}.weight"] / deviation[:, None]
        folded[f"{name}.bias"] = weights[f"{name}.bias"] - mean @ folded[f"{name}.weight"]
    return folded


def losses(outputs: torch.Tensor, labels: torch.Tensor) -> dict[int, torch.Tensor]:
    found = {}
    for column in (CUT, GRADUAL, BLANK):
        truth = labels[..., column]
        found[column] = functional.binary_cross_entropy_with_logits(outputs[..., column], truth, truth != UNSURE)
    kinds = labels[..., KIND].long().flatten()
    named = functional.cross_entropy(outputs[..., KINDS].flatten(0, 1), kinds, ignore_index=UNSURE, reduction="sum")
    found[KIND] = named / (kinds != UNSURE).sum().clamp(min=1)
    return found


def train(clips: list[tuple[np.ndarray, ...]], epochs: int, seed: int) -> dict[str, torch.Tensor]:
    torch.manual_seed(seed)
    cells, whole, _ = stacked(clips[:100])
    spreads = {"cells": torch.std_mean(cells, (0, 1, 2)), "whole": torch.std_mean(whole, (0, 1))}
    weights = initial_weights(cells.shape[-1], whole.shape[-1])
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=WEIGHT_DECAY, fused=True)
    steps = len(clips) // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, epochs * steps, pct_start=0.1)
    for epoch in range(epochs):
        sums = dict.fromkeys(LOSS_WEIGHTS, 0.0)
        for batch in torch.randperm(len(clips))[: steps * BATCH].view(steps, BATCH).tolist():
            chosen = [clips[number] for number in batch]
            cells, whole, labels = noisy_batch(chosen, spreads)
            found = losses(logits(standardising(weights, spreads), cells, whole, torch), labels)
            optimiser.zero_grad()
            sum(LOSS_WEIGHTS[column] * loss for column, loss in found.items()).backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), 1)
            optimiser.step()
            schedule.step()
            for column, loss in found.items():
                sums[column] += loss.item()
        means = ", ".join(f"{total / steps:.4f}" for total in sums.values())
        print(f"epoch {epoch + 1}: the losses of cut, gradual, blank and kind are {means}", flush=True)
    return standardising(weights, spreads)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("films", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    parser.add_argument("--clips", type=int, default=14000)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    keep_freed_memory()
    cv2.setNumThreads(0)
    torch.set_flush_denormal(True)
    arguments.cache.mkdir(parents=True, exist_ok=True)
    clips = measured_clips(arguments.films, arguments.cache, arguments.seed, arguments.clips)
    weights = train(clips, arguments.epochs, arguments.seed)
    save_file({name: tensor.detach().half().numpy() for name, tensor in weights.items()}, arguments.output)


if __name__ == "__main__":
    main()
