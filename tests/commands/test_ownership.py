"""An output belongs to one video's content and to all of its options."""

import json
import os
import shutil

import numpy as np
import pytest

import scenessl
from scenessl.store.frames import FrameStore
from tests import media


def shot_counts(outcomes):
    return {outcome.name: (outcome.status, outcome.counts["shots"]) for outcome in outcomes}


def test_camera_cards_that_reuse_a_name_each_keep_their_outputs(tmp_path):
    (card := tmp_path / "card").mkdir()
    cards = [media.write(tmp_path / f"{count}.mp4", media.film([12] * count, seed=count)) for count in range(1, 6)]
    for status in ("done", "skipped"):
        for count, video in enumerate(cards, 1):
            shutil.copy(video, card / "C0001.mp4")
            (outcome,) = scenessl.shots(card, tmp_path / "out", ["clips"] if count < 3 else [])
            assert (outcome.status, outcome.counts["shots"]) == (status, count)
            if count < 3:
                scenessl.ingest(card, tmp_path / "store")
    assert len(list((tmp_path / "out").glob("*.json"))) == 5
    assert len(list((tmp_path / "out").glob("*.clips/*.mp4"))) == 1 + 2
    assert sorted(map(len, FrameStore(tmp_path / "store").shards())) == [1, 2]


def test_a_video_that_changes_between_the_samples_of_its_signature_is_done_again(tmp_path, video):
    padding = 2**25
    with video.open("ab") as file:
        file.write((padding + 8).to_bytes(4) + b"free" + bytes(padding))
    (first,) = scenessl.shots(video, tmp_path / "out")
    before, dates = scenessl.read_result(first.output).source, video.stat()
    with video.open("r+b") as file:
        file.seek(200_000)
        file.write(b"changed")
    os.utime(video, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    assert shot_counts(scenessl.shots(video, tmp_path / "out")) == {"film": ("done", 3)}
    assert scenessl.read_result(first.output).source.signature == before.signature


@pytest.mark.parametrize("filling", [b"", b"\0"], ids=["growing", "preallocated"])
def test_a_download_that_has_finished_replaces_its_own_output(tmp_path, filling):
    video = media.write(tmp_path / "film.mkv", media.film([30] * 6))
    whole = video.read_bytes()
    half = len(whole) // 2
    video.write_bytes(whole[:half] + filling * (len(whole) - half))
    assert scenessl.ingest(video, tmp_path / "store")[0].status == "partial"
    video.write_bytes(whole)
    assert shot_counts(scenessl.ingest(video, tmp_path / "store")) == {"film": ("done", 6)}


def test_corrections_of_an_unfinished_download_are_neither_lost_nor_passed_off(tmp_path):
    video = media.write(tmp_path / "film.mkv", media.film([30] * 6))
    whole = video.read_bytes()
    video.write_bytes(whole[: len(whole) // 2])
    (outcome,) = scenessl.shots(video, tmp_path / "out")
    outcome.output.write_text(corrected := json.dumps(json.loads(outcome.output.read_text()) | {"corrected": True}))
    video.write_bytes(whole)
    with pytest.raises(scenessl.BatchError, match="corrections of an earlier"):
        scenessl.shots(video, tmp_path / "out")
    assert shot_counts(scenessl.shots(video, tmp_path / "out", force=True)) == {"film": ("done", 6)}
    assert (tmp_path / "out/film.json.1.bak").read_text() == corrected


@pytest.mark.parametrize("command", [scenessl.segment, scenessl.embed])
def test_another_precision_is_done_again(tmp_path, movienet, encoder, command):
    shard = next(movienet.store.glob("*.shard"))
    runs = [command(shard, tmp_path, encoder, precision=precision) for precision in ("fp32", "fp32", "bf16")]
    assert [outcomes[0].status for outcomes in runs] == ["done", "skipped", "done"]


def test_a_folder_of_features_keeps_its_encoder(tmp_path, movienet, encoder):
    first, second = sorted(movienet.store.glob("*.shard"))[:2]
    other = scenessl.pretrain(movienet.store, tmp_path / "other", config="smoke", steps=1, seed=1).run
    (earlier,) = scenessl.embed(first, tmp_path / "features", encoder)
    (later,) = scenessl.embed(second, tmp_path / "features")
    space = scenessl.read_features(earlier.output).space
    assert scenessl.read_features(later.output).space == space
    with pytest.raises(scenessl.MismatchError, match="--force"):
        scenessl.embed(first, tmp_path / "features", other)
    assert scenessl.read_features(earlier.output).space == space
    scenessl.embed(first, tmp_path / "features", other, force=True)
    assert scenessl.read_features(earlier.output).space != space


def test_exports_that_are_there_follow_their_result(tmp_path, video, encoder):
    out = tmp_path / "out"
    scenessl.segment(video, out, encoder, formats=["edl", "vtt", "clips", "html"], scenes=3)
    (out / "film.vtt").write_text("edited")
    page = (out / "film.html").read_text()
    scenessl.segment(video, out, encoder, formats=[], scenes=2)
    assert (out / "film.edl").read_text().count("FROM CLIP NAME") == 2
    assert len(list(out.glob("film.clips/*"))) == 2
    assert (out / "film.html").read_text() != page
    assert (out / "film.vtt").read_text() == "edited"


def test_shots_never_erases_scenes(tmp_path, video, encoder):
    scenessl.embed(video, tmp_path / "features", encoder)
    (outcome,) = scenessl.segment(tmp_path / "features", tmp_path / "out")
    assert scenessl.shots(video, tmp_path / "out")[0].status == "skipped"
    with pytest.raises(scenessl.BatchError, match="holds scenes"):
        scenessl.shots(video, tmp_path / "out", decoding=scenessl.Decoding(max_shot=1))
    assert scenessl.read_result(outcome.output).scenes


def test_one_shot_list_does_not_serve_two_videos_of_one_name(tmp_path, library):
    (lists := tmp_path / "lists").mkdir()
    (lists / "movie.txt").write_text("10\n")
    for given in (lists, lists / "movie.txt"):
        with pytest.raises(scenessl.BatchError, match="could be of another video") as raised:
            scenessl.shots(library, tmp_path / "out", decoding=scenessl.Decoding(shots=given))
        assert [outcome.status for outcome in raised.value.outcomes] == ["failed", "failed"]
    (lists / "movie-a.txt").write_text("5\n")
    (lists / "movie-b.txt").write_text("5\n15\n25\n")
    outcomes = scenessl.shots(library, tmp_path / "out", decoding=scenessl.Decoding(shots=lists))
    assert shot_counts(outcomes) == {"movie": ("done", 2), "movie-b": ("done", 4)}


@pytest.mark.parametrize("stored", ["store", "features"])
def test_options_that_decide_shots_reach_stores_and_features(tmp_path, video, encoder, stored):
    scenessl.ingest(video, tmp_path / "store")
    scenessl.embed(tmp_path / "store", tmp_path / "features", encoder)
    options = {"encoder": encoder if stored == "store" else None, "decoding": scenessl.Decoding(max_shot=1)}
    assert shot_counts(scenessl.segment(tmp_path / stored, tmp_path / "out", **options)) == {"film": ("done", 6)}
    video.unlink()
    with pytest.raises(scenessl.BatchError, match="only in its video"):
        scenessl.segment(tmp_path / stored, tmp_path / "other", **options)


def test_a_shot_list_gives_another_tools_rows_their_frames(tmp_path):
    np.save(tmp_path / "film.npy", np.eye(3))
    (tmp_path / "film.txt").write_text("0 9\n10 49\n50 59\n")
    (outcome,) = scenessl.segment(tmp_path / "film.npy", tmp_path, decoding=scenessl.Decoding(tmp_path / "film.txt"))
    assert scenessl.read_result(outcome.output).timeline.frames.tolist() == [[0, 10], [10, 50], [50, 60]]


@pytest.mark.parametrize("move", ["together", "beside", "media"])
def test_a_video_that_has_moved_is_found(tmp_path, move):
    (job := tmp_path / "job/footage/day1").mkdir(parents=True)
    scenessl.shots(media.write(job / "film.mp4", media.film()), tmp_path / "job/out")
    sent = (tmp_path / "job").rename(tmp_path / "sent")
    video = sent / "footage/day1/film.mp4"
    if move != "together":
        (tmp_path / "drive/deep").mkdir(parents=True)
        video = video.rename(sent / "out/film.mp4" if move == "beside" else tmp_path / "drive/deep/renamed.mp4")
    options = {"media": tmp_path / "drive"} if move == "media" else {}
    scenessl.export(sent / "out/film.json", tmp_path / "final", ["clips", "html", "otio"], **options)
    assert len(list(tmp_path.glob("final/film.clips/*"))) == 3
    assert (tmp_path / "final/film.html").read_text().count("data:image/jpeg") == 3
    assert str(video) in (tmp_path / "final/film.otio").read_text()


def test_a_store_finds_its_videos_when_the_whole_job_has_moved(tmp_path, encoder):
    (job := tmp_path / "job/footage/day1").mkdir(parents=True)
    scenessl.ingest(media.write(job / "film.mp4", media.film()), tmp_path / "job/work/store")
    sent = (tmp_path / "job").rename(tmp_path / "sent")
    scenessl.segment(sent / "work/store", sent / "out", encoder, formats=["otio"])
    assert str(sent / "footage/day1/film.mp4") in (sent / "out/film.otio").read_text()


def test_a_page_gains_its_pictures_when_the_video_is_back_and_never_loses_them(tmp_path, video):
    (outcome,) = scenessl.shots(video, tmp_path / "out")
    unplugged, pictures = tmp_path / "unplugged", []
    for old, new in ((video, unplugged), (unplugged, video), (video, unplugged)):
        old.rename(new)
        scenessl.export(outcome.output, tmp_path / "final", ["html"])
        pictures.append((tmp_path / "final/film.html").read_text().count("data:image/jpeg"))
    assert pictures == [0, 3, 3]


def test_another_video_in_its_place_is_not_taken_for_it(tmp_path, video):
    (outcome,) = scenessl.shots(video, tmp_path / "out")
    media.write(video, media.film(seed=1))
    (exported,) = scenessl.export(outcome.output, tmp_path / "final", ["html", "otio"])
    assert "film.mp4 was not found" in exported.message
    with pytest.raises(scenessl.BatchError, match="clips need its video"):
        scenessl.export(outcome.output, tmp_path / "final", ["clips"])


def test_media_is_searched_through_links_and_may_be_the_video_itself(tmp_path, video):
    (outcome,) = scenessl.shots(video, tmp_path / "out")
    for folder in ("drive", "library"):
        (tmp_path / folder).mkdir()
    video = video.rename(tmp_path / "drive/film.mp4")
    (tmp_path / "library/link").symlink_to(tmp_path / "drive")
    for media_path in (tmp_path / "library", video):
        assert scenessl.export(outcome.output, tmp_path / "final", ["otio"], media_path)[0].message == "otio"
    with pytest.raises(scenessl.BatchError, match="misspelt: no such file"):
        scenessl.export(outcome.output, tmp_path / "final", ["otio"], tmp_path / "misspelt")


def test_a_kept_result_of_a_store_finds_its_video_after_a_move(tmp_path, encoder):
    (job := tmp_path / "job/footage").mkdir(parents=True)
    scenessl.ingest(media.write(job / "film.mp4", media.film()), tmp_path / "job/store")
    scenessl.segment(tmp_path / "job/store", tmp_path / "job/out/first", encoder, formats=[])
    sent = (tmp_path / "job").rename(tmp_path / "sent")
    assert scenessl.segment(sent / "store", sent / "out/first", encoder, formats=["otio"])[0].message == "up to date"


def test_uncompressed_frames_of_the_same_names_and_sizes_are_another_video(tmp_path):
    for seed, lengths in enumerate([(12, 12), (8, 8, 8)]):
        (tmp_path / f"take{seed}").mkdir()
        frames = media.write_frames(tmp_path / f"take{seed}/render", media.film(lengths, seed=seed), "{:04}.bmp")
        scenessl.shots(frames, tmp_path / "out")
    assert len(list((tmp_path / "out").glob("*.json"))) == 2


def test_a_store_leads_back_to_a_folder_of_frames_at_its_rate(tmp_path, encoder):
    frames = media.write_frames(tmp_path / "render", media.film((12, 12)))
    scenessl.ingest(frames, tmp_path / "store", scenessl.Decoding(frame_rate=6))
    decoding = scenessl.Decoding(max_shot=1)
    (outcome,) = scenessl.segment(tmp_path / "store", tmp_path / "out", encoder, formats=[], decoding=decoding)
    assert scenessl.read_result(outcome.output).timeline.seconds[:, 1].tolist() == [1, 2, 3, 4]


def test_the_options_that_made_a_store_need_no_video(tmp_path, video, encoder):
    decoding = scenessl.Decoding(max_shot=1)
    scenessl.ingest(video, tmp_path / "store", decoding)
    video.unlink()
    scenessl.embed(tmp_path / "store", tmp_path / "features", encoder, decoding=decoding)
    outcomes = scenessl.segment(tmp_path / "features", tmp_path / "out", decoding=decoding)
    assert shot_counts(outcomes) == {"film": ("done", 6)}


def test_shots_exports_shots_and_segment_scenes_whichever_came_first(tmp_path, video, encoder):
    def events():
        return (tmp_path / "out/film.edl").read_text().count("FROM CLIP NAME")

    scenessl.shots(video, tmp_path / "out", ["edl"])
    scenessl.segment(video, tmp_path / "out", encoder, formats=[], scenes=2)
    assert events() == 2
    scenessl.shots(video, tmp_path / "out", ["edl"])
    assert events() == 3


def test_a_page_of_corrected_cuts_does_not_show_the_stores_pictures(tmp_path, video, encoder):
    scenessl.ingest(video, tmp_path / "store")
    (outcome,) = scenessl.segment(tmp_path / "store", tmp_path / "out", encoder, formats=[])
    value = json.loads(outcome.output.read_text())
    described = {key: value[key] for key in ("format", "source", "display_size")}
    shots = [{"start_frame": 0, "end_frame": 71}, {"start_frame": 71, "end_frame": 98}]
    scenes = [{"start_shot": 0, "end_shot": 2}]
    outcome.output.write_text(json.dumps(described | {"shots": shots, "scenes": scenes}))
    scenessl.segment(tmp_path / "store", tmp_path / "out", encoder)
    assert (tmp_path / "out/film.html").read_text().count("data:image/jpeg") == 2


@pytest.mark.parametrize("edit", ["frame", "title", "timecode"])
def test_a_hand_edit_outlasts_a_rerun_and_reaches_the_export(tmp_path, video, encoder, edit):
    (outcome,) = scenessl.segment(video, tmp_path / "out", encoder, formats=[], scenes=2)
    value = json.loads(outcome.output.read_text())
    other_cut = 30 + 71 - value["scenes"][1]["start_frame"]
    holder, field, typed, exported = {
        "frame": (value["scenes"][1], "start_frame", other_cut, f"00:00:{other_cut // 25:02}:{other_cut % 25:02}"),
        "title": (value["scenes"][1], "title", "The chase", "The chase"),
        "timecode": (value["source"], "timecode", "10:00:00:00", "10:00:00:00"),
    }[edit]
    holder[field] = typed
    outcome.output.write_text(json.dumps(value))
    assert scenessl.segment(video, tmp_path / "out", encoder, formats=[], scenes=1)[0].status == "skipped"
    scenessl.export(outcome.output, tmp_path / "final", ["edl"])
    assert exported in (tmp_path / "final/film.edl").read_text()


def test_exports_of_namesakes_keep_their_names_from_run_to_run(tmp_path, library):
    for folder in "ab":
        scenessl.shots(library / folder, tmp_path / folder)
    for folder in "abab":
        scenessl.export(tmp_path / folder, tmp_path / "final", ["edl"])
    events = {path.name: path.read_text().count("FROM CLIP NAME") for path in tmp_path.glob("final/*.edl")}
    assert events == {"movie.edl": 2, "movie-b.edl": 3}
