from fractions import Fraction

import av
import numpy as np
import pytest

import scenessl
from tests import media


@pytest.mark.parametrize("name", ["film.mp4", "film.mkv", "film.ts"])
def test_each_clip_has_its_own_frames_and_sound_alone(tmp_path, name):
    frames, lengths, pitches = media.film(), (30, 41, 27), (300, 900, 2000)
    sound = np.concatenate([media.tone(pitch, count / 25) for pitch, count in zip(pitches, lengths)])
    scenessl.shots(media.write(tmp_path / name, frames, sound=sound), tmp_path / "out", ["clips"])
    clips = sorted((tmp_path / "out/film.clips").iterdir())
    assert len(clips) == 3
    for clip, start, count, pitch in zip(clips, (0, 30, 71), lengths, pitches):
        pictures = media.read(clip)
        assert len(pictures) == count
        assert max(map(media.difference, pictures, frames[start:])) < 8
        with av.open(clip) as container:
            assert container.duration / 1e6 == pytest.approx(count / 25, abs=0.03)
            heard = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
        assert len(heard) / 48000 == pytest.approx(count / 25, abs=0.05)
        for part in (heard[1200:4800], heard[-6000:-1200]):
            assert np.abs(np.fft.rfft(part)).argmax() * 48000 / len(part) == pytest.approx(pitch, abs=20)


def test_clips_keep_rotation_pixel_aspect_and_uneven_timing(tmp_path):
    def prepare(stream):
        stream.set_display_rotation(90)
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    times = np.cumsum([0, *[1 / 30] * 30, *[1 / 10] * 41, *[1 / 60] * 26])
    scenessl.shots(media.write(tmp_path / "film.mp4", media.film(), times=times, prepare=prepare), tmp_path, ["clips"])
    with av.open(tmp_path / "film.clips/shot-002.mp4") as container:
        assert container.streams.video[0].sample_aspect_ratio == Fraction(4, 3)
        shown = list(container.decode(video=0))
    assert shown[0].rotation == 90
    assert [frame.time for frame in shown] == pytest.approx(np.arange(41) / 10, abs=1e-3)


def test_a_new_division_replaces_our_clips_and_no_other_file(tmp_path, video):
    scenessl.shots(video, tmp_path, ["clips"], scenessl.Decoding(max_shot=1))
    (tmp_path / "film.clips/notes.txt").write_text("mine")
    scenessl.shots(tmp_path, tmp_path, ["clips"])
    assert [len(media.read(clip)) for clip in sorted(tmp_path.glob("film.clips/*.mp4"))] == [30, 41, 27]
    assert (tmp_path / "film.clips/notes.txt").read_text() == "mine"
