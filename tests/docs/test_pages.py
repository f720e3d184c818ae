"""The manual's links lead somewhere, and its command lines are ones that scenessl takes."""

import re
import shlex
from pathlib import Path

import pytest

import scenessl
from scenessl.cli import parser
from scenessl.cli.main import COMMANDS

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("checkpoints/*.md")])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def page_name(page):
    return str(page.relative_to(ROOT))


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    found = []
    for heading in headings:
        anchor = first = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{first}-{repeats}"
        found.append(anchor)
    return found


def links(page):
    """The file and the anchor of each link that stays in the project."""
    targets = re.findall(r"\]\((?!https?://)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_resolve(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"


def test_every_page_is_linked_to():
    linked = {target for page in PAGES for target, _ in links(page) if target != page}
    assert set(ROOT.glob("docs/**/*.md")) <= linked


def command_lines(page):
    blocks = [text for language, text in FENCED.findall(page.read_text(encoding="utf-8")) if language == "sh"]
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if re.search(r"(^|\s)scenessl ", line)]
    return [words[words.index("scenessl") + 1 :] for words in commands if "scenessl" in words]


def test_command_lines_parse(monkeypatch):
    monkeypatch.setattr(parser, "load_plugin", lambda plugin: None)
    monkeypatch.setattr(parser, "_listed_in", lambda file: ["film.mp4"])
    lines = [words for page in PAGES for words in command_lines(page)]
    assert len(lines) > 40
    for words in lines:
        name_length = 1 if words[0] in COMMANDS else 2
        name = " ".join(words[:name_length])
        function, positionals = COMMANDS[name]
        parser.parse(name, getattr(scenessl, function), positionals, words[name_length:])


def test_the_tools_and_python_names_that_are_mentioned_exist():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    modules = set(re.findall(r"python -m (tools\.[\w.]+)", text))
    assert [module for module in modules if not (ROOT / f"{module.replace('.', '/')}.py").is_file()] == []
    names = set(re.findall(r"\bscenessl\.(\w+)", text))
    assert names - {*scenessl.__all__, "datasets", "__version__"} == set()
