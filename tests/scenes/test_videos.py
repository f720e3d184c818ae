"""Streams on their way from a video, through stores and feature files, to scenes."""

import json

import numpy as np
import pytest

import scenessl
from scenessl.commands import embed as embed_command
from scenessl.encoder import models
from scenessl.encoder.models import Embedding
from scenessl.scenes import segmenter
from scenessl.store.frames import Shard
from scenessl.store.preview import PreviewReader, PreviewWriter
from scenessl.video.shards import Job, scan_video
from tests import media

LINES = "1\n00:00:00,200 --> 00:00:01,800\nOver the harbour\n\n2\n00:00:04,000 --> 00:00:04,500\nDesert\n"


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """Six shots of 1.2 s, with a change of tone after the third, and subtitles beside it."""
    folder = tmp_path_factory.mktemp("film")
    (folder / "film.en.srt").write_text(LINES)
    noise = np.random.default_rng(0).normal(0, 0.1, round(3.6 * 48000)).astype(np.float32)
    return media.write(folder / "film.mp4", media.film([30] * 6), sound=np.append(media.tone(300, 3.6), noise))


@pytest.fixture(scope="module")
def store(film, tmp_path_factory):
    return scenessl.ingest(film, tmp_path_factory.mktemp("store"))[0].output.parent


@pytest.fixture
def defaults(monkeypatch, encoder, siglip):
    """Tiny stand-ins for the two encoders that would be downloaded."""
    monkeypatch.setattr(models, "DEFAULT_ENCODER", str(siglip))
    for module in (segmenter, embed_command):
        monkeypatch.setattr(module, "QUICK_ENCODER", str(encoder))


def result_of(inputs, output, **options):
    return scenessl.read_result(scenessl.segment(inputs, output, formats=[], **options)[0].output)


def test_a_video_its_store_and_its_features_give_one_answer(film, store, tmp_path, defaults):
    (embedded,) = scenessl.embed(store, tmp_path / "features")
    features = scenessl.read_features(embedded.output)
    assert features.space != features.quick.space
    assert [line.text for line in features.signals.subtitles] == ["Over the harbour", "Desert"]
    first = result_of(film, tmp_path / "a")
    assert first.evidence["sound_change"].argmax() == 2
    assert np.flatnonzero(first.evidence["subtitle"]).tolist() == [0]
    others = [result_of(store, tmp_path / "b"), result_of(embedded.output, tmp_path / "c")]
    others += [scenessl.Segmenter()(path) for path in (film, store / "film.shard", embedded.output)]
    for other in others:
        np.testing.assert_array_equal(other.boundary_scores, first.boundary_scores)
        assert other.timeline.transitions == first.timeline.transitions
    assert scenessl.embed(store, tmp_path / "features")[0].status == "skipped"


def test_picture_only_features_are_the_vectors_alone(store, encoder, tmp_path):
    (bare,) = scenessl.embed(store, tmp_path, encoder, picture_only=True)
    assert scenessl.read_features(bare.output).is_bare
    (whole,) = scenessl.embed(store, tmp_path, encoder)
    assert "colour" in scenessl.read_features(whole.output).streams


def test_given_subtitles_replace_those_of_a_store_or_of_features(store, encoder, tmp_path):
    (embedded,) = scenessl.embed(store, tmp_path / "features", encoder)
    (tmp_path / "subs").mkdir()
    for name, crossed in (("00:00:03,000 --> 00:00:04,100", [2]), ("00:00:05,500 --> 00:00:06,500", [4])):
        (tmp_path / "subs/film.srt").write_text(f"1\n{name}\nAnother line\n")
        of_store = result_of(store, tmp_path / "a", encoder=encoder, subtitles=tmp_path / "subs")
        of_features = result_of(embedded.output, tmp_path / "b", subtitles=tmp_path / "subs/film.srt")
        assert np.flatnonzero(of_store.evidence["subtitle"]).tolist() == crossed
        np.testing.assert_array_equal(of_features.boundary_scores, of_store.boundary_scores)
    with pytest.raises(scenessl.InputError, match="no subtitles named for any input"):
        scenessl.segment(embedded.output, tmp_path / "c", subtitles=tmp_path / "a")


def test_a_file_beside_the_video_comes_before_its_track_unless_it_cannot_be_read(video, tmp_path, caplog):
    tracked = tmp_path / "tracked.mkv"
    media.add_tracks(video, tracked, subtitles=[("eng", [(0.5, 1.0, "In the track")])])

    def first_line():
        return Shard(scenessl.ingest(tracked, tmp_path / "store")[0].output).signals.subtitles[0].text

    (tmp_path / "tracked.srt").write_text("not subtitles")
    assert first_line() == "In the track"
    assert "going on without it" in caplog.text
    (tmp_path / "tracked.srt").write_text(LINES)
    assert first_line() == "Over the harbour"


def test_a_plugins_stream_and_cue_count_and_its_head_asks_for_them(store, encoder, tmp_path, fresh_registries):
    from scenessl.encoder.streams import CUES

    scenessl.segment(store, tmp_path / "out", encoder, formats=[])
    scenessl.register_stream("half")(lambda footage: np.eye(2)[[0, 0, 0, 1, 1, 1]])
    scenessl.register_cue("last")(lambda footage: [0, 0, 0, 0, 0.25])
    evidence = result_of(store, tmp_path / "out", encoder=encoder).evidence
    assert (evidence["half"].argmax(), evidence["last"][-1]) == (2, 0.25)

    features = Embedding(encoder)(Shard(store / "film.shard"))
    scenessl.train_head([features], [[0, 1, 0, 1, 0]], steps=1).save(tmp_path / "head.safetensors")
    del CUES._parts["last"]
    with pytest.raises(scenessl.InputError, match="trained with last; give the --plugin"):
        scenessl.segment(store, tmp_path / "out", head=tmp_path / "head.safetensors")


def test_finetune_takes_a_result_whose_shots_were_corrected(store, tmp_path, defaults):
    scenessl.embed(store, tmp_path / "features")
    (outcome,) = scenessl.segment(store, tmp_path / "corrected", formats=[])
    result = scenessl.read_result(outcome.output)
    # The first two shots are joined and the last is split, so the scenes' shot numbers are no longer the features'.
    frames = np.array([[0, 60], [60, 90], [90, 120], [120, 150], [150, 160], [160, 180]])
    timeline = scenessl.Timeline(6, frames, frames / 25, result.source)
    scenes = type(result.scenes).from_boundaries(timeline, np.array([1, 0, 1, 0, 0]))
    scenessl.write_result(outcome.output, scenessl.Result(timeline, None, scenes, corrected=True))
    trained = scenessl.finetune(tmp_path / "features", tmp_path / "corrected", tmp_path / "head", steps=3)
    features = scenessl.read_features(tmp_path / "features/film.npz")
    expected = scenessl.train_head([features], [[0, 1, 0, 1, 0]], steps=3)
    np.testing.assert_array_equal(
        result_of(store, tmp_path / "out", head=trained.run).boundary_scores, expected.boundary_scores(features)
    )
    assert scenessl.load_head(trained.run).spaces[0].matches(features.quick.space)
    assert str(tmp_path.parent).encode() not in (trained.run / "head.safetensors").read_bytes()
    assert str(tmp_path.parent) not in json.dumps(trained.summary)


def test_a_preview_gives_only_whole_units_and_each_once(tmp_path):
    units = [[bytes([unit]) * (frame + 1) for frame in range(3)] for unit in range(4)]
    PreviewWriter(tmp_path / "a.shard").add(units)
    whole, reader = (tmp_path / "a.preview").read_bytes(), PreviewReader()
    (tmp_path / "a.preview").write_bytes(whole[:-1])
    assert [reader.take(tmp_path, 2), reader.take(tmp_path, 2)] == [units[:2], []]
    (tmp_path / "a.preview").write_bytes(whole)
    assert reader.take(tmp_path, 2) == units[2:]


def test_shots_are_embedded_during_decoding_and_not_again(tmp_path, encoder):
    video = media.write(tmp_path / "long.mp4", media.film([50] * 24, (64, 36)), rate=10)
    embedding, embedded = Embedding(encoder), []
    embedding.embedder.batch = 4
    embedding.embedder.encoder.register_forward_hook(lambda _, inputs, vectors: embedded.append(len(vectors)))
    job = Job(video, tmp_path / "long.shard", preview=True)
    scan_video(job, report=lambda done: embedding.work_ahead(tmp_path))
    early, shard = sum(embedded), Shard(job.shard)
    vectors = embedding.pictures(shard).vectors
    assert 0 < early < sum(embedded) == len(shard)
    np.testing.assert_array_equal(vectors, embedding.pictures(shard).vectors)
    assert not (tmp_path / "long.preview").exists()


def test_a_segmenter_loads_its_encoder_once(film, encoder, monkeypatch):
    from scenessl.encoder import network

    loads, load = [], network.load_encoder
    monkeypatch.setattr(network, "load_encoder", lambda name: loads.append(name) or load(name))
    finder = scenessl.Segmenter(encoder, scenes=2)
    assert [len(finder(film).scenes) for _ in range(3)] == [2] * 3
    assert len(loads) == 1
