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


class Searcher:
    """An open index. Its encoder is loaded once, by the first query that needs it, and threads may share it."""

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
        return self._footage(self._media).picture(hit)

    def _footage(self, media: PathLike | None) -> "Footage":
        from scenessl.commands.search_output import Footage

        return Footage(self.index, media)

    @cached_property
    def _encoder(self) -> "QueryEncoder":
        from scenessl.commands.search_media import QueryEncoder

        return QueryEncoder(self.index.space, self.index.folder)

    def search(
        self,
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
        """As `scenessl.search`."""
        expect(top > 0, f"top is {top}, but must be above 0")
        expect(
            any(as_list(given) for given in (shot, at, scene, image, clip, text, said)),
            "give something to search by: a shot, a moment, a scene, an image, a clip, text or what is said",
        )
        index = self.index
        allowed = queries.allowed_rows(index, as_list(only), as_list(exclude))
        with self._lock:
            asked = [queries.by_shot(index, one) for one in as_list(shot)]
            asked += [queries.by_moment(index, one) for one in as_list(at)]
            asked += [queries.by_scene(index, one) for one in as_list(scene)]
            shown = list(asked)
            if other_scenes:
                asked = [queries.with_its_scene(index, query) for query in asked]
            outside = [self._encoder.by_text(one) for one in as_list(text)]
            outside += [self._encoder.by_image(one) for one in as_list(image)]
            outside += [self._encoder.by_clip(one) for one in as_list(clip)]
            hits = queries.answer(index, asked + outside, top, allowed)
            for words in as_list(said):
                hits += queries.answer_said(index, words, top, allowed)
        if output is not None:
            from scenessl.commands.search_output import save_hits

            save_hits(Path(output), hits, shown + outside, self._footage(media or self._media))
        return hits


def open_index(index: PathLike, media: PathLike | None = None) -> Searcher:
    """Opens an index once, to pass to many calls of `search`."""
    return Searcher(index, media)


def search(
    index: PathLike | Searcher,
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
    searcher = index if isinstance(index, Searcher) else Searcher(index)
    return searcher.search(shot, at, scene, image, clip, text, top, only, exclude, other_scenes, output, said, media)
