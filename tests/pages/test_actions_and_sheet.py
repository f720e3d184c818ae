"""The page of actions and the contact sheet, opened from disk in Chromium."""

from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

import scenessl
from scenessl.core.hits import Hit
from scenessl.exporting.rendering import render
from scenessl.exporting.report import thumbnail_url, video_urls
from scenessl.runtime.images import encode_jpeg
from tests import media
from tests.pages.films import NAME
from tests.pages.test_report import open_report, press, save

# Notes what is written on canvases.
SPY = """window.written = new Set();
const fillText = CanvasRenderingContext2D.prototype.fillText;
CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
  written.add(text);
  fillText.call(this, text, ...place);
};"""


def spans(labels, seconds, scores=None):
    seconds = np.array(seconds, float)
    return scenessl.Spans(labels, seconds, (25 * seconds).astype(int), scores and np.array(scores))


@pytest.fixture
def clusters(original_film):
    source = scenessl.read_result(original_film).source
    fine = spans(list(range(8)), [(start, start + 5) for start in range(0, 40, 5)])
    return scenessl.Actions("twfinch", source, 1000, 40.0, spans([0, 1, 0], [(0, 10), (10, 30), (30, 40)]), [fine])


def open_actions(page, folder, actions):
    scenessl.write_result(folder / "film.json", actions)
    scenessl.export(folder / "film.json", folder, ["html"])
    page.add_init_script(SPY)
    open_report(page, folder / "film.json")


def group_names(page):
    return page.eval_on_selector_all("section .title", "inputs => inputs.map((input) => input.value)")


def seek(page, seconds):
    box = page.locator("#timeline").bounding_box()
    gutter = 104
    page.mouse.click(box["x"] + gutter + (box["width"] - gutter) * (seconds + 0.02) / 40, box["y"] + box["height"] - 5)


def test_every_level_has_pictures_and_labelled_lanes_and_marks_what_plays(page, tmp_path, clusters):
    open_actions(page, tmp_path, clusters)
    assert group_names(page) == ["Action 0", "Action 1"]
    expect(page.locator(".picture img")).to_have_count(3)
    page.select_option("#level", index=1)
    expect(page.locator(".picture img")).to_have_count(8)
    page.wait_for_function("written.has('Action 7')")
    seek(page, 27)
    expect(page.locator(".playing .picture")).to_have_attribute("aria-label", "Play Action 5 from 0:25")
    page.click("#adopt")
    assert scenessl.read_actions(save(page, tmp_path)).segments.labels == list(range(8))


def test_actions_are_named_moved_split_removed_and_added(page, tmp_path, clusters):
    open_actions(page, tmp_path, clusters)
    page.locator("section .title").first.fill("wait")
    press(page, "Enter", "ArrowRight")
    expect(page.locator("#label")).to_have_value("Action 1")
    seek(page, 12)
    press(page, "i")
    seek(page, 20)
    press(page, "c", "x", "a")
    page.keyboard.type("jump")
    press(page, "Enter")
    segments = scenessl.read_actions(save(page, tmp_path)).segments
    assert segments.labels == ["wait", 1, "jump", "wait"]
    assert segments.frames.tolist() == [[0, 300], [300, 500], [500, 550], [750, 1000]]
    np.testing.assert_allclose(segments.seconds, segments.frames / 25)


def test_detections_are_shown_by_score_with_their_names_as_text(page, tmp_path, clusters):
    found = spans(["run", f"</script>{NAME}"], [(1, 4), (2, 5)], [0.2, 0.9])
    open_actions(page, tmp_path, replace(clusters, segments=found, levels=[]))
    assert group_names(page) == ["run", f"</script>{NAME}"]
    page.locator("#count").fill("1")
    assert group_names(page) == [f"</script>{NAME}"]


def test_a_contact_sheet_shows_its_query_and_stops_on_a_hits_last_frame(page, tmp_path, original_film):
    source = scenessl.read_result(original_film).source
    picture = thumbnail_url(encode_jpeg(media.film()[0]))
    hit = Hit(NAME, "film", 1, None, 1.0, 2.0, None, None, 0.5)
    data = {
        "queries": [[NAME, picture], ["nothing", None]],
        "hits": [vars(hit) | {"thumbnail": picture}],
        "videos": [["film", video_urls(source, tmp_path)]],
    }
    (tmp_path / "sheet.html").write_text(render("sheet.html", data=data))
    open_report(page, tmp_path / "sheet.html")
    expect(page.locator("h2")).to_have_text([NAME, "nothing"])
    expect(page.locator(".query img")).to_have_attribute("src", picture)
    page.click(".picture")
    page.wait_for_function("video.paused && !video.seeking && video.currentTime > 1.3")
    assert int(25 * page.evaluate("video.currentTime")) == 49
