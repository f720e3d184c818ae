"""Folders of numbered frames, as renderers and film scanners write them. Telling one needs no decoder."""

import math
import re
from pathlib import Path

from scenessl.runtime.files import VIDEO_SUFFIXES

DEFAULT_FRAME_RATE = 25
"""What FFmpeg assumes too."""
_PICTURE_SUFFIXES = {".bmp", ".dpx", ".exr", ".j2k", ".jp2", ".jpeg", ".jpg", ".png", ".tga", ".tif", ".tiff", ".webp"}
_NUMBERED = re.compile(r"(?P<before>.*?)(?P<number>[0-9]{1,9})(?P<after>[^0-9]*)")
# Pictures that lack more of their numbers than this are a selection, such as photographs, and not a video with holes.
_MOST_MISSING = 0.5


def numbered_frames(folder: Path) -> dict[int, Path]:
    """Each picture by its frame, counted from 0 and in order, or nothing if the folder is not one video.

    The names must differ in their last number alone. Numbers that go up in steps of ten count as consecutive.
    """
    video_suffixes = VIDEO_SUFFIXES.split()
    pictures: dict[int, Path] = {}
    patterns = set()
    for path in folder.iterdir():
        suffix = path.suffix.lower()
        if path.name.startswith("."):
            continue
        if suffix in video_suffixes:
            return {}
        if suffix not in _PICTURE_SUFFIXES:
            continue
        name = _NUMBERED.fullmatch(path.stem)
        if name is None:
            continue  # such as a poster
        patterns.add((name["before"], name["after"], suffix))
        if len(patterns) > 1 or int(name["number"]) in pictures:
            return {}
        pictures[int(name["number"])] = path
    if len(pictures) < 2:
        return {}
    numbers = sorted(pictures)
    step = math.gcd(*(number - numbers[0] for number in numbers))
    frames = {(number - numbers[0]) // step: pictures[number] for number in numbers}
    return frames if len(frames) > (1 - _MOST_MISSING) * (max(frames) + 1) else {}


def numbering(frame: Path) -> tuple[str, str, str]:
    """The name of one of a folder's frames, as what comes before its number, the number, and what comes after."""
    name = _NUMBERED.fullmatch(frame.stem)
    assert name
    return name["before"], name["number"], name["after"] + frame.suffix


def is_frame_folder(path: Path) -> bool:
    """Whether a path is a folder that holds one series of numbered pictures, and no video."""
    return path.is_dir() and bool(numbered_frames(path))
