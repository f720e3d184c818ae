"""Faults of release 0.2.0, each met through the commands that it had. The tests of each part go into the detail."""

import json
from fractions import Fraction

import av
import numpy as np
import pytest

import scenessl
from tests import media


def test_windows_do_not_replace_the_shots_of_an_index(tmp_path, video, encoder):
    scenessl.embed(video, tmp_path / "shots", encoder)
    scenessl.embed(video, tmp_path / "windows", encoder, stride=0.5)
    scenessl.index(tmp_path / "shots", output=tmp_path / "index")
    with pytest.raises(scenessl.MismatchError, match="has windows"):
        scenessl.index(tmp_path / "windows", output=tmp_path / "index")


def test_namesakes_are_neither_swapped_in_an_index_nor_scored_against_each_other(tmp_path, encoder):
    videos = []
    for seed, lengths in enumerate([(10, 20, 30), (30, 20, 10)]):
        (tmp_path / str(seed)).mkdir()
        videos.append(media.write(tmp_path / f"{seed}/movie.mp4", media.film(lengths, seed=seed)))
    first, second = scenessl.embed(videos, tmp_path / "features", encoder)
    (three_scenes,) = scenessl.segment(second.output.rename(tmp_path / "movie.npz"), tmp_path / "out", scenes=3)
    (one_scene,) = scenessl.segment(first.output, tmp_path / "out", scenes=1)
    scenessl.index(first.output, output=tmp_path / "index", scenes=tmp_path / "out")
    assert len({hit.scene for hit in scenessl.search(tmp_path / "index", shot="movie:1")}) == 1
    with pytest.raises(scenessl.MismatchError, match="another film"):
        scenessl.evaluate("scenes", one_scene.output, three_scenes.output)


def test_a_page_holds_no_absolute_path(tmp_path, video):
    scenessl.shots(video, tmp_path / "out", ["html"])
    assert tmp_path.name not in (tmp_path / "out/film.html").read_text()


def test_a_zeroed_stretch_of_an_index_is_found(tmp_path, planted):
    planted(tmp_path, "a", [50] * 100, dim=512)
    scenessl.index(tmp_path / "features", output=tmp_path / "index")
    with next(tmp_path.glob("index/*.faiss")).open("r+b") as file:
        file.seek(70_000)
        file.write(bytes(78_000))
    with pytest.raises(scenessl.InputError, match="damaged"):
        scenessl.search(tmp_path / "index", shot="a:1")


def test_features_that_are_all_zero_are_one_scene(tmp_path):
    edges = np.random.default_rng(0).lognormal(4, 1, 131).astype(int).clip(1).cumsum()
    np.savez(tmp_path / "a.npz", features=np.zeros((130, 8)), frames=np.column_stack([edges[:-1], edges[1:]]), fps=25)
    (outcome,) = scenessl.segment(tmp_path / "a.npz", tmp_path / "out")
    assert len(scenessl.read_result(outcome.output).scenes) == 1


@pytest.mark.parametrize(
    "typed",
    [
        b"0:10, 0:20",
        b"Opening 0:00\nTea for two 0:10\nEnd 0:20\n",
        "start\ttitle\n0\tA\n10\tB\n20\tCafé\n".encode("utf-16"),
    ],
    ids=["one line", "titles first", "from Excel"],
)
def test_typed_starts_are_all_read(tmp_path, typed):
    frames = np.column_stack([np.arange(15), np.arange(1, 16)]) * 50
    np.savez(tmp_path / "a.npz", features=np.eye(3).repeat(5, axis=0), frames=frames, fps=25)
    (outcome,) = scenessl.segment(tmp_path / "a.npz", tmp_path / "out", scenes=3)
    assert scenessl.read_result(outcome.output).scenes.end.tolist() == [5, 10, 15]
    (tmp_path / "clean.txt").write_text("0:00\n0:10\n0:20\n")
    (tmp_path / "typed.txt").write_bytes(typed)
    clean, found = (scenessl.evaluate("scenes", outcome.output, tmp_path / name) for name in ("clean.txt", "typed.txt"))
    assert found == clean


def test_the_default_picture_track_is_the_film(tmp_path):
    with av.open(tmp_path / "two.mkv", "w") as container:
        other, default = (container.add_stream("libx264", 25, width=160, height=90) for _ in range(2))
        default.disposition = av.stream.Disposition.default
        for stream, frames in ((other, media.shot(9, 24)), (default, media.film((12, 12)))):
            for image in [*frames, None]:
                container.mux(stream.encode(None if image is None else av.VideoFrame.from_ndarray(image, "rgb24")))
    (outcome,) = scenessl.shots(tmp_path / "two.mkv", tmp_path / "out")
    assert len(scenessl.read_result(outcome.output).timeline) == 2


def test_an_edl_counts_a_half_rate_timecode_at_the_full_rate(tmp_path):
    timing = {"times": np.arange(60) / 50, "tick": Fraction(1, 60000), "tags": {"timecode": "10:00:00:20"}}
    scenessl.shots(media.write(tmp_path / "a.mov", media.shot(0, 60), 25, **timing), tmp_path, ["edl"])
    assert "10:00:00:40" in (tmp_path / "a.edl").read_text()


def test_an_edl_stops_at_999_events(tmp_path):
    shots = [{"start": at, "end": at + 1, "start_frame": 25 * at, "end_frame": 25 * at + 25} for at in range(1000)]
    described = {"format": 1, "source": {"path": "a.mp4", "fps": "25"}, "display_size": None, "partial": False}
    (tmp_path / "a.json").write_text(json.dumps(described | {"shots": shots}))
    scenessl.export(tmp_path / "a.json", tmp_path / "out", ["edl"])
    assert (tmp_path / "out/a.edl").read_text().count("FROM CLIP NAME") == 999
