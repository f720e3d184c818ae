"""How a file that people pass on points to another, without giving away where its maker keeps things."""

import os
from pathlib import Path


def harmless_route(target: Path, folder: Path) -> str | None:
    """The path from `folder` to `target`, unless it climbs so far that it spells out the absolute path or a user."""
    target, folder = target.resolve(), folder.resolve()
    if target.anchor != folder.anchor:
        return None
    turning_point = Path(os.path.commonpath([target, folder]))
    if turning_point == turning_point.parent or turning_point in Path.home().resolve().parents:
        return None
    return Path(os.path.relpath(target, folder)).as_posix()


def route_to_encoder(encoder: str | None, folder: Path) -> str | None:
    """For a file in `folder` to keep beside the absolute path of a RUN. None for a model's name."""
    return harmless_route(Path(encoder), folder) if encoder and Path(encoder).is_absolute() else None


def encoder_now(encoder: str | None, route: str | None, folder: Path) -> str | None:
    """Where a RUN is, if it has moved together with the file that names it."""
    if encoder and route and not os.path.exists(encoder) and os.path.exists(folder / route):  # noqa: PTH110 (any text)
        return str((folder / route).resolve())
    return encoder
