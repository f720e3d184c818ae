"""Times `shots` and `ingest` beside PySceneDetect and bare decoding, at 360p and 1080p.

    pip install scenedetect-headless
    python -m tools.benchmarks.shots FILM [--seconds 120] [--cache DIR]

FILM is timed whole as it is, and should be 360p. Its first seconds are enlarged to 1080p for the second row, which
takes longer than the timing; --cache keeps that video for the next run. Every time includes starting Python.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import av

from tools.measuring import SCENESSL, machine, table, timed

BARE_DECODING = """
import av, sys
with av.open(sys.argv[1]) as container:
    container.streams.video[0].thread_type = "AUTO"
    for frame in container.decode(video=0):
        pass
"""


def enlarge(film: Path, path: Path, seconds: float) -> None:
    unfinished = path.with_suffix(".part.mp4")
    with av.open(film) as source, av.open(unfinished, "w") as target:
        rate = source.streams.video[0].guessed_rate
        stream = target.add_stream("libx264", rate, {"preset": "veryfast", "crf": "20"}, width=1920, height=1080)
        stream.codec_context.thread_type = "AUTO"
        for frame in source.decode(video=0):
            if frame.time >= seconds:
                break
            frame.pict_type = av.video.frame.PictureType.NONE
            target.mux(stream.encode(frame))
        target.mux(stream.encode())
    unfinished.rename(path)


def rows(video: Path, repeats: int) -> Iterator[list[object]]:
    def seconds(*command: object) -> float:
        times = []
        for _ in range(repeats):
            with tempfile.TemporaryDirectory() as folder:
                times.append(timed(command, Path(folder))[0])
        return min(times)

    with av.open(video) as container:
        lines = container.streams.video[0].codec_context.height
    decoding = seconds(sys.executable, "-c", BARE_DECODING, video)
    peer = [sys.executable, "-m", "scenedetect", "--quiet", "--input", video, "list-scenes"]
    for command, peer_command in (("shots", peer), ("ingest", [*peer, "save-images"])):
        ours, theirs = seconds(*SCENESSL, command, video, "--output", "output"), seconds(*peer_command)
        yield [f"{lines}p", command, ours, theirs, decoding, theirs / ours]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("film", type=Path)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--repeats", type=int, default=1, help="the fastest of this many runs counts")
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    film = arguments.film.absolute()
    with tempfile.TemporaryDirectory() as scratch:
        large = Path(arguments.cache or scratch).absolute() / f"{film.stem}-1080p-{arguments.seconds:g}s.mp4"
        if not large.exists():
            large.parent.mkdir(parents=True, exist_ok=True)
            enlarge(film, large, arguments.seconds)
        print(machine())
        header = ["Video", "Command", "Seconds", "PySceneDetect's seconds", "Bare decoding's seconds", "Times as fast"]
        table(header, (row for video in (film, large) for row in rows(video, arguments.repeats)))


if __name__ == "__main__":
    main()
