import shutil
import tarfile

import scenessl
from scenessl.store.frames import Shard


def test_jpegs_are_copied_byte_for_byte_from_folders_and_archives(movienet):
    keyframes = movienet.root / "240P"
    assert (
        Shard(movienet.store / "tt9000000.shard").jpegs(4, 5)[0][2]
        == (keyframes / "tt9000000/shot_0004_img_2.jpg").read_bytes()
    )
    with tarfile.open(keyframes / "tt9000005.tar") as tar:
        assert (
            Shard(movienet.store / "tt9000005.shard").jpegs(0, 1)[0][1]
            == tar.extractfile("tt9000005/shot_0000_img_1.jpg").read()
        )
    assert len(movienet.outcomes) == 6


def test_inclusive_shot_files_become_half_open_and_timed(movienet):
    rows = [line.split() for line in (movienet.root / "shot/tt9000000.txt").read_text().splitlines()]
    timeline = Shard(movienet.store / "tt9000000.shard").timeline
    assert timeline.frames.tolist() == [[int(row[0]), int(row[1]) + 1] for row in rows]
    assert timeline.source.fps == "24000/1001"


def test_missing_keyframes_are_stood_in_for_and_no_shot_is_dropped(movienet):
    shard = Shard(movienet.store / "tt9000001.shard")
    assert len(shard) == len((movienet.root / "shot/tt9000001.txt").read_text().splitlines())
    jpegs = shard.jpegs(0, len(shard))
    assert jpegs[3][1] == jpegs[3][0] != jpegs[3][2]
    assert jpegs[-1] == jpegs[-2] == jpegs[-3] != jpegs[-4]
    assert "7 keyframes are missing" in movienet.outcomes[1].message


def test_a_film_is_done_again_once_its_download_is_complete(tmp_path, movienet):
    shutil.copytree(movienet.root / "240P/tt9000000", film := tmp_path / "frames/tt9000000")
    (film / "shot_0002_img_0.jpg").rename(tmp_path / "aside")
    (film / "shot_0001_img_0.jpg").write_bytes(b"\xff\xd8 cut short")
    assert "2 keyframes" in scenessl.ingest(tmp_path / "frames", tmp_path / "store")[0].message
    assert scenessl.ingest(tmp_path / "frames", tmp_path / "store")[0].status == "skipped"
    (tmp_path / "aside").rename(film / "shot_0002_img_0.jpg")
    assert "; 1 keyframes" in scenessl.ingest(tmp_path / "frames", tmp_path / "store")[0].message
