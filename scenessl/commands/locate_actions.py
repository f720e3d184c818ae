"""`actions locate`: finding actions with a trained model, or by their names."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from scenessl.actions.config import T3alConfig
from scenessl.commands import released
from scenessl.commands.batch import Batch
from scenessl.commands.exports import Format
from scenessl.commands.finding_actions import actions_method, formats_for, overshoot
from scenessl.commands.inputs import Input, find_sequences
from scenessl.commands.outcomes import Outcome
from scenessl.commands.runner import Method, run
from scenessl.core.decoding import Decoding
from scenessl.core.errors import InputError, MismatchError, expect, require
from scenessl.core.features import Features
from scenessl.core.rows import Rows
from scenessl.core.spans import Actions, Spans
from scenessl.datasets.detections import Detections
from scenessl.encoder.config import DEFAULT_TEXT_ENCODER
from scenessl.encoder.models import Embedding
from scenessl.runtime.files import PathLike, Paths, as_list
from scenessl.runtime.options import options_key
from scenessl.runtime.progress import progress
from scenessl.runtime.recipes import resolve
from scenessl.store.media import find_video
from scenessl.store.sequences import oriented, read_sequence, require_times
from scenessl.training.config import Precision

if TYPE_CHECKING:
    from scenessl.actions.locator import LocatorCard
    from scenessl.actions.t3al import T3al
    from scenessl.encoder.captions import Captioner

_CAPTION_LINES = 384


@dataclass(frozen=True)
class _Options:
    min_score: float | None
    precision: Precision
    rows: Rows


def locate_actions(
    inputs: Paths,
    output: PathLike = "actions",
    model: PathLike | None = None,
    classes: Sequence[str] = (),
    encoder: PathLike | None = None,
    durations: PathLike | None = None,
    min_score: float | None = None,
    formats: Sequence[Format] | None = None,
    precision: Precision = "auto",
    jobs: int | None = None,
    rows: Rows | None = None,
    config: T3alConfig | PathLike | None = None,
    media: PathLike | None = None,
    force: bool = False,
    shard: str | None = None,
    **settings: Any,
) -> list[Outcome]:
    """Locate actions with a trained model, or by their names alone with T3AL.

    Args:
        inputs: Videos or feature files, or folders of them.
        output: The folder for a NAME.json for each video.
        model: A RUN folder from `actions train`.
        classes: The actions to look for, in words, where there is no model.
        encoder: By default the model's own, or for `classes` SigLIP-base.
        durations: Labels that give each video's length, for arrays that do not say how long a row lasts.
        min_score: Keep only the detections that score at least this. By default all are kept, as mAP wants.
        formats: What to write beside the JSON. By default the HTML page, unless every input is a feature file.
        precision: `auto` embeds in 16 bits where the hardware has them.
        jobs: Videos to decode at once.
        config: For `classes`, a YAML file of the settings that follow, or the name of a shipped recipe.
        media: A folder in which to look for the videos of features, if those have moved.
        force: Make again what would be kept. A corrected result is first copied to a .bak file.
        shard: I/N, to take part I of the inputs while other jobs take the rest.
    """
    classes = list(dict.fromkeys(as_list(classes)))
    expect(bool(model) != bool(classes), "give either a trained --model, or the names of some --classes")
    expect(all(name.strip() for name in classes), "the name of a class is empty")
    expect(not (model and (config or settings)), "those settings are T3AL's; a trained model brings its own")
    options, found = _Options(min_score, precision, rows or Rows()), find_sequences(inputs)
    if model:
        method = _with_model(found, model, options, encoder, durations)
    else:
        method = _by_name(found, classes, resolve(T3alConfig, "locate", config, settings), options, encoder, media)
    batch = Batch(Path(output), Decoding(jobs=jobs), force, shard, formats_for(found, formats), media)
    return run(found, batch, method)


def _scoring_at_least(spans: Spans, min_score: float | None) -> Spans:
    if min_score is None or spans.scores is None:
        return spans
    return spans.take((spans.scores >= min_score).nonzero()[0])


def _windows_for(card: "LocatorCard", rows: Rows) -> Rows:
    """Videos are embedded as the model's training videos were, unless the user says otherwise."""
    if card.windowing is None:
        return replace(rows, stride=rows.stride or card.stride)
    window = card.windowing.window if rows.window is None else rows.window
    return Rows(rows.stride or card.windowing.stride, window)


def _layout_for(card: "LocatorCard", rows: Rows) -> Rows:
    """Another tool's rows lie in time as they did in training, unless the user says otherwise."""
    given = {name: value for name, value in asdict(rows).items() if value not in (None, "auto")}
    return replace(card.rows, **given)


def _with_model(
    inputs: list[Input], model: PathLike, options: _Options, encoder: PathLike | None, durations: PathLike | None
) -> Method:
    from scenessl.actions.trained import load_locator

    locator = load_locator(model, options.precision)
    card, name, shared_key = locator.card, f"the model {model}", options_key(options, locator.fingerprint())
    lengths = Detections([durations]) if durations else None
    embedding = Embedding(encoder or card.space.encoder, options.precision, _windows_for(card, options.rows))
    if any(item.kind == "video" for item in inputs):
        require(card.space.encoder, f"{name} was trained on another tool's features, so it needs those")
        card.space.check(embedding.space, name, embedding.space.encoder)
    layout = _layout_for(card, oriented(options.rows, [item.path for item in inputs]))

    def duration_of(item: Input) -> float | None:
        video = lengths.find(item.path.stem) if lengths else None
        return video.duration if video else None

    def read(item: Input) -> Features:
        paths, duration = [item.path, *item.others], duration_of(item)
        dim = card.space.dim // len(paths)
        features = require_times(read_sequence(paths, layout, dim, None, duration, card.stride), item.path)
        is_remembered = not (options.rows.stride or options.rows.fps)
        if duration and is_remembered and abs(overshoot(features, duration)) > (layout.window or 0):
            # These rows are at another rate than those of the training.
            return read_sequence(paths, replace(options.rows, layout=layout.layout), dim, None, duration)
        return features

    def find(item: Input, features: Features) -> Actions:
        card.space.check(features.space, name, item.path)
        spans = locator.locate(require_times(features, item.path))
        return Actions.on(features.timeline, locator.method, _scoring_at_least(spans, options.min_score))

    def key(item: Input) -> str:
        return options_key(shared_key, duration_of(item))

    def released_settings(item: Input, shots: str) -> str:
        used = released.locator_fingerprint(Path(model)), duration_of(item)
        return released.actions_settings(item, shots, embedding, options.rows, locator.method, used, options.min_score)

    method = actions_method(embedding, read, find, key, needs_streams=bool(card.streams))
    return replace(method, released_settings=released_settings) if options.precision == "auto" else method


def _by_name(
    inputs: list[Input],
    classes: list[str],
    config: T3alConfig,
    options: _Options,
    encoder: PathLike | None,
    media: PathLike | None,
) -> Method:
    from scenessl.encoder.repeats import SparingEmbedding

    encoders_of_features = filter(None, (item.encoder() for item in inputs))
    encoder = encoder or next(encoders_of_features, DEFAULT_TEXT_ENCODER)
    windows = replace(options.rows, stride=options.rows.stride or options.rows.window or config.frame_step)
    embedding = SparingEmbedding(encoder, options.precision, windows, config.repeat_tolerance)
    layout = oriented(options.rows, [item.path for item in inputs])

    @cache
    def t3al() -> "T3al":
        from scenessl.actions.t3al import T3al

        return T3al(embedding.embedder.words(), classes, config, options.precision)

    @cache
    def captioner() -> "Captioner":
        from scenessl.encoder.captions import Captioner

        return Captioner(config.captioner or "", options.precision)

    def describe(video: Path, rate: Fraction | None, seconds: Sequence[float]) -> list[str]:
        from scenessl.video.stills import still

        def pictures() -> Iterator[np.ndarray]:
            with progress(f"describing {video.name}", len(seconds)) as report:
                for done, moment in enumerate(seconds, 1):
                    yield still(video, moment, _CAPTION_LINES, rate)
                    report(done)

        return captioner().describe(pictures())

    def find(item: Input, features: Features) -> Actions:
        if features.space.fingerprint != embedding.space.fingerprint:
            raise MismatchError(
                f"{item.path}: has {features.space}, but words can be compared only with {embedding.space}"
            )
        video = find_video(features.timeline.source, item.path.parent, media) if config.captioner else None
        if config.captioner and not video:
            raise InputError(f"{item.path}: captions need its video, which has moved; give --media or --captioner null")
        describer = partial(describe, video, features.timeline.source.rate) if video else None
        spans = t3al().locate(require_times(features, item.path), describer)
        return Actions.on(features.timeline, "t3al", _scoring_at_least(spans, options.min_score))

    def read(item: Input) -> Features:
        return read_sequence([item.path, *item.others], layout)

    return actions_method(embedding, read, find, key=lambda item: options_key(options, classes, config), prepare=t3al)
