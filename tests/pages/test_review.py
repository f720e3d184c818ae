"""The main flows of `scenessl review`, in Chromium."""

import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

import scenessl
from scenessl.commands import search_media
from scenessl.encoder import captions
from scenessl.exporting.formats import TEXT_FORMATS
from tests import media
from tests.pages.films import NAME, NUMBER_ON_SCREEN, SCENE_STARTS, film_page, write_master
from tests.pages.test_report import press, scene_starts, shot

SUBTITLES = """1
00:00:01,000 --> 00:00:02,000
Yes.

2
00:00:03,000 --> 00:00:04,000
<i>The lighthouse keeper is missing.</i>

3
00:00:21,000 --> 00:00:22,000
[thunder]

4
00:00:31,200 --> 00:00:31,800
Bring the boat round!
"""


def open_film(page, address):
    page.goto(film_page(address))
    page.wait_for_selector("#screen.ready")
    return page


def saved(page, result):
    expect(page.locator("#status")).to_have_text("Saved")
    return scenessl.read_result(result)


def expect_frame(page, number):
    expect(page.locator("#frame")).to_have_text(f"frame {number}")
    page.wait_for_function(f"{NUMBER_ON_SCREEN} === {number}")


def test_a_film_is_corrected_undone_reviewed_and_exported(page, serve, film):
    shutil.copy(film, film.with_name("other.json"))
    page.goto(serve(film.parent))
    expect(page.locator("#totals")).to_have_text("0 of 2 films reviewed")
    page.fill("#filter", "ÉTÉ")
    expect(page.locator(".film b")).to_have_text([NAME])
    page.click(".film")
    page.wait_for_selector("#screen.ready")
    assert page.evaluate("video.src").endswith("/video")

    page.click(f"{shot(3)} .split")
    assert saved(page, film).scenes.start.tolist() == [0, 3, 10, 20, 30]
    press(page, "Control+z")
    undone = saved(page, film)
    assert undone.scenes.start.tolist() == SCENE_STARTS and not undone.corrected

    press(page, "ArrowDown", "t")
    page.keyboard.type("Breakfast")
    press(page, "Enter", ">", "c")
    expect(page.locator(".picture img[src*='picture?at=']")).to_have_js_property("naturalHeight", 108)
    page.check("#reviewed")
    page.click("#exports summary")
    with page.expect_download() as download:
        page.click("[data-file$='.edl']")
    result = saved(page, film)
    assert result.reviewed and result.scenes.titles[1].text == "Breakfast" and result.timeline.frames[11, 0] == 260
    assert download.value.path().read_bytes().decode() == TEXT_FORMATS["edl"][1](result)

    page.click("#exports summary")
    page.check("#by-shot")
    with page.expect_download() as download:
        page.click("[data-file$='.edl']")
    assert download.value.path().read_bytes().decode() == TEXT_FORMATS["edl"][1](result, "shots")

    page.click("text=Library")
    expect(page.locator(".film .badge")).to_have_text(["reviewed", "to review"])
    page.select_option("#state", "waiting")
    expect(page.locator(".film b")).to_have_text(["other"])


def test_the_library_follows_links_and_notices_edits_by_hand(page, serve, film, tmp_path):
    value = json.loads(film.read_text())
    value["scenes"][0]["title"] = "Typed"
    film.with_name("titled.json").write_text(json.dumps(value))
    value["scenes"][1]["start"] = 10.5
    film.with_name("wrong.json").write_text(json.dumps(value))
    (tmp_path / "library").mkdir()
    for link, target in [("drive", film.parent), ("loop", tmp_path / "library")]:
        (tmp_path / "library" / link).symlink_to(target)
    page.goto(serve(tmp_path / "library"))
    expect(page.locator(".film .badge")).to_have_text(["to review", "corrected", "unreadable"])


def test_two_tabs_cannot_overwrite_each_other(context, serve, film):
    address = serve(film)
    first, second = (open_film(context.new_page(), address) for _ in range(2))
    first.click(f"{shot(3)} .split")
    saved(first, film)
    second.click(f"{shot(5)} .split")
    expect(second.locator("#banner")).to_contain_text("your last change was not saved")
    expect(second.locator("#status")).to_have_text("Not saved")
    assert scenessl.read_result(film).scenes.start.tolist() == [0, 3, 10, 20, 30]
    with second.expect_navigation():
        second.click("text=Reload")
    assert scene_starts(second) == [0, 3, 10, 20, 30]


def test_an_edit_that_the_server_missed_is_sent_again(page, serve, film):
    open_film(page, serve(film))
    page.clock.install()
    page.route("**/result", lambda route: route.abort(), times=1)
    page.click(f"{shot(3)} .split")
    expect(page.locator("#banner")).to_contain_text("Not saved")
    page.clock.fast_forward(3000)
    assert saved(page, film).scenes.start.tolist() == [0, 3, 10, 20, 30]


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "options"),
    [("master.mov", "prores_ks", "yuv422p10le", {}), ("master.mxf", "mpeg2video", "yuv422p", {"sound": None})],
)
def test_a_master_plays_and_steps_by_the_frame(page, serve, tmp_path, name, codec, pixels, options):
    open_film(page, serve(write_master(tmp_path, name, codec, pixels, **options)))
    press(page, "ArrowRight")
    # Frame 102 is on screen where one piece of the proxy ends and the next begins.
    for keys, number in [("", 100), ("..", 102), (".", 103), (",,,,", 99), (">" * 9, 189)]:
        press(page, *keys)
        expect_frame(page, number)
    press(page, " ")
    page.wait_for_function("video.ended")
    press(page, "ArrowLeft", " ")
    page.wait_for_function("video.currentTime > 1.2")
    assert page.evaluate("video.webkitAudioDecodedByteCount > 0") == ("sound" not in options)


def test_a_cut_at_a_varying_frame_rate_gets_its_true_time(page, serve, tmp_path):
    times = np.cumsum([0, *np.random.default_rng(0).choice([0.02, 0.06], 199)])
    result = write_master(tmp_path, "phone.mp4", "libx264", "yuv420p", times=times, sound=None)
    open_film(page, serve(result))
    press(page, ">", ">", ".")
    expect_frame(page, 21)
    press(page, "c")
    timeline = saved(page, result).timeline
    assert timeline.frames[1, 0] == 21 and timeline.seconds[1, 0] == pytest.approx(times[21], abs=1e-5)


def test_a_step_from_the_middle_of_an_uneven_shot_is_one_frame_and_a_cut_there_is_saved(page, serve, tmp_path):
    # The second shot's frames come slowly and then quickly, yet it starts within half a frame of its due time.
    times = np.interp(np.arange(200), [0, 99, 100, 140, 199], [0, 3.96, 4.016, 6.23, 7.96])
    result = write_master(tmp_path, "phone.mp4", "libx264", "yuv420p", times=times, sound=None)
    assert "steady" in json.loads(result.read_text())["checksum"]
    page.goto(f"{film_page(serve(result))}&at={times[138] + 0.01}")
    expect_frame(page, 138)
    press(page, ".")
    expect_frame(page, 139)
    press(page, "c")
    timeline = saved(page, result).timeline
    assert timeline.frames[2, 0] == 139 and timeline.seconds[2, 0] == pytest.approx(times[139], abs=1e-3)


def test_titles_are_drafted_on_request_and_marked_until_changed(page, serve, film, monkeypatch):
    open_film(page, serve(film))

    def draft(way):
        page.click("summary:has-text('Draft titles')")
        page.click(f"[data-titles={way}]")

    def titles():
        return {scene: (title.text, title.generated) for scene, title in saved(page, film).scenes.titles.items()}

    draft("subtitles")
    expect(page.locator("#banner")).to_contain_text("has no subtitles")
    (film.parents[1] / f"{NAME}.srt").write_text(SUBTITLES)
    draft("subtitles")
    expect(page.locator(".heading .badge:visible")).to_have_count(2)
    assert titles() == {0: ("The lighthouse keeper is missing", True), 3: ("Bring the boat round!", True)}

    middles = media.film([25] * 40)[12::25]

    class Captioner:
        """Says which scene each picture is from."""

        def __init__(self, name):
            assert name == "no captioner"

        def describe(self, images):
            shots = [np.argmin([media.difference(image, middle) for middle in middles]) for image in images]
            return [f"In this image we can see a view of scene {number // 10}. It is" for number in shots]

    monkeypatch.setattr(captions, "Captioner", Captioner)
    page.locator(".title").first.fill("Mine")
    draft("pictures")
    expect(page.locator(".heading .badge:visible")).to_have_count(3)
    assert titles() == {0: ("Mine", False)} | {scene: (f"A view of scene {scene}", True) for scene in (1, 2, 3)}


def test_an_index_is_searched_by_a_shot_by_words_and_by_what_is_said(page, serve, film, siglip, monkeypatch):
    video = film.parents[1] / f"{NAME}.mp4"
    video.with_suffix(".srt").write_text(SUBTITLES)
    scenessl.embed(video, film.parent / "features", siglip)
    scenessl.index(film.parent / "features", output=film.parent / "index")
    loads, load = [], search_media.QueryEncoder
    monkeypatch.setattr(search_media, "QueryEncoder", lambda *arguments: loads.append(1) or load(*arguments))
    open_film(page, serve(film, index=film.parent / "index"))
    # With this cut, the shots are no longer numbered as the index has them.
    press(page, ".", "c", "ArrowDown")
    saved(page, film)
    with page.expect_popup() as popup:
        page.click("#similar")
    sheet = popup.value
    expected = scenessl.search(film.parent / "index", shot=f"{NAME}:10", top=40)
    expect(sheet.locator(".picture img")).to_have_count(len(expected))
    expect(sheet.locator(".query img")).to_have_js_property("naturalHeight", 108)
    expect(sheet.locator("#position")).to_contain_text(expected[0].start_timecode)

    for way, words in [("text", "red"), ("text", "hill"), ("said", "boat")]:
        sheet.fill("[name=words]", words)
        sheet.select_option("[name=by]", way)
        sheet.click("button:text('Search')")
        expect(sheet.locator("h2")).to_have_text(words)
    assert loads == [1]
    expect(sheet.locator(".shot q")).to_have_text(["Bring the boat round!"])
    sheet.click("text=Open in its film")
    expect(sheet.locator("#extent")).to_have_text("frames 775 \u2013 799")
