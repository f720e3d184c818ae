"""The JSON card in a file of weights. Reading one needs no PyTorch.

A head's or a locator's card says where its encoder is. In memory that is an absolute path. The file holds the route
from its own folder, which stays true when the two move together. If even the route would give the path away, the file
holds a token, and the path goes in a hidden note, which stays behind when the file is sent.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypedDict

from safetensors import SafetensorError, safe_open

from scenessl.core.errors import check_format, reading, require
from scenessl.runtime.files import digest, write_text
from scenessl.runtime.routes import harmless_route
from scenessl.runtime.shapes import parse_json, shaped

FORMAT = 1
_LOCAL_MODEL = "local-dir:"
_NOTES = ".scenessl-encoders"


class _About(TypedDict):
    kind: str
    card: dict[str, Any]
    fingerprint: str


def read_card(path: Path, kind: str) -> tuple[dict[str, Any], str]:
    """A file's card as it is stored, and the fingerprint that it should have with the tensors."""
    with reading(path, f"a scenessl {kind}", SafetensorError), safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
        require("scenessl" in metadata, f"{path}: was not written by scenessl")
        about = parse_json(metadata["scenessl"], dict[str, Any])
        check_format(path, about.get("format"), FORMAT)
        about = shaped(about, _About)
    require(about["kind"] == kind, f"{path}: holds a scenessl {about['kind']}, not the {kind} that is needed")
    return about["card"], about["fingerprint"]


def _with_encoders(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a card, in which whatever stands under the key `encoder` is changed."""
    if isinstance(value, list | tuple):
        return [_with_encoders(item, change) for item in value]
    if not isinstance(value, dict):
        return value
    changed = {key: _with_encoders(item, change) for key, item in value.items()}
    name = value.get("encoder")
    if isinstance(name, str):
        prefix = _LOCAL_MODEL if name.startswith(_LOCAL_MODEL) else ""
        changed["encoder"] = prefix + change(name.removeprefix(prefix))
    return changed


def without_absolute_paths(card: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A card as it is to be written in `folder`."""

    def to_route(name: str) -> str:
        path = Path(name)
        if not path.is_absolute():
            return name
        route = harmless_route(path, folder)
        if route is None:
            route = f"{_NOTES}/{digest(name)}/{path.name}"
            write_text((folder / route).parent.with_suffix(".txt"), name)
        return f"./{route}"

    return _with_encoders(card, to_route)


def with_absolute_paths(card: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A card that was read in `folder`. An encoder that is not where it was is looked for beside the RUN."""

    def to_path(name: str) -> str:
        if not name.startswith("./"):
            return name
        path = (folder / name).resolve()
        beside = folder.resolve().parent / path.name
        if name.startswith(f"./{_NOTES}/"):
            note = folder / _NOTES / f"{path.parent.name}.txt"
            path = Path(note.read_text("utf-8", "replace")) if note.is_file() else beside
        return str(beside if beside.exists() and not path.exists() else path)

    return _with_encoders(card, to_path)
