"""A config as one flat table, under the dotted names that users type."""

import json
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any

from scenessl.runtime.files import digest
from scenessl.training.config import FREE_ON_RESUME

Settings = dict[str, Any]


def flatten(values: Any, prefix: str = "") -> Settings:
    """Of a config or of nested dicts. A part's `settings` count as its section's."""
    flat: Settings = {}
    for name, value in (values if isinstance(values, dict) else asdict(values)).items():
        if isinstance(value, dict) or is_dataclass(value):
            flat |= flatten(value, prefix if name == "settings" else f"{prefix}{name}.")
        else:
            flat[prefix + name] = json.loads(json.dumps(value, default=str))  # as it comes back from a card
    return flat


def former_values(config: Any, prefix: str = "") -> Settings:
    """What a RUN that does not record a setting was trained with, because the setting did not exist yet."""
    former: Settings = {}
    for setting in fields(config):
        value = getattr(config, setting.name)
        if is_dataclass(value):
            former |= former_values(value, f"{prefix}{setting.name}.")
        elif isinstance(setting.default, str | int | float | None):
            former[prefix + setting.name] = setting.metadata.get("formerly", setting.default)
    return former


def discreet(settings: Settings) -> Settings:
    """For a checkpoint or a tracker: an absolute path gives way to its last name and a hash that tells it apart."""
    shown = dict(settings)
    for name, value in settings.items():
        if isinstance(value, str) and Path(value.removeprefix("local-dir:")).is_absolute():
            shown[name] = f"{Path(value).name} ({digest(value)[:8]})"
    return shown


def binding(settings: Settings) -> Settings:
    """Those that a RUN may not change."""
    return {name: value for name, value in settings.items() if name not in FREE_ON_RESUME}
