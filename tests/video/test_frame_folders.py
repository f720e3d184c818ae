import numpy as np

from scenessl.video.frame_folders import is_frame_folder
from tests import media


def test_photographs_are_no_video_but_a_time_lapse_is(tmp_path):
    snapshots = [media.shot(seed, 1)[0] for seed in range(6)]
    held_both_ways = [np.rot90(snapshots[0], turns) for turns in range(4)]
    for name, pictures, expected in [
        ("holiday", snapshots, False),
        ("portraits", held_both_ways, False),
        ("time-lapse", media.film((6, 6)), True),
    ]:
        assert is_frame_folder(media.write_frames(tmp_path / name, pictures, "IMG_{:04}.JPG")) == expected
