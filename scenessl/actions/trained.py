"""Training a locator from labelled features, and loading it again."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NotRequired, TypedDict

import torch

from scenessl.actions.checking import check_locator, held_out_videos, warning_for
from scenessl.actions.config import LOCATORS, ActionsConfig
from scenessl.actions.corpus import Corpus, TrainingVideo, build_corpus
from scenessl.actions.locator import Locator, LocatorCard, build_locator
from scenessl.actions.scaling import centred
from scenessl.core.errors import reading, require
from scenessl.core.wording import counted
from scenessl.encoder.devices import default_device
from scenessl.encoder.weights import load_strictly, read_weights
from scenessl.runtime.files import PathLike, existing
from scenessl.runtime.machine import keep_freed_memory, launch
from scenessl.runtime.progress import log
from scenessl.runtime.recipes import resolve
from scenessl.runtime.shapes import shaped
from scenessl.training.loop import seeded
from scenessl.training.run import Run
from scenessl.training.settings import former_values


def _settings_of(config: ActionsConfig) -> dict[str, Any]:
    """What the constructor of the config's locator takes."""
    group = LOCATORS[config.method].settings_group
    grouped = asdict(getattr(config, group)) if group else {}
    return grouped | LOCATORS.bind(config.method, config).keywords


def _report(figures: dict[str, Any], warning: str | None) -> None:
    videos = counted(figures["videos"], "held-out video" if figures["held_out"] else "training video")
    measure = "mAP" if figures["measure"] == "detection" else "mAP of each video's classes"
    log.info("%s on %s: %.1f; the priors get %.1f", measure, videos, 100 * figures["map"], 100 * figures["priors_map"])
    if figures["not_checked"]:
        log.info("that leaves out %s, which none of them has", ", ".join(figures["not_checked"]))
    if warning:
        log.warning("%s", warning)


def train_on(corpus: Corpus, config: ActionsConfig, run: Run | None = None) -> Locator:
    """Holds some of the videos out, trains on the rest, and checks the result."""
    needs_times = not LOCATORS[config.method].learns_from_clicks
    require(corpus.timed or not needs_times, f"the locator {config.method} needs the times of every action")
    held_out = held_out_videos(corpus.presence(), config.held_out, config.seed)
    others = sorted(set(range(len(corpus.examples))) - set(held_out))
    training, centring = centred(corpus.only(others), config.centring)
    card = LocatorCard(
        corpus.classes,
        corpus.space,
        corpus.windowing(),
        corpus.given,
        corpus.stride(),
        streams=corpus.streams,
        centring=centring,
        scale_each=config.scale_each or bool(corpus.streams),
    )
    with seeded(config.seed):
        locator = build_locator(config.method, card, _settings_of(config))
    locator.measure(training)
    locator.learn(training, config, run)
    figures = check_locator(locator.eval().locate, training, corpus.only(held_out))
    warning = warning_for(figures)
    about = {"method": config.method, "videos": len(corpus.examples), "classes": corpus.classes}
    locator.summary = about | {"validation": held_out, "check": figures, "warning": warning}
    rank, _ = launch()
    if rank == 0:
        _report(figures, warning)
    return locator


def train_locator(
    videos: Sequence[TrainingVideo],
    config: ActionsConfig | PathLike | None = None,
    simulate_clicks: bool = True,
    **settings: Any,
) -> Locator:
    """Trains a locator in memory. Its `summary` says how well it does, and its `locate` finds actions.

    Args:
        videos: Features, each with its labels.
        config: The settings, a YAML file, or the name of a shipped recipe. Keywords override it.
        simulate_clicks: For a locator that learns from clicks, if the videos have times and no clicks.
    """
    config = resolve(ActionsConfig, "actions", config, settings)
    takes_clicks = LOCATORS[config.method].learns_from_clicks
    simulates = simulate_clicks and takes_clicks and not any(len(video.clicks) for video in videos)
    return train_on(build_corpus(videos, config.streams(), config.seed if simulates else None), config)


class _Described(TypedDict):
    method: str
    plugin: NotRequired[str | None]
    config: dict[str, Any]
    card: LocatorCard


def load_locator(path: PathLike, precision: str = "auto") -> Locator:
    """The locator in a RUN folder of `actions train`, or in a folder that `Locator.save` wrote."""
    tensors, about = read_weights(existing(path), "locator")
    with reading(path, "a locator"):
        described = shaped(about, _Described)
    method, settings = described["method"], described["config"]
    LOCATORS.require_for(path, method, described.get("plugin"))
    known = {*_settings_of(ActionsConfig(method=method)), *LOCATORS.own_settings(method, ActionsConfig)}
    unknown = sorted(set(settings) - known)
    require(not unknown, f"{path}: has settings that the locator {method} does not take: {', '.join(unknown)}")
    group = LOCATORS[method].settings_group
    if group:
        settings = former_values(getattr(ActionsConfig(), group)) | settings
    with torch.random.fork_rng(devices=[]):
        locator = build_locator(method, described["card"], settings)
    load_strictly(locator, tensors, path)
    locator.precision = precision
    keep_freed_memory()
    return locator.to(default_device()).eval()
