"""What each stream and cue adds to the label-free method, and how encoders compare, as AP on labelled videos.

    python -m tools.studies.streams FILMS [--work DIR] [--encoders NAME...]

FILMS holds videos, each labelled by a NAME.*scenes.txt beside it. With --work, a second run decodes nothing again.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

import scenessl
from scenessl.core.features import Features
from scenessl.core.signals import SOUND, Series, Signals
from scenessl.datasets.labels import SceneLabels
from scenessl.encoder.config import QUICK_ENCODER
from scenessl.encoder.models import Embedding
from scenessl.encoder.streams import Footage, described
from scenessl.store.frames import Shard
from tools.measuring import table

ADDED = {
    "colour": ["colour"],
    "transitions and blank pictures": ["dissolve", "fade", "wipe", "blank"],
    "cards": ["cards"],
    "sound": ["sound", "sound_change", "sound_dip", "speech"],
    "subtitles": ["words", "subtitle"],
}
LOOP_SECONDS = 8
DRAWS = 20


@dataclass(frozen=True)
class LabelledVideo:
    shard: Shard
    features: Features
    truth: np.ndarray


def read(films: Path, work: Path) -> list[LabelledVideo]:
    videos = []
    for labels_path in sorted(films.glob("*scenes.txt")):
        name = labels_path.name.partition(".")[0]
        (stored,) = scenessl.ingest(films / f"{name}.mp4", work / "store")
        (embedded,) = scenessl.embed(stored.output, work / "features", QUICK_ENCODER)
        features, labels = scenessl.read_features(embedded.output), SceneLabels(labels_path)
        labels.select([name])
        videos.append(LabelledVideo(Shard(stored.output), features, labels.read(name, features.timeline)[0]))
    return videos


def row(title: str, videos: list[LabelledVideo], *draws: Callable[[LabelledVideo], Features]) -> list[str]:
    """Each draw gives a video's features, and the figures are means over the draws."""
    scores = [
        np.mean([average_precision_score(video.truth, scenessl.boundary_scores(draw(video))) for draw in draws])
        for video in videos
    ]
    return [title, *(f"{100 * score:.1f}" for score in (*scores, np.mean(scores)))]


def only(names: list[str], video: LabelledVideo) -> Features:
    features = video.features
    streams = {name: vectors for name, vectors in features.streams.items() if name in names}
    cues = {name: values for name, values in features.cues.items() if name in names}
    return replace(features, streams=streams, cues=cues, cards=features.cards if "cards" in names else None)


def with_sound(video: LabelledVideo, sound: Series) -> Features:
    """The film with a loop of other sound in place of its own."""
    footage = Footage.of(video.shard)
    steps = round(footage.shot_times()[-1, 1] * sound.rate)
    looped = Series(sound.rate, np.resize(sound.values, (steps, sound.values.shape[1])))
    return described(video.features, replace(footage, signals=replace(footage.signals, series={SOUND: looped})))


def with_stray_sound(sounds: list[Series], draw: int, is_tested: bool, video: LabelledVideo) -> Features:
    """The films' sound, begun at a random moment. Without its spectrum, it cannot be tested against the cuts."""
    spectrum = np.vstack([sound.values for sound in sounds])
    moved = np.roll(spectrum, np.random.default_rng(draw).integers(len(spectrum)), axis=0)
    features = with_sound(video, Series(sounds[0].rate, moved))
    return features if is_tested else replace(features, signals=Signals())


def stream_rows(videos: list[LabelledVideo]) -> Iterator[list[str]]:
    names: list[str] = []
    yield row("the picture alone", videos, lambda video: video.features.bare())
    for title, added in ADDED.items():
        names += added
        yield row(f"and {title}", videos, partial(only, names))
    sounds = [video.features.signals.series[SOUND] for video in videos if video.features.signals.series]
    if sounds:
        # Credits are set to music.
        longest = max(sounds, key=lambda sound: len(sound.values))
        start = len(longest.values) / longest.rate - 60
        music = Series(longest.rate, longest.between(start, start + LOOP_SECONDS))
        yield row("all, with a loop of music for sound", videos, lambda video: with_sound(video, music))
        for title, is_tested in (("unrelated sound", True), ("unrelated sound that is always heeded", False)):
            draws = [partial(with_stray_sound, sounds, draw, is_tested) for draw in range(DRAWS)]
            yield row(f"all, with {title}", videos, *draws)


def encoder_rows(videos: list[LabelledVideo], encoders: list[str]) -> Iterator[list[str]]:
    for name in encoders:
        embedding = Embedding(name)
        embedded = [replace(video, features=embedding(video.shard)) for video in videos]
        yield row(name, embedded, lambda video: video.features)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("films", type=Path)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--encoders", nargs="+", default=[])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        videos = read(arguments.films, arguments.work or Path(scratch))
        columns = [f"{video.shard.name} ({video.truth.sum()} of {len(video.truth)} cuts)" for video in videos]
        table(["Evidence", *columns, "Mean"], stream_rows(videos))
        if arguments.encoders:
            table(["Encoder, with all the evidence", *columns, "Mean"], encoder_rows(videos, arguments.encoders))


if __name__ == "__main__":
    main()
