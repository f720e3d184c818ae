"""Parts that are chosen by name: ours, and those that a user's own file registers in the same way."""

import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import field, fields, is_dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from scenessl.core.errors import InputError, require
from scenessl.runtime.files import PathLike, digest, existing
from scenessl.runtime.machine import without_garbage_collection

Part = TypeVar("Part", bound=Callable)


class Registry:
    """The functions or classes of one kind. A part's parameters that have defaults are its settings."""

    def __init__(self, kind: str, built_in: str) -> None:
        """`built_in` is the module that registers our own parts. It is imported when a part is first needed."""
        self.kind, self._built_in = kind, built_in
        self._parts: dict[str, Any] = {}

    def _all(self) -> dict[str, Any]:
        with without_garbage_collection():
            importlib.import_module(self._built_in)
        return self._parts

    def register(self, name: str) -> Callable[[Part], Part]:
        if not isinstance(name, str):
            raise TypeError(f'the decorator takes a name, as in @register_{self.kind}("mine")')

        def decorate(part: Part) -> Part:
            is_ours = part.__module__.startswith("scenessl.")
            holder = (self._parts if is_ours else self._all()).get(name, part)
            # Running a notebook's cell again defines the same part anew.
            is_redefinition = (holder.__module__, holder.__qualname__) == (part.__module__, part.__qualname__)
            require(is_redefinition, f"the {self.kind} {name} is already registered, by {holder.__module__}")
            self._parts[name] = part
            return part

        return decorate

    def names(self) -> list[str]:
        return sorted(self._all())

    def __getitem__(self, name: str) -> Any:
        known = ", ".join(self.names())
        require(name in self._all(), f"there is no {self.kind} named {name}, only {known}; --plugin adds your own")
        return self._parts[name]

    def plugin(self, name: str) -> str | None:
        """The name of the file or module that registered a part, to record beside its weights. None if it is ours."""
        module = self[name].__module__
        if module.startswith("scenessl."):
            return None
        is_file = module == "__main__" or module.startswith(_FILE_MODULE)
        path = getattr(sys.modules.get(module), "__file__", None)
        return Path(path).name if is_file and path else module

    def require_for(self, weights: PathLike, name: str, plugin: str | None) -> None:
        """Opening weights never imports code, so it can only say what is missing."""
        advice = f"give --plugin {plugin}, or import it first" if plugin else "it may be from a later scenessl"
        require(name in self._all(), f"{weights}: needs the {self.kind} {name}, which is not registered; {advice}")

    def _settings(self, name: str) -> dict[str, inspect.Parameter]:
        """A class whose constructor takes `**settings` has those of its base class too."""
        part = self[name]
        constructors = [part]
        if inspect.isclass(part):
            constructors = [vars(base)["__init__"] for base in part.__mro__ if "__init__" in vars(base)]
        found: dict[str, inspect.Parameter] = {}
        for constructor in constructors:
            parameters = inspect.signature(constructor, eval_str=True).parameters
            found = dict(parameters) | found
            if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
                break
        return {key: parameter for key, parameter in found.items() if parameter.default is not parameter.empty}

    def own_settings(self, name: str, section: Any) -> dict[str, inspect.Parameter]:
        """A part's settings, less those that its section of the config has too, with the same default."""
        shared = {setting.name: setting.default for setting in fields(section)}
        return {
            key: parameter
            for key, parameter in self._settings(name).items()
            if key not in shared or shared[key] != parameter.default
        }

    def bind(self, name: str, section: Any) -> partial[Any]:
        """A part with its settings filled in from its section of a config."""
        unshared = self.own_settings(name, section)
        shared = {key: getattr(section, key) for key in self._settings(name) if key not in unshared}
        for key in section.settings:
            require(key in unshared, f"{key} is not a setting of the {self.kind} {name}")
        return partial(self[name], **shared, **section.settings)


def own_settings(registry: Registry, named_by: str = "name") -> Any:
    """The field `settings` of a config's section: what only the part that the section names takes."""
    return field(default_factory=dict, metadata={"registry": registry, "named_by": named_by})


def plugin_digests(config: Any) -> dict[str, str]:
    """A hash of the function or class of each plugin's part that a config names, where Python can show its source."""
    digests: dict[str, str] = {}
    for setting in fields(config):
        value = getattr(config, setting.name)
        if is_dataclass(value):
            digests |= plugin_digests(value)
        elif "registry" in setting.metadata:
            registry, name = setting.metadata["registry"], getattr(config, setting.metadata["named_by"])
            if registry.plugin(name):
                with suppress(OSError, TypeError):
                    digests[f"the {registry.kind} {name}"] = digest(inspect.getsource(registry[name]))
    return digests


_FILE_MODULE = "scenessl_plugin_"


def load_plugin(plugin: PathLike) -> None:
    """Imports a Python file or module, so that the parts that it registers can be named."""
    name = str(plugin)
    if not name.endswith(".py"):
        try:
            importlib.import_module(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise  # the plugin is there, and lacks something of its own
            raise InputError(f"{name}: is neither a .py file nor an installed module") from None
        return
    # The file may well be called selectors.py, which must not stand in for Python's module of that name.
    path = existing(plugin).resolve()
    name = _FILE_MODULE + digest(str(path))
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
