import numpy as np
import pytest

from scenessl.video.scan import scan
from tests import media

LOOKS = {
    "plain": lambda frame: frame,
    "dark": lambda frame: frame // 7,
    "monochrome": lambda frame: frame[..., [1, 1, 1]],
}


@pytest.fixture(params=LOOKS)
def starts(request, tmp_path):
    def found(frames):
        path = media.write(tmp_path / "a.mp4", list(map(LOOKS[request.param], frames)))
        return scan(path).frames[1:, 0].tolist()

    return found


def test_cuts_however_close(starts):
    assert starts(media.film((30, 6, 7, 30))) == [30, 36, 43]


def test_a_fast_pan_is_one_shot(starts):
    assert starts(media.shot(0, 80, speed=6)) == []


def test_motion_on_every_third_frame_is_one_shot(starts):
    assert starts([frame for frame in media.shot(0, 30, speed=9) for _ in range(3)]) == []


def test_flashes_are_not_cuts(starts):
    frames = media.film((60, 30))
    for frame in (15, 40, 41):
        frames[frame] = (frames[frame] * 0.3 + 178).astype(np.uint8)
    assert starts(frames) == [60]


def test_a_light_switched_on_is_not_a_cut(starts):
    frames = media.shot(0, 60)
    assert starts(frames[:30] + [(frame * 1.5).clip(0, 255).astype(np.uint8) for frame in frames[30:]]) == []


@pytest.mark.parametrize("length", [1, 8, 25, 50])
def test_a_dissolve_is_one_boundary(starts, length):
    (found,) = starts(media.dissolve(media.shot(1, 90, speed=0.2), media.shot(2, 90, speed=0.2), length))
    assert 90 - length <= found <= 90


@pytest.mark.parametrize("colour", [0, 255])
def test_a_fade_is_one_boundary_and_opening_and_closing_fades_are_none(starts, colour):
    blank = [np.full((90, 160, 3), colour, np.uint8)] * 34
    frames = blank[:20]
    for part in (media.shot(1, 60), blank, media.shot(2, 60), blank):
        frames = media.dissolve(frames, part, 15)
    (found,) = starts(frames)
    assert 50 <= found <= 84


def test_cuts_between_flat_colours(tmp_path):
    colours = [(200, 30, 30), (30, 30, 200), (128, 128, 128), (255, 255, 255), (0, 0, 0)]
    frames = [np.full((90, 160, 3), colour, np.uint8) for colour in colours for _ in range(20)]
    assert scan(media.write(tmp_path / "a.mp4", frames)).frames[1:, 0].tolist() == [20, 40, 60, 80]


def test_no_cut_is_lost_or_doubled_where_stretches_meet(tmp_path):
    lengths = np.random.default_rng(0).integers(5, 30, 120)
    timeline = scan(media.write(tmp_path / "a.mp4", media.film(lengths, (96, 54)), 10))
    assert timeline.frames[:, 1].tolist() == lengths.cumsum().tolist()
