"""`evaluate detections` and `evaluate segmentation`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from scenessl.core.errors import InputError, MismatchError, expect, require
from scenessl.core.wording import counted
from scenessl.datasets.detections import Detections, LabelledVideo, split_name
from scenessl.datasets.frame_labels import FrameLabels, label_files, read_frame_labels, read_mapping, relabelled
from scenessl.datasets.records import class_key, video_key
from scenessl.metrics.detections import DEFAULT_THRESHOLDS, PROTOCOLS, VideoDetections, detection_metrics
from scenessl.runtime.files import PathLike, existing
from scenessl.runtime.progress import log
from scenessl.store.results import read_actions

if TYPE_CHECKING:
    from scenessl.metrics.segmentation import Pair

_CLASSES_LISTED = 9
_LENGTH_SHARE, _LENGTH_FRAMES = 0.05, 10
"""How much longer than the other one of a pair may be."""
_SCOPES = {
    "none": "labels are compared by name",
    "video": "Hungarian matching within each video",
    "activity": "Hungarian matching over the videos of each activity",
    "all": "Hungarian matching over all videos",
}


def _scored_videos(found: Detections, true: Detections, split: str | None) -> set[str]:
    """A whole split of the truth, so that a video with no detections still counts, and any that it does not list."""
    if split is not None:
        splits: set[str | None] = {split_name(split)}
        require(any(video.split in splits for video in true.videos.values()), f"{true.path}: has no split '{split}'")
    else:
        splits = {true.videos[key].split for key in found.videos if key in true.videos}
        require(splits, f"{true.path}: has none of the videos of {found.path}")
    unlisted = {key for key in found.videos.keys() - true.videos.keys() if found.videos[key].split in {None, *splits}}
    if unlisted:
        log.warning("%s: lacks %s, whose detections count as false", true.path, counted(len(unlisted), "video"))
    return {key for key, video in true.videos.items() if video.split in splits} | unlisted


def _class_names(found: Detections, true: Detections) -> dict[str, str]:
    """The true class that each found label stands for."""
    names = true.names_for(found.classes)
    unknown = [label for label in found.classes if label not in names]
    if unknown:
        require(names, f"{found.path}: none of its labels, such as '{unknown[0]}', is a class of {true.path}")
        listed = ", ".join(unknown[:_CLASSES_LISTED])
        log.warning("%s: these are not classes of the truth, and are left out: %s", found.path, listed)
    return names


def _timed_video(detections: Detections, key: str) -> LabelledVideo:
    video = detections.videos.get(key, LabelledVideo(key))
    require(len(video.seconds) == len(video.labels), f"{detections.path}: gives no times for {video.name}")
    return video


def evaluate_detections(
    predicted: Sequence[PathLike],
    truth: PathLike,
    split: str | None,
    thresholds: Sequence[float] | None,
    protocol: str,
    exclude: Sequence[str],
) -> dict[str, Any]:
    found, true = Detections(predicted), Detections([truth])
    names = _class_names(found, true)
    if any(len(video.scores) < len(video.labels) for video in found.videos.values()):
        log.warning("%s: has detections with no score, which are ranked in the file's order", found.path)
    for name in exclude:
        require(true.find(name) or found.find(name), f"{truth}: has no video {name} to leave out")
    videos = []
    for key in sorted(_scored_videos(found, true, split) - set(map(video_key, exclude))):
        ours, theirs = _timed_video(found, key), _timed_video(true, key)
        spans = replace(ours.spans(), labels=[names.get(label, "") for label in ours.labels])
        videos.append(VideoDetections(spans, theirs.spans(), np.reshape(theirs.ambiguous, (-1, 2))))
    require(any(len(video.truth) for video in videos), f"{truth}: has no actions in the videos that are scored")
    scores = detection_metrics(videos, thresholds or DEFAULT_THRESHOLDS, protocol)
    return scores | {"videos": len(videos), "split": split, "protocol": {"map": PROTOCOLS[protocol]}}


def _paired(predicted: Sequence[PathLike], labels: FrameLabels, split: str | None) -> dict[Path, Path]:
    """The predicted file for each true one."""
    paths = [path for root in predicted for path in label_files(existing(root), results=True)]
    wanted = labels.split(split) if split else None
    paired: dict[Path, Path] = {}
    for path in paths:
        if wanted is not None and video_key(path.stem) not in wanted:
            continue
        true = labels.find(path.stem, len(paths) == 1)
        if true is None:
            log.warning("%s: has no labels and is left out", path)
        elif paired.setdefault(true, path) != path:
            raise InputError(f"{paired[true]} and {path} are both named {path.stem}")
    require(paired, f"{labels.path}: has no labels named for any of the inputs")
    require(wanted is None or len(paired) == len(wanted), f"only {len(paired)} of the videos of {split} are predicted")
    return paired


class _Numbering:
    """Gives each label a number, and the same one to labels that a mapping merges."""

    def __init__(self, aliases: dict[str, str]) -> None:
        self._aliases = aliases
        self._numbers: dict[str, int] = {}
        self.numbers_meet_names = False
        """Some prediction is all numbers where its truth has names."""

    def number(self, name: str) -> int:
        return self._numbers.setdefault(self._aliases.get(name, name), len(self._numbers))

    def read_pair(self, predicted: Path, true: Path) -> "Pair":
        found, right = read_frame_labels(predicted), read_frame_labels(true)
        if all(map(str.isdecimal, set(found))) and not all(map(str.isdecimal, set(right))):
            self.numbers_meet_names = True
        count = min(len(found), len(right))
        if abs(len(found) - len(right)) > _LENGTH_SHARE * count + _LENGTH_FRAMES:
            raise MismatchError(f"{predicted}: has {len(found)} frames, but {true} has {len(right)}")
        return relabelled(found, self.number, int)[:count], relabelled(right, self.number, int)[:count]


def _usual_matching(predicted: Path, pairs: list["Pair"], numbers_are_unexplained: bool) -> str:
    clustered = predicted.suffix.lower() == ".json" and read_actions(predicted).method.endswith("finch")
    if clustered or not any(np.isin(found, true).any() for found, true in pairs):
        return "video"
    require(
        not numbers_are_unexplained,
        f"{predicted}: its numbers could be clusters or classes; give --matching video, or --matching none",
    )
    return "none"


def evaluate_segmentation(
    predicted: Sequence[PathLike],
    truth: PathLike,
    split: str | None,
    matching: str | None,
    background: Sequence[str],
    mapping: PathLike | None,
) -> dict[str, Any]:
    from scenessl.metrics import segmentation

    labels = FrameLabels(truth)
    paired = _paired(predicted, labels, split)
    numbering = _Numbering(read_mapping(mapping) if mapping else labels.mapping())
    pairs = [numbering.read_pair(path, true) for true, path in paired.items()]
    if matching is None:
        first = next(iter(paired.values()))
        matching = _usual_matching(first, pairs, numbering.numbers_meet_names and not mapping)
    expect(matching in _SCOPES, f"matching must be one of {', '.join(_SCOPES)}")
    left_out = [numbering.number(class_key(name)) for name in background]

    if matching == "none":
        scores = segmentation.segmentation_metrics(pairs, left_out)
    else:
        activities = labels.activities()
        groups = [{"video": true, "activity": activities.get(true), "all": None}[matching] for true in paired]
        scores = segmentation.cluster_metrics(pairs, groups, left_out)
    protocol = segmentation.PROTOCOLS | {"matching": _SCOPES[matching]}
    return scores | {"matching": matching, "videos": len(pairs), "split": split, "protocol": protocol}
