"""What `--shots` and the other options of decoding mean for each kind of input."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from scenessl.commands import released
from scenessl.commands.inputs import Input
from scenessl.core.decoding import Decoding
from scenessl.core.errors import InputError, MismatchError
from scenessl.core.features import Features
from scenessl.core.rows import Windowing
from scenessl.core.shots import OPEN_END, ShotList
from scenessl.core.timeline import Timeline
from scenessl.datasets.shot_lists import ShotLists, read_shot_list
from scenessl.runtime.files import PathLike
from scenessl.runtime.options import options_key
from scenessl.store.edits import part
from scenessl.store.media import find_video


class GivenShots:
    """Matches shot lists to inputs, which already have their final names."""

    def __init__(self, path: PathLike, inputs: list[Input]) -> None:
        self._lists = ShotLists(path)
        self._alone = len(inputs) == 1
        self._stems = Counter(item.path.stem.casefold() for item in inputs)

    def __getitem__(self, item: Input) -> ShotList:
        stem = item.path.stem
        if self._alone and self._lists.path.is_file():
            return read_shot_list(self._lists.path)
        with_its_folder = f"{stem}-{item.path.absolute().parent.name}"
        particular_names = [with_its_folder] if item.name == stem else [with_its_folder, item.name]
        for name in particular_names:
            path = self._lists.find(name)
            if path:
                return read_shot_list(path)
        path = self._lists.find(stem)
        if path is None:
            raise InputError(f"{self._lists.path}: has no shot list named for {item.path.name}")
        given = read_shot_list(path)
        has_namesake = self._stems[stem.casefold()] > 1 or item.name != stem.lstrip(".")
        is_its_own = given.signature == item.source.signature or path.parent.samefile(item.path.parent)
        if has_namesake and not is_its_own:
            raise MismatchError(
                f"{item.path}: {path} could be of another video of that name; name this one's list {with_its_folder}"
            )
        return given


def shots_key(item: Input, decoding: Decoding, given: ShotList | None, windowing: Windowing | None) -> str:
    """A hash of all that decides a video's shots."""
    listed = part(given.frames, given.seconds) if given else None
    video = item.source.signature if item.kind == "video" or item.made_from else None
    return options_key(video, replace(decoding, shots=listed), windowing)


def _has_shots_asked_for(item: Input, decoding: Decoding) -> bool:
    """Whether no option asks for other shots than a store or features were made with."""
    if decoding == Decoding():
        return True
    if item.made_from is None or decoding.shots:
        return False
    keys = shots_key(item, decoding, None, None), released.detected_settings(item.source.signature, decoding)
    return item.made_from.settings.startswith(tuple(filter(None, keys)))


def _from_its_video(item: Input, decoding: Decoding, media: PathLike | None) -> Input:
    if item.kind == "video" or _has_shots_asked_for(item, decoding):
        return item
    video = find_video(item.source, item.path.parent, media)
    if video is None:
        return item
    return Input("video", video, item.name, frame_rate=float(item.source.rate or 0) if video.is_dir() else None)


def from_their_videos(inputs: list[Input], decoding: Decoding, media: PathLike | None) -> list[Input]:
    """The shots of stores and features are settled, so options that ask for others go back to their videos."""
    return [_from_its_video(item, decoding, media) for item in inputs]


def check_settled(item: Input, decoding: Decoding) -> None:
    """For an input with no video. Only another tool's features can take a shot list, as the frames of their rows."""
    takes_list = item.kind == "features" and not item.origin()
    if not _has_shots_asked_for(item, replace(decoding, shots=None) if takes_list else decoding):
        raise InputError(
            f"{item.path}: other shots can be found only in its video, which is not at hand; "
            "give --media, or leave out the options that decide shots"
        )


def on_given_shots(features: Features, given: ShotList, path: Path) -> Features:
    source = features.timeline.source
    frames = given.placed(source, path).frames.copy()
    if len(frames) != len(features.timeline):
        raise MismatchError(f"{path}: has {len(features.timeline)} rows, but its shot list has {len(frames)} shots")
    if frames[-1, 1] == OPEN_END:
        if features.timeline.frames is None:
            raise MismatchError(f"{path}: its shot list must say where the last shot ends, since there is no video")
        frames[-1, 1] = max(features.timeline.frames[-1, 1], frames[-1, 0] + 1)
    seconds = source.seconds_at(frames) if source.rate else None
    return replace(features, timeline=Timeline(len(frames), frames, seconds, source))
