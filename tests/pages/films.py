"""Results with planted scenes and scores, and a review server to open them with."""

import json
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

import scenessl
from scenessl.core.segments import Segments
from scenessl.reviewing.application import Application
from scenessl.reviewing.library import Library
from scenessl.reviewing.serving import Guard, listen, server_for
from tests import media

NAME = "<img src=x onerror=alert(1)> été #1 & 100%"
SHOTS, SHOT_FRAMES = 40, 25
SCENE_STARTS = [0, 10, 20, 30]
CLOSE_CALLS = {25: 0.46, 14: 0.42}


def write_film(folder):
    """Forty shots of one second, with a result and a report in `out`. Returns the result's path."""
    video = media.write(folder / f"{NAME}.mp4", media.film([SHOT_FRAMES] * SHOTS), tags={"timecode": "10:00:00:00"})
    (outcome,) = scenessl.shots(video, folder / "out")
    result = scenessl.read_result(outcome.output)
    assert len(result.timeline) == SHOTS
    boundaries = np.isin(np.arange(1, SHOTS), SCENE_STARTS)
    scores = np.where(boundaries, 0.95, 0.02)
    scores[[shot - 1 for shot in CLOSE_CALLS]] = list(CLOSE_CALLS.values())
    evidence = {"colour": np.where(boundaries, 2.0, -1.0), "weather": np.full(SHOTS - 1, -0.5)}
    scenes = Segments.from_boundaries(result.timeline, boundaries)
    scenessl.write_result(outcome.output, replace(result, boundary_scores=scores, scenes=scenes, evidence=evidence))
    scenessl.export(outcome.output, folder / "out", ["html", "csv"])
    return outcome.output


def numbered_frames(count, size=media.SIZE):
    """Each frame spells its number in eight stripes of black and white, with the lowest bit at the left."""
    width, height = size
    stripes = (np.arange(count)[:, None] >> (8 * np.arange(width) // width)) & 1
    return [np.broadcast_to((30 + 190 * row).astype(np.uint8)[:, None], (height, width, 3)) for row in stripes]


# The number that `numbered_frames` spelt in the frame on the screen, or null while there is none.
NUMBER_ON_SCREEN = """(() => {
  const video = document.getElementById("video");
  if (video.seeking || video.readyState < 2) return null;
  const pen = Object.assign(document.createElement("canvas"), { width: 80, height: 1 }).getContext("2d");
  pen.drawImage(video, 0, 0, 80, 1);
  const row = pen.getImageData(0, 0, 80, 1).data;
  return [0, 1, 2, 3, 4, 5, 6, 7].reduce((sum, bit) => sum + ((row[4 * (10 * bit + 5)] > 128) << bit), 0);
})()"""


def write_master(folder, name="master.mov", codec="prores_ks", pixels="yuv422p10le", **options):
    """Eight seconds of numbered frames with a tone, in two shots. Returns the result's path."""

    def prepare(stream):
        stream.codec_context.pix_fmt = pixels

    folder.mkdir(exist_ok=True)
    options = {"sound": media.tone(440, 8)} | options
    video = media.write(folder / name, numbered_frames(200), codec=codec, prepare=prepare, **options)
    (folder / "cuts.txt").write_text("0 99\n100 199\n")
    (outcome,) = scenessl.shots(video, folder, decoding=scenessl.Decoding(shots=folder / "cuts.txt"))
    return outcome.output


@contextmanager
def running(guard):
    """Yields the address of a server on a thread of this process."""
    with listen(0) as listener:
        server = server_for(guard)
        thread = threading.Thread(target=server.run, args=[[listener]])
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/{guard.token}/"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


@contextmanager
def reviewing(*places, index=None):
    application = Application(Library(places), index, "no captioner")
    with application, running(Guard(application.routes())) as address:
        yield address


def fetch(url, method="GET", value=None, **headers):
    """The status and the body."""
    body = None if value is None else json.dumps(value).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, body, headers, method=method)) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read()


def page_data(url):
    html = fetch(url)[1].decode()
    return json.loads(html.partition('<script id="data" type="application/json">')[2].partition("</script>")[0])


def film_page(address, number=0):
    return address + page_data(address)["films"][number]["page"]
