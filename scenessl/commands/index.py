"""`index`: building a library's index of shots, and keeping it up to date."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scenessl.core.errors import require
from scenessl.runtime.files import PathLike, Paths, as_list

Texts = str | Sequence[str]


def index(
    features: Paths = (),
    *,
    output: PathLike,
    exact: bool = False,
    scenes: PathLike | None = None,
    remove: Texts = (),
) -> dict[str, Any]:
    """Build a shot index, or add films to one, replace them or remove them.

    Args:
        features: Feature files, or folders of them. A film that is already there is replaced if it has changed.
        output: The index's folder.
        exact: Keep every vector whole and compare queries with all of them, however large the library.
        scenes: Results or labels, which let hits name their scenes.
        remove: The names of films to take out.
    """
    from scenessl.commands.indexing import index_films
    from scenessl.commands.inputs import find_inputs

    require(as_list(features) or as_list(remove), "give features to add, or the names of films to remove")
    inputs = find_inputs(features, ["features"]) if as_list(features) else []
    return index_films(inputs, Path(output), exact, scenes, as_list(remove))
