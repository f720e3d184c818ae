"""`evaluate detections` and `evaluate segmentation`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from scenessl.core.errors import InputError, MismatchError, require
from scenessl.core.wording import counted
from scenessl.datasets.detections import Detections, Video, split_name
from scenessl.datasets.frame_labels import FrameLabels, label_files, read_frame_labels, read_mapping, relabelled
from scenessl.datasets.records import class_key, video_key
from scenessl.metrics import detections
from scenessl.runtime.files import PathLike, existing
from scenessl.runtime.progress import log
from scenessl.store.results import read_actions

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


def score_detections(
    predicted: Sequence[PathLike],
    truth: PathLike,
    split: str | None,
    thresholds: Sequence[float] | None,
    protocol: str,
    exclude: Sequence[str],
) -> dict[str, Any]:
    thresholds = thresholds or (0.3, 0.4, 0.5, 0.6, 0.7)
    require(all(0 < threshold <= 1 for threshold in thresholds), "thresholds must be above 0 and at most 1")
    require(protocol in detections.PROTOCOLS, f"protocol must be {' or '.join(detections.PROTOCOLS)}")
    found, true = Detections(predicted), Detections([truth])
    names = true.names_for(found.classes)
    if unknown := [label for label in found.classes if label not in names]:
        require(names, f"{found.path}: none of its labels, such as '{unknown[0]}', is a class of {truth}")
        log.warning("%s: these are not classes of the truth, and are left out: %s", found.path, ", ".join(unknown[:9]))
    if any(len(video.scores) < len(video.labels) for video in found.videos.values()):
        log.warning("%s: has detections with no score, which are ranked in the file's order", found.path)
    for name in exclude:
        require(true.find(name) or found.find(name), f"{truth}: has no video {name} to leave out")
    cases = []
    for key in sorted(_scored_videos(found, true, split) - set(map(video_key, exclude))):
        ours, theirs = (own.videos.get(key, Video(key)) for own in (found, true))
        for own, video in ((found, ours), (true, theirs)):
            require(len(video.seconds) == len(video.labels), f"{own.path}: gives no times for {video.name}")
        spans = replace(ours.spans(), labels=[names.get(label, "") for label in ours.labels])
        cases.append(detections.Case(spans, theirs.spans(), np.reshape(theirs.ambiguous, (-1, 2))))
    precisions = detections.average_precisions(cases, thresholds, protocol)
    require(precisions, f"{truth}: has no actions in the videos that are scored")
    means = np.mean(list(precisions.values()), axis=0)
    return {
        "map": float(means.mean()),
        "map_at": {f"{threshold:g}": float(mean) for threshold, mean in zip(thresholds, means)},
        "ap_by_class": {label: float(own.mean()) for label, own in precisions.items()},
        "videos": len(cases),
        "split": split,
        "protocol": {"map": detections.PROTOCOLS[protocol]},
    }


def _paired(predicted: Sequence[PathLike], labels: FrameLabels, split: str | None) -> dict[Path, Path]:
    """The predicted file for each true one."""
    paths = [path for root in predicted for path in label_files(existing(root), results=True)]
    wanted = labels.split(split) if split else None
    paired: dict[Path, Path] = {}
    for path in paths:
        if wanted is not None and video_key(path.stem) not in wanted:
            continue
        if not (true := labels.find(path.stem, len(paths) == 1)):
            log.warning("%s: has no labels and is left out", path)
        elif paired.setdefault(true, path) != path:
            raise InputError(f"{paired[true]} and {path} are both named {path.stem}")
    require(paired, f"{labels.path}: has no labels named for any of the inputs")
    require(wanted is None or len(paired) == len(wanted), f"only {len(paired)} of the videos of {split} are predicted")
    return paired


def score_segmentation(
    predicted: Sequence[PathLike],
    truth: PathLike,
    split: str | None,
    matching: str | None,
    background: Sequence[str],
    mapping: PathLike | None,
) -> dict[str, Any]:
    from scenessl.metrics.segmentation import PROTOCOLS, equal_split, matched, segmentation_metrics

    labels = FrameLabels(truth)
    paired = _paired(predicted, labels, split)
    aliases = read_mapping(mapping) if mapping else labels.mapping()
    numbers: dict[str, int] = {}

    def number(name: str) -> int:
        return numbers.setdefault(aliases.get(name, name), len(numbers))

    pairs, numbers_for_names = [], False
    for true, path in paired.items():
        found, right = read_frame_labels(path), read_frame_labels(true)
        numbers_for_names |= all(map(str.isdecimal, set(found))) and not all(map(str.isdecimal, set(right)))
        ours, theirs = relabelled(found, number, int), relabelled(right, number, int)
        count = min(len(ours), len(theirs))
        if max(len(ours), len(theirs)) > 1.05 * count + 10:
            raise MismatchError(f"{path}: has {len(ours)} frames, but {true} has {len(theirs)}")
        pairs.append((ours[:count], theirs[:count]))
    if matching is None:
        first = next(iter(paired.values()))
        clustered = first.suffix.lower() == ".json" and read_actions(first).method.endswith("finch")
        matching = "video" if clustered or not any(np.isin(*pair).any() for pair in pairs) else "none"
        require(
            matching == "video" or mapping or not numbers_for_names,
            f"{first}: its numbers could be clusters or classes; give --matching video, or --matching none",
        )
    require(matching in _SCOPES, f"matching must be one of {', '.join(_SCOPES)}")
    scope = {"video": {true: str(true) for true in paired}, "activity": labels.activities()}.get(matching, {})

    def scored(pairs: list[tuple[np.ndarray, np.ndarray]]) -> dict[str, Any]:
        groups: dict[str | None, list] = {}
        for true, pair in zip(paired, pairs):
            groups.setdefault(scope.get(true), []).append(pair)
        pairs = [pair for group in groups.values() for pair in (group if matching == "none" else matched(group))]
        return segmentation_metrics(pairs, [number(class_key(name)) for name in background])

    baseline = {} if matching == "none" else {"equal_split": scored(list(map(equal_split, pairs)))}
    about = {"matching": matching, "videos": len(pairs), "split": split}
    return scored(pairs) | baseline | about | {"protocol": PROTOCOLS | {"matching": _SCOPES[matching]}}
