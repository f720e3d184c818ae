"""Plants excerpts of some films in another, and counts those that `reuse` finds.

    python -m tools.studies.reuse HOST FILM... [--excerpts 20] [--seed 0]
    python -m tools.studies.reuse --growth

Each excerpt lasts 2 to 5 seconds, from a random moment. It is shrunk, converted to the host's frame rate, fitted to its
frame with bars or by stretching, and compressed hard. It is found if one span covers half of it in both films.
A span that touches the host anywhere else is false. Spans within and between the other films are listed to be judged.

--growth gives the CPU seconds of the search on generated libraries of 5 to 40 hours.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

import scenessl
from scenessl.core.hits import Reuse
from scenessl.retrieval.repeats import find_repeats
from scenessl.video.decode import Decoder
from scenessl.video.glimpses import HEIGHT, RATE, WIDTH
from tools.measuring import table

SIZE, FPS, HOST_SECONDS, QUALITY = (480, 270), 25, 4, "32"


class Planted(NamedTuple):
    film: Path
    start: float
    seconds: float
    in_host: float


def length_of(path: Path) -> float:
    with av.open(path) as container:
        return container.duration / av.time_base


def frames_of(path: Path, start: float, seconds: float, scale: float, bars: bool) -> Iterator[np.ndarray]:
    """At the host's rate and size."""
    with Decoder(path, 1, exact=True, start=start, end=start + seconds) as decoder:
        pictures = [frame.to_ndarray(format="rgb24") for frame in decoder]
        shown = np.searchsorted(decoder.times, start + np.arange(round(seconds * FPS)) / FPS + 1e-6) - 1
    for number in shown.clip(0):
        picture = cv2.resize(pictures[number], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        height, width, _ = picture.shape
        if bars:
            top = max(round(width * SIZE[1] / SIZE[0]) - height, 0) // 2
            left = max(round(height * SIZE[0] / SIZE[1]) - width, 0) // 2
            picture = np.pad(picture, ((top, top), (left, left), (0, 0)))
        yield cv2.resize(picture, SIZE, interpolation=cv2.INTER_AREA)


def plant(path: Path, host: Path, films: list[Path], count: int, seed: int) -> list[Planted]:
    random, planted, written = np.random.default_rng(seed), [], 0
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", FPS, {"crf": QUALITY, "preset": "veryfast"})
        stream.codec_context.width, stream.codec_context.height = SIZE
        for number in range(count):
            film, seconds = films[number % len(films)], 2 + random.integers(3 * FPS) * (number % 3 > 0) / FPS
            # Each excerpt comes from its own part of its film, so that no two share footage.
            part = (length_of(film) - 1) / -(-count // len(films))
            start = part * (number // len(films)) + random.uniform(0, part - seconds)
            between = frames_of(host, number * (length_of(host) - 1) / count, HOST_SECONDS, 1, bars=True)
            excerpt = frames_of(film, start, seconds, random.uniform(0.35, 1), bars=bool(random.integers(2)))
            planted.append(Planted(film, start, seconds, written / FPS + HOST_SECONDS))
            for picture in (*between, *excerpt):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
                written += 1
        container.mux(stream.encode())
    return planted


def covers(span: Reuse, excerpt: Planted) -> bool:
    places = {span.video: (span.start, span.end), span.other_video: (span.other_start, span.other_end)}
    for name, start in (("host", excerpt.in_host), (excerpt.film.stem, excerpt.start)):
        first, last = places.get(name, (0, 0))
        if min(last, start + excerpt.seconds) - max(first, start) < excerpt.seconds / 2:
            return False
    return True


def report(spans: list[Reuse], planted: list[Planted]) -> None:
    missed = [excerpt for excerpt in planted if not any(covers(span, excerpt) for span in spans)]
    others = [span for span in spans if not any(covers(span, excerpt) for excerpt in planted)]
    false = [span for span in others if "host" in (span.video, span.other_video)]
    print(
        f"found {len(planted) - len(missed)} of {len(planted)}; {len(false)} false; {len(others) - len(false)} to judge"
    )
    for excerpt in missed:
        print(f"missed {excerpt.film.stem} {excerpt.start:.1f} for {excerpt.seconds:.1f} s, at {excerpt.in_host:.1f}")
    for span in others:
        print(f"{span.video} {span.start}-{span.end} and {span.other_video} {span.other_start}: {span.score}")


def generated_film(seed: int) -> np.ndarray:
    """An hour of five-second shots, each of which drifts from one random picture towards another."""
    ends = np.random.default_rng(seed).integers(256, size=(2, 720, 1, HEIGHT, WIDTH)).astype(np.float32)
    drift = np.linspace(0, 0.5, 5 * RATE, dtype=np.float32)[:, None, None]
    return (ends[0] + drift * (ends[1] - ends[0])).astype(np.uint8).reshape(-1, HEIGHT, WIDTH)


def growth(hours: int) -> tuple[int, float, float]:
    films = [partial(np.asarray, generated_film(seed)) for seed in range(hours)]
    start = time.process_time()
    find_repeats(films, RATE)
    seconds = time.process_time() - start
    return hours, seconds, seconds / hours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("videos", type=Path, nargs="*")
    parser.add_argument("--excerpts", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--encoder", default="resnet18.a1_in1k", help="for the index; it has no effect on the spans")
    parser.add_argument("--growth", action="store_true")
    arguments = parser.parse_args()
    if arguments.growth:
        table(["Hours", "CPU seconds", "For each hour"], map(growth, (5, 10, 20, 40)))
        return
    host, *films = arguments.videos
    with tempfile.TemporaryDirectory() as scratch:
        planted = plant(Path(scratch, "host.mp4"), host, films, arguments.excerpts, arguments.seed)
        scenessl.index([*films, Path(scratch, "host.mp4")], output=Path(scratch, "index"), encoder=arguments.encoder)
        report(scenessl.reuse(Path(scratch, "index")), planted)


if __name__ == "__main__":
    main()
