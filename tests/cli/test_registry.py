from dataclasses import asdict, dataclass, field
from typing import Any

import pytest
import yaml

import scenessl
from scenessl.runtime.recipes import resolve
from scenessl.runtime.registry import Registry, own_settings

SHAPES = Registry("shape", "math")


@SHAPES.register("square")
def square(scale, side: float = 1.0):
    return scale * side**2


@SHAPES.register("box")
def box(scale, side: int = 64, depth=2, hollow: bool = False):
    return scale * side**2 * depth * (not hollow)


@dataclass
class ShapeConfig:
    name: str = "square"
    side: float = 1.0
    settings: dict[str, Any] = own_settings(SHAPES)


@dataclass
class Config:
    shape: ShapeConfig = field(default_factory=ShapeConfig)


def size(config):
    return SHAPES.bind(config.shape.name, config.shape)(10)


def test_a_part_gets_shared_settings_and_its_own_with_their_types():
    assert size(resolve(Config, "any", None, {"shape.side": "3"})) == 90
    assert size(resolve(Config, "any", None, {"shape.name": "box", "shape.depth": "3"})) == 10 * 64**2 * 3
    assert size(resolve(Config, "any", None, {"shape": {"name": "box", "hollow": "true"}})) == 0


def test_a_recorded_config_gives_the_same_part_and_can_be_overridden(tmp_path):
    config = resolve(Config, "any", None, {"shape": {"name": "box", "side": 2}})
    (path := tmp_path / "config.yaml").write_text(yaml.safe_dump(asdict(config)))
    assert resolve(Config, "any", path, {}) == config
    assert size(resolve(Config, "any", path, {"shape.side": 3})) == 180
    assert size(resolve(Config, "any", path, {"shape.name": "square"})) == 10


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"name": "ball"}, "no shape named ball, only box, square"),
        ({"depth": 3}, "depth"),
        ({"name": "box", "depth": "deep"}, "depth"),
    ],
)
def test_a_wrong_name_or_setting_is_refused(settings, cause):
    with pytest.raises(scenessl.InputError, match=cause):
        resolve(Config, "any", None, {"shape": settings})


def test_a_name_is_not_taken_twice():
    with pytest.raises(scenessl.InputError, match="already registered"):
        SHAPES.register("box")(lambda: None)


def test_a_plugin_may_share_its_name_with_a_module_and_is_run_once(tmp_path, capsys):
    (path := tmp_path / "selectors.py").write_text("print('loaded')")
    scenessl.load_plugin(path)
    scenessl.load_plugin(path)
    assert capsys.readouterr().out == "loaded\n"
    assert hasattr(__import__("selectors"), "DefaultSelector")
