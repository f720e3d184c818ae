"""Which file of subtitles goes with a video."""

from pathlib import Path

from scenessl.core.errors import InputError
from scenessl.core.signals import Subtitle
from scenessl.runtime.files import PathLike, existing
from scenessl.runtime.progress import log
from scenessl.video.subtitles import read_subtitles, subtitles_beside


def subtitle_file(video: Path, given: PathLike | None, look_beside: bool = True) -> Path | None:
    """The `given` file, or the one named for the video in the `given` folder, or else the one beside the video."""
    if given is not None:
        given = existing(given)
        named = subtitles_beside(given / video.name) if given.is_dir() else given
        if named:
            return named
    return subtitles_beside(video) if look_beside else None


def subtitles_for(video: Path, given: PathLike | None, look_beside: bool = True) -> list[Subtitle] | None:
    """None where there is no such file. One that nobody asked for, and that cannot be read, is passed over."""
    path = subtitle_file(video, given, look_beside)
    if path is None:
        return None
    try:
        return read_subtitles(path)
    except InputError as error:
        if given is not None:
            raise
        log.warning("%s; going on without it", error)
        return None
