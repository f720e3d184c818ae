"""Default `segment`, start-up and report included, beside PySceneDetect's shots and images; and its memory.

    python -m tools.benchmarks.scenes FILM [--repeats 2] [--hours 2]

It needs scenedetect-headless. With --hours, the film is repeated to that length, and only `segment` is run on it.
"""

import argparse
import math
import sys
import tempfile
from pathlib import Path

import av

from tools.measuring import SCENESSL, machine, table, timed

PEER = "PySceneDetect, shots and images"


def repeat_film(film: Path, path: Path, seconds: float) -> None:
    """Copies the pictures and the sound end to end, without coding them again."""
    with av.open(str(film)) as source, av.open(str(path), "w") as target:
        length = source.duration / av.time_base
        streams = [*source.streams.video[:1], *source.streams.audio[:1]]
        copies = {stream.index: target.add_stream_from_template(stream) for stream in streams}
        for turn in range(math.ceil(seconds / length)):
            with av.open(str(film)) as again:
                for packet in again.demux():
                    if packet.dts is None or packet.stream.index not in copies:
                        continue
                    # A tenth of a second between turns keeps each stream's times rising.
                    shift = round(turn * (length + 0.1) / packet.time_base)
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = copies[packet.stream.index]
                    target.mux(packet)


def compare(film: Path, work: Path, repeats: int) -> None:
    segment = [*SCENESSL, "segment", film, "--force", "--output", work / "ours"]
    commands = {
        PEER: [sys.executable, "-m", "scenedetect", "-q", "-i", film, "-o", work, "list-scenes", "save-images"],
        "segment": segment,
        "segment in fp32": [*segment, "--precision", "fp32"],
    }
    # The commands take turns, so that a drift in the machine's speed falls on them all.
    turns = [{title: timed(command) for title, command in commands.items()} for _ in range(repeats)]
    best = {title: min(turn[title] for turn in turns) for title in commands}
    rows = [(title, seconds, best[PEER][0] / seconds, round(peak)) for title, (seconds, peak) in best.items()]
    table(["Command", f"Seconds, best of {repeats}", "Times as fast as PySceneDetect", "Peak MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("film", type=Path)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--hours", type=float)
    arguments = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        if arguments.hours is None:
            compare(arguments.film, work, arguments.repeats)
            return
        repeat_film(arguments.film, work / "long.mp4", 3600 * arguments.hours)
        seconds, peak = timed([*SCENESSL, "segment", work / "long.mp4", "--output", work / "ours"])
        table(["Hours of film", "Seconds", "Peak MB"], [(arguments.hours, seconds, round(peak))])


if __name__ == "__main__":
    main()
