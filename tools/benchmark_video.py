"""Whole commands beside PySceneDetect's, start-up included. Needs the `benchmark` extra.

    python tools/benchmark_video.py FILM [--parts shots ingest segment long]

FILM is also scaled to 1080p (one minute of it), and repeated to two hours for `long`.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from statistics import median

import av
from measuring import SCENESSL, machine, table, timed

PEER = [sys.executable, "-m", "scenedetect", "--quiet", "--input"]


def enlarged(film: Path, path: Path) -> Path:
    with av.open(film) as source, av.open(path, "w") as target:
        rate = source.streams.video[0].guessed_rate
        stream = target.add_stream("libx264", rate, {"preset": "veryfast", "crf": "18"}, width=1920, height=1080)
        for frame in islice(source.decode(video=0), round(60 * rate)):
            frame.pict_type = av.video.frame.PictureType.NONE
            target.mux(stream.encode(frame))
        target.mux(stream.encode())
    return path


def repeated(film: Path, path: Path, seconds: float) -> Path:
    with av.open(film) as source, av.open(path, "w") as target:
        picture = source.streams.video[0]
        stream = target.add_stream_from_template(picture)
        for turn in range(int(seconds / (picture.duration * picture.time_base)) + 1):
            source.seek(0)
            for packet in filter(lambda packet: packet.size, source.demux(picture)):
                packet.pts, packet.dts = packet.pts + turn * picture.duration, packet.dts + turn * picture.duration
                packet.stream = stream
                target.mux(packet)
    return path


def rows(film: Path, folder: Path, parts: list[str], repeats: int) -> Iterator[tuple[object, ...]]:
    outputs = (folder / str(number) for number in count())

    def compare(video: Path, ours: list[str], *peer: str, times: int = repeats) -> tuple[object, ...]:
        turns = [
            (
                *timed([*SCENESSL, ours[0], video, "--output", next(outputs), *ours[1:]]),
                timed([*PEER, video, "--output", next(outputs), *peer])[0] if peer else 0.0,
            )
            for _ in range(times)
        ]
        seconds, megabytes, theirs = map(median, zip(*turns))
        return " ".join(ours), video.stem, seconds, round(megabytes), *((theirs, theirs / seconds) if peer else "--")

    if "shots" in parts:
        yield compare(film, ["shots"], "list-scenes")
        yield compare(enlarged(film, folder / "one minute at 1080p.mp4"), ["shots"], "list-scenes")
    if "ingest" in parts:
        yield compare(film, ["ingest"], "list-scenes", "save-images")
    if "segment" in parts:
        yield compare(film, ["segment", "--encoder", "resnet18.a1_in1k"], "list-scenes", "save-images")
        yield compare(film, ["segment"])
    if "long" in parts:
        long = repeated(film, folder / "two hours.mp4", 7200)
        yield from (compare(long, [command], times=1) for command in ("shots", "ingest"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("film", type=Path)
    parser.add_argument("--parts", nargs="+", default=["shots", "ingest", "segment", "long"])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Command", "Input", "Seconds", "Peak MB", "PySceneDetect", "Ratio"]
        table(header, rows(arguments.film, Path(scratch), arguments.parts, arguments.repeats))
