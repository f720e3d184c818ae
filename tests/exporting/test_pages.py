"""The HTML pages, in a real browser."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import scenessl
from scenessl.core.timeline import Source
from scenessl.exporting.report import video_urls
from scenessl.store.media import find_video
from tests import media

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(BROWSER is None, reason="needs Chromium on the PATH")
NAME = "<img src=x onerror=alert(1)> été #1 & 100%"


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page()
        faults = []
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: request.url.startswith("http") and faults.append(request))
        yield page
        assert faults == []


@pytest.fixture
def film(tmp_path):
    return media.write(tmp_path / f"{NAME}.mp4", media.film([25] * 12))


def save(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def test_corrections_reach_export_and_finetune(page, tmp_path, film, encoder):
    (outcome,) = scenessl.segment(film, tmp_path / "out", encoder, scenes=2)
    removed = json.loads(outcome.output.read_text())["scenes"][1]["start_shot"]
    added = [shot for shot in (2, 5, 7, 10) if shot != removed]
    page.goto(outcome.output.with_suffix(".html").as_uri())
    expect(page.locator("h1")).to_have_text(NAME)
    expect(page.locator(".picture img")).to_have_count(12)
    for shot in added:
        page.click(f".shot[data-shot='{shot}'] .split")
    page.click(f".scene[data-shot='{removed}'] .merge")
    page.keyboard.press("Control+z")
    expect(page.locator(".scene")).to_have_count(len(added) + 2)
    page.click("#redo")
    expect(page.locator("#status")).to_have_text(f"{len(added) + 1} unsaved changes")
    corrected = save(page, tmp_path)

    scenessl.export(corrected, tmp_path / "exports", ["csv"])
    rows = np.loadtxt(next((tmp_path / "exports").glob("*.csv")), delimiter=",", skiprows=1, usecols=1)
    assert rows.tolist() == [0, *added]
    scenessl.embed(film, tmp_path / "features", encoder)
    head = scenessl.finetune(tmp_path / "features", corrected, tmp_path / "head", steps=2)
    assert head.summary["validation"] == [NAME]


def test_a_shot_plays_from_its_start_and_a_moved_video_is_asked_for(page, tmp_path, film, encoder):
    (outcome,) = scenessl.segment(film, tmp_path / "out", encoder)
    page.goto(outcome.output.with_suffix(".html").as_uri())
    page.evaluate("video.addEventListener('play', () => (window.began = video.currentTime))")
    page.click(".shot[data-shot='7'] .picture")
    assert page.wait_for_function("window.began").json_value() == pytest.approx(7, abs=0.3)
    expect(page.locator(".shot[data-shot='8']")).to_have_class("shot current")
    film.rename(moved := tmp_path / "moved.mp4")
    page.reload()
    expect(page.locator("#still")).to_be_visible()
    page.set_input_files("#locate", moved)
    page.wait_for_function("video.videoWidth === 160")
    expect(page.locator("#unplayable")).to_be_hidden()


def test_the_timeline_zooms_to_single_cuts_of_a_long_film(page, tmp_path, planted):
    planted(tmp_path, "long", [10] * 200)
    (outcome,) = scenessl.segment(tmp_path / "features", tmp_path / "out", formats=["html"])
    before = scenessl.read_result(outcome.output).scenes.boundaries()
    page.goto(outcome.output.with_suffix(".html").as_uri())
    box = page.locator("#timeline").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 30)
    page.mouse.wheel(0, -1800)
    page.wait_for_function("timeline.to - timeline.from < 200")
    shot = page.evaluate("lastAtMost(film.edges, (timeline.from + timeline.to) / 2)")
    page.mouse.click(box["x"] + page.evaluate(f"timeline.x(film.edges[{shot}])"), box["y"] + 30)
    after = scenessl.read_result(save(page, tmp_path)).scenes.boundaries()
    assert np.flatnonzero(before != after).tolist() == [shot - 1]


def test_a_contact_sheet_plays_a_hit_to_its_end(page, tmp_path, film, encoder):
    scenessl.embed(film, tmp_path / "features", encoder)
    scenessl.index(tmp_path / "features", output=tmp_path / "index")
    hits = scenessl.search(tmp_path / "index", shot=f"{NAME}:0", top=11, output=tmp_path / "sheet.html")
    page.goto((tmp_path / "sheet.html").as_uri())
    expect(page.locator("h2")).to_have_text(f"{NAME}:0")
    expect(page.locator(".picture img")).to_have_count(11)
    page.locator(".picture").nth([hit.shot for hit in hits].index(4)).click()
    page.wait_for_function("video.paused && video.currentTime > 4.5 && video.currentTime < 6")


def test_the_page_of_actions_shows_levels_scores_and_names_as_text(page, tmp_path, film, encoder):
    (outcome,) = scenessl.cluster_actions(film, tmp_path / "out", 3, encoder=encoder)
    page.goto(outcome.output.with_suffix(".html").as_uri())
    expect(page.locator("h2")).to_have_text(["Action 0", "Action 1", "Action 2"])
    value = json.loads(outcome.output.read_text())
    expect(page.locator(".picture img")).to_have_count(len(value["segments"]))
    page.select_option("#level", index=1)
    expect(page.locator("h2")).to_have_count(value["level_sizes"][0])

    value["segments"] = [
        {"start": start, "end": start + 3, "label": label, "score": score}
        for start, label, score in [(1, "run", 0.2), (2, f"</script>{NAME}", 0.9)]
    ]
    outcome.output.write_text(json.dumps(value | {"levels": []}))
    scenessl.export(outcome.output, tmp_path / "again", ["html"])
    page.goto(next((tmp_path / "again").glob("*.html")).as_uri())
    expect(page.locator("h2")).to_have_count(2)
    page.locator("#count").fill("1")
    expect(page.locator("h2")).to_have_text([f"</script>{NAME}"])
    page.click(".picture")
    assert page.evaluate("timeline.playhead") >= 2


def test_a_page_holds_no_absolute_path_and_finds_a_video_beside_it(page, tmp_path, film):
    (outcome,) = scenessl.shots(film, tmp_path / "out", formats=["html"])
    text = outcome.output.with_suffix(".html").read_text()
    assert tmp_path.name not in text and "file:" not in text.replace('"file:"', "")
    page.goto(outcome.output.with_suffix(".html").as_uri())
    page.wait_for_function("video.videoWidth === 160")
    assert scenessl.read_result(save(page, tmp_path / "downloads")).source.path == str(film)

    sent = tmp_path / "colleague" / "inbox"
    sent.mkdir(parents=True)
    film.rename(sent / film.name)
    (sent / "page.html").write_text(text)
    page.goto((sent / "page.html").as_uri())
    page.wait_for_function("video.videoWidth === 160")
    assert find_video(scenessl.read_result(save(page, sent)).source, sent) == sent / film.name


def test_a_relative_path_that_spells_out_the_absolute_one_is_left_out(tmp_path):
    source = Source(str(Path(tmp_path.anchor, "clients", "acme", "film.mp4")), "0", display_size=[16, 9])
    assert video_urls(source, tmp_path)["urls"] == ["film.mp4", "../film.mp4"]


def test_a_page_with_no_pictures_says_why(page, tmp_path, film, planted):
    (outcome,) = scenessl.shots(film, tmp_path / "out")
    film.unlink()
    scenessl.export(outcome.output, tmp_path / "again", ["html"])
    page.goto(next((tmp_path / "again").glob("*.html")).as_uri())
    expect(page.locator("#notice")).to_contain_text(f"{film.name} was not found")
    planted(tmp_path, "other", [3, 3])
    (outcome,) = scenessl.segment(tmp_path / "features", tmp_path / "out", formats=["html"])
    page.goto(outcome.output.with_suffix(".html").as_uri())
    expect(page.locator("#notice")).to_contain_text("made from features")
