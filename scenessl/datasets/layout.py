"""Finding a data set's files under its root, as it was downloaded."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from scenessl.core.errors import InputError
from scenessl.runtime.files import name_key
from scenessl.runtime.shapes import load_json

IMDB_ID = re.compile(r"tt\d{7,8}")
# Where data sets keep labels, most exact first: scene318, BBC's annotators, plain folders, MovieNet's JSON.
LABEL_FOLDERS = ("label318", "annotator_*", "labels", "scenes", "annotation")
SPLITS = ("train", "val", "test")
_KIND = re.compile(r"[._ -](scenes?|labels?|shots?|cuts|corrected)(?: ?\(\d+\))?$")


def folders(root: Path, depth: int = 3) -> Iterator[Path]:
    """The root and the folders below it, nearest first, without entering films' folders of keyframes."""
    level = [root]
    for _ in range(depth + 1):
        below = []
        for folder in level:
            try:
                with os.scandir(folder) as entries:
                    names = [entry.name for entry in entries if entry.is_dir()]
            except PermissionError:
                if folder == root:
                    raise
                continue  # the search for inputs warns of it
            yield folder
            below += [
                folder / name for name in names if not name.startswith((".", "__")) and not IMDB_ID.fullmatch(name)
            ]
        level = sorted(below)


def kind_of(path: Path) -> str:
    """The word that ends a name such as `film_scenes.txt` or `film.shots.txt`, in the singular."""
    found = _KIND.search(path.stem.casefold())
    return found[1].removesuffix("s") if found else ""


def video_name(path: Path) -> str:
    """A file's name without such a word."""
    return _KIND.sub("", path.stem.casefold())


def by_video(paths: list[Path]) -> dict[str, list[Path]]:
    """Files under the key of the video that they describe: their name, with and without a word such as `_scenes`."""
    found: dict[str, list[Path]] = {}
    for path in paths:
        # The word may come with its maker, as in `film.ovsd_scenes.txt`.
        makerless = re.sub(r"\.[a-z]+_(scenes|shots|cuts)$", "", path.stem.casefold())
        for key in set(map(name_key, (path.stem, video_name(path), makerless))):
            found.setdefault(key, []).append(path)
    return found


def read_splits(root: Path) -> dict[str, list[str]]:
    """The train, val and test lists under a root, or beside a folder of labels; empty if there are none."""
    parent = root.absolute().parent
    places = [*folders(root), parent / "meta"]
    if any(root.absolute().match(pattern) for pattern in LABEL_FOLDERS):
        places.append(parent)
    paths = [path for folder in places for path in sorted(folder.glob("[!.]*.json")) if "split" in path.name]
    splits: dict[str, list[str]] = {}
    # MovieNet's 318 are its 1,100 filtered, so several files agree and can be merged.
    for path in paths:
        value = load_json(path, "a list of splits")
        for key, split in (("train", "train"), ("val", "val"), ("validation", "val"), ("test", "test")):
            if isinstance(value, dict) and isinstance(value.get(key), list):
                merged = [*splits.get(split, []), *map(str, value[key])]
                splits[split] = list(dict.fromkeys(merged))
    for name, count in Counter(name for names in splits.values() for name in names).items():
        if count > 1:
            raise InputError(f"{', '.join(map(str, paths))}: {name} is in two splits")
    return splits
