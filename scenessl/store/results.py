"""Result files: `NAME.json`."""

from dataclasses import asdict
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from scenessl.core.errors import InputError, check_format, reading, require
from scenessl.core.segments import Result, Segments, Title
from scenessl.core.spans import Actions
from scenessl.core.timeline import Source, Timeline, Transition
from scenessl.runtime.files import PathLike, digest, existing, read_json, write_json
from scenessl.store.actions import actions_checksum, actions_from, actions_json, ranges_of

FORMAT = 1
_TOP_LEVEL = ("display_size", "partial")


def _checksum(timeline: Timeline, scenes: Segments | None) -> str:
    """Changes when the shots or scenes are edited, so a correction is noticed however it was made."""
    frames = None if timeline.frames is None else timeline.frames.tolist()
    return digest(frames, scenes and scenes.end.tolist())


def result_json(result: Result | Actions) -> dict[str, Any]:
    source = asdict(result.source)
    if isinstance(result, Actions):
        frames, duration, checksum = result.frames, result.duration, actions_checksum(result)
        found = actions_json(result)
    else:
        timeline = result.timeline
        whole = timeline.span(0, len(timeline))
        frames, duration, checksum = whole["end_frame"], whole["end"], _checksum(timeline, result.scenes)
        found = {"shots": [timeline.span(shot, shot + 1) for shot in range(len(timeline))]}
        for shot, transition in zip(found["shots"], timeline.transitions or []):
            if transition:
                shot["transition"] = transition.kind
            if transition and transition.frames:
                shot["transition_frames"] = list(transition.frames)
        if result.reviewed:
            found["reviewed"] = True
        if result.evidence:
            found["evidence"] = {
                name: values.astype(float).round(3).tolist() for name, values in result.evidence.items()
            }
        if result.boundary_scores is not None:
            found["boundary_scores"] = result.boundary_scores.astype(np.float64).tolist()
        if result.scenes is not None:
            found["scenes"] = result.scenes.spans()
    return {
        "format": FORMAT,
        "video": source["path"] and PurePath(source["path"]).name,
        "frames": frames,
        "duration": duration,
        **{key: source.pop(key) for key in _TOP_LEVEL},
        "corrected": result.corrected,
        "source": source,
        "settings": result.settings,
        "checksum": checksum,
    } | found


def write_result(path: Path, result: Result | Actions) -> None:
    write_json(path, result_json(result))


def read_result(path: PathLike) -> Result:
    """Reads shots and scenes, perhaps corrected by hand. A scene is defined by `start_shot` and `end_shot`."""
    if isinstance(result := read_either(path), Actions):
        raise InputError(f"{path}: holds actions, not shots and scenes")
    return result


def read_actions(path: PathLike) -> Actions:
    """Reads what `actions cluster` or `actions locate` wrote, perhaps corrected by hand."""
    if isinstance(result := read_either(path), Result):
        raise InputError(f"{path}: holds shots and scenes, not actions")
    return result


def is_result(value: Any) -> bool:
    return isinstance(value, dict) and ("shots" in value or "segments" in value)


def read_either(path: PathLike) -> Result | Actions:
    path = existing(path)
    with reading(path, "a result"):
        value = read_json(path)
        require(is_result(value), f"{path}: is not a scenessl result")
        check_format(path, value["format"], FORMAT)
        source = Source(
            **{"path": value.get("video")}
            | value.get("source", {})
            | {key: value[key] for key in _TOP_LEVEL if key in value}
        )
        require(isinstance(value.get("settings"), str | None), f"{path}: 'settings' must be left as it was written")
        if "shots" not in value:
            return actions_from(value, source)
        shots = value["shots"]
        frames = ranges_of(shots, "start_frame", "end_frame", np.int64)
        transitions = [
            Transition(shot["transition"], shot.get("transition_frames")) if shot.get("transition") else None
            for shot in shots
        ]
        seconds = ranges_of(shots, "start", "end", np.float64)
        timeline = Timeline(len(shots), frames, seconds, source, transitions if any(transitions) else None)
        scores = None
        if "boundary_scores" in value:
            scores = np.array(value["boundary_scores"], np.float64)
            require(
                scores.shape == (len(shots) - 1,) and ((scores >= 0) & (scores <= 1)).all(),
                f"{path}: 'boundary_scores' must be {len(shots) - 1} numbers from 0 to 1, one for each cut",
            )
        scenes = _scenes(path, timeline, value["scenes"]) if "scenes" in value else None
        edited = value.get("checksum") != _checksum(timeline, scenes)
        # Times left behind by an edit of the shot numbers are harmless, but an edit of the times alone would be lost.
        for number, (given, span) in enumerate(zip(value["scenes"], scenes.spans()) if scenes and not edited else []):
            require(
                all(given.get(key, span[key]) == span[key] for key in ("start", "end")),
                f"{path}: the time of scene {number} disagrees with its shots; change start_shot and end_shot instead",
            )
        corrected = bool(value.get("corrected")) or edited
        evidence = {name: np.array(values, np.float64) for name, values in value.get("evidence", {}).items()}
        return Result(timeline, scores, scenes, value.get("settings"), corrected, evidence, bool(value.get("reviewed")))


def _scenes(path: Path, timeline: Timeline, scenes: list[dict[str, Any]]) -> Segments:
    reached = 0
    for number, scene in enumerate(scenes):
        start, end = scene["start_shot"], scene["end_shot"]
        require(
            isinstance(end, int) and reached == start < end <= len(timeline),
            f"{path}: scene {number} covers shots {start} to {end}, but must start at {reached} "
            f"and end after that, at {len(timeline)} at most",
        )
        reached = end
    require(reached == len(timeline), f"{path}: the scenes end at shot {reached}, but there are {len(timeline)} shots")
    ends = np.array([scene["end_shot"] for scene in scenes])
    titles = {
        number: Title(str(scene["title"]), bool(scene.get("title_generated")))
        for number, scene in enumerate(scenes)
        if scene.get("title")
    }
    return Segments(timeline, np.append(0, ends[:-1]), ends, titles)
