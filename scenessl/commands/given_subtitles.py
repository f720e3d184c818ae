"""What `--subtitles`, and subtitles beside a video, mean for each kind of input."""

from pathlib import Path

from scenessl.commands.inputs import Input
from scenessl.core.errors import expect, require
from scenessl.core.signals import Subtitle
from scenessl.datasets.subtitles import SubtitleFiles
from scenessl.runtime.files import PathLike, content_hash
from scenessl.store.frames import Shard


def _video(item: Input) -> Path:
    """The path by whose name an input's subtitles are found."""
    return Path(item.source.path) if item.source.is_video and item.source.path else item.path


class GivenSubtitles:
    """Stores and features keep the subtitles that they were made with, unless others are given."""

    def __init__(self, path: PathLike | None, inputs: list[Input]) -> None:
        self._files = SubtitleFiles(path)
        given = self._files.given
        if given is None:
            return
        advice = f"for {len(inputs)} inputs, give a folder of files named for them"
        expect(given.is_dir() or len(inputs) == 1, f"{path}: is one video's subtitles; {advice}")
        is_used = any(self._files.find(_video(item), look_beside=False) for item in inputs)
        require(is_used, f"{path}: has no subtitles named for any input")

    def _is_wanted(self, item: Input) -> bool:
        return item.kind == "video" or self._files.given is not None

    def __getitem__(self, item: Input) -> list[Subtitle] | None:
        return self._files.read(_video(item), item.kind == "video") if self._is_wanted(item) else None

    def key(self, item: Input) -> list[object]:
        """Changes when the subtitles that an input would get do."""
        path = self._files.find(_video(item), item.kind == "video") if self._is_wanted(item) else None
        stored = Shard(item.path).signals_checksum if item.kind == "shard" else None
        return [content_hash(path) if path else None, stored]
