import json
import pickle
import shutil

import numpy as np
import pytest

import scenessl
from scenessl.core.features import Features, Space
from scenessl.core.timeline import Timeline
from scenessl.store.features import read_features, write_features
from scenessl.store.frames import FrameStore, Shard, write_shard


@pytest.fixture
def shard(tmp_path):
    keyframes = [[f"shot {shot} frame {frame}".encode() for frame in range(3)] for shot in range(2)]
    write_shard(tmp_path / "a.shard", Timeline.from_frames([[0, 5], [7, 9]], 23.976), keyframes, "settings")
    return tmp_path / "a.shard"


def test_a_shard_gives_back_what_went_in(shard):
    opened = Shard(shard)
    assert opened.jpegs(1, 2) == [[b"shot 1 frame 0", b"shot 1 frame 1", b"shot 1 frame 2"]]
    assert opened.timeline.span(0, 2) == {
        "start": 0,
        "end": pytest.approx(9 * 1001 / 24000),
        "start_frame": 0,
        "end_frame": 9,
    }


def test_no_changed_or_missing_byte_goes_unnoticed(shard):
    whole = shard.read_bytes()
    flipped = (whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :] for place in range(len(whole)))
    for content in (*flipped, whole[:-1], whole[1:], b""):
        shard.write_bytes(content)
        with pytest.raises(scenessl.InputError, match=r"a\.shard"):
            _ = Shard(shard).jpegs(0, 2), Shard(shard).timeline


def test_the_training_split_leaves_out_validation_and_test_films(movienet):
    assert [shard.name for shard in FrameStore(movienet.store).shards("train")] == movienet.splits["train"]


def test_features_from_other_tools(tmp_path):
    matrix = np.arange(6).reshape(3, 2) / 4
    np.savez(tmp_path / "a.npz", features=matrix, frames=[[0, 10], [10, 30], [35, 40]], fps=10)
    np.save(tmp_path / "b.npy", matrix)
    np.savetxt(tmp_path / "c.txt", matrix)
    (tmp_path / "d.csv").write_text("x;y\n0;0,25\n\n0,5;0,75\n1;1,25\n")
    for path in sorted(tmp_path.iterdir()):
        np.testing.assert_array_equal(scenessl.read_features(path).vectors, matrix)
    assert scenessl.read_features(tmp_path / "a.npz").timeline.seconds.tolist() == [[0, 1], [1, 3], [3.5, 4]]


class Trap:
    def __reduce__(self):
        return pytest.fail, ("pickled code ran",)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"features": np.array([Trap()], object)}, "cannot be read"),
        ({"other": np.eye(2)}, "no array named 'features'"),
        ({"features": np.ones(3)}, r"\[shot, dim\]"),
        ({"features": np.zeros((0, 3))}, "no shots"),
        ({"features": [[1, 2], [np.nan, 0]]}, "shot 1 hold NaN"),
        ({"features": np.eye(2), "frames": [[0, 5]]}, "for 1 shots"),
        ({"features": np.eye(2), "frames": [[5, 9], [0, 5]]}, "out of order"),
    ],
)
def test_bad_features_are_refused_by_name(tmp_path, arrays, cause):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(scenessl.InputError, match=rf"a\.npz.*{cause}"):
        scenessl.read_features(tmp_path / "a.npz")


def test_a_pickle_under_another_name_is_not_run(tmp_path):
    (tmp_path / "a.npy").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(scenessl.InputError):
        scenessl.read_features(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "has format 2"),
        ({"boundary_scores": [0.5]}, "one for each cut"),
        ({"scenes": [{"start_shot": 0, "end_shot": 2}, {"start_shot": 3, "end_shot": 6}]}, "must start at 2"),
        ({"scenes": [{"start_shot": 0, "end_shot": 4}]}, "end at shot 4"),
        ({"scenes": [{"start_shot": 0, "end_shot": 3, "end": 1.0}, {"start_shot": 3, "end_shot": 6}]}, "at no cut"),
    ],
)
def test_a_badly_edited_result_is_refused(tmp_path, planted, change, cause):
    planted(tmp_path, "a", [3, 3])
    (outcome,) = scenessl.segment(tmp_path / "features", tmp_path / "out", scenes=2)
    outcome.output.write_text(json.dumps(json.loads(outcome.output.read_text()) | change))
    with pytest.raises(scenessl.InputError, match=cause):
        scenessl.read_result(outcome.output)


def test_features_find_their_encoder_whether_they_move_with_it_or_alone(tmp_path):
    (tmp_path / "job/run").mkdir(parents=True)
    features = Features(Timeline(2), np.eye(2, dtype=np.float32), Space(2, "abc", str(tmp_path / "job/run")))
    write_features(tmp_path / "job/features/a.npz", features, "")
    assert read_features(shutil.copy(tmp_path / "job/features/a.npz", tmp_path)).space == features.space
    (tmp_path / "job").rename(tmp_path / "moved")
    assert read_features(tmp_path / "moved/features/a.npz").space.encoder == str(tmp_path / "moved/run")
