"""Pretraining, loading and embedding beside the plain way of doing each, on a GPU if there is one.

    python -m tools.benchmarks.training VIDEO_OR_STORE [--batch N] [--parts step selector loader embed store]

The plain recipe is SCRL's published step in ordinary PyTorch: torchvision's ResNet-50, fp32, the default memory
format, a copy of the queue at each step, and inputs already on the device. The tuned recipe adds what a practised user
would: 16 bits and channels-last memory. Each part runs in a process of its own, so that the plain side does not gain
from scenessl's settings. The ImageNet ResNet-50 is downloaded for `embed`, unless `--untrained` is given.
"""

import argparse
import copy
import io
import itertools
import math
import multiprocessing
import random
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, cast

import numpy as np
import psutil
import torch
import torchvision
from PIL import Image, ImageFilter
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode
from torchvision import transforms

import scenessl
from scenessl.core.features import unit_length
from scenessl.core.timeline import Timeline
from scenessl.encoder.config import EncoderConfig
from scenessl.encoder.devices import autocast, compute_dtype, default_device
from scenessl.encoder.embedding import Embedder
from scenessl.encoder.network import build_encoder
from scenessl.pretraining.clips import Clips
from scenessl.pretraining.corpus import Corpus
from scenessl.pretraining.dataset import ShotDataset
from scenessl.pretraining.positives import on_host
from scenessl.pretraining.task import Pretraining
from scenessl.runtime.images import decode_jpeg, encode_jpeg
from scenessl.runtime.machine import keep_freed_memory
from scenessl.runtime.recipes import resolve
from scenessl.store.frames import FrameStore, write_shard
from scenessl.training.trainer import Trainer
from tools.measuring import machine, rate, table

DEVICE = default_device()
ON_GPU = DEVICE.type == "cuda"
REPEATS = 60 if ON_GPU else 3
USUAL_BATCH = 128 if ON_GPU else 32  # the paper gives each GPU 128 shots
SHOTS_TO_EMBED = 1500 if ON_GPU else 1  # at least; a feature film has about as many


def apart(function: Callable, *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def device_rate(work: Callable[[], object], items: int) -> float:
    def several() -> None:
        for _ in range(REPEATS // 3):
            work()
        if ON_GPU:
            torch.cuda.synchronize()

    return rate(several, items * (REPEATS // 3))


def recipe(name: str = "scrl", **settings: object) -> scenessl.PretrainConfig:
    return resolve(scenessl.PretrainConfig, "pretrain", name, {"encoder.pretrained": False, **settings})


def plain_step(batch: int, tuned: bool) -> float:
    torch.backends.cudnn.benchmark = True
    layout = torch.channels_last if tuned else torch.contiguous_format
    dtype = compute_dtype(DEVICE) if tuned else torch.float32
    network = torchvision.models.resnet50()
    network.conv1 = torch.nn.Conv2d(9, 64, 7, 2, 3, bias=False)
    network.fc = torch.nn.Sequential(torch.nn.Linear(2048, 2048), torch.nn.ReLU(), torch.nn.Linear(2048, 2048))
    follower = copy.deepcopy(network.to(DEVICE, memory_format=layout)).requires_grad_(False)
    optimizer = torch.optim.SGD(network.parameters(), 1e-3, 0.9, weight_decay=1e-4)
    queue = functional.normalize(torch.randn(2048, 65536, device=DEVICE), dim=0)
    views = [torch.randn(batch, 9, 224, 224, device=DEVICE).contiguous(memory_format=layout) for _ in range(2)]

    def loss() -> torch.Tensor:
        queries = functional.normalize(network(views[0]))
        with torch.no_grad():
            for ours, theirs in zip(follower.parameters(), network.parameters()):
                ours.data = 0.999 * ours + 0.001 * theirs
            keys = functional.normalize(follower(views[1]))
        logits = torch.cat([(queries * keys).sum(1, keepdim=True), queries @ queue.clone()], 1) / 0.07
        queue[:, :batch] = keys.T
        return functional.cross_entropy(logits, torch.zeros(batch, dtype=torch.long, device=DEVICE))

    def step() -> None:
        with autocast(DEVICE, dtype):
            found = loss()
        optimizer.zero_grad()
        found.backward()
        optimizer.step()

    return device_rate(step, batch)


def make_trainer(store: Path, config: scenessl.PretrainConfig) -> Trainer:
    film = ShotDataset(store)
    shots = film.of(film.stretches * math.ceil(config.objective.queue / len(film)))  # enough to fill the whole queue
    clips, corpus = Clips(shots, config, config.encoder.size), Corpus(shots, [], {})
    return Trainer(lambda: Pretraining(build_encoder(config.encoder), config, corpus), clips, config)


def selector_cost(store: Path, name: str, batch: int, steps: int) -> tuple[float, float]:
    """The median milliseconds of a step with its loading, and of the part of it that is spent inside the selector."""
    trainer = make_trainer(store, recipe(name, batch=batch, steps=10_000, positives={"warmup": 0}))
    task = cast(Pretraining, trainer.task)
    selector, selecting, stepping = task.selector, [], []

    @on_host
    def timed_selector(*given: torch.Tensor) -> Any:
        start = time.perf_counter()
        positives = selector(*given)
        selecting.append(time.perf_counter() - start)
        return positives

    task.selector = timed_selector
    batches = enumerate(trainer.batches(0))
    for _ in range(steps):
        start = time.perf_counter()
        trainer.step(*next(batches))["loss"].item()
        stepping.append(time.perf_counter() - start)
    return 1000 * float(np.median(stepping)), 1000 * float(np.median(selecting))


def our_step(store: Path, batch: int, precision: str, compiled: bool = False) -> tuple[float, float]:
    """Shots a second with loading, and the share of the device's arithmetic that this uses."""
    trainer = make_trainer(store, recipe(batch=batch, steps=10_000, precision=precision, compile=compiled))
    batches = enumerate(trainer.batches(0))
    trainer.step(*next(batches))
    with FlopCounterMode(display=False) as counter, torch.compiler.set_stance("force_eager"):
        trainer.step(*next(batches))
    trainer.step(*next(batches))
    speed = np.median([device_rate(lambda: trainer.step(*next(batches)), batch) for _ in range(3)])
    # The limit is the better of a large matrix product and a large convolution, as libraries favour one or the other.
    matrix = torch.randn(3072, 3072, device=DEVICE, dtype=compute_dtype(DEVICE, precision))
    images, filters = (
        matrix.flatten()[: 512 * rows * side**2].view(rows, side, side, 512).permute(0, 3, 1, 2)
        for rows, side in ((16, 32), (512, 3))
    )
    limit = max(
        device_rate(lambda: matrix @ matrix, 2 * 3072**3),
        device_rate(lambda: functional.conv2d(images, filters, padding=1), 2 * images.numel() * 512 * 9),
    )
    return float(speed), speed * counter.get_total_flops() / batch / limit


def step_rows(store: Path, batch: int) -> list[tuple[str, float, float, str]]:
    """Each of our ways to take a step, with the plain recipe's rate, our rate and a note."""
    plain, tuned = apart(plain_step, batch, False), apart(plain_step, batch, True)
    ways = [("auto", False), ("fp32", False)]
    if ON_GPU:
        ways.append(("auto", True))
    rows = []
    for precision, compiled in ways:
        ours, share = apart(our_step, store, batch, precision, compiled)
        name = f"step, {compute_dtype(DEVICE, precision)}" + (", compiled" if compiled else "")
        rows.append((name, plain, ours, f"{share:.0%} of the arithmetic limit; the tuned recipe does {tuned:,.1f}"))
    return rows


def plain_loader(store: Path) -> float:
    """SCRL's pipeline: each keyframe goes through Pillow once for each view, and comes out as floats."""
    torch.set_num_threads(1)
    blur = transforms.RandomApply([lambda image: image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))])
    colour = [transforms.RandomApply([transforms.ColorJitter(0.4, 0.4, 0.4, 0.1)]), transforms.RandomGrayscale(0.2)]
    last = [
        blur,
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize([0.45] * 3, [0.22] * 3),
    ]
    views = [
        transforms.Compose([transforms.RandomResizedCrop(224, (0.2, 1)), *middle, *last]) for middle in ([], colour)
    ]
    shard = FrameStore(store).shards()[0]

    def load() -> None:
        for jpegs in shard.jpegs(0, len(shard)):
            frames = [Image.open(io.BytesIO(jpeg)).convert("RGB") for jpeg in jpegs]
            for view in views:
                torch.cat([view(frame) for frame in frames])

    return rate(load, len(shard), 2)


def our_loader(store: Path) -> float:
    keep_freed_memory()  # as the trainer does
    clips, steps = Clips(ShotDataset(store), recipe(), 224), itertools.count()
    return rate(lambda: clips.load(next(steps), 16, slice(0, 16), 0), 16, 100)


def embedding(store: Path, plain: bool, pretrained: bool) -> tuple[float, np.ndarray]:
    """Ours includes reading and decoding; the plain side starts from pixels in memory."""
    torch.manual_seed(0)
    shard, encoder = FrameStore(store).shards()[0], build_encoder(EncoderConfig(pretrained=pretrained))
    turns = math.ceil(SHOTS_TO_EMBED / len(shard))
    if not plain:
        embedder, shots = Embedder(encoder), list(range(len(shard))) * turns
        return rate(lambda: embedder.shard(shard, shots=shots), len(shots)), embedder.shard(shard)
    frames = np.array(
        [[encoder.card.fitted(decode_jpeg(jpeg)) for jpeg in jpegs] for jpegs in shard.jpegs(0, len(shard))]
    )
    pixels = torch.from_numpy(frames).permute(0, 2, 3, 1, 4).flatten(3) * encoder.scale + encoder.shift
    batches = pixels.permute(0, 3, 1, 2).contiguous().to(DEVICE).split(USUAL_BATCH)
    network = encoder.backbone.to(DEVICE, memory_format=torch.contiguous_format)

    @torch.no_grad()
    def embed() -> np.ndarray:
        return torch.cat([network(batch) for batch in batches]).cpu().numpy()

    return rate(embed, len(shard), turns), embed()


def large_store(folder: Path, films: int) -> tuple[float, float]:
    """Seconds to open a store of generated films of 1,455 shots, and the megabytes that loading then adds."""
    before = psutil.Process().memory_info().rss
    start = time.perf_counter()
    shots = ShotDataset(folder)
    clips = Clips(shots.of(shots.stretches[:films]), recipe(), 32)
    seconds = time.perf_counter() - start
    for step in range(200):
        clips.load(step, 128, slice(0, 128), 0)
    return seconds, (psutil.Process().memory_info().rss - before) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shots", type=Path, help="A video, or a store that holds one.")
    parser.add_argument("--batch", type=int, default=USUAL_BATCH)
    parser.add_argument("--untrained", action="store_true", help="Embed with random weights, and download nothing.")
    parser.add_argument("--parts", nargs="+", default=["step", "selector", "loader", "embed", "store"])
    arguments = parser.parse_args()
    print(
        machine(),
        f"torch {torch.__version__}",
        torch.cuda.get_device_name() if ON_GPU else "no GPU",
        sep="; ",
    )
    with tempfile.TemporaryDirectory() as folder:
        store = arguments.shots
        if not store.is_dir():
            store = Path(folder, "store")
            scenessl.ingest(arguments.shots, store)
        rows = []
        if "step" in arguments.parts:
            rows += step_rows(store, arguments.batch)
        if "loader" in arguments.parts:
            turns = [(apart(plain_loader, store), apart(our_loader, store)) for _ in range(3)]
            rows.append(("loader, one core", *np.median(turns, axis=0).tolist(), ""))
        if "embed" in arguments.parts:
            plain, theirs = apart(embedding, store, True, not arguments.untrained)
            ours, vectors = apart(embedding, store, False, not arguments.untrained)
            rows.append(
                ("embed", plain, ours, f"mean cosine {np.vecdot(unit_length(theirs), unit_length(vectors)).mean():.4f}")
            )
        if rows:
            compared = [(name, theirs, ours, ours / theirs, note) for name, theirs, ours, note in rows]
            table(["Shots a second", "Plain", "scenessl", "Ratio", ""], compared)
        if "selector" in arguments.parts:
            costs = {
                "scene": apart(selector_cost, store, "scene", arguments.batch, 5),
                "demo": apart(selector_cost, store, "demo", 64, 50),
            }
            rows = [(name, step, chosen, f"{chosen / step:.1%}") for name, (step, chosen) in costs.items()]
            table(["Recipe", "Step, ms", "soft_scene, ms", "Share"], rows)
        if "store" in arguments.parts:
            large = FrameStore.create(Path(folder, "large")).folder
            timeline, jpegs = (
                Timeline.from_frames(np.arange(1455)[:, None] + [0, 1]),
                [encode_jpeg(np.zeros((9, 16, 3), np.uint8))] * 3,
            )
            for film in range(1100):
                write_shard(large / f"{film}.shard", timeline, [jpegs] * len(timeline), "")
            table(
                ["Films", "Seconds to open", "Loader's added MB"],
                ((films, *apart(large_store, large, films)) for films in (11, 1100)),
            )


if __name__ == "__main__":
    main()
