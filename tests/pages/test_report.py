"""The report of a film's scenes, opened from disk in Chromium."""

import json
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from playwright.sync_api import expect

import scenessl
from scenessl.core.timecode import Timecode
from scenessl.core.timeline import Source
from scenessl.exporting.report import video_urls
from scenessl.store.media import find_video
from tests import media
from tests.pages.films import CLOSE_CALLS, NAME, SCENE_STARTS, SHOTS


def open_report(page, result):
    page.goto(result.with_suffix(".html").as_uri())
    page.wait_for_selector("#screen.ready")
    return page


@pytest.fixture
def report(page, original_film):
    return open_report(page, original_film)


def save(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def shot(number):
    return f".shot[data-shot='{number}']"


def scene_starts(page):
    return page.eval_on_selector_all(".scene", "scenes => scenes.map((scene) => Number(scene.dataset.shot))")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def expect_frame(page, number):
    expect(page.locator("#frame")).to_have_text(f"frame {number}")
    page.wait_for_function(f"Math.floor(25 * video.currentTime) === {number}")


def test_corrections_reach_export(report, tmp_path):
    expect(report.locator("h1")).to_have_text(NAME)
    expect(report.locator(".picture img")).to_have_count(SHOTS)
    report.click(f"{shot(3)} .split")
    report.dblclick(".scene[data-shot='20'] .merge")
    assert scene_starts(report) == [0, 3, 10, 30]
    report.fill(".scene[data-shot='3'] .title", "b <b>x</b>")
    press(report, "Enter")
    corrected = save(report, tmp_path)
    expect(report.locator("#message")).to_contain_text("Asked the browser to download")

    result = scenessl.read_result(corrected)
    assert result.corrected and result.scenes.start.tolist() == [0, 3, 10, 30]
    scenessl.export(corrected, tmp_path / "exports", ["vtt"])
    assert "00:00:03.000 --> 00:00:10.000\nb &lt;b&gt;x&lt;/b&gt;" in next(tmp_path.glob("exports/*.vtt")).read_text()


def test_an_edit_lands_on_the_shot_that_was_chosen_while_the_list_follows_playback(report):
    report.click(f"{shot(27)} .picture")
    report.wait_for_function("video.currentTime > 28")
    expect(report.locator(".playing")).not_to_have_attribute("data-shot", "27")
    report.click("#toggle")
    assert scene_starts(report) == [0, 10, 20, 27, 30]

    press(report, " ")
    report.wait_for_function("video.paused")
    report.focus(f"{shot(4)} .picture")
    press(report, "Tab", "b", ",")
    expect(report.locator("#frame")).to_have_text("frame 124")
    assert scene_starts(report) == [0, 5, 10, 20, 27, 30]

    press(report, " ")
    report.evaluate("video.currentTime = 38.2")
    expect(report.locator(shot(39))).to_contain_class("playing selected")


def test_the_list_scrolls_to_the_shot_that_is_playing(report):
    expect(report.locator(shot(36))).not_to_be_in_viewport()
    report.evaluate("video.currentTime = 35.5")
    press(report, " ")
    expect(report.locator(shot(36))).to_be_in_viewport()


def test_space_presses_the_button_that_has_the_focus(report):
    report.focus("#save")
    with report.expect_download():
        press(report, " ")
    assert report.evaluate("video.paused")


def test_the_timeline_seeks_and_undo_shows_what_it_changed(report):
    box = report.locator("#timeline").bounding_box()

    def point(seconds):
        return box["x"] + box["width"] * seconds / SHOTS, box["y"] + 20

    report.mouse.click(*point(33.05))
    expect(report.locator("#frame")).to_have_text("frame 825")
    report.mouse.down()
    report.mouse.move(*point(36.5))
    report.mouse.up()
    expect(report.locator("#position")).to_have_text("Scene 4 · shot 36")
    assert scene_starts(report) == SCENE_STARTS

    press(report, "b")
    report.mouse.click(*point(1.5))
    expect(report.locator(shot(36))).not_to_be_in_viewport()
    press(report, "Control+z")
    expect(report.locator("#message")).to_have_text("Undone: Start a scene at shot 36")
    expect(report.locator(f"{shot(36)}.selected")).to_be_in_viewport()
    assert scene_starts(report) == SCENE_STARTS
    report.click("#redo")
    assert scene_starts(report) == [*SCENE_STARTS, 36]


def test_the_timeline_zooms_to_single_cuts_of_a_long_film(page, tmp_path, planted):
    planted(tmp_path, "long", [10] * 100)
    (outcome,) = scenessl.segment(tmp_path / "features", tmp_path / "out", formats=["html"])
    page.goto(outcome.output.with_suffix(".html").as_uri())
    expect(page.locator("#notice")).to_contain_text("made from features")
    box = page.locator("#timeline").bounding_box()
    page.click(f"{shot(500)} .picture")
    press(page, *"+" * 8)
    found = set()
    for share in np.linspace(0.01, 0.99, 8):
        page.mouse.click(box["x"] + share * box["width"], box["y"] + 55)
        found.add(int(page.get_attribute(".selected", "data-shot")))
    assert 500 in found and 3 <= len(found) == max(found) - min(found) + 1 < 8


def test_cuts_are_added_moved_and_removed_by_the_frame(report, original_film, tmp_path):
    press(report, "ArrowDown", ">", ".", ".", ",")
    expect(report.locator("#frame")).to_have_text("frame 261")
    expect(report.locator("#timecode")).to_have_text("10:00:10:11")
    press(report, "c")
    expect(report.locator("#position")).to_have_text("Scene 2 · shot 11")
    expect(report.locator("#verdict")).to_have_text("This cut has no score.")
    press(report, "ArrowDown", ",", ",")
    expect(report.locator("#frame")).to_have_text("frame 498")
    press(report, "m")
    expect(report.locator("#extent")).to_have_text("frames 498 \u2013 524")
    press(report, "ArrowDown", "x")

    before, after = scenessl.read_result(original_film), scenessl.read_result(save(report, tmp_path))
    starts = sorted({*range(0, 1000, 25), 261, 498} - {500, 750})
    assert after.timeline.frames.tolist() == [list(pair) for pair in zip(starts, [*starts[1:], 1000])]
    np.testing.assert_allclose(after.timeline.seconds, after.timeline.frames / 25, atol=1e-6)
    assert after.timeline.frames[after.scenes.start, 0].tolist() == [0, 250, 498]
    for old, new in [
        (before.boundary_scores, after.boundary_scores),
        (before.evidence["colour"], after.evidence["colour"]),
    ]:
        assert new.tolist() == np.insert(np.delete(old, 29), 10, 0).tolist()


def test_finetune_evaluate_and_index_take_a_result_whose_cuts_were_changed(report, original_film, tmp_path, encoder):
    press(report, ">", "c", "ArrowDown", "ArrowRight", "x", "ArrowDown", "ArrowRight", ">", "c", ".", "c")
    expect(report.locator(".shot")).to_have_count(SHOTS + 2)
    corrected = save(report, tmp_path)
    scenessl.embed(original_film.parents[1] / f"{NAME}.mp4", tmp_path / "features", encoder)
    assert scenessl.finetune(tmp_path / "features", corrected, tmp_path / "head", steps=2).summary["validation"] == [
        NAME
    ]
    for found, truth in [(original_film, corrected), (corrected, original_film)]:
        assert scenessl.evaluate("scenes", found, truth)["miou"] == pytest.approx(1)
    scenessl.index(tmp_path / "features", output=tmp_path / "index", scenes=corrected)
    hits = scenessl.search(tmp_path / "index", shot=f"{NAME}:0", top=2 * SHOTS)
    assert sorted(hit.start for hit in hits) == scenessl.read_result(corrected).timeline.seconds[1:, 0].tolist()
    assert all(hit.scene == hit.start // 10 + 1 for hit in hits)


@pytest.mark.parametrize(
    ("fps", "first"), [("30000/1001", "00:59:58;00"), ("24000/1001", "23:59:50:00"), ("25/2", None)]
)
def test_the_timecode_is_that_of_the_exports(page, tmp_path, fps, first):
    source = Source(fps=fps, timecode=first)
    edges = np.array([0, 59, 60, 1859, 1860, 3658, 18041, 18042, 19842, 20000])
    frames = np.column_stack([edges[:-1], edges[1:]])
    timeline = scenessl.Timeline(len(frames), frames, source.seconds_at(frames), source)
    scenessl.write_result(tmp_path / "film.json", scenessl.Result(timeline))
    scenessl.export(tmp_path / "film.json", tmp_path, ["html"])
    page.goto((tmp_path / "film.html").as_uri())
    for frame in edges[:-1].tolist():
        expect(page.locator("#timecode")).to_have_text(Timecode.of(source).label(frame))
        press(page, "ArrowRight")


def test_a_draft_outlasts_the_page_and_a_corrected_file_can_be_opened(report, tmp_path):
    report.click(f"{shot(3)} .split")
    corrected = save(report, tmp_path)
    report.reload()
    expect(report.locator("#banner")).to_contain_text("This is your draft")
    assert scene_starts(report) == [0, 3, 10, 20, 30]
    report.click("text=Go back to the original")
    report.reload()
    assert scene_starts(report) == SCENE_STARTS
    expect(report.locator("#banner")).to_be_hidden()

    value = json.loads(corrected.read_text())
    (tmp_path / "other.json").write_text(json.dumps(value | {"source": {"signature": "0"}}))
    report.set_input_files("#open", tmp_path / "other.json")
    expect(report.locator("#banner")).to_contain_text("describes another video")
    value["scenes"][1]["location"] = "Harbour"
    corrected.write_text(json.dumps(value))
    report.set_input_files("#open", corrected)
    expect(report.locator(".scene")).to_have_count(5)
    assert json.loads(save(report, tmp_path).read_text())["scenes"][1]["location"] == "Harbour"


def test_a_draft_is_overwritten_by_no_other_tab_and_outlasts_the_page_being_made_again(context, film, tmp_path):
    first, second = (open_report(context.new_page(), film) for _ in range(2))
    first.click(f"{shot(3)} .split")
    expect(second.locator("#banner")).to_contain_text("edited in another tab")
    second.click(f"{shot(5)} .split")
    assert scene_starts(second) == SCENE_STARTS

    scenessl.write_result(film, replace(scenessl.read_result(film), settings="other options"))
    scenessl.export(film, film.parent, ["html"])
    first.reload()
    assert scene_starts(first) == SCENE_STARTS
    with first.expect_download() as download:
        first.click("text=Download the draft")
    assert scenessl.read_result(download.value.path()).scenes.start.tolist() == [0, 3, 10, 20, 30]


def test_the_keys_work_on_a_russian_keyboard(report):
    for key, code in [("ArrowRight", "ArrowRight"), ("\u0438", "KeyB"), ("\u044e", "Period")]:
        report.dispatch_event("body", "keydown", {"key": key, "code": code})
    expect_frame(report, 26)
    assert scene_starts(report) == [0, 1, 10, 20, 30]


def test_close_calls_are_counted_and_end_and_scores_are_explained(page, film):
    result = scenessl.read_result(film)
    # Someone has taken an unlikely cut for a boundary, and removed a likely one.
    scenes = type(result.scenes).from_boundaries(result.timeline, np.isin(np.arange(1, SHOTS), [5, 20]))
    scenessl.write_result(film, replace(result, scenes=scenes, corrected=True))
    scenessl.export(film, film.parent, ["html"])
    open_report(page, film)
    expect(page.locator("#doubtful")).to_have_text("Visit 2 close calls")
    for count, (number, score) in enumerate(CLOSE_CALLS.items(), 1):
        press(page, "n")
        expect(page.locator(".selected")).to_have_attribute("data-shot", str(number))
        expect(page.locator("#doubtful")).to_have_text(f"Close call {count} of 2")
        expect(page.locator("#verdict")).to_contain_text(f"Score {score}: the estimated chance")
    press(page, "n")
    expect(page.locator("#message")).to_have_text("That was the last close call.")
    page.click(f"{shot(10)} .picture")
    expect(page.locator("#reasons li")).to_have_text(["the shots' colours", "weather"])
    expect(page.locator("#reasons i")).to_have_class(["for", "against"])


def test_a_page_holds_no_absolute_path_and_finds_a_video_beside_it(report, original_film, tmp_path):
    video = original_film.parents[1] / f"{NAME}.mp4"
    text = original_film.with_suffix(".html").read_text()
    assert video.parent.name not in text and "file:/" not in text
    assert scenessl.read_result(save(report, tmp_path / "downloads")).source.path == str(video)

    sent = tmp_path / "colleague" / "inbox"
    sent.mkdir(parents=True)
    shutil.copy(video, sent)
    (sent / "page.html").write_text(text)
    open_report(report, sent / "page.html")
    assert find_video(scenessl.read_result(save(report, sent)).source, sent) == sent / video.name


def test_a_relative_path_that_spells_out_the_absolute_one_is_left_out(tmp_path):
    source = Source(str(Path(tmp_path.anchor, "clients", "acme", "film.mp4")), "0", display_size=[16, 9])
    assert "acme" not in str(video_urls(source, tmp_path))


def test_a_page_with_no_pictures_says_why(page, video, tmp_path):
    (outcome,) = scenessl.shots(video, tmp_path / "out")
    video.unlink()
    scenessl.export(outcome.output, tmp_path / "again", ["html"])
    page.goto((tmp_path / "again" / "film.html").as_uri())
    expect(page.locator("#notice")).to_contain_text("film.mp4 was not found")


def test_the_wrong_film_is_neither_found_nor_accepted(page, original_film, tmp_path):
    shutil.copy(original_film.with_suffix(".html"), tmp_path / "page.html")
    shorter = media.write(tmp_path / f"{NAME}.mp4", media.film())
    as_long = media.write(tmp_path / "as_long.mp4", media.film([5] * 8, seed=1), rate=1)
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.locator("#unplayable")).to_be_visible()
    expect(page.locator("#still")).to_be_visible()
    for wrong, cause in [(shorter, "it lasts 0:03, not 0:40"), (as_long, "its pictures differ")]:
        page.set_input_files("#locate", wrong)
        expect(page.locator("#banner")).to_contain_text(cause)
        expect(page.locator("#unplayable")).to_be_visible()
    page.set_input_files("#locate", original_film.parents[1] / f"{NAME}.mp4")
    expect(page.locator("#unplayable")).to_be_hidden()
    expect(page.locator("#another")).to_be_visible()


def test_a_shot_plays_from_its_start_from_a_server_without_ranges(page, original_film):
    handler = partial(SimpleHTTPRequestHandler, directory=original_film.parents[1])
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/out/{quote(NAME)}.html")
        page.wait_for_selector("#screen.ready")
        page.click(f"{shot(30)} .picture")
        page.wait_for_function("video.played.length")
        server.shutdown()
    assert page.evaluate("video.played.start(0)") == pytest.approx(30, abs=0.1)


def test_a_narrow_window_and_a_long_message_leave_the_player_and_save_on_screen(report, tmp_path):
    report.set_viewport_size({"width": 640, "height": 720})
    (tmp_path / ("long" * 60)).write_text("{")
    report.set_input_files("#open", tmp_path / ("long" * 60))
    expect(report.locator("#banner")).to_contain_text("was not opened")
    report.click(f"{shot(39)} .picture")
    for part in ("h1", "#save", "#video", "#toggle", shot(39)):
        expect(report.locator(part)).to_be_in_viewport(ratio=0.99)
    assert report.evaluate("document.documentElement.scrollWidth") == 640


def test_a_stretch_with_a_gap_between_its_shots_is_stepped_through_and_ends(page, tmp_path):
    video = media.write(tmp_path / "tape.mp4", media.shot(0, 150))
    (outcome,) = scenessl.shots(video, tmp_path, decoding=scenessl.Decoding(start=2, end=4))
    source, frames = scenessl.read_result(outcome.output).source, np.array([(50, 88), (91, 100)])
    timeline = scenessl.Timeline(2, frames, source.seconds_at(frames), source)
    scenessl.write_result(outcome.output, scenessl.Result(timeline))
    scenessl.export(outcome.output, tmp_path, ["html"])
    open_report(page, outcome.output)
    expect(page.locator("#totals")).to_have_text("2 shots · 0:02 \u2013 0:04")
    expect(page.locator(".picture img")).to_have_count(2)
    expect_frame(page, 50)
    press(page, "ArrowRight", ",", ",")
    expect_frame(page, 89)
    press(page, "c")
    expect(page.locator("#message")).to_have_text("This frame lies between two shots.")
    press(page, "m", " ")
    page.wait_for_function("video.paused && video.currentTime > 3.9")
    expect_frame(page, 99)
    assert scenessl.read_result(save(page, tmp_path)).timeline.frames.tolist() == [[50, 89], [89, 100]]


def test_a_title_outlasts_leaving_the_page_and_joining_a_scene_with_a_drafted_one(report, original_film, tmp_path):
    value = json.loads(original_film.read_text())
    value["scenes"][0] |= {"title": "Drafted", "title_generated": True}
    (tmp_path / "drafted.json").write_text(json.dumps(value))
    report.set_input_files("#open", tmp_path / "drafted.json")
    expect(report.locator(".title").first).to_have_value("Drafted")
    report.fill(".scene[data-shot='10'] .title", "Mine")
    report.reload()
    report.click(".scene[data-shot='10'] .merge")
    expect(report.locator(".title").first).to_have_value("Mine")

    value["scenes"][1]["start_frame"] = 275
    (tmp_path / "moved.json").write_text(json.dumps(value))
    report.set_input_files("#open", tmp_path / "moved.json")
    expect(report.locator("#banner")).to_contain_text("scene 2 disagrees with its shots")
