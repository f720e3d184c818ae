"""`search`: finding shots in an index."""

import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from scenessl.core.errors import expect
from scenessl.core.hits import Hit
from scenessl.core.timeline import Source
from scenessl.datasets.copies import is_same_file
from scenessl.retrieval import queries
from scenessl.retrieval.index import ShotIndex
from scenessl.runtime.files import PathLike, Paths, as_list

if TYPE_CHECKING:
    from scenessl.commands.search_media import QueryEncoder
    from scenessl.commands.search_output import Footage

Texts = str | Sequence[str]


def search(
    index: "PathLike | Searcher",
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
    said: Texts = (),
    media: PathLike | None = None,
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
        output: Also write the hits to an .html contact sheet, to .csv or .json, or as an .otio, .edl, .fcpxml or .xml
            timeline.
        said: Words to find in the subtitles. Put a phrase in quotes.
        media: A folder in which to look for videos that have moved.
    """
    expect(top > 0, f"top is {top}, but must be above 0")
    expect(
        any(as_list(given) for given in (shot, at, scene, image, clip, text, said)),
        "give something to search by: a shot, a moment, a scene, an image, a clip, text or what is said",
    )
    searcher = index if isinstance(index, Searcher) else Searcher(index)
    shots = searcher.index
    allowed = queries.allowed_rows(shots, as_list(only), as_list(exclude))
    with searcher._lock:
        shown = [queries.by_shot(shots, place) for place in as_list(shot)]
        shown += [queries.by_moment(shots, place) for place in as_list(at)]
        shown += [queries.by_scene(shots, place) for place in as_list(scene)]
        shown += [searcher._encoder.by_text(words) for words in as_list(text)]
        shown += [searcher._encoder.by_image(path) for path in as_list(image)]
        shown += [searcher._encoder.by_clip(path) for path in as_list(clip)]
        asked = [queries.with_its_scene(shots, query) for query in shown] if other_scenes else shown
        hits = queries.answer(shots, asked, top, allowed)
        for words in as_list(said):
            hits += queries.answer_said(shots, words, top, allowed)
    if output is not None:
        from scenessl.commands.search_output import save_hits

        save_hits(Path(output), hits, shown, searcher._footage(media))
    return hits


class Searcher:
    """An open index. Its encoder is loaded once, by the first query that needs it, and threads may share it."""

    search = search  # as a method, its first argument is the open index

    def __init__(self, index: PathLike, media: PathLike | None = None) -> None:
        """`media` is a folder in which to look for videos that have moved."""
        self.index = ShotIndex(index)
        self._media = media
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self.index)

    @property
    def has_subtitles(self) -> bool:
        return self.index.transcript is not None

    @cached_property
    def takes_text(self) -> bool:
        """Whether the encoder has a text tower, as far as its name or folder shows."""
        encoder = self.index.space.encoder or ""
        if "siglip" not in encoder.lower() and not Path(encoder, "config.json").exists():
            return False  # without loading PyTorch
        from scenessl.encoder.siglip import is_siglip

        return is_siglip(encoder)

    def name_of(self, source: Source) -> str | None:
        """A video's name in the index, if it is there."""
        films = [film for film in self.index.videos if is_same_file(film.source, source)]
        films.sort(key=lambda film: film.source.path != source.path)  # of two copies, the one at that path
        return films[0].name if films else None

    def source_of(self, name: str) -> Source:
        return self.index.film(name).source

    def picture(self, hit: Hit) -> bytes | None:
        """A JPEG, if the film's store or video can be found."""
        return self._footage().picture(hit)

    def _footage(self, media: PathLike | None = None) -> "Footage":
        from scenessl.commands.search_output import Footage

        return Footage(self.index, media or self._media)

    @cached_property
    def _encoder(self) -> "QueryEncoder":
        from scenessl.commands.search_media import QueryEncoder

        return QueryEncoder(self.index.space, self.index.folder)


def open_index(index: PathLike, media: PathLike | None = None) -> Searcher:
    """Opens an index once, to pass to many calls of `search`."""
    return Searcher(index, media)
