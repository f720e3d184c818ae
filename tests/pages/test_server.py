"""The server of `scenessl review`, without a browser. Every request goes to a server that the test has started."""

import http.client
import io
import json
import subprocess
import sys
import threading
from itertools import count, pairwise
from urllib.parse import urlsplit

import av
import numpy as np
import pytest
from starlette.responses import PlainTextResponse

import scenessl
from scenessl.exporting.report import pictures_in
from scenessl.reviewing import proxy
from scenessl.reviewing.library import Library
from scenessl.reviewing.serving import Guard
from scenessl.reviewing.titles import as_title
from tests.pages.films import NAME, SHOTS, fetch, film_page, page_data, reviewing, running, write_master


class Editor:
    """Saves as a page does."""

    def __init__(self, address):
        data = page_data(film_page(address))
        self.result, self.revision = data["result"], data["server"]["revision"]
        self.url = address + data["server"]["result"]

    def save(self, **fields):
        status, body = fetch(self.url, "PUT", {"revision": self.revision, "result": self.result | fields})
        if status == 200:
            self.revision = json.loads(body)["revision"]
        return status, body.decode()


def one_scene(title):
    return [{"start_shot": 0, "end_shot": SHOTS, "title": title}]


def test_requests_without_the_token_or_from_elsewhere_are_refused(serve, film):
    address = serve(film.parent)
    before, parts = film.read_bytes(), urlsplit(address)
    editor = Editor(address)
    edit = {"revision": editor.revision, "result": editor.result | {"scenes": one_scene("Changed")}}
    for url, method, value in [(address, "GET", None), (editor.url, "PUT", edit)]:
        for without in ("/", f"/{'x' * 32}/", f"{parts.path[:-2]}/", "/%C3%A9/"):
            assert fetch(url.replace(parts.path, without), method, value)[0] == 403
        for origin in ("https://example.org", "http://127.0.0.1:1", "null"):
            assert fetch(url, method, value, Origin=origin)[0] == 403
        for host in ("example.org", f"localhost.example.org:{parts.port}"):
            assert fetch(url, method, value, Host=host)[0] == 403
    assert film.read_bytes() == before
    assert fetch(editor.url, "PUT", edit, Origin=f"http://{parts.netloc}")[0] == 200


def test_the_address_that_a_browser_is_started_with_works_once():
    guard = Guard(PlainTextResponse("inside"))
    ticket = guard.ticket
    with running(guard) as address:
        launch = address.replace(f"{guard.token}/", ticket)
        assert [fetch(url)[0] for url in (launch, launch, address)] == [200, 403, 200]


def test_only_the_videos_that_results_name_are_served(serve, film, tmp_path):
    secret = tmp_path / "secret.mp4"
    secret.write_text("not for the browser")
    address = serve(film.parent)
    editor = Editor(address)
    video = editor.url.replace("/result", "/video")
    paths = [
        "../secret.mp4",
        "films/../../secret.mp4",
        "films/..%2Fsecret.mp4/video",
        f"film?film={secret}",
        film.name[-5:],
    ]
    for path in paths:
        assert fetch(address + path)[0] == 404
    assert editor.save(video=secret.name, source=editor.result["source"] | {"path": str(secret)})[0] == 200
    assert fetch(video, Range="bytes=4-7") == (206, b"ftyp")

    (tmp_path / f"{NAME}.mp4").unlink()
    pointing = editor.result["source"] | {"path": str(secret), "relative_path": "../secret.mp4", "signature": "0"}
    film.write_text(json.dumps(editor.result | {"video": secret.name, "source": pointing}))
    assert "was not found" in fetch(film_page(address))[1].decode()
    assert fetch(video)[0] == 400


def test_a_wrong_or_outdated_edit_changes_nothing(serve, film):
    address = serve(film)
    editor, stale = Editor(address), Editor(address)
    assert editor.save(scenes=one_scene("First"))[0] == 200
    before = film.read_bytes()
    assert stale.save(scenes=one_scene("Second"))[0] == 409
    status, message = editor.save(scenes=[{"start_shot": 0, "end_shot": 99}])
    assert status == 400 and "scene 0 covers shots 0 to 99" in message
    assert fetch(editor.url, "PUT", [])[0] == 400
    assert film.read_bytes() == before


def test_the_exports_beside_a_result_follow_its_edits(film):
    scenessl.export(film, film.parent, ["thumbnails"])
    source = scenessl.read_result(film).source
    before = pictures_in(film.with_suffix(".html").read_text(), source)
    with reviewing(film) as address:
        assert Editor(address).save(scenes=one_scene("All of it"))[0] == 200
    (thumbnail,) = film.with_suffix(".thumbnails").glob("*.jpg")
    assert b"All of it" in thumbnail.read_bytes()
    assert len(film.with_suffix(".csv").read_text().splitlines()) == 2
    page = film.with_suffix(".html").read_text()
    assert "All of it" in page and len(before) == SHOTS and pictures_in(page, source) == before


def test_the_library_lists_results_and_says_which_cannot_be_read(film):
    folder = film.parent
    (folder / "settings.json").write_text('{"segments": [1]}')
    (folder / "deep").mkdir()
    (folder / "deep" / "cut short.json").write_text(film.read_text()[:500])
    (folder / "notepad.JSON").write_text(film.read_text(), "utf-16")
    listed = {found.name: summary for found, summary in Library([folder, film]).summaries()}
    assert list(listed) == [NAME, "notepad", "cut short"]
    assert listed[NAME].contents == listed["notepad"].contents == "4 scenes · 40 shots"
    assert "cannot be read as a result" in listed["cut short"].fault
    with pytest.raises(scenessl.InputError, match="holds no result"):
        scenessl.review(folder / ".scenessl-videos", browser=False)


def test_killing_the_server_loses_no_edit_that_it_confirmed(film):
    command = [sys.executable, "-m", "scenessl", "review", film, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[2]
            assert address.startswith("http://127.0.0.1:")
            editor, confirmed = Editor(address), None
            with pytest.raises((OSError, http.client.HTTPException)):
                for number in count():
                    assert editor.save(scenes=one_scene(str(number)))[0] == 200
                    confirmed = number
                    if number == 3:
                        threading.Timer(0.05, server.kill).start()
        finally:
            server.kill()
    assert int(scenessl.read_result(film).scenes.titles[0].text) in (confirmed, confirmed + 1)


def test_the_pieces_of_a_proxy_join_without_a_gap_or_a_click(tmp_path):
    ((film, _),) = Library([write_master(tmp_path)]).summaries()
    found, proxies = film.found_video(), proxy.Proxies()
    assert not proxy.browser_can_play(found)
    # In this order some come from a conversion that goes on, and some from one that has to seek.
    pieces = {number: proxies.piece(found, number) for number in (5, 6, 7, 0, 1, 2, 4, 3)}
    spans, sound_packets = [], []
    for number in range(8):
        with av.open(io.BytesIO(pieces[number])) as piece:
            packets = [packet for packet in piece.demux() if packet.size]
            pictures = [packet for packet in packets if packet.stream.type == "video"]
            assert pictures[0].is_keyframe
            spans += [np.array([one.pts, one.pts + one.duration]) * float(one.time_base) for one in pictures]
            sound_packets += [av.Packet(bytes(packet)) for packet in packets if packet.stream.type == "audio"]
            configuration = piece.streams.audio[0].codec_context.extradata
    assert spans[0][0] == 0 and spans[-1][1] == pytest.approx(8)
    assert all(before[1] == pytest.approx(after[0]) for before, after in pairwise(spans))

    decoder = av.CodecContext.create("aac", "r")
    decoder.extradata = configuration
    heard = np.concatenate([frame.to_ndarray()[0] for packet in sound_packets for frame in decoder.decode(packet)])
    middle = np.arange(4800, 8 * 48000 - 4800)
    tone = np.sin(2 * np.pi * 440 * middle / 48000)
    loudness = 2 * np.mean(heard[middle] * tone)
    assert loudness > 0.3 and np.abs(heard[middle] - loudness * tone).max() < 0.08


def test_a_title_is_one_short_line():
    assert as_title("- Where is\nthe  boat?") == "Where is the boat?"
    assert as_title("word " * 40) == "word " * 13 + "word…"
