"""`search`: finding shots in an index."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from scenessl.core.errors import InputError, require
from scenessl.core.hits import Hit
from scenessl.runtime.files import PathLike, Paths, as_list

if TYPE_CHECKING:
    from scenessl.retrieval.index import ShotIndex

Texts = str | Sequence[str]


def open_index(index: PathLike) -> "ShotIndex":
    """Opens an index once, to pass to many calls of `search`."""
    from scenessl.retrieval.index import ShotIndex

    return ShotIndex(index)


def search(
    index: "PathLike | ShotIndex",
    shot: Texts = (),
    at: Texts = (),
    scene: Texts = (),
    image: Paths = (),
    clip: Paths = (),
    text: Texts = (),
    top: int = 10,
    only: Texts = (),
    exclude: Texts = (),
    other_scenes: bool = False,
    output: PathLike | None = None,
) -> list[Hit]:
    """Find the shots most like each query, best first.

    Args:
        index: An index's folder.
        shot: Shots to search by, each as NAME:N, counted from 0.
        at: Moments to search by, each as NAME@TIME, such as film@1:23.5.
        scene: Scenes to search by, each as NAME:N, counted from 1.
        image: Pictures to search by.
        clip: Short videos to search by.
        text: Descriptions to search by, if the index's encoder has a text tower.
        top: Hits for each query.
        only: Search these films alone.
        exclude: Leave these films out.
        other_scenes: Leave out each query's own scene.
        output: Also write the hits to this .html contact sheet, .csv or .json file.
    """
    from scenessl.retrieval import queries

    require(top > 0, f"top is {top}, but must be above 0")
    opened = open_index(index) if isinstance(index, str | Path) else index
    ways = ((queries.by_shot, shot), (queries.by_moment, at), (queries.by_scene, scene))
    asked = [way(opened, one) for way, texts in ways for one in as_list(texts)]
    if other_scenes:
        asked = list(map(partial(queries.with_its_scene, opened), asked))
    if as_list(image) or as_list(clip) or as_list(text):
        from scenessl.commands.search_media import media_queries

        asked += media_queries(opened, as_list(image), as_list(clip), as_list(text))
    if not asked:
        raise InputError("give something to search by: a shot, a moment, a scene, an image, a clip or text")
    hits = queries.answer(opened, asked, top, as_list(only), as_list(exclude))
    if output is not None:
        from scenessl.commands.search_media import save_hits

        save_hits(Path(output), hits, opened)
    return hits
