"""Settings from YAML recipes and overrides, checked against a dataclass."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import Field, asdict, fields, is_dataclass
from pathlib import Path
from types import NoneType
from typing import Any, TypeVar, get_args

from scenessl.core.errors import BadValueError, InputError, expect, first_line, reading, require
from scenessl.runtime.files import PathLike, within_limit

Config = TypeVar("Config")
MAX_RECIPE_BYTES, MAX_ALIASES = 2**16, 16
_LONGEST_MESSAGE = 400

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

    # Besides its own errors, PyYAML raises those of the types that it builds, as for the date 2024-13-01.
    with reading(path, "YAML", yaml.YAMLError, ValueError, RecursionError):
        text = within_limit(path, MAX_RECIPE_BYTES).read_bytes()
        try:
            # Each alias can double the size of what is loaded.
            aliases = sum(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.SafeLoader))
            require(aliases <= MAX_ALIASES, f"{path}: has {aliases} aliases, past the limit of {MAX_ALIASES}")
            _refuse_repeats(path, yaml.compose(text, yaml.SafeLoader))
            return yaml.safe_load(text)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else "?"
            raise InputError(f"{path}: cannot be read as YAML, line {line}: {error.problem}") from error


def _refuse_repeats(path: Path, node: Any, group: str = "") -> None:
    """PyYAML keeps only the last value of a key, and says nothing."""
    if node is None or node.id != "mapping":
        return
    seen = set()
    for key, value in node.value:
        name = f"{group}{key.value}"
        require(name not in seen, f"{path}, line {key.start_mark.line + 1}: {name} is given twice")
        seen.add(name)
        _refuse_repeats(path, value, f"{name}.")


@contextmanager
def _given_in(origin: Path | str) -> Iterator[None]:
    """A bad setting in a recipe is that file's fault. Any other is wrong usage of the command that `origin` names."""
    try:
        yield
    except InputError as error:
        kind = InputError if isinstance(origin, Path) else BadValueError
        raise kind(f"{origin}: {error}") from None


def _nested(layer: dict[Any, Any]) -> dict[str, Any]:
    """A copy in which `a.b: 1` has become `a: {b: 1}`."""
    nested: dict[str, Any] = {}
    for name, value in layer.items():
        expect(isinstance(name, str) and name[:1].isalpha(), f"{name!r} is not the name of a setting")
        group, _, inner = name.partition(".")
        if inner:
            value = {inner: value}
        elif is_dataclass(value) and not isinstance(value, type):
            value = asdict(value)
        earlier = nested.get(group, {})
        if isinstance(value, dict):
            expect(isinstance(earlier, dict), f"{group} is given both as a value and as a group")
            value = _nested(earlier | value)
        nested[group] = value
    return nested


def _refuse_odd(kind: Any, values: dict[str, Any]) -> None:
    """jsonargparse reads text as more YAML, and text that stands for a group of settings as the name of a file."""
    groups: dict[str, Any] = {}
    for field in fields(kind) if kind else []:
        if is_dataclass(field.type):
            groups[field.name] = field.type
        elif "registry" in field.metadata:
            groups[field.name] = None
    for name, value in values.items():
        if name in groups:
            expect(isinstance(value, dict), f"{name} must be a group of settings")
            _refuse_odd(groups[name], value)
        else:
            expect(not isinstance(value, dict | list), f"{name} is not a group of settings, nor a list")
            aliases = value.count("*") if isinstance(value, str) else 0
            expect(aliases <= MAX_ALIASES, f"{name} is past the limit of {MAX_ALIASES} aliases")


def _parsed(parser: Any, layer: dict[str, Any], earlier: Any, prefix: str = "") -> Any:
    from jsonargparse import ArgumentError

    try:
        return parser.parse_object(layer, earlier)
    except ArgumentError as error:
        raise BadValueError(prefix + " ".join(str(error).split())[:_LONGEST_MESSAGE]) from error
    except (ValueError, OverflowError) as error:  # it lets those of `float` and of YAML's types through
        raise BadValueError(prefix + first_line(error)) from error


def _take_parts_settings(section: Any, field: Field, layers: list[dict[str, Any]]) -> dict[str, Any]:
    """Moves out of a section's layers the settings that only its chosen part has, and gives them their types."""
    from jsonargparse import ArgumentParser

    registry, named_by = field.metadata["registry"], field.metadata["named_by"]
    names = [layer[named_by] for layer in layers if named_by in layer]
    name = str(names[-1]) if names else getattr(section, named_by)
    parameters = registry.own_settings(name, section)
    given: dict[str, Any] = {}
    for layer in layers:
        given |= {key: layer.pop(key) for key in parameters if key in layer}
        recorded = layer.pop(field.name, {})
        if layer.get(named_by, name) == name:  # a recipe's part may have been swapped for another
            given |= recorded
    parser = ArgumentParser(exit_on_error=False)
    for key, parameter in parameters.items():
        kind = parameter.annotation
        if kind is parameter.empty:
            kind = Any if parameter.default is None else type(parameter.default)
        parser.add_argument(f"--{key}", type=kind, default=parameter.default)
    prefix = f"the {registry.kind} {name}: "
    settings = vars(_parsed(parser, given, parser.get_defaults(), prefix))
    for key in given:
        value = settings[key]
        is_odd = isinstance(value, float) and not math.isfinite(value) and value != parameters[key].default
        expect(not is_odd, f"{prefix}{key} cannot be {value}")
    return settings


def _parts_settings(kind: Any, layers: list[dict[str, Any]]) -> dict[str, Any]:
    """The settings of every part that a config names, as one more layer."""
    found = {}
    for field in fields(kind):
        if "registry" in field.metadata:
            found[field.name] = _take_parts_settings(kind, field, layers)
        elif is_dataclass(field.type):
            sections = [layer[field.name] for layer in layers if field.name in layer]
            found[field.name] = _parts_settings(field.type, sections)
    return found


def _refuse_empty(kind: Any, values: Any) -> None:
    """jsonargparse lets null through for any setting."""
    for field in fields(kind):
        value = values[field.name]
        expect(value is not None or NoneType in get_args(field.type), f"{field.name} has no value")
        if is_dataclass(field.type):
            _refuse_empty(field.type, value)


def _build(kind: type[Config], layers: list[dict[str, Any]]) -> Config:
    from jsonargparse import ArgumentParser

    parser = ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(kind)
    layers = [_nested(layer) for layer in layers]
    for layer in layers:
        _refuse_odd(kind, layer)
    values = parser.get_defaults()
    for layer in [*layers, _parts_settings(kind, layers)]:
        values = _parsed(parser, layer, values)
        _refuse_empty(kind, values)
    return kind(**vars(parser.instantiate(values)))


def resolve(kind: type[Config], command: str, config: Config | PathLike | None, settings: dict[str, Any]) -> Config:
    """The dataclass's defaults, then `config` (an instance, a file or a recipe's name), then `settings`."""
    if not isinstance(config, str | Path):
        base: Any = config
        with _given_in(command):
            return _build(kind, [{} if base is None else asdict(base), settings])
    path = find_recipe(config, command)
    recipe = read_yaml(path)
    require(isinstance(recipe, dict), f"{path}: expected lines of 'setting: value'")
    try:
        with _given_in(f"{command} with {path} and the settings given"):
            return _build(kind, [recipe, settings])
    except BadValueError:
        with _given_in(path):  # if the recipe fails alone too, the fault is its own
            _build(kind, [recipe])
        raise
