"""Result files: `NAME.json`, of shots and scenes or of actions."""

import json
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, TypedDict

from scenessl.core.errors import BadValueError, InputError, check_format, expect, reading, require
from scenessl.core.segments import Result
from scenessl.core.spans import Actions
from scenessl.core.timecode import could_start_a_video
from scenessl.core.timeline import Source
from scenessl.runtime.files import PathLike, existing, write_text
from scenessl.runtime.shapes import Number, load_json, shaped
from scenessl.store import actions, shots
from scenessl.store.edits import Json, find_extras, with_extras
from scenessl.store.media import renamed, seen_from, video_name

FORMAT = 1
_SOURCE_AT_THE_TOP = ("display_size", "partial")


class _Head(TypedDict, total=False):
    format: Any
    video: str | None
    frames: Number | None
    duration: Number | None
    display_size: Any
    partial: Any
    corrected: bool | None
    reviewed: bool | None
    source: dict[str, Any]
    settings: str | None
    checksum: str | None


def _extent(result: Result | Actions) -> Json:
    if isinstance(result, Actions):
        return {"frames": result.frames, "duration": result.duration}
    whole = result.timeline.span(0, len(result.timeline))
    return {"frames": whole["end_frame"], "duration": whole["end"]}


def checksum_of(result: Result | Actions) -> str:
    """Of all that was found, in parts, so that it shows what a person has edited. It leaves out where the video is."""
    return actions.actions_checksum(result) if isinstance(result, Actions) else shots.shots_checksum(result)


def result_json(result: Result | Actions) -> Json:
    source = asdict(result.source)
    value = {"format": FORMAT, "video": video_name(result.source) or None, **_extent(result)}
    value |= {key: source.pop(key) for key in _SOURCE_AT_THE_TOP}
    value |= {"corrected": result.corrected} | ({"reviewed": True} if result.reviewed else {})
    value |= {"source": source, "settings": result.settings, "checksum": checksum_of(result)}
    value |= actions.actions_json(result) if isinstance(result, Actions) else shots.shots_json(result)
    return with_extras(value, result.extras)


def write_result(path: PathLike, result: Result | Actions) -> None:
    """Writes what `Segmenter` or `read_result` returned, so that `export` and the other commands can take it."""
    value = result_json(result)
    value["source"]["relative_path"] = seen_from(result.source, Path(path).parent).relative_path
    write_text(Path(path), _laid_out(value))


def _laid_out(value: Json) -> str:
    """With a line for each shot, scene or segment, which is easy to edit and quicker to write than full indentation."""
    encode = json.JSONEncoder(allow_nan=False).encode
    lines = []
    for key, field in value.items():
        if isinstance(field, list) and field and isinstance(field[0], dict):
            rows = ",\n  ".join(map(encode, field))
            lines.append(f" {encode(key)}: [\n  {rows}\n ]")
        else:
            lines.append(f" {encode(key)}: {encode(field)}")
    return "{\n" + ",\n".join(lines) + "\n}\n"


def is_result(value: Any) -> bool:
    return isinstance(value, dict) and ("shots" in value or "segments" in value)


def _check_edits(result: Result | Actions, head: _Head) -> None:
    """Refuses the edits that could not be honoured."""
    timecode = result.source.timecode
    if result.corrected and timecode:
        is_timecode = could_start_a_video(timecode, result.source.rate)
        expect(is_timecode, f"the timecode {timecode[:40]!r} is not one such as 01:00:00:00")
    if not result.corrected:
        for key, value in _extent(result).items():
            expect(head.get(key, value) == value, f"'{key}' is where the last shot ends, which is {value}")


def _check_can_be_written(extras: Json) -> None:
    try:
        json.dumps(extras, allow_nan=False)
    except ValueError:
        raise BadValueError("a field that was added holds NaN or infinity, which JSON lacks") from None


def result_from_json(value: Any, origin: object) -> Result | Actions:
    require(is_result(value), f"{origin}: is not a scenessl result")
    check_format(origin, value.get("format"), FORMAT)
    with reading(origin, "a result"):
        head: _Head = shaped(value, _Head)
        facts = {key: value[key] for key in _SOURCE_AT_THE_TOP if key in value}
        source = shaped({"path": head.get("video")} | head.get("source", {}) | facts, Source)
        was_renamed = head.get("video") not in (None, video_name(source))
        if was_renamed:
            source = renamed(source, value["video"])
        checksum = head.get("checksum") or ""
        kind = shots if "shots" in value else actions
        result = (shots.shots_from if kind is shots else actions.actions_from)(value, source, checksum)
        _check_edits(result, head)
        known = {*_Head.__annotations__, *kind.FIELDS}
        extras = find_extras(value, known, kind.FIELDS_IN_LISTS, cache(partial(result_json, result)))
        _check_can_be_written(extras)
    if isinstance(result, Actions):
        result = actions.in_order(result)
    corrected = bool(result.corrected or head.get("corrected") or extras or was_renamed)
    return replace(
        result, settings=head.get("settings"), corrected=corrected, reviewed=bool(head.get("reviewed")), extras=extras
    )


def read_either(path: PathLike) -> Result | Actions:
    return result_from_json(load_json(existing(path), "a result"), path)


def read_result(path: PathLike) -> Result:
    """Reads shots and scenes, perhaps corrected by hand."""
    result = read_either(path)
    if isinstance(result, Actions):
        raise InputError(f"{path}: holds actions, not shots and scenes")
    return result


def read_actions(path: PathLike) -> Actions:
    """Reads what `actions cluster` or `actions locate` wrote, perhaps corrected by hand."""
    result = read_either(path)
    if isinstance(result, Result):
        raise InputError(f"{path}: holds shots and scenes, not actions")
    return result
