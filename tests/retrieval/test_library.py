"""Indexes of videos: what they are made from, what is said in them, and what happens when things move."""

import json
import shutil
from dataclasses import replace

import numpy as np
import opentimelineio as otio
import pytest

import scenessl
from scenessl.core.features import Features, Space
from scenessl.core.rows import Windowing
from scenessl.core.segments import Result, Segments
from scenessl.core.signals import Signals, Subtitle
from scenessl.core.timeline import Source, Timeline
from scenessl.store.features import write_features
from scenessl.store.results import write_result
from tests import media


def timeline_of(edges, signature):
    timeline = Timeline.from_frames(np.column_stack([edges[:-1], edges[1:]]), 25)
    return replace(timeline, source=Source("/card/C0001.mp4", signature, "25", [64, 36]))


def film(path, signature="a", lines=(), windowing=None):
    """Four shots of ten seconds, each unlike the others."""
    signals = Signals(subtitles=[Subtitle(*line) for line in lines])
    timeline = timeline_of(np.arange(5) * 250, signature)
    write_features(path, Features(timeline, np.eye(4), Space(4, "f", "e"), windowing, signals=signals), "")
    return path


def result(path, edges, ends, signature="a", corrected=False):
    timeline = timeline_of(edges, signature)
    scenes = Segments.from_boundaries(timeline, np.isin(np.arange(1, len(timeline)), ends))
    write_result(path, Result(timeline, scenes=scenes, corrected=corrected))


def test_words_are_found_as_a_phrase_first_and_go_with_their_film(tmp_path):
    index = tmp_path / "index"
    lines = [(1, 3, "The rabbit is white."), (9, 14, "A WHITE\nrabbit!"), (21, 22, "Meet me at"), (22, 24, "the café")]
    scenessl.index([film(tmp_path / "a.npz", "a", lines), film(tmp_path / "silent.npz", "s")], output=index)
    scenessl.index(film(tmp_path / "b.npz", "b", [(31, 33, "White rabbits, 東京に行く")]), output=index)

    def found(words, **options):
        return [(hit.video, hit.shot, hit.score) for hit in scenessl.search(index, said=words, **options)]

    assert sorted(found("white rabbit")[:2]) == [("a", 1, 1), ("b", 3, 1)]
    assert found("white rabbit", only="a") == [("a", 1, 1), ("a", 0, 0.5)]
    assert [hit.said for hit in scenessl.search(index, said="at the cafe")] == ["Meet me at the café"]
    assert found("東京") == [("b", 3, 1)]
    assert found('rabbit" OR (film: NEAR*') == []
    scenessl.index(film(tmp_path / "b.npz", "b", [(1, 2, "black rabbit")]), output=index, remove="a")
    assert found("rabbit") == [("b", 0, 1)]
    scenessl.index(output=index, remove="b")
    with pytest.raises(scenessl.InputError, match="has no subtitles"):
        found("rabbit")


def test_windows_never_replace_shots_and_are_not_called_shots(tmp_path):
    scenessl.index(film(tmp_path / "shots/a.npz"), output=tmp_path / "index")
    windows = film(tmp_path / "windows/a.npz", windowing=Windowing(10, 10))
    with pytest.raises(scenessl.MismatchError, match="has windows, but"):
        scenessl.index(windows, output=tmp_path / "index")
    assert scenessl.index(windows, output=tmp_path / "other")["windows"] == 4
    assert scenessl.search(tmp_path / "other", "a:0")[0].unit == "window"


def test_a_cameras_reused_name_keeps_both_films(tmp_path):
    for count, signature in enumerate("abc", 1):
        summary = scenessl.index(film(tmp_path / "C0001.npz", signature), output=tmp_path / "index")
        assert (summary["videos"], summary["replaced"]) == (count, 0)


def test_namesakes_get_their_own_scenes(tmp_path):
    films = [film(tmp_path / signature / "movie.npz", signature) for signature in "ab"]
    result(tmp_path / "out/movie.json", np.arange(5) * 250, [3], "b")
    result(tmp_path / "out/movie-a.json", np.arange(5) * 250, [1], "a")
    scenessl.index(films, output=tmp_path / "index", scenes=tmp_path / "out")
    searcher = scenessl.open_index(tmp_path / "index")
    for signature, first_scene in (("a", 1), ("b", 3)):
        name = searcher.name_of(Source(signature=signature))
        assert len(searcher.search(scene=f"{name}:2", only=name)) == first_scene
    (tmp_path / "movie.txt").write_text("0:20\n")
    with pytest.raises(scenessl.MismatchError, match="another film of that name"):
        scenessl.index(films, output=tmp_path / "index", scenes=tmp_path / "movie.txt")


def test_corrected_shots_are_the_ones_that_are_searched(tmp_path):
    features = film(tmp_path / "a.npz", lines=[(36, 38, "goodbye")])
    scenessl.index(features, output=tmp_path / "index")
    result(tmp_path / "a.json", [0, 500, 750, 850, 1000], [2], corrected=True)
    for scenes in (tmp_path / "a.json", None):
        scenessl.index(features, output=tmp_path / "index", scenes=scenes)
        (hit,) = scenessl.search(tmp_path / "index", "a:2", top=1)
        assert (hit.shot, hit.scene, hit.start, hit.end, hit.score) == (3, 2, 34, 40, 1)
        assert scenessl.search(tmp_path / "index", said="goodbye")[0].shot == 3


def test_a_folder_of_videos_is_indexed_and_found_again_once_it_has_moved(tmp_path, encoder):
    (films := tmp_path / "films").mkdir()
    media.write(films / "film.mp4", media.film())
    (films / "film.srt").write_text("1\n00:00:01,500 --> 00:00:02,500\nGood morning\n")
    (films / "broken.mp4").write_bytes(b"no video")
    with pytest.raises(scenessl.BatchError, match=r"broken\.mp4"):
        scenessl.index(films, output=films / "index", encoder=encoder)
    (films / "broken.mp4").unlink()
    assert scenessl.index(films, output=films / "index").items() >= {"videos": 1, "added": 0, "replaced": 0}.items()

    index = shutil.move(films / "index", tmp_path / "sent")
    (tmp_path / "disk").mkdir()
    moved = shutil.move(films / "film.mp4", tmp_path / "disk/renamed.mp4")
    for name, folder, pictures in (("lost.html", None, 0), ("found.html", tmp_path / "disk", 3)):
        scenessl.search(index, "film:0", output=tmp_path / name, media=folder)
        assert (tmp_path / name).read_text().count("data:image/jpeg") == pictures
    scenessl.search(index, said="morning", output=tmp_path / "hits.otio", media=tmp_path / "disk")
    (clip,) = otio.adapters.read_from_file(str(tmp_path / "hits.otio")).video_tracks()[0].find_clips()
    assert (clip.source_range.start_time.value, clip.source_range.duration.value) == (30, 41)
    assert clip.media_reference.target_url == str(moved)


def test_with_the_default_encoder_a_second_run_embeds_nothing(tmp_path, encoder, monkeypatch):
    for name in ("encoder.config.DEFAULT_ENCODER", "encoder.models.DEFAULT_ENCODER", "commands.embed.QUICK_ENCODER"):
        monkeypatch.setattr(f"scenessl.{name}", str(encoder))
    video = media.write(tmp_path / "film.mp4", media.film([10, 10]))
    scenessl.index(video, output=tmp_path / "index")
    assert scenessl.index(video, output=tmp_path / "index")["replaced"] == 0


def test_an_index_finds_a_run_that_has_moved_with_it(tmp_path):
    (tmp_path / "job/run").mkdir(parents=True)
    features = Features(timeline_of([0, 5, 9], "a"), np.eye(2), Space(2, "f", str(tmp_path / "job/run")))
    write_features(tmp_path / "a.npz", features, "")
    scenessl.index(tmp_path / "a.npz", output=tmp_path / "job/index")
    shutil.move(tmp_path / "job", tmp_path / "moved")
    assert scenessl.open_index(tmp_path / "moved/index").index.space.encoder == str(tmp_path / "moved/run")


def test_an_edit_of_the_list_of_films_is_noticed(tmp_path):
    scenessl.index([film(tmp_path / "a.npz", "a"), film(tmp_path / "b.npz", "b")], output=tmp_path / "index")
    manifest = json.loads((tmp_path / "index/index.json").read_text())
    (tmp_path / "index/index.json").write_text(json.dumps(manifest | {"videos": manifest["videos"][::-1]}))
    with pytest.raises(scenessl.InputError, match="is damaged"):
        scenessl.search(tmp_path / "index", "a:0")
