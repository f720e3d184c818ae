"""Which file of subtitles goes with a video."""

from contextlib import suppress
from pathlib import Path

from scenessl.core.errors import InputError
from scenessl.core.signals import Subtitle
from scenessl.runtime.files import PathLike, existing
from scenessl.runtime.progress import log


def _first_word(path: Path) -> str:
    """What the names of a video and of its subtitles must at least share."""
    return path.name.casefold().partition(".")[0]


class SubtitleFiles:
    """The `given` file, or the one named for a video in the `given` folder, or else the one beside the video."""

    def __init__(self, given: PathLike | None) -> None:
        self.given = None if given is None else existing(given)
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def _named_for(self, video: Path) -> Path | None:
        """Each folder is listed once, however many videos it has."""
        from scenessl.video.subtitles import subtitles_beside

        folder = video.absolute().parent
        if folder not in self._listings:
            listing = self._listings[folder] = {}
            with suppress(PermissionError):  # a file may be readable in a folder that is not
                for path in sorted(folder.iterdir()):
                    listing.setdefault(_first_word(path), []).append(path)
        return subtitles_beside(video, self._listings[folder].get(_first_word(video), []))

    def _given_for(self, video: Path) -> Path | None:
        return self._named_for(self.given / video.name) if self.given and self.given.is_dir() else self.given

    def find(self, video: Path, look_beside: bool = True) -> Path | None:
        return self._given_for(video) or (self._named_for(video) if look_beside else None)

    def read(self, video: Path, look_beside: bool = True) -> list[Subtitle] | None:
        """None where there is no such file. One that nobody asked for, and that cannot be read, is passed over."""
        path = self.find(video, look_beside)
        if path is None:
            return None
        from scenessl.video.subtitles import read_subtitles

        try:
            return read_subtitles(path)
        except InputError as error:
            if self._given_for(video):
                raise
            log.warning("%s; going on without it", error)
            return None
