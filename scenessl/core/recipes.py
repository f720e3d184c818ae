"""Settings from YAML recipes and overrides, checked against a dataclass."""

from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from types import NoneType
from typing import Any, TypeVar, get_args

from scenessl.core.errors import InputError, reading, require
from scenessl.core.files import PathLike, within_limit

Config = TypeVar("Config")
MAX_RECIPE_BYTES, MAX_ALIASES = 2**16, 16

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the recipes inside the package, and a checkout holds them beside it.
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def find_recipe(recipe: PathLike, command: str) -> Path:
    """A file, or a shipped recipe given by its name or by its path in a checkout."""
    shipped = sorted((SHIPPED / command).glob("*.yaml"))
    if Path(recipe).is_file():
        return Path(recipe)
    for path in shipped:
        if Path(recipe).as_posix() in (path.stem, path.name, f"configs/{command}/{path.name}"):
            return path
    raise InputError(f"{recipe}: no such file; the shipped recipes are {', '.join(path.stem for path in shipped)}")


def read_yaml(path: Path) -> Any:
    import yaml

    with reading(path, "YAML"):
        text = within_limit(path, MAX_RECIPE_BYTES).read_bytes()
        try:
            # Each alias can double the size of what is loaded.
            aliases = sum(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.SafeLoader))
            require(aliases <= MAX_ALIASES, f"{path}: has {aliases} aliases, past the limit of {MAX_ALIASES}")
            return yaml.safe_load(text)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else "?"
            raise InputError(f"{path}: cannot be read as YAML, line {line}: {error.problem}") from error


def _refuse_odd(kind: Any, values: dict[Any, Any], origin: str) -> None:
    """jsonargparse reads text as more YAML, and text that stands for a group of settings as the name of a file."""
    groups = {field.name: field.type for field in fields(kind) if is_dataclass(field.type)}
    for name, value in values.items():
        require(isinstance(name, str) and name[:1].isalpha(), f"{origin}: {name!r} is not the name of a setting")
        if name in groups:
            require(isinstance(value, dict) or is_dataclass(value), f"{origin}: {name} must be a group of settings")
            _refuse_odd(groups[name], value if isinstance(value, dict) else {}, origin)
        else:
            require(not isinstance(value, dict | list), f"{origin}: {name} is not a group of settings, nor a list")
            aliases = value.count("*") if isinstance(value, str) else 0
            require(aliases <= MAX_ALIASES, f"{origin}: {name} is past the limit of {MAX_ALIASES} aliases")


def _refuse_empty(kind: Any, values: Any, origin: str) -> None:
    """jsonargparse lets null through for any setting."""
    for field in fields(kind):
        value = values[field.name]
        require(value is not None or NoneType in get_args(field.type), f"{origin}: {field.name} has no value")
        if is_dataclass(field.type):
            _refuse_empty(field.type, value, origin)


def resolve(kind: type[Config], command: str, config: Config | PathLike | None, settings: dict[str, Any]) -> Config:
    """The dataclass's defaults, then `config` (an instance, a file or a recipe's name), then `settings`."""
    from jsonargparse import ArgumentError, ArgumentParser

    parser = ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(kind)
    base: Any = config
    origin = command
    if isinstance(config, str | Path):
        origin = str(path := find_recipe(config, command))
        base = read_yaml(path)
        require(isinstance(base, dict), f"{path}: expected lines of 'setting: value'")
    elif config is not None:
        base = asdict(base)
    values = parser.get_defaults()
    for where, layer in ((origin, base or {}), (command, settings)):
        _refuse_odd(kind, layer, where)
        with reading(where, "settings"):
            try:
                values = parser.parse_object(layer, values)
            except ArgumentError as error:
                raise InputError(f"{where}: {' '.join(str(error).split())[:400]}") from error
        _refuse_empty(kind, values, where)
    try:
        return kind(**vars(parser.instantiate(values)))
    except InputError as error:
        raise InputError(f"{origin}{' with the settings given' * bool(base and settings)}: {error}") from None
