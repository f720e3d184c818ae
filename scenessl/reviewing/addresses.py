"""Where the pages find things. Every address is relative, so it carries the token of the page that holds it."""

from scenessl.reviewing.library import Film


def page(film: Film, seconds: float | None = None) -> str:
    return f"film?film={film.key}" if seconds is None else f"film?film={film.key}&at={seconds}"


def similar(film: Film) -> str:
    """A page adds `&at=SECONDS`."""
    return f"search?film={film.key}"


def part(film: Film, name: str) -> str:
    return f"films/{film.key}/{name}"


def picture(film: Film, seconds: float) -> str:
    return part(film, f"picture?at={seconds:.3f}")


def videos(film: Film) -> dict[str, str]:
    """A page tries the file itself first."""
    return {"served": part(film, "video"), "proxy": part(film, "proxy")}
