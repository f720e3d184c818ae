"""What `--subtitles`, and subtitles beside a video, mean for each kind of input."""

from pathlib import Path

from scenessl.commands.inputs import Input
from scenessl.core.errors import expect, require
from scenessl.core.signals import Subtitle
from scenessl.datasets.subtitles import subtitle_file, subtitles_for
from scenessl.runtime.files import PathLike, content_hash, existing
from scenessl.store.frames import Shard


class GivenSubtitles:
    """Stores and features keep the subtitles that they were made with, unless others are given."""

    def __init__(self, path: PathLike | None, inputs: list[Input]) -> None:
        self._path = None if path is None else existing(path)
        if self._path is None:
            return
        suits = self._path.is_dir() or len(inputs) == 1
        expect(
            suits, f"{path}: is one video's subtitles; for {len(inputs)} inputs, give a folder of files named for them"
        )
        is_used = any(subtitle_file(self._video(item), self._path, look_beside=False) for item in inputs)
        require(is_used, f"{path}: has no subtitles named for any input")

    @staticmethod
    def _video(item: Input) -> Path:
        """The path by whose name subtitles are found."""
        return Path(item.source.path) if item.source.is_video and item.source.path else item.path

    def __getitem__(self, item: Input) -> list[Subtitle] | None:
        return subtitles_for(self._video(item), self._path, look_beside=item.kind == "video")

    def key(self, item: Input) -> list[object]:
        """Changes when the subtitles that an input would get do."""
        path = subtitle_file(self._video(item), self._path, look_beside=item.kind == "video")
        stored = Shard(item.path).signals_checksum if item.kind == "shard" else None
        return [content_hash(path) if path else None, stored]
