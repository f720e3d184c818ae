"""Finding a command's inputs, and giving each a name of its own."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from scenessl.core.errors import InputError, SceneSSLError, require
from scenessl.core.timeline import Source
from scenessl.datasets.movienet import Film, find_films
from scenessl.runtime.files import VIDEO_SUFFIXES, Paths, as_list, digest, existing, signature, visible
from scenessl.store import frames
from scenessl.store.features import Origin, read_origin

Kind = Literal["video", "film", "shard", "features", "result", "shots"]

# What a folder is searched for, in order of preference. A file that is named outright may have any extension.
_SUFFIXES: list[tuple[Kind, str]] = [
    ("video", VIDEO_SUFFIXES),
    ("shard", frames.SUFFIX),
    ("features", ".npz .npy"),
    ("result", ".json"),
    ("features", ".txt .csv .tsv"),
    ("shots", ".txt .csv .tsv"),
]
_NOUNS = {
    "video": "videos",
    "film": "MovieNet films",
    "shard": "stores",
    "features": "features",
    "result": "results",
    "shots": "shot lists",
}
CLIPS = ".clips"


@dataclass(frozen=True)
class Input:
    kind: Kind
    path: Path
    name: str
    film: Film | None = None
    others: tuple[Path, ...] = ()
    """The same film's files in further feature sets, or its further streams."""

    def origin(self) -> Origin | None:
        """Of features that `embed` wrote."""
        return read_origin(self.path) if self.kind == "features" and self.path.suffix.lower() == ".npz" else None

    def encoder(self) -> str | None:
        return origin.space.encoder if (origin := self.origin()) else None

    def source(self) -> Source:
        """The video that the input is, or was made from."""
        if self.kind == "shard":
            return frames.Shard(self.path).source
        if origin := self.origin():
            return origin.source
        return Source(str(self.path.absolute()), self.film.name if self.film else signature(self.path))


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


def _under(path: Path, kinds: Collection[Kind]) -> list[Input]:
    if "film" in kinds and not frames.FrameStore.is_store(path) and (films := find_films(path)):
        return [Input("film", film.keyframes, film.name, film) for film in films]
    if not path.is_dir():
        known = [kind for kind, suffixes in _SUFFIXES if path.suffix.lower() in suffixes.split()]
        return [Input(kind, path, path.stem) for kind in known or ["video"] if kind in kinds][:1]
    # Clips that an earlier run cut are not new films.
    files = [file for file in visible(path, "**/*") if file.parent == path or file.parent.suffix != CLIPS]
    files = [file for file in files if file.suffix != ".csv" or not file.with_suffix(".json").exists()]  # nor exports
    for kind, suffixes in _SUFFIXES:
        if kind in kinds and (chosen := [file for file in files if file.suffix.lower() in suffixes.split()]):
            return [Input(kind, file, file.stem) for file in chosen]
    return []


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


def find_sequences(paths: Paths) -> list[Input]:
    """Videos or their features. Of a data set's root the `features` are taken, and `rgb` and `flow` go together."""
    roots = [Path(path) / "features" if (Path(path) / "features").is_dir() else path for path in as_list(paths)]
    found = find_inputs(roots, ["video", "features"])

    def stream(item: Input) -> tuple[str, Path]:
        """Which stream a file is, and the path that it shares with the other."""
        parts = item.path.absolute().parts
        place = next((place for place in (-2, -3) if parts[place:][0].lower() in ("rgb", "flow")), None)
        return (parts[place].lower(), Path(*parts[:place], *parts[place + 1 :])) if place else ("", item.path)

    flows = {stream(item)[1]: item.path for item in found if item.kind == "features" and stream(item)[0] == "flow"}
    pairs = {item: flows[key] for item in found if stream(item)[0] == "rgb" and (key := stream(item)[1]) in flows}
    joined = set(pairs.values())
    return [
        replace(item, others=(pairs[item],)) if item in pairs else item for item in found if item.path not in joined
    ]


def by_name(inputs: list[Input]) -> dict[str, Path]:
    """For inputs that are matched to labels by name, where no other name would do."""
    named: dict[str, Path] = {}
    for item in inputs:
        if item.name in named:
            raise InputError(f"{named[item.name]} and {item.path} are both named {item.name}")
        named[item.name] = item.path
    return named


def name_uniquely(inputs: list[Input], owner: Callable[[str], Source | None]) -> list[Input]:
    """Gives inputs that share a name, with each other or with another video's earlier output, names of their own.

    `owner` says which video's output already has a name. An input gets its earlier name back, in whatever company.
    """

    def choices(item: Input) -> list[str]:
        path = item.path.absolute()
        return [item.name, f"{item.name}-{path.parent.name}", f"{item.name}-{digest(str(path))[:8]}"]

    def held_by(name: str) -> Source | None:
        try:
            return owner(name)
        except SceneSSLError:
            return None  # the stage reports it, against the input that wants the name

    def same(item: Input, held: Source | None, field: str) -> bool:
        try:
            return bool(held and getattr(held, field) and getattr(held, field) == getattr(item.source(), field))
        except (SceneSSLError, OSError):
            return False

    holders = {name: held_by(name) for item in inputs for name in choices(item)}
    tests: list[Callable[[Input, Source | None], bool]] = [
        lambda item, held: same(item, held, "path"),
        lambda item, held: same(item, held, "signature"),
        lambda item, held: held is None,
        lambda item, held: held is holders[choices(item)[-1]],
    ]
    names: dict[Input, str] = {}
    taken: set[str] = set()
    for test in tests:
        for item in inputs:
            free = (name for name in choices(item) if name.casefold() not in taken and test(item, holders[name]))
            if item not in names and (name := next(free, None)):
                names[item] = name
                taken.add(name.casefold())
    return [replace(item, name=names[item]) for item in inputs]
