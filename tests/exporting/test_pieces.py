"""Clips and thumbnails as their result is edited."""

from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

import scenessl
from scenessl.commands.exports import Exporter
from scenessl.core.segments import Segments, Title
from scenessl.video.encode import copy_with_title
from tests import media
from tests.video.test_clips import cut

PIECES = ["clips", "thumbnails"]


def with_scenes(result, boundaries, titles=None):
    scenes = Segments.from_boundaries(result.timeline, np.array(boundaries))
    return replace(result, scenes=replace(scenes, titles=titles or {}))


@pytest.fixture
def result(video, tmp_path):
    """Shots of 30, 41 and 27 frames, each exported as a scene."""
    (outcome,) = scenessl.shots(video, tmp_path)
    result = with_scenes(scenessl.read_result(outcome.output), [1, 1])
    scenessl.write_result(outcome.output, result)
    scenessl.export(outcome.output, tmp_path, PIECES)
    return result


def clip_lengths(folder):
    return {clip.stem: len(media.read(clip)) for clip in folder.glob("film.clips/*.mp4")}


def contents(folder):
    return {path: path.read_bytes() for kind in PIECES for path in (folder / f"film.{kind}").iterdir()}


def test_an_edit_renumbers_the_pieces_that_still_fit_and_undo_brings_back_the_rest(result, tmp_path):
    before = contents(tmp_path)
    warnings = Exporter(tmp_path).refresh("film", with_scenes(result, [0, 1]), [])
    assert clip_lengths(tmp_path) == {"scene-002": 27}
    assert len(warnings) == 1 and "film.clips now lacks 1 file" in warnings[0]
    Exporter(tmp_path).refresh("film", with_scenes(result, [0, 0]), [])
    assert clip_lengths(tmp_path) == {}
    assert Exporter(tmp_path).refresh("film", result, []) == []
    assert contents(tmp_path) == before


def test_a_title_costs_no_piece(result, tmp_path):
    for title in ("Été", "Winter", None):
        titled = with_scenes(result, [1, 1], title and {1: Title(title)})
        assert Exporter(tmp_path).refresh("film", titled, []) == []
        with av.open(tmp_path / "film.clips/scene-002.mp4") as clip:
            assert clip.metadata.get("title") == title
        with Image.open(tmp_path / "film.thumbnails/scene-002.jpg") as thumbnail:
            assert thumbnail.info.get("comment") == (title and title.encode())
            thumbnail.load()
    assert clip_lengths(tmp_path) == {"scene-001": 30, "scene-002": 41, "scene-003": 27}


def test_a_clip_under_another_title_is_otherwise_the_same(tmp_path):
    def prepare(stream):
        stream.set_display_rotation(90)
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    def described(path):
        with av.open(path) as clip:
            tracks = [(one.language, one.disposition, one.start_time, one.duration) for one in clip.streams]
            packets = sorted((one.stream.index, one.pts, bytes(one)) for one in clip.demux() if one.size)
        with av.open(path) as clip:
            return tracks, packets, next(clip.decode(video=0)).rotation, clip.streams.video[0].sample_aspect_ratio

    video = media.write(tmp_path / "a.mp4", media.film(), prepare=prepare)
    sounds = [("eng", media.tone(300, 4)), ("fra", media.tone(600, 4))]
    with_tracks = media.add_tracks(video, tmp_path / "a.mkv", sounds, [("spa", [(1.5, 2, "Sí")])])
    for source in (video, with_tracks):
        (clip,) = cut(source, (1.2, 2.84))
        copy_with_title(clip, tmp_path / "copy.mp4", "Title")
        assert described(tmp_path / "copy.mp4") == described(clip)


def test_outdated_clips_go_only_once_their_successors_are_made_and_a_renamed_one_stays(result, video, tmp_path):
    (tmp_path / "film.clips/scene-001.mp4").rename(tmp_path / "film.clips/Opening.mp4")
    scenessl.write_result(tmp_path / "film.json", with_scenes(result, [0, 0]))
    video.rename(tmp_path / "offline")
    scenessl.export(tmp_path / "film.json", tmp_path, ["csv"])
    assert len(list(tmp_path.glob("film.clips/**/*.mp4"))) == 3
    (tmp_path / "offline").rename(video)
    scenessl.export(tmp_path / "film.json", tmp_path, ["csv"])
    assert clip_lengths(tmp_path) == {"Opening": 30, "scene-001": 98}
    assert len(list(tmp_path.glob("film.clips/*"))) == 2


def test_thumbnails_stay_at_the_level_that_was_last_asked_for(result, tmp_path):
    scenessl.export(tmp_path / "film.json", tmp_path, ["thumbnails"], level="shots")
    scenessl.export(tmp_path / "film.json", tmp_path, ["thumbnails"])
    scenessl.export(tmp_path / "film.json", tmp_path, ["csv"])
    assert sorted(path.stem for path in tmp_path.glob("film.thumbnails/*")) == ["scene-001", "scene-002", "scene-003"]
