"""Playing and saving in Firefox, which is driven through Marionette, its own protocol for tests."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import pytest

import scenessl
from tests.pages.films import NUMBER_ON_SCREEN, film_page, write_master

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(PROGRAM is None, reason="needs Firefox on the PATH")
ARROW_RIGHT = "\ue014"


def eventually(look, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class Firefox:
    def __init__(self, connection, downloads):
        self._stream, self.downloads = connection.makefile("rwb"), downloads
        self._receive()
        self._command("NewSession")

    def _receive(self):
        length = b""
        while (digit := self._stream.read(1)) not in (b":", b""):
            length += digit
        return json.loads(self._stream.read(int(length)))

    def _command(self, name, **arguments):
        message = json.dumps([0, 1, f"WebDriver:{name}", arguments]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, answer = self._receive()
        assert error is None, error
        return answer

    def wait_for(self, expression):
        eventually(
            lambda: self._command("ExecuteScript", script=f"return {expression}", args=[], sandbox=None)["value"]
        )

    def open(self, url):
        self._command("Navigate", url=url)
        self.wait_for("document.querySelector('#screen.ready')")

    def press(self, *keys):
        actions = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self._command("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    def click(self, selector):
        (element,) = self._command("FindElement", using="css selector", value=selector)["value"].values()
        self._command("ElementClick", id=element)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    profile, downloads = tmp_path_factory.mktemp("profile"), tmp_path_factory.mktemp("downloads")
    preferences = {
        "marionette.port": 0,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "fission.autostart": False,
        "dom.ipc.processPrelaunch.enabled": False,
    }
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in preferences.items()]
    (profile / "user.js").write_text("\n".join(lines))

    def port():
        with suppress(FileNotFoundError):
            return (profile / "MarionetteActivePort").read_text()

    command = [PROGRAM, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            with socket.create_connection(("127.0.0.1", int(eventually(port)))) as connection:
                yield Firefox(connection, downloads)
        finally:
            process.terminate()


def test_review_plays_a_master_and_saves(firefox, serve, tmp_path):
    result = write_master(tmp_path)
    firefox.open(film_page(serve(result)))
    firefox.press(ARROW_RIGHT, ".", ".", ".")
    firefox.wait_for(f"{NUMBER_ON_SCREEN} === 103")
    firefox.press("c", " ")
    firefox.wait_for("video.currentTime > 5.3 && document.getElementById('status').textContent === 'Saved'")
    assert scenessl.read_result(result).timeline.frames[:, 0].tolist() == [0, 100, 103]


def test_a_report_plays_and_downloads_its_corrections(firefox, original_film):
    firefox.open(original_film.with_suffix(".html").as_uri())
    firefox.click(".shot[data-shot='7'] .picture")
    firefox.wait_for("video.currentTime > 7.3 && Math.abs(video.played.start(0) - 7) < 0.1")
    firefox.click("#toggle")
    firefox.click("#save")
    (corrected,) = eventually(lambda: [path for path in firefox.downloads.glob("*.json") if path.stat().st_size])
    assert scenessl.read_result(corrected).scenes.start.tolist() == [0, 7, 10, 20, 30]
