"""Finding a command's inputs among the files and folders that it was given."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from scenessl.commands.folders import files_under, report_passed_over, videos_among
from scenessl.core.errors import InputError, require
from scenessl.core.timeline import Source
from scenessl.datasets.subtitles import SubtitleFiles
from scenessl.runtime.files import VIDEO_SUFFIXES, Paths, as_list, existing, signature, visible
from scenessl.store import frames
from scenessl.store.features import Origin, read_origin

if TYPE_CHECKING:
    from scenessl.datasets.movienet import Film

Kind = Literal["video", "film", "shard", "features", "result", "shots"]

# What a folder with no videos is searched for, in order of preference.
_SUFFIXES: list[tuple[Kind, tuple[str, ...]]] = [
    ("shard", (frames.SUFFIX,)),
    ("features", (".npz", ".npy")),
    ("result", (".json",)),
    ("features", (".txt", ".csv", ".tsv")),
    ("shots", (".txt", ".csv", ".tsv")),
]
_NOUNS = {
    "video": "videos",
    "film": "MovieNet films",
    "shard": "stores",
    "features": "features",
    "result": "results",
    "shots": "shot lists",
}


@dataclass(frozen=True)
class Input:
    kind: Kind
    path: Path
    name: str
    film: "Film | None" = None
    others: tuple[Path, ...] = ()
    """The same film's files in further feature sets, or its optical flow."""
    frame_rate: float | None = None
    """What a folder of frames was read at before, if a store or features have led back to it."""

    def origin(self) -> Origin | None:
        """Of features that `embed` wrote."""
        return self.made_from if isinstance(self.made_from, Origin) else None

    def encoder(self) -> str | None:
        origin = self.origin()
        return origin.space.encoder if origin else None

    @cached_property
    def made_from(self) -> frames.Shard | Origin | None:
        """What a store or features record of their video and their settings."""
        if self.kind == "shard":
            return frames.Shard(self.path)
        return read_origin(self.path) if self.kind == "features" and self.path.suffix.lower() == ".npz" else None

    @cached_property
    def source(self) -> Source:
        """The video that the input is, or was made from."""
        if self.made_from is not None:
            return self.made_from.source
        return Source(str(self.path.absolute()), self.film.name if self.film else signature(self.path))


def _input(kind: Kind, path: Path) -> Input:
    name = path.absolute().name if path.is_dir() else path.stem
    return Input(kind, path, name.lstrip(".") or "video")  # an output must not be hidden


def _named_file(path: Path, kinds: Collection[Kind]) -> list[Input]:
    """A file that is named outright is taken for a video unless its extension says otherwise."""
    possible = [kind for kind, suffixes in _SUFFIXES if path.suffix.lower() in suffixes] or ["video"]
    return [_input(kind, path) for kind in possible if kind in kinds][:1]


def _in_folder(folder: Path, kinds: Collection[Kind]) -> list[Input]:
    files = files_under(folder)
    videos, others = videos_among(files) if "video" in kinds else ([], files)
    if videos:
        report_passed_over(folder, _without_subtitles(others, videos), "videos")
        return [_input("video", video) for video in videos]
    exports = {file.with_suffix(".csv") for file in files if file.suffix == ".json"}
    wanted = [(kind, suffixes) for kind, suffixes in _SUFFIXES if kind in kinds]
    wanted_suffixes = {suffix for _, suffixes in wanted for suffix in suffixes}
    usable = [file for file in files if file not in exports and file.suffix.lower() in wanted_suffixes]
    for kind, suffixes in wanted:
        chosen = [file for file in usable if file.suffix.lower() in suffixes]
        if chosen:
            report_passed_over(folder, sorted(set(usable) - set(chosen)), _NOUNS[kind])
            return [_input(kind, file) for file in chosen]
    return []


def _without_subtitles(files: list[Path], videos: list[Path]) -> list[Path]:
    """Those that go with a video are not passed over."""
    if not files:
        return []
    subtitles = set(map(SubtitleFiles(None).find, videos))
    return [file for file in files if file.absolute() not in subtitles]


def _films_in(path: Path) -> list["Film"]:
    from scenessl.datasets.movienet import find_films

    return [] if frames.FrameStore.is_store(path) else find_films(path)


def _under(path: Path, kinds: Collection[Kind]) -> list[Input]:
    films = _films_in(path) if "film" in kinds else []
    if films:
        videos = [file for file in visible(path) if file.suffix.lower() in VIDEO_SUFFIXES.split()]
        report_passed_over(path, videos, _NOUNS["film"])
        return [Input("film", film.keyframes, film.name, film) for film in films]
    return _in_folder(path, kinds) if path.is_dir() else _named_file(path, kinds)


def find_inputs(paths: Paths, kinds: Collection[Kind]) -> list[Input]:
    wanted = " or ".join(_NOUNS[kind] for kind in kinds)
    found: dict[Path, Input] = {}
    for path in map(existing, as_list(paths)):
        inputs = _under(path, kinds)
        require(inputs, f"{path}: holds no {wanted}" if path.is_dir() else f"{path}: is not one of the {wanted} needed")
        for item in inputs:
            found.setdefault(item.path.resolve(), item)
    require(found, f"no {wanted} were given")
    return list(found.values())


def by_name(inputs: list[Input]) -> dict[str, Path]:
    """For inputs that are matched to labels by name, where no other name would do."""
    named: dict[str, Path] = {}
    for item in inputs:
        if item.name in named:
            raise InputError(f"{named[item.name]} and {item.path} are both named {item.name}")
        named[item.name] = item.path
    return named


def find_sets(paths: Paths) -> list[Input]:
    """Feature files, where folders that hold films of the same names are different feature sets of those films."""
    sets: dict[str, list[Path]] = {}
    for path in as_list(paths):
        for name, file in by_name(find_inputs(path, ["features"])).items():
            sets.setdefault(name, []).append(file)
    require(sets, "no features were given")
    most = max(map(len, sets.values()))
    for name, files in sets.items():
        require(len(files) == most, f"{files[0]}: {name} is in only {len(files)} of the {most} feature sets")
    return [Input("features", files[0], name, others=tuple(files[1:])) for name, files in sets.items()]


def _without_folder(path: Path, name: str) -> Path | None:
    """`rgb/a.npy` and `rgb/test/a.npy` without their `rgb`. None for a file that is in no folder of that name."""
    parts = path.absolute().parts
    for place in (-2, -3):
        if len(parts) > -place and parts[place].lower() == name:
            return Path(*parts[:place], *parts[place + 1 :])
    return None


def find_sequences(paths: Paths) -> list[Input]:
    """Videos or their features. Of a data set's root the `features` are taken, and `rgb` and `flow` go together."""
    roots = []
    for path in as_list(paths):
        features = Path(path) / "features"
        roots.append(features if features.is_dir() else path)
    found = find_inputs(roots, ["video", "features"])
    flows = {_without_folder(item.path, "flow"): item.path for item in found if item.kind == "features"}
    flows.pop(None, None)
    paired = []
    for item in found:
        flow = flows.get(_without_folder(item.path, "rgb"))
        paired.append(replace(item, others=(flow,)) if flow else item)
    joined = {flow for item in paired for flow in item.others}
    return [item for item in paired if item.path not in joined]
