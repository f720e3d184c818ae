"""Filling in the templates of page/. Every page holds its own styles and scripts, so it needs no other file."""

import re
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import quote

import jinja2

_IMPORT = re.compile(r'from "scenessl/(\w+\.js)";')
# What a data: URL may hold as it is. A question mark or a hash would end it, and a percent sign begins an escape.
_UNESCAPED = " !$()*+,/:;=@[]^`{|}"


@cache
def _import_map(script: str) -> dict[str, dict[str, str]]:
    """A module and all that it imports, as data: URLs, since a page opened from disk may not fetch modules."""
    imports: dict[str, str] = {}
    waiting = [script]
    while waiting:
        name = waiting.pop()
        if f"scenessl/{name}" not in imports:
            code = (files("scenessl.exporting") / "page" / "scripts" / name).read_text("utf-8")
            imports[f"scenessl/{name}"] = "data:text/javascript;charset=utf-8," + quote(code, _UNESCAPED)
            waiting += _IMPORT.findall(code)
    return {"imports": imports}


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(loader=jinja2.PackageLoader("scenessl.exporting", "page"), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"sort_keys": False, "separators": (",", ":")}
    templates.globals["import_map"] = _import_map
    return templates


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)
