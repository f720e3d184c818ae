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
