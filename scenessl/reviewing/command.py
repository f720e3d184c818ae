"""`review`: opening results in a browser, served from this machine."""

from scenessl.core.errors import expect, require
from scenessl.runtime.files import PathLike, Paths, as_list, existing

CAPTIONER = "HuggingFaceTB/SmolVLM-256M-Instruct"
_HIGHEST_PORT = 65535


def review(
    results: Paths,
    index: PathLike | None = None,
    media: PathLike | None = None,
    port: int = 0,
    browser: bool = True,
    captioner: str = CAPTIONER,
) -> None:
    """Watch, name, correct and export results in a browser, until Ctrl-C.

    Args:
        results: Folders of results, or result files. Each edit is saved into its result at once.
        index: An index of the same films, to search by a shot, by words or by what is said.
        media: Where to look for videos that have moved.
        port: The port on 127.0.0.1 to listen on; 0 takes any free one.
        browser: Open the address in the default browser, as well as printing it.
        captioner: The model that drafts titles from pictures. It is loaded only if such titles are asked for.
    """
    from scenessl.reviewing.application import Application
    from scenessl.reviewing.library import Library
    from scenessl.reviewing.serving import serve

    expect(0 <= port <= _HIGHEST_PORT, f"port is {port}, but must be from 0 to {_HIGHEST_PORT}")
    places = [existing(place) for place in as_list(results)]
    library = Library(places, None if media is None else existing(media))
    require(library.summaries(), f"{', '.join(map(str, places))}: holds no result; make some with 'scenessl segment'")
    with Application(library, index, captioner) as application:
        serve(application.routes(), port, browser)
