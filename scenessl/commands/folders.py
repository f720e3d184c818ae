"""Searching a folder to any depth, and saying what was passed over."""

import mimetypes
import re
from pathlib import Path

from scenessl.core.errors import describe
from scenessl.core.wording import counted
from scenessl.runtime.files import VIDEO_SUFFIXES, signature, walk
from scenessl.runtime.ledger import Ledger
from scenessl.runtime.progress import log
from scenessl.video.frame_folders import is_frame_folder, numbered_frames

# What systems, tools and scenessl itself keep out of sight. Any other name may start with a dot and still be a film's.
_HOUSEKEEPING = re.compile(
    r"\._.*|\.DS_Store|\.Trash.*|\.Spotlight-V100|\.fseventsd|\.TemporaryItems|\$RECYCLE\.BIN|System Volume Information"
    r"|\.git|\.venv|\.ipynb_checkpoints|\.(lock|scratch)\d*|\.written|\.review\.lock|\.scenessl.*|\.[0-9a-f]{16}\.\d+\.tmp"
)
_EXPORT_FOLDERS = (".clips", ".thumbnails")
_DATA_SUFFIXES = ".shard .npz .npy .safetensors .faiss .sqlite .txt .csv .json .edl .otio .ffmetadata"
_NAMES_SHOWN = 10


def files_under(root: Path) -> list[Path]:
    """In order, with linked folders followed once each, and without the clips that scenessl cut from other films."""
    files = []

    def warn(error: OSError) -> None:
        log.warning("%s; it is left out", describe(error))

    for place, subfolders, names in walk(root, warn):
        subfolders[:] = sorted(name for name in subfolders if not _HOUSEKEEPING.fullmatch(name))
        found = [place / name for name in names if not _HOUSEKEEPING.fullmatch(name)]
        for path in found:
            if not path.exists():
                log.warning("%s: links to %s, which is not there; it is left out", path, path.readlink())
        found = [path for path in found if path.is_file()]
        if place != root and place.suffix in _EXPORT_FOLDERS:
            ledger = Ledger(place.parent)
            found = [path for path in found if signature(path) not in ledger]
        files += found
    return sorted(files)


def _is_video(path: Path) -> bool:
    """By its extension where that tells, and otherwise by looking inside."""
    suffix = path.suffix.lower()
    if suffix in VIDEO_SUFFIXES.split():
        return True
    if suffix in _DATA_SUFFIXES.split():
        return False
    media_type = mimetypes.guess_type(f"file{suffix}")[0] or ""
    if media_type.startswith(("text/", "image/")) and suffix != ".gif":
        return False
    from scenessl.video.opening import is_video

    return is_video(path)


def videos_among(files: list[Path]) -> tuple[list[Path], list[Path]]:
    """The video files and the folders of numbered frames; and the files that are neither those nor in those."""
    videos: list[Path] = []
    others: list[Path] = []
    frames: set[Path] = set()
    for folder in filter(is_frame_folder, {file.parent for file in files}):
        videos.append(folder)
        frames.update(numbered_frames(folder).values())
    for file in files:
        if file not in frames:
            (videos if _is_video(file) else others).append(file)
    return sorted(videos), others


def report_passed_over(root: Path, paths: list[Path], wanted: str) -> None:
    if paths:
        names = ", ".join(str(path.relative_to(root)) for path in paths[:_NAMES_SHOWN])
        more = " and others" if len(paths) > _NAMES_SHOWN else ""
        log.info("%s: taking its %s, and passing over %s: %s%s", root, wanted, counted(len(paths), "file"), names, more)
