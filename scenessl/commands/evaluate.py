"""Scoring predictions against truth."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

from scenessl.core.errors import expect
from scenessl.core.labels import Uncertain
from scenessl.runtime.files import PathLike, Paths, as_list

Kind = Literal["shots", "scenes", "retrieval", "detections", "segmentation"]

_DEFAULT_TOLERANCE = 2
_DEFAULT_BACKGROUND = ("background",)


def evaluate(
    kind: Kind,
    predicted: Paths,
    truth: PathLike,
    split: str | None = None,
    uncertain: Uncertain = "boundary",
    tolerance: int = _DEFAULT_TOLERANCE,
    whitening: float | None = None,
    thresholds: Sequence[float] | None = None,
    protocol: Literal["activitynet", "thumos"] = "activitynet",
    exclude: Sequence[str] = (),
    matching: Literal["none", "video", "activity", "all"] | None = None,
    background: Sequence[str] = _DEFAULT_BACKGROUND,
    mapping: PathLike | None = None,
) -> dict[str, Any]:
    """Score shots, scenes, retrieval or actions. Scores run from 0 to 1, and `protocol` defines each.

    Args:
        kind: What to score.
        predicted: Results, ours or other tools', or folders of them. For `retrieval`, features.
        truth: A data set's root as downloaded, a folder of label files, or one file.
        split: Score only the videos of this split of the data set.
        uncertain: What MovieNet's label -1 counts as.
        tolerance: For `shots`, the frames by which a transition may be off.
        whitening: For `retrieval`, first centre the features and whiten them this far, from 0 to 1.
        thresholds: For `detections`, the temporal IoUs to score at. By default 0.3 to 0.7.
        protocol: For `detections`, whose rules to match and average by.
        exclude: For `detections`, videos to leave out.
        matching: For `segmentation`, the scope in which clusters are matched to classes. By default each video for
            clusters, and none for class names.
        background: For `segmentation`, the labels that the edit score and F1@k leave out.
        mapping: For `segmentation`, lines of NUMBER NAME. Names that share a number count as one class.
    """
    expect(kind in get_args(Kind), f"cannot evaluate {kind}; the kinds are {', '.join(get_args(Kind))}")
    for option, is_given, its_kind in (
        ("tolerance", tolerance != _DEFAULT_TOLERANCE, "shots"),
        ("whitening", whitening is not None, "retrieval"),
        ("thresholds", thresholds is not None, "detections"),
        ("protocol", protocol != "activitynet", "detections"),
        ("exclude", as_list(exclude), "detections"),
        ("matching", matching is not None, "segmentation"),
        ("background", tuple(as_list(background)) != _DEFAULT_BACKGROUND, "segmentation"),
        ("mapping", mapping is not None, "segmentation"),
    ):
        expect(kind == its_kind or not is_given, f"{option} is for evaluating {its_kind}, and does nothing for {kind}")
    paths = as_list(predicted)
    expect(paths, "nothing was given to score")
    if kind in ("detections", "segmentation"):
        from scenessl.commands.evaluate_actions import evaluate_detections, evaluate_segmentation

        if kind == "detections":
            return evaluate_detections(paths, truth, split, thresholds, protocol, as_list(exclude))
        return evaluate_segmentation(paths, truth, split, matching, as_list(background), mapping)

    from scenessl.commands.evaluate_scenes import evaluate_retrieval, evaluate_scenes, evaluate_shots, labelled
    from scenessl.commands.inputs import by_name, find_inputs
    from scenessl.datasets.labels import SceneLabels

    if kind == "shots":
        expect(split is None, "shot lists have no splits")
        return evaluate_shots(by_name(find_inputs(paths, ["result", "shots"])), truth, tolerance)
    labels = SceneLabels(truth, uncertain)
    chosen = labelled(by_name(find_inputs(paths, ["result" if kind == "scenes" else "features"])), labels, split)
    scores = evaluate_scenes(chosen, labels) if kind == "scenes" else evaluate_retrieval(chosen, labels, whitening)
    return scores | {"videos": len(chosen), "split": split, "uncertain": uncertain}
