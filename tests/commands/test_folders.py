"""A folder search takes whatever is a video, and reports the rest."""

import os
import shutil

from PIL import Image

import scenessl
from scenessl.commands.inputs import find_inputs
from tests import media


def test_every_video_is_taken_and_the_rest_is_reported(tmp_path, video, cli, monkeypatch):
    root = tmp_path / "in"
    for folder in ("in/.old", "in/mine.clips", "in/locked", "in/render", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("...And Justice.mp4", ".old/kept.mp4", "mine.clips/take.mp4", "MOV001.MOD", "bare"):
        shutil.copy(video, root / name)
    shutil.copy(video, tmp_path / "elsewhere/linked.mp4")
    (root / "link").symlink_to(tmp_path / "elsewhere")
    (root / "loop").symlink_to(root)
    (root / "gone.mp4").symlink_to(tmp_path / "unplugged.mp4")
    first, *rest = map(Image.fromarray, media.film((4, 4)))
    first.save(root / "moving.gif", save_all=True, append_images=rest, duration=40)
    first.save(root / "still.gif")
    for number, picture in enumerate(rest):
        picture.save(root / f"render/frame{number:04}.png")
    (root / "notes").write_text("no video")

    def scandir(path, original=os.scandir):
        if str(path).endswith("locked"):  # permissions would not stop root
            raise PermissionError(13, "Permission denied", str(path))
        return original(path)

    monkeypatch.setattr(os, "scandir", scandir)
    done = cli("shots", root, "--output", tmp_path / "out", "--json")
    names = {"And Justice", "kept", "take", "MOV001", "bare", "linked", "moving", "render"}
    assert sorted(row["name"] for row in done.json) == sorted(names)
    assert {path.stem for path in (tmp_path / "out").glob("*.json")} == names
    for passed_over in ("gone.mp4", "locked", "notes", "still.gif"):
        assert passed_over in done.err


def test_an_unreadable_folder_does_not_stop_the_search_for_movienet_either(tmp_path, video, monkeypatch):
    (tmp_path / "locked").mkdir()

    def refusing(original):
        def call(path):
            if str(path).endswith("locked"):
                raise PermissionError(13, "Permission denied", str(path))
            return original(path)

        return call

    for name in ("scandir", "listdir"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    assert [item.path for item in find_inputs(tmp_path, ["video", "film"])] == [video]


def test_our_own_clips_are_not_new_films(tmp_path, video):
    scenessl.shots(video, tmp_path, ["clips"])
    shutil.copy(video, tmp_path / "film.clips/added.mp4")
    assert [item.name for item in find_inputs(tmp_path, ["video"])] == ["added", "film"]


def test_only_what_is_left_out_is_reported(tmp_path, video, caplog):
    caplog.set_level("INFO", "scenessl")
    (tmp_path / "film.en.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    (tmp_path / "other.srt").write_text("")
    card = media.write_frames(tmp_path / "card", media.film((2,)))
    shutil.copy(video, card / "MOV001.MOD")
    assert [item.name for item in find_inputs(tmp_path, ["video"])] == ["card", "MOV001", "film"]
    assert caplog.text.endswith("passing over 1 file: other.srt\n")


def test_features_of_a_second_kind_are_reported(tmp_path, caplog):
    caplog.set_level("INFO", "scenessl")
    for name in ("a.npy", "b.csv"):
        (tmp_path / name).touch()
    assert [item.name for item in find_inputs(tmp_path, ["features"])] == ["a"]
    assert "b.csv" in caplog.text
