"""Finding the video that a result, features or an index describe, wherever it has been moved."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath

from scenessl.core.errors import expect
from scenessl.core.timeline import Source
from scenessl.runtime.files import PathLike, content_hash, existing, signature, size_of, walk

_FOLDERS_UP = 2


def video_name(source: Source) -> str:
    """The file's name, whichever system wrote its path."""
    return PureWindowsPath(source.path or "").name


def seen_from(source: Source, folder: Path) -> Source:
    """With the video's path from a folder, which stays true when the two are moved together."""
    if not source.path or not Path(source.path).is_absolute() or Path(source.path).drive != folder.absolute().drive:
        return source
    if source.relative_path and not Path(source.path).exists():  # the folder has moved, and the path is the stale one
        return source
    return replace(source, relative_path=Path(os.path.relpath(source.path, folder.absolute())).as_posix())


def renamed(source: Source, name: str) -> Source:
    """With the video also looked for under another name, in the folder where it was."""
    expect(name and "\0" not in name, f"the video cannot be named {name!r}")
    folder = PurePosixPath(source.relative_path or "").parent
    return replace(source, relative_path=str(folder / name))


def is_video_of(source: Source, path: Path, thorough: bool = True) -> bool:
    """Unless `thorough`, only the size and samples are compared, which takes no time however long the video is."""
    try:
        has_another_size = source.content and path.is_file() and path.stat().st_size != size_of(source.content)
        if has_another_size or signature(path) != source.signature:
            return False
        return not thorough or source.content is None or content_hash(path) == source.content
    except OSError:  # it is not there, or lies in somebody else's folder
        return False


def _places(source: Source, folder: Path | None, media: PathLike | None) -> Iterator[Path]:
    name = video_name(source)
    if folder and source.relative_path:
        yield Path(os.path.normpath(folder.absolute() / source.relative_path))
    yield Path(source.path or "")
    if folder:
        # Where no relative path was recorded, the end of the old path may still lead to it from a folder nearby.
        old_path = PureWindowsPath(source.path or "")
        old_parts = old_path.relative_to(old_path.anchor).parts
        for root in (folder.absolute(), *folder.absolute().parents[:_FOLDERS_UP]):
            yield from (root.joinpath(*old_parts[-length:]) for length in range(1, len(old_parts) + 1))
    if media:
        below = [path for path in _all_under(existing(media)) if path.suffix.lower() == Path(name).suffix.lower()]
        yield from sorted(below, key=lambda path: path.name != name)  # it may have been renamed too


def _all_under(media: Path) -> Iterator[Path]:
    yield media
    for place, subfolders, names in walk(media):
        yield from (place / name for name in [*subfolders, *names])


def find_video(
    source: Source, folder: Path | None = None, media: PathLike | None = None, thorough: bool = True
) -> Path | None:
    """Looks from the `folder` of the file that describes the video, where it was, beside that file, and in `media`."""
    if not source.is_video:
        return None
    for path in _places(source, folder, media):
        if is_video_of(source, path, thorough):
            return path.absolute()
    return None
