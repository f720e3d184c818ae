"""Training a locator from labelled features, and loading it again."""

from collections.abc import Callable, Iterator
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
import torch

from scenessl.actions.backtal import Backtal, train_backtal
from scenessl.actions.config import ActionsConfig
from scenessl.actions.corpus import BACKGROUND, Corpus, Example
from scenessl.actions.locator import Card, Locator
from scenessl.actions.proposals import edges_of
from scenessl.actions.scnn import Scnn, train_scnn
from scenessl.core.errors import InputError, MismatchError, reading, require
from scenessl.core.features import Features, Space
from scenessl.core.rows import Rows, Windowing
from scenessl.core.wording import counted
from scenessl.datasets.clicks import Click, read_clicks
from scenessl.datasets.detections import Video
from scenessl.datasets.records import class_key, video_key
from scenessl.encoder.devices import default_device
from scenessl.encoder.weights import load_strictly, read_weights
from scenessl.runtime.files import PathLike, digest, existing, signature
from scenessl.runtime.machine import keep_freed_memory
from scenessl.runtime.progress import log, progress
from scenessl.store.sequences import oriented, read_sequence, require_times
from scenessl.training.run import Run

_METHODS: dict[str, tuple[type[Locator], Callable[[Corpus, ActionsConfig, Run], None]]] = {
    "backtal": (Backtal, train_backtal),
    "scnn": (Scnn, train_scnn),
}


def simulated_clicks(ranges: np.ndarray, edges: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A moment drawn evenly from each stretch of background that is at least a row long."""
    ranges = ranges[np.argsort(ranges[:, 0])].clip(edges[0], edges[-1])
    starts, ends = np.append(edges[0], np.maximum.accumulate(ranges[:, 1])), np.append(ranges[:, 0], edges[-1])
    wide = ends - starts >= np.diff(edges).mean() - 1e-6
    return random.uniform(starts[wide], ends[wide])


def _clicked(clicks: list[Click], features: Features, numbers: dict[str, int], origin: object) -> list[np.ndarray]:
    rate = features.timeline.source.rate
    for click in clicks:
        require(rate or not click.in_frames, f"{origin}: counts in frames, so give --fps")
        require(not click.label or class_key(click.label) in numbers, f"{origin}: {click.label} is not a class")
    moments = np.array([click.moment / float(rate or 1) if click.in_frames else click.moment for click in clicks])
    classes = np.array([numbers[class_key(click.label)] if click.label else BACKGROUND for click in clicks], int)
    inside = moments <= edges_of(features.timeline)[-1]
    return [moments[inside], classes[inside]]


def train_locator(
    videos: list[tuple[list[Path], Video]],
    labels: PathLike,
    clicks: PathLike | None,
    rows: Rows,
    config: ActionsConfig,
    output: PathLike | None,
) -> tuple[Path, dict[str, Any]]:
    """`videos` are each one's feature files and its labels."""
    timed = all(len(video.seconds) == len(video.labels) for _, video in videos)
    backtal = config.method == "backtal"
    require(backtal or clicks is None, "Segment-CNN learns from full labels, and takes no clicks")
    clicks = clicks or ("simulated" if backtal and timed else "none")
    require(timed or (backtal and clicks != "simulated"), f"{labels}: does not give the times of its actions")
    given = {} if clicks in ("simulated", "none") else read_clicks(clicks)
    named = [given.get(video_key(video.name), []) for _, video in videos]
    require(clicks in ("simulated", "none") or any(named), f"{clicks}: has no click in any of the training videos")
    classes = sorted({label for _, video in videos for label in video.labels})
    require(classes, f"{labels}: has no action in any of the training videos")
    numbers = {class_key(label): number for number, label in enumerate(classes)}
    rows, random = oriented(rows, [paths[0] for paths, _ in videos]), np.random.default_rng(config.seed)

    def examples() -> Iterator[tuple[Features, Example]]:
        first: tuple[Space, Path] | None = None
        late = 0
        with progress("reading features", len(videos)) as report:
            for done, ((paths, video), own) in enumerate(zip(videos, named), 1):
                features = require_times(read_sequence(paths, rows, duration=video.duration), paths[0])
                first = first or (features.space, paths[0])
                first[0].check(features.space, first[1], paths[0])
                edges, ranges = edges_of(features.timeline), video.spans().seconds
                moments, clicked = _clicked(own, features, numbers, clicks)
                if ranges is not None and clicks == "simulated":
                    moments = simulated_clicks(np.vstack([ranges, *video.ambiguous]), edges, random)
                    clicked = np.full(len(moments), BACKGROUND)
                late += any(start > edges[-1] for start, _ in video.seconds)
                if late > max(len(videos) / 5, 0.5):
                    raise MismatchError(
                        f"{paths[0]}: ends at {edges[-1]:.1f} s, before some of its actions start; check the stride"
                    )
                own_classes = np.array([numbers[class_key(label)] for label in video.labels], int)
                yield features, Example(own_classes, ranges, moments, clicked)
                report(done)

    content = [(list(map(signature, paths)), astuple(video)) for paths, video in videos]
    clicking = [list(map(astuple, own)) for own in named] if given else clicks
    corpus = Corpus(examples(), classes, rows, digest(content, clicking, astuple(rows)))
    count = sum(len(example.clicks) for example in corpus.examples)
    if lost := max(sum(map(len, named)) - count, 0):
        log.warning("%s: has %s past the end of a video", clicks, counted(lost, "click"))
    how = f", with {counted(count, 'simulated click' if clicks == 'simulated' else 'click')}" * backtal
    log.info("training %s on %s%s", config.method, counted(len(videos), "video"), how)
    summary: dict[str, Any] = {"method": config.method, "videos": len(videos), "classes": classes}
    summary |= {"clicks": count, "clicks_from": str(clicks)} if backtal else {}
    run = Run(output, "actions", config, corpus.fingerprint)
    _METHODS[config.method][1](corpus, config, run)
    run.summarise(summary)
    return run.folder, summary


def load_locator(path: PathLike, precision: str = "auto") -> Locator:
    tensors, about = read_weights(existing(path), "locator")
    if about["method"] not in _METHODS:
        raise InputError(f"{path}: needs the method {about['method']}, which this version of scenessl lacks")
    with reading(path, "a locator"):
        card, settings = about["card"], type(getattr(ActionsConfig(), about["method"]))
        card["rows"] = Rows(**card["rows"])
        parts = {"space": Space(**card["space"]), "windowing": card["windowing"] and Windowing(**card["windowing"])}
        with torch.random.fork_rng(devices=[]):
            model = _METHODS[about["method"]][0](settings(**about["config"]), Card(**card | parts))
    load_strictly(model, tensors, path)
    model.precision = precision
    keep_freed_memory()
    return model.to(default_device()).eval()
