"""The inputs of commands.py. The videos are cut from one real film, or repeat it. All else is generated."""

import json
import math
import pickle
from dataclasses import dataclass, field, replace
from pathlib import Path

import av
import numpy as np

from scenessl import Features, Timeline
from scenessl.core.features import Space
from scenessl.core.signals import Signals, Subtitle
from scenessl.store.features import write_features
from tools.generated_movienet import write_movienet

DIM = 384
FILM_SHOTS, FPS = 1500, 24
BOUNDARY_SHARE = 0.08
SUBTITLE_LINES, WORDS_IN_A_LINE, VOCABULARY = 1000, 7, 20_000
# About as in THUMOS14.
ACTION_CLASSES, ACTION_ROWS, ROW_SECONDS, ACTIONS, DETECTIONS = 20, 312, 0.64, 15, 50
# About as in 50Salads.
STEP_CLASSES, STEPS, STEP_FRAMES = 19, 25, 400
TEXT_COLUMNS = 64


def _described(text: str) -> int:
    return field(metadata={"text": text})


@dataclass(frozen=True)
class Size:
    film_seconds: int = _described("Seconds of the film, for shots, scenes, stores and reuse")
    clip_seconds: int = _described("Seconds of the clip, for windows, clips and T3AL")
    shots: int = _described("Shots in one film's features, result or labels")
    library_films: int = _described(f"Films of {FILM_SHOTS:,} shots to index")
    subtitled_films: int = _described(f"Films of {SUBTITLE_LINES:,} subtitles to index")
    labelled_films: int = _described(f"Films of {FILM_SHOTS:,} shots to train a head on, to score or to convert")
    rows: int = _described(f"Rows to cluster, of {DIM} numbers, or {TEXT_COLUMNS} as text")
    videos: int = _described("Videos of 200 s, to train on, to locate in and to score detections in")
    actions: int = _described("Actions of one class in one long video, with five detections for each")
    step_videos: int = _described(f"Videos of {STEPS * STEP_FRAMES:,} frame labels")
    movies: int = _described("Films in MovieNet's layout, for pretraining")


SIZES = {
    "small": Size(60, 6, 150, 10, 2, 2, 1000, 20, 100, 5, 6),
    "large": Size(1200, 60, 15_000, 1000, 200, 40, 100_000, 600, 10_000, 200, 60),
}


def _write_video(film: Path, path: Path, seconds: float) -> None:
    """The film's pictures, copied without encoding, as many times over as it takes."""
    with av.open(film) as source, av.open(path, "w") as target:
        picture = source.streams.video[0]
        stream = target.add_stream_from_template(picture)
        for turn in range(math.ceil(seconds / (picture.duration * picture.time_base))):
            source.seek(0)
            for packet in source.demux(picture):
                if not packet.size:
                    continue
                packet.pts += turn * picture.duration
                packet.dts += turn * picture.duration
                if packet.dts * picture.time_base < seconds:
                    packet.stream = stream
                    target.mux(packet)


def _write_picture(video: Path, path: Path) -> None:
    """The video's last frame."""
    with av.open(video) as source:
        for frame in source.decode(video=0):
            last = frame
        last.to_image().save(path)


def _write_film(folder: Path, name: str, shots: int, random: np.random.Generator) -> None:
    """Features in which each scene has a look of its own, the scenes' labels, and a list of slightly different cuts."""
    ends_scene = random.random(shots - 1) < BOUNDARY_SHARE
    scenes = np.append(0, ends_scene.cumsum())
    looks = random.standard_normal((scenes[-1] + 1, DIM), np.float32)
    # So much noise that retrieval scores about as it does on real films.
    vectors = looks[scenes] + 3 * random.standard_normal((shots, DIM), np.float32)
    edges = np.append(0, random.integers(20, 200, shots).cumsum())
    for part in ("features", "labels"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    frames = np.column_stack([edges[:-1], edges[1:]])
    np.savez(folder / "features" / f"{name}.npz", features=vectors, frames=frames, fps=FPS)
    np.savetxt(folder / "labels" / f"{name}.txt", np.column_stack([np.arange(shots - 1), ends_scene]), "%d")
    np.savetxt(folder / f"{name}.cuts.txt", edges[1:-1] + random.integers(-3, 4, shots - 1), "%d")


def _write_subtitled(folder: Path, name: str, random: np.random.Generator) -> None:
    """Features that hold subtitles, as `embed` writes them, and the same lines as text. Words follow Zipf's law."""
    words = random.zipf(1.2, (SUBTITLE_LINES, WORDS_IN_A_LINE)) % VOCABULARY
    lines = [" ".join(f"w{word}" for word in line) for line in words.tolist()]
    subtitles = [Subtitle(3 * number, 3 * number + 2, line) for number, line in enumerate(lines)]
    shots = SUBTITLE_LINES // 10
    timeline = Timeline.from_frames(30 * FPS * (np.arange(shots)[:, None] + [0, 1]), FPS)
    timeline = replace(timeline, source=replace(timeline.source, path=f"/{name}.mp4", signature=name))
    vectors = random.standard_normal((shots, DIM), np.float32)
    features = Features(timeline, vectors, Space(DIM, "generated", "none"), signals=Signals(subtitles=subtitles))
    write_features(folder / "features" / f"{name}.npz", features, "")
    (folder / "text").mkdir(exist_ok=True)
    (folder / "text" / f"{name}.txt").write_text("\n".join(lines))


def _write_detections(
    folder: Path, truths: list[np.ndarray], count: int, classes: int, random: np.random.Generator
) -> None:
    """Each video's true `[action, 2]` seconds, and `count` detections that lie near them."""
    database, results = {}, {}
    for video, truth in enumerate(truths):
        label = f"c{video % classes}"
        found = np.sort(random.choice(truth, count) + random.normal(0, ROW_SECONDS, (count, 2)))
        database[video] = {"annotations": [{"label": label, "segment": span} for span in truth.tolist()]}
        results[video] = [{"label": label, "segment": span, "score": random.random()} for span in found.tolist()]
    folder.mkdir(exist_ok=True)
    (folder / "labels.json").write_text(json.dumps({"database": database}))
    (folder / "found.json").write_text(json.dumps({"results": results}))


def _write_actions(folder: Path, videos: int, random: np.random.Generator) -> None:
    """Each video shows one class."""
    (folder / "features").mkdir(parents=True)
    looks = random.standard_normal((ACTION_CLASSES, DIM), np.float32)
    truths = []
    for video in range(videos):
        rows = random.standard_normal((ACTION_ROWS, DIM), np.float32)
        ranges = np.sort(random.choice(ACTION_ROWS, 2 * ACTIONS, replace=False)).reshape(ACTIONS, 2)
        for start, end in ranges:
            rows[start:end] += looks[video % ACTION_CLASSES]
        np.savez(folder / "features" / f"{video}.npz", features=rows, fps=1 / ROW_SECONDS)
        truths.append(ranges * ROW_SECONDS)
    _write_detections(folder, truths, DETECTIONS, ACTION_CLASSES, random)


def _write_steps(folder: Path, videos: int, random: np.random.Generator) -> None:
    for part in ("truth", "predicted"):
        (folder / part).mkdir(parents=True)
        for video in range(videos):
            steps = random.integers(STEP_CLASSES, size=STEPS)
            (folder / part / f"{video}.txt").write_text("".join(f"step_{step}\n" * STEP_FRAMES for step in steps))


def _write_rows(folder: Path, count: int, random: np.random.Generator) -> None:
    """A slow random walk under noise."""
    moves, noise = random.standard_normal((2, count, DIM), np.float32)
    rows = 0.1 * moves.cumsum(axis=0) + noise
    np.save(folder / "rows.npy", rows)
    np.savetxt(folder / "rows.txt", rows[:, :TEXT_COLUMNS], "%.6f")


def _write_pickle(features: Path, path: Path) -> None:
    """As SCRL's code saves features."""
    films = {f"tt{file.stem}": dict(enumerate(np.load(file)["features"])) for file in sorted(features.iterdir())}
    path.write_bytes(pickle.dumps(films))


def write_inputs(film: Path, folder: Path, size: Size) -> None:
    random = np.random.default_rng(0)
    _write_video(film, folder / "film.mp4", size.film_seconds)
    _write_video(film, folder / "clip.mp4", size.clip_seconds)
    _write_picture(folder / "clip.mp4", folder / "picture.jpg")

    _write_film(folder / "one", "film", size.shots, random)
    _write_film(folder / "extra", "extra", FILM_SHOTS, random)
    for number in range(size.library_films):
        _write_film(folder / "library", str(number), FILM_SHOTS, random)
    for number in range(size.subtitled_films):
        _write_subtitled(folder / "subtitled", str(number), random)
    for number in range(size.labelled_films):
        _write_film(folder / "labelled", str(number), FILM_SHOTS, random)
    _write_pickle(folder / "labelled" / "features", folder / "train.pkl")

    _write_rows(folder, size.rows, random)
    _write_actions(folder / "actions", size.videos, random)
    long_video = random.uniform(1, 9, 2 * size.actions).cumsum().reshape(-1, 2)
    _write_detections(folder / "long", [long_video], 5 * size.actions, 1, random)
    _write_steps(folder / "steps", size.step_videos, random)

    held_out = size.movies // 6
    write_movienet(folder / "movienet", [size.movies - 2 * held_out, held_out, held_out], lines=48, quirks=False)
    (folder / "head.yaml").write_text("steps: 60\n")
