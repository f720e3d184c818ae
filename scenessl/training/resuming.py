"""Finding a command's RUN, and the settings that it goes on with.

Shipped recipes and defaults change between releases, and a RUN must outlast that. So its checkpoint records the
request: the recipe's name, the names of the settings that the user gave, and what all the settings came to. When the
same recipe is named again, the user's settings must be as they were, and all the others are taken from the RUN.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any, NotRequired, Protocol, TypedDict, TypeVar

from scenessl.core.errors import SceneSSLError, reading
from scenessl.encoder.cards import read_card
from scenessl.runtime.files import PathLike
from scenessl.runtime.progress import log
from scenessl.runtime.recipes import SHIPPED, find_recipe, read_yaml, resolve
from scenessl.runtime.shapes import shaped
from scenessl.training.run import CHECKPOINT, DEFAULT_PARENT, Run, default_folder, refuse_changes
from scenessl.training.settings import Settings, binding, discreet, flatten, former_values

_COMMANDS = ("pretrain", "finetune", "actions")
_HEX_DIGEST = "[0-9a-f]" * 8


class Fingerprinted(Protocol):
    @property
    def fingerprint(self) -> str: ...


Data = TypeVar("Data", bound=Fingerprinted)


class _Record(TypedDict):
    recipe: str | None
    given: list[str]
    settings: Settings
    data: NotRequired[str]
    """The RUN's own fingerprint, from which an earlier stage's may differ."""


class _CheckpointCard(TypedDict):
    identity: Settings
    request: NotRequired[_Record | None]


@dataclass(frozen=True)
class _Request:
    command: str
    recipe: str | None
    """The name of a shipped one. A file of the user's counts as settings that they gave."""
    given: set[str]
    config: Any
    """What it comes to with today's recipes and defaults."""

    def record(self, config: Any, data: str) -> dict[str, Any]:
        settings = discreet(flatten(config))
        return {"recipe": self.recipe, "given": sorted(self.given), "settings": settings, "data": data}


def _differing(settings: Settings, base: Settings) -> set[str]:
    return {name for name, value in settings.items() if base.get(name, value) != value}


def _read_request(kind: type, command: str, config: Any, settings: dict[str, Any]) -> _Request:
    resolved = resolve(kind, command, config, settings)
    recipe, given = None, set(flatten(settings))
    if is_dataclass(config):
        given |= _differing(flatten(config), flatten(kind()))
    elif config is not None:
        path = find_recipe(config, command)
        if path.resolve().parent == (SHIPPED / command).resolve():
            recipe = path.stem
        else:
            given |= set(flatten(read_yaml(path)))
    return _Request(command, recipe, given, resolved)


def _read_card(checkpoint: Path) -> _CheckpointCard:
    card, _ = read_card(checkpoint, "checkpoint")
    with reading(checkpoint, "a scenessl checkpoint"):
        return shaped(card, _CheckpointCard)


def _card_of(folder: Path) -> _CheckpointCard | None:
    """Of a RUN's checkpoint or, if it stopped in an earlier stage, of that stage's."""
    if (folder / CHECKPOINT).exists():
        return _read_card(folder / CHECKPOINT)
    for checkpoint in sorted(folder.glob(f"*/{CHECKPOINT}")):
        card, stage = _read_card(checkpoint), checkpoint.parent.name
        if card["identity"].get("command") == stage and stage not in _COMMANDS:
            return card
    return None


def began_in_0_2_0(folder: Path) -> bool:
    card = _card_of(folder)
    return card is not None and "request" not in card


def _inferred_record(identity: Settings, request: _Request) -> _Record | None:
    """Release 0.2.0 recorded no request. Whatever differs from its recipe of that name, the user must have given."""
    released = read_yaml(SHIPPED / "released" / "0.2.0.yaml").get(request.command)
    if not released or (request.recipe and request.recipe not in released["recipes"]):
        return None
    base = released["defaults"] | released["recipes"].get(request.recipe, {})
    return {"recipe": request.recipe, "given": sorted(_differing(identity, base)), "settings": base | identity}


def _config_to_go_on_with(folder: Path, card: _CheckpointCard, request: _Request) -> Any:
    """Raises MismatchError if the user asks for a change."""
    config, today = request.config, flatten(request.config)
    record = card.get("request") or _inferred_record(card["identity"], request)
    if not record or record["recipe"] != request.recipe:
        refuse_changes(folder, former_values(config) | card["identity"], today)
        return config
    began = former_values(config) | record["settings"]
    users = request.given | set(record["given"])
    refuse_changes(folder, began, {name: value for name, value in today.items() if name in users})
    # Twice, since going back to a part that is no longer the default brings in that part's settings.
    for _ in range(2):
        changed = _differing(flatten(config), began) - users
        if changed:
            config = resolve(type(config), request.command, config, {name: began[name] for name in changed})
    return config


def _default_runs(request: _Request) -> Iterator[tuple[Path, _CheckpointCard, Any]]:
    """The folder, card and config of each RUN under checkpoints/ that this request began, on whatever data."""
    for folder in sorted(DEFAULT_PARENT.glob(f"{request.command}-{_HEX_DIGEST}")):
        try:
            card = _card_of(folder)
            if card:
                yield folder, card, _config_to_go_on_with(folder, card, request)
        except SceneSSLError:
            continue  # another request's, or damaged; if it is this one's after all, restoring it says so


def _began_on(data: str, folder: Path, card: _CheckpointCard, command: str) -> bool:
    record = card.get("request")
    if record:
        return record.get("data") == data
    return folder == default_folder(card["identity"] | {"command": command, "data": data})


def _announce(folder: Path, config: Any, request: _Request) -> None:
    kept = _differing(binding(flatten(config)), flatten(request.config))
    if kept:
        names = ", ".join(sorted(kept))
        log.info("%s: keeps the %s that it began with; another output would get today's", folder, names)


def find_run(
    kind: type,
    command: str,
    config: Any,
    settings: dict[str, Any],
    output: PathLike | None,
    prepare: Callable[[Any], Data],
    force: bool = False,
) -> tuple[Run, Data]:
    """The RUN that a command begins or goes on with, and the data that `prepare` made for the RUN's config.

    With `force` it begins again, with today's settings, in the folder in which it would have gone on.
    """
    request = _read_request(kind, command, config, settings)
    latest: tuple[Any, Data] | None = None

    def data_for(config: Any) -> Data:
        nonlocal latest
        if latest is None or latest[0] != config:
            latest = config, prepare(config)
        return latest[1]

    config = request.config
    if output:
        card = None if force else _card_of(Path(output))
        if card:
            config = _config_to_go_on_with(Path(output), card, request)
    else:
        for folder, card, earlier in _default_runs(request):
            if _began_on(data_for(earlier).fingerprint, folder, card, command):
                output = folder
                config = request.config if force else earlier
                break
    data = data_for(config)
    run = Run(output, command, config, data.fingerprint, request.record(config, data.fingerprint), force)
    _announce(run.folder, config, request)
    return run, data
