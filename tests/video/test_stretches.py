"""A stretch of a video must be exactly that part of the whole video."""

import tempfile

import av
import numpy as np
import pytest

from scenessl.core.errors import InputError
from scenessl.core.rows import Windowing
from scenessl.video.clock import PictureClock
from scenessl.video.decode import Decoder
from scenessl.video.keyframes import Keyframes
from scenessl.video.opening import open_video
from scenessl.video.scan import scan_shots
from scenessl.video.seeking import frame_times
from scenessl.video.stills import stills
from scenessl.video.windows import take_windows
from tests import media
from tests.video.test_clips import cut

SHORT_GROUPS = {"g": "12", "bf": "2"}
OPEN_GROUPS = {"x264-params": "open-gop=1:keyint=12:scenecut=0"}


def decoded(path, **stretch):
    with Decoder(path, threads=1, exact=True, **stretch) as decoder:
        pictures = [frame.to_ndarray().tobytes() for frame in decoder]
        assert not decoder.partial
        return pictures, decoder.times, decoder.first_frame


def assert_stretches_match(path):
    pictures, times, _ = decoded(path)
    with open_video(path) as video:
        assert frame_times(video).tolist() == pytest.approx(times)
    for first, end in [(0, 5), (1, 2), (35, 60), (59, 61), (90, 98)]:
        found = decoded(path, start=times[first] + 0.003, end=[*times, 99][end])
        assert found == (pictures[first:end], pytest.approx(times[first:end]), first)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("open.mp4", {"options": OPEN_GROUPS}),
        ("edit_list.mp4", {"options": SHORT_GROUPS, "times": (np.arange(108) - 10) / 25}),
        ("uneven.mkv", {"options": SHORT_GROUPS, "times": np.cumsum([0.8, *[1 / 30] * 40, *[1 / 10] * 57])}),
        ("a.avi", {"options": SHORT_GROUPS}),
        ("open.ts", {"options": OPEN_GROUPS}),
        ("dvd.mpg", {"codec": "mpeg2video", "options": SHORT_GROUPS}),
        ("bare.h264", {"options": SHORT_GROUPS}),
    ],
)
def test_a_stretch_has_the_whole_videos_pictures_times_and_numbers(tmp_path, name, options):
    frames = media.film((40, 41, 27))[: len(options.get("times", range(98)))]
    assert_stretches_match(media.write(tmp_path / name, frames, **options))


@pytest.mark.parametrize("name", ["a.mp4", "bare.h264"])
def test_stills_near_together_and_far_apart_show_their_moments(tmp_path, name):
    frames = [np.full((36, 64, 3), 20 + number, np.uint8) for number in range(200)]
    path = media.write(tmp_path / name, frames, options=SHORT_GROUPS | {"crf": "1"})
    shown = [picture.mean() - 20 for picture in stills(path, [7.99, 0, 0.5, 0.51, 1.5, 6], 36)]
    np.testing.assert_allclose(shown, [0, 12, 12, 37, 150, 199], atol=1.1)


def test_a_frame_lasts_until_the_next_whatever_duration_it_claims(tmp_path):
    """As in a recording of slides."""
    frames = [np.full((36, 64, 3), 20 * number, np.uint8) for number in range(1, 7)]
    path = media.write(tmp_path / "a.mkv", frames, times=[0, 0.04, 2, 2.04, 4, 4.04])
    np.testing.assert_allclose([picture.mean() for picture in stills(path, [1, 3], 36)], [40, 80], atol=2)
    with Decoder(path, start=2, end=3) as decoder:
        assert len(list(decoder)) == 2
        assert decoder.clock.tolist() == pytest.approx([2, 2.04, 4])
    with av.open(cut(path, (2, 4))[0]) as clip:
        assert clip.duration / av.time_base == pytest.approx(2)


def test_a_stretch_after_a_reset_of_the_clock(tmp_path):
    frames, times = media.film(), 10 + np.arange(50) / 25
    parts = [media.write(tmp_path / f"{at}.ts", frames[at:][:50], times=times, options=SHORT_GROUPS) for at in (0, 50)]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert_stretches_match(tmp_path / "joined.ts")


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_the_rest_is_not_decoded(tmp_path, monkeypatch, name):
    path = media.write(tmp_path / name, media.shot(0, 500, (64, 36)), options=SHORT_GROUPS)
    frames, advance = [], PictureClock.advance
    with Decoder(path, start=10, end=11) as decoder:
        assert decoder.first_frame == 250
        monkeypatch.setattr(PictureClock, "advance", lambda *given: frames.append(1) or advance(*given))
        assert len(list(decoder)) == 25
    assert len(frames) < 25 + 2 * 12


def test_shots_and_windows_of_a_stretch_are_numbered_as_in_the_whole_video(tmp_path):
    path = media.write(tmp_path / "a.mkv", media.film(), times=0.8 + np.arange(98) / 25, sound=media.tone(440, 4.7))
    with Decoder(path, start=1.2, end=4.4) as decoder:
        shots = scan_shots(decoder)
    assert shots.frames.tolist() == [[10, 30], [30, 71], [71, 90]]
    np.testing.assert_allclose(shots.seconds, 0.8 + shots.frames / 25)
    assert (shots.source.offset, shots.source.duration) == pytest.approx((0.8, 4.72), abs=0.01)
    with Decoder(path, start=1.2, end=3.2) as decoder, tempfile.TemporaryFile() as spool:
        windows = take_windows(decoder, Windowing(1.0, 1.0), Keyframes(spool), lambda done: None)
    assert windows.frames.tolist() == [[10, 35], [35, 60]]


@pytest.mark.parametrize(
    ("start", "end", "message"),
    [(60, None, "ends at 3.92 s"), (2, 1, "cannot run from 2 s to 1 s"), (-1, 1, "cannot run")],
)
def test_a_stretch_outside_the_video_is_refused(video, start, end, message):
    with pytest.raises(InputError, match=message):
        decoded(video, start=start, end=end)
