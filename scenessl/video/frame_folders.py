"""Folders of numbered frames, as renderers and film scanners write them."""

import math
import re
from itertools import pairwise
from pathlib import Path

from scenessl.core.errors import InputError
from scenessl.runtime.files import VIDEO_SUFFIXES

DEFAULT_FRAME_RATE = 25
"""What FFmpeg assumes too."""
_PICTURE_SUFFIXES = {".bmp", ".dpx", ".exr", ".j2k", ".jp2", ".jpeg", ".jpg", ".png", ".tga", ".tif", ".tiff", ".webp"}
_NUMBERED = re.compile(r"(?P<before>.*?)(?P<number>[0-9]{1,9})(?P<after>[^0-9]*)")
# Pictures that lack more of their numbers than this are a selection, such as photographs, and not a video with holes.
_MOST_MISSING = 0.5
_CAMERA_NAME = re.compile(r"[A-Z_][A-Z0-9_]{3}[0-9]{4}\.(JPG|jpg)")
_EXIF_WITHIN_BYTES = 64
_PAIRS_COMPARED = 5
_COMPARED_SIDE = 8
# Of 255, on average. Neighbouring frames differ by less even in fast action, and so do those of a time-lapse.
_UNRELATED_DIFFERENCE = 25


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


def _is_from_a_camera(picture: Path) -> bool:
    with picture.open("rb") as file:
        return bool(_CAMERA_NAME.fullmatch(picture.name)) or b"Exif" in file.read(_EXIF_WITHIN_BYTES)


def _are_unrelated(first: Path, second: Path) -> bool:
    from scenessl.runtime.images import read_image, resize

    try:
        pictures = [read_image(first), read_image(second)]
    except InputError:  # damage, which the decoder reports
        return False
    if pictures[0].shape != pictures[1].shape:
        return True
    before, after = (resize(picture, _COMPARED_SIDE, _COMPARED_SIDE).astype(float) for picture in pictures)
    return bool(abs(before - after).mean() > _UNRELATED_DIFFERENCE)


def _are_photographs(pictures: list[Path]) -> bool:
    """A camera numbers snapshots as it does a time-lapse, but most snapshots are unlike the one before."""
    if not _is_from_a_camera(pictures[0]):
        return False
    pairs = list(pairwise(pictures))
    compared = pairs[:: math.ceil(len(pairs) / _PAIRS_COMPARED)]
    return 2 * sum(_are_unrelated(*pair) for pair in compared) > len(compared)


def is_frame_folder(path: Path) -> bool:
    """Whether a path is a folder that holds one series of numbered pictures that follow on, and no video."""
    pictures = list(numbered_frames(path).values()) if path.is_dir() else []
    return bool(pictures) and not _are_photographs(pictures)
