import shutil
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.pages import films

expect.set_options(timeout=15_000)


@pytest.fixture(scope="session")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def context(browser):
    """Fails a test in which a script throws or opens a dialog, or a page reaches beyond this machine."""
    context, faults = browser.new_context(), []
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("dialog", faults.append)

    def check(request):
        if request.url.startswith("http") and urlsplit(request.url).hostname != "127.0.0.1":
            faults.append(request)

    context.on("request", check)
    yield context
    context.close()
    assert faults == []


@pytest.fixture
def page(context):
    return context.new_page()


@pytest.fixture(scope="session")
def original_film(tmp_path_factory):
    """Tests must not change it."""
    return films.write_film(tmp_path_factory.mktemp("film"))


@pytest.fixture
def film(original_film, tmp_path):
    """The result of a copy, which was moved together with its video."""
    shutil.copytree(original_film.parents[1], tmp_path, dirs_exist_ok=True)
    return tmp_path / "out" / original_film.name


@pytest.fixture
def serve():
    """Starts review servers, which last until the test ends."""
    with ExitStack() as servers:
        yield lambda *places, **options: servers.enter_context(films.reviewing(*places, **options))
