"""Times `scenessl review` in Chromium, on generated results and videos.

    python -m tools.benchmarks.review

It needs Chromium on the PATH, and about 1 GB in the temporary folder.
"""

import argparse
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from playwright.sync_api import Page, sync_playwright

import scenessl
from scenessl.core.segments import Segments
from scenessl.core.timeline import Source
from scenessl.exporting.report import to_html
from scenessl.runtime.files import signature
from scenessl.runtime.images import encode_jpeg, resize
from scenessl.store.results import result_json
from tools.measuring import SCENESSL, machine, table

FPS, SAMPLE_RATE = 25, 16000
SHOTS, SHOTS_IN_A_SCENE = 2000, 10
REPEATS = 7
# From a key being pressed until the screen has been drawn with its edit.
EDIT = """(key) => new Promise((resolve) => {
  const start = performance.now();
  const pressed = { key: key.at(-1), ctrlKey: key.length > 1, bubbles: true };
  document.body.dispatchEvent(new KeyboardEvent("keydown", pressed));
  requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - start) / 1000)));
})"""

Row = tuple[str, str, float | str]


def blobs(seed: int, width: int, height: int, across: int) -> np.ndarray:
    coarse = np.random.default_rng(seed).integers(0, 256, (across * 9 // 16, across, 3), np.uint8)
    return resize(coarse, width, height)


def write_prores(path: Path, width: int, height: int, seconds: int, detail: int) -> Source:
    """One picture and one second of silence, each encoded once and repeated."""
    with av.open(str(path), "w") as container:
        pictures = container.add_stream("prores_ks", FPS, width=width, height=height, pix_fmt="yuv422p10le")
        sound = container.add_stream("pcm_s16le", SAMPLE_RATE, layout="mono")
        frame = av.VideoFrame.from_ndarray(blobs(0, width, height, detail), "rgb24")
        (picture,) = map(bytes, [*pictures.encode(frame), *pictures.encode()])

        def put(content: bytes, stream: av.stream.Stream, start: int, length: int, rate: int) -> None:
            packet = av.Packet(content)
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, rate), True
            packet.pts, packet.dts, packet.duration = start, start, length
            container.mux(packet)

        for second in range(seconds):
            put(bytes(2 * SAMPLE_RATE), sound, second * SAMPLE_RATE, SAMPLE_RATE, SAMPLE_RATE)
            for number in range(second * FPS, (second + 1) * FPS):
                put(picture, pictures, number, 1, FPS)
    return Source(str(path), signature(path), str(FPS), [width, height], [0, 0, width, height], duration=seconds)


def write_film(path: Path, source: Source, shots: int) -> None:
    """A result with scores, evidence and scenes, and its report."""
    edges = np.linspace(0, (source.duration or 0) * FPS, shots + 1).astype(int)
    frames = np.column_stack([edges[:-1], edges[1:]])
    timeline = scenessl.Timeline(shots, frames, frames / FPS, source)
    random = np.random.default_rng(0)
    scenes = Segments.from_boundaries(timeline, np.arange(1, shots) % SHOTS_IN_A_SCENE == 0)
    evidence = {kind: random.normal(size=shots - 1) for kind in ("picture", "colour", "sound", "blank", "speech")}
    result = scenessl.Result(timeline, random.random(shots - 1), scenes, evidence=evidence)
    scenessl.write_result(path, result)
    jpegs = (encode_jpeg(blobs(shot, 192, 108, 16), 72) for shot in range(shots))
    path.with_suffix(".html").write_text(to_html(path.stem, result_json(result), source, jpegs, path.parent), "utf-8")


@contextmanager
def reviewing(place: Path) -> Iterator[str]:
    command = [*SCENESSL, "review", str(place), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[2]
        finally:
            server.terminate()


def library_rows(page: Page, film: Path, count: int) -> Iterator[Row]:
    folder = film.parent / "library"
    folder.mkdir()
    for number in range(count):
        shutil.copy(film, folder / f"film {number:04}.json")
    start = time.perf_counter()
    with reviewing(folder) as address:
        yield f"Start the command on {count:,} films of {SHOTS:,} shots", "", time.perf_counter() - start
        start = time.perf_counter()
        page.goto(address, wait_until="domcontentloaded")
        page.locator(".film").nth(count - 1).wait_for()
        yield "List them", "1", time.perf_counter() - start
        page.goto("about:blank")
    shutil.rmtree(folder)


def open_film(page: Page, address: str) -> float:
    """Returns when its link was clicked."""
    page.goto(address)
    start = time.perf_counter()
    page.click(".film")
    return start


def playing_rows(page: Page, film: Path, name: str, shot: int) -> Iterator[Row]:
    with reviewing(film) as address:
        start = open_film(page, address)
        page.wait_for_selector("#screen.ready")
        page.keyboard.press(" ")
        page.wait_for_function("video.currentTime > 0.05")
        yield f"Open {name} and start playing", "3", time.perf_counter() - start
        start = time.perf_counter()
        page.click(f".shot[data-shot='{shot}'] .picture")
        page.wait_for_function("video.played.length > 1 && !video.seeking")
        yield "Play from a late shot of it", "3", time.perf_counter() - start
        page.goto("about:blank")


def editing_rows(page: Page, film: Path) -> Iterator[Row]:
    edits = {"Start a scene": "b", "Add a cut": "c", "Remove a cut": "x", "Undo": "ctrl+z"}
    seconds: dict[str, list[float]] = {name: [] for name in [*edits, "saved"]}
    with reviewing(film) as address:
        open_film(page, address)
        page.wait_for_selector("#screen.ready")
        for _ in range(REPEATS):
            for key in ("ArrowDown", "ArrowRight", ">"):
                page.keyboard.press(key)
            page.wait_for_function("!video.seeking")
            page.wait_for_timeout(1000)
            for name, key in edits.items():
                start = time.perf_counter()
                seconds[name].append(page.evaluate(EDIT, key))
                page.wait_for_function("document.getElementById('status').textContent === 'Saved'")
                seconds["saved"].append(time.perf_counter() - start)
        page.goto("about:blank")
    assert len(scenessl.read_result(film).timeline) == SHOTS + REPEATS, "the edits were not made"
    for name in edits:
        yield (
            f"{name}, in a film of {SHOTS:,} shots, until it is shown",
            "0.1",
            f"{statistics.median(seconds[name]):.3f}",
        )
    yield "Any of these, until it is saved", "", statistics.median(seconds["saved"])


def rows(page: Page, folder: Path, films: int) -> Iterator[Row]:
    long, large = folder / "long.json", folder / "large.json"
    write_film(long, write_prores(folder / "long.mov", 160, 90, 3600, detail=2), SHOTS)
    yield from library_rows(page, long, films)
    yield from playing_rows(page, long, f"an hour of ProRes at 160 by 90, in {SHOTS:,} shots,", SHOTS - 50)
    yield from editing_rows(page, long)
    (folder / "long.mov").unlink()
    write_film(large, write_prores(folder / "large.mov", 1920, 1080, 20, detail=480), 10)
    yield from playing_rows(page, large, "20 s of ProRes at 1920 by 1080", 8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--films", type=int, default=1000)
    films = parser.parse_args().films
    print(machine())
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        table(["Work", "Target, seconds", "Seconds"], rows(page, Path(folder), films))


if __name__ == "__main__":
    main()
