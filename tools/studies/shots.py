"""Scores the shot detector on folders of labelled videos, and on freshly spliced transitions.

    python -m tools.studies.shots FOLDER... [--splice FILM...] [--seed N] [--sensitivity S] [--errors]

A folder is labelled in one of three ways:

    NAME.cuts.txt      beside each video, as `scenessl evaluate shots` reads it
    transitions.json   {video: {"transitions": [[first, last], ...], "unsure": [frame, ...]}}
    expected.json      {video: {"cut_frames": [...], "cuts": [seconds, ...], "gradual": [from, to]}}

A find counts within two frames, but with expected.json only on the very frame. One near an unsure frame counts neither
way. tools/studies/spliced_transitions.py says what the films for --splice need.
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scenessl.core.timeline import Timeline
from scenessl.datasets.shot_lists import read_shot_list
from scenessl.metrics.shots import count_matches
from scenessl.video.decode import Decoder
from scenessl.video.detector import DEFAULT_SENSITIVITY
from scenessl.video.scan import scan_shots
from tools.measuring import table
from tools.studies.spliced_transitions import Spliced, write_videos

TOLERANCE = 2


class Truth(NamedTuple):
    transitions: Sequence[Sequence[int]]
    """The first and last frame at which each later shot may start."""
    unsure: Sequence[int] = ()
    tolerance: int = TOLERANCE


def labelled_videos(folder: Path) -> Iterator[tuple[Path, Truth]]:
    if (folder / "transitions.json").exists():
        for name, labels in json.loads((folder / "transitions.json").read_text("utf-8")).items():
            yield folder / name, Truth(labels["transitions"], labels["unsure"])
    elif (folder / "expected.json").exists():
        for name, expected in json.loads((folder / "expected.json").read_text("utf-8")).items():
            if expected != "refuse":
                yield folder / name, Truth(expected_transitions(expected), tolerance=0)
    else:
        for listed in sorted(folder.glob("*.cuts.txt")):
            video = listed.with_name(listed.name.replace(".cuts.txt", ".mp4"))
            yield video, Truth(read_shot_list(listed).transitions.tolist())


def expected_transitions(expected: dict) -> list[tuple[int, int]]:
    first, last = expected.get("gradual", (-1, -1))
    fps = expected["frames"] / expected["duration"]
    return [
        (round(first * fps), round(last * fps)) if first <= seconds <= last else (frame, frame)
        for frame, seconds in zip(expected["cut_frames"], expected["cuts"])
    ]


def detect(video: Path, sensitivity: float) -> Timeline:
    with Decoder(video) as decoder:
        return scan_shots(decoder, sensitivity=sensitivity)


def scored(name: str, videos: list[tuple[Path, Timeline, Truth]], lists_errors: bool) -> list[object]:
    found = missed = false = right_videos = 0
    for video, timeline, truth in videos:
        starts, ranges = timeline.frames[1:, 0], np.array(truth.transitions, int).reshape(-1, 2)
        near = (starts[:, None] >= ranges[:, 0] - truth.tolerance) & (starts[:, None] <= ranges[:, 1] + truth.tolerance)
        excused = ~near.any(axis=1) & (np.abs(starts[:, None] - np.array(truth.unsure)) <= TOLERANCE).any(axis=1)
        counted = starts[~excused]
        matches = count_matches(np.column_stack([counted, counted]), ranges, truth.tolerance)
        found, missed, false = found + matches, missed + len(ranges) - matches, false + len(counted) - matches
        is_right = matches == len(ranges) == len(counted)
        right_videos += is_right
        if lists_errors and not is_right:
            unmatched = starts[~near.any(axis=1) & ~excused].tolist()
            print(f"{video.name}: misses {ranges[~near.any(axis=0)].tolist()}, and finds {unmatched} with no label")
    f1 = 2 * found / max(2 * found + missed + false, 1)
    return [name, f"{right_videos} of {len(videos)}", found, missed, false, f"{f1:.3f}"]


def names_given(timeline: Timeline, spliced: list[Spliced]) -> Iterator[tuple[str, str]]:
    """Each spliced transition's kind, and what the detector called it."""
    for kind, first, end in spliced:
        inside = np.flatnonzero(
            (timeline.frames[:, 0] >= first - TOLERANCE) & (timeline.frames[:, 0] <= end + TOLERANCE)
        )
        yield kind, timeline.transitions[inside[0]].kind if len(inside) else "missed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--splice", type=Path, nargs="+", default=[], metavar="FILM")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sensitivity", type=float, default=DEFAULT_SENSITIVITY)
    parser.add_argument("--errors", action="store_true", help="list the frames of misses and of false finds")
    arguments = parser.parse_args()

    rows = []
    for folder in arguments.folders:
        videos = [(video, detect(video, arguments.sensitivity), truth) for video, truth in labelled_videos(folder)]
        rows.append(scored(folder.name, videos, arguments.errors))
    names: Counter[tuple[str, str]] = Counter()
    if arguments.splice:
        videos = []
        with tempfile.TemporaryDirectory() as scratch:
            for video, spliced in write_videos(arguments.splice, Path(scratch), arguments.seed).items():
                timeline = detect(video, arguments.sensitivity)
                videos.append((video, timeline, Truth([(first, end) for _, first, end in spliced])))
                names.update(names_given(timeline, spliced))
        rows.append(scored(f"spliced, seed {arguments.seed}", videos, arguments.errors))

    table(["Data", "Videos with no error", "Found", "Missed", "False", "F1"], rows)
    if names:
        kinds = ["cut", "dissolve", "fade", "wipe"]
        answers = [*kinds, "missed"]
        table(["Spliced", *answers], ([kind, *(names[kind, answer] for answer in answers)] for kind in kinds))
        print(f"\n{sum(names[kind, kind] for kind in kinds)} of {names.total()} are named rightly.")


if __name__ == "__main__":
    main()
