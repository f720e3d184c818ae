"""Sound and subtitles, from a video's tracks and from files beside it."""

import av
import numpy as np
import pytest

from scenessl.core.errors import InputError
from scenessl.core.signals import SILENCE, SOUND, Subtitle
from scenessl.video.decode import Decoder
from scenessl.video.listening import Listening, Spectrum
from scenessl.video.subtitle_tracks import track_subtitles
from scenessl.video.subtitles import read_subtitles, subtitles_beside
from tests import media

LINES = [Subtitle(0.5, 1.5, "Où est le café ?\nLà, à côté."), Subtitle(2.0, 3.25, "Tom & Zoë")]
SUBRIP = """1
00:00:00,500 --> 00:00:01,500
<i>Où est le café ?</i>
Là, à côté.

2
00:00:02,000 --> 00:00:03,250
Tom & Zoë
"""


def signals_of(path, **stretch):
    with Decoder(path, **stretch) as decoder:
        listening = Listening(decoder)
        for _ in decoder:
            pass
        return listening.signals()


def band_of(hertz):
    """Of 32 triangles between 60 Hz and 7.6 kHz on the mel scale."""
    low, pitch, high = 2595 * np.log10(1 + np.array([60, hertz, 7600]) / 700)
    return round(33 * (pitch - low) / (high - low)) - 1


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("stretch", [{}, {"start": 1.5, "end": 3.0}])
def test_a_change_of_sound_is_heard_at_its_cut(tmp_path, name, stretch):
    sound = np.concatenate([media.tone(300, 2), media.tone(3000, 1.92)])
    path = media.write(tmp_path / name, media.film(), sound=sound, options={"g": "12"})
    series = signals_of(path, **stretch).series[SOUND]
    assert set(series.between(1.5, 1.95).argmax(axis=1)) == {band_of(300)}
    assert set(series.between(2.1, 2.95).argmax(axis=1)) == {band_of(3000)}
    power = (10 ** (series.between(2.2, 2.9).astype(float) / 10)).sum(axis=1)
    np.testing.assert_allclose(10 * np.log10(power), -6, atol=0.5)  # half of full scale


def test_a_gap_in_the_sound_is_silence_and_moves_nothing():
    spectrum, second = Spectrum(), media.tone(1000, 3)[None, ::3][:, :16000]
    spectrum.add(second, -0.5)
    spectrum.add(second, 2.0)
    loud = spectrum.series(4).values.max(axis=1) > SILENCE
    assert np.flatnonzero(loud).tolist() == [*range(10), *range(40, 60)]


def test_sound_goes_on_through_a_reset_of_the_clock(tmp_path):
    parts = [media.write(tmp_path / f"{hz}.ts", media.shot(hz, 50), sound=media.tone(hz, 2)) for hz in (300, 3000)]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    series = signals_of(tmp_path / "joined.ts").series[SOUND]
    assert set(series.between(0.1, 1.9).argmax(axis=1)) == {band_of(300)}
    assert set(series.between(2.2, 3.9).argmax(axis=1)) == {band_of(3000)}


def test_the_default_sound_and_the_subtitles_come_from_one_pass(tmp_path, video):
    sounds = [("eng", media.tone(300, 4)), ("fra", media.tone(3000, 4))]
    lines = [(0.5, 1.5, r"{\i1}Où est le café ?{\i0}\NLà, à côté."), (2, 3.25, "Tom & Zoë")]
    path = media.add_tracks(video, tmp_path / "a.mkv", sounds, [("fra", lines)], default_sound=1)
    signals = signals_of(path)
    assert set(signals.series[SOUND].between(0.1, 3.8).argmax(axis=1)) == {band_of(3000)}
    assert signals.subtitles == track_subtitles(path) == LINES
    assert signals_of(path, start=1.8).subtitles == LINES[1:]


def test_a_silent_video_has_no_signals_and_nobody_pays_for_sound_unasked(tmp_path, video, monkeypatch):
    signals = signals_of(video)
    assert (signals.series, signals.subtitles) == ({}, [])
    path = media.write(tmp_path / "a.mp4", media.shot(0, 25), sound=media.tone(440, 1))
    monkeypatch.delattr(av, "AudioFifo")
    with Decoder(path) as decoder:
        assert len(list(decoder)) == 25


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.srt", SUBRIP.encode()),
        ("a.vtt", f"WEBVTT\n\n{SUBRIP}".encode()),
        ("a.srt", SUBRIP.replace("\n", "\r\n").encode("cp1252")),
        ("a.txt", SUBRIP.replace("é ?", "é\xa0?").encode("utf-16")),
        (
            "a.vtt",
            "WEBVTT\n\nfirst\n00:00.500 --> 00:01.500 align:start\n<v Ann>Où est le café ?\nLà, à côté.\n\n"
            "NOTE again\n\nsecond\n00:02.000 --> 00:03.250\nTom &amp; <c.red>Zoë</c>\n".encode(),
        ),
    ],
)
def test_subtitle_files_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_subtitles(tmp_path / name) == LINES


@pytest.mark.parametrize("content", ["just some notes\n", "WEBVTT\n\n00:01 -> 00:02\nHello\n", '{"info": 1}'])
def test_what_is_not_subtitles_is_refused_by_name(tmp_path, content):
    (tmp_path / "a.srt").write_text(content)
    with pytest.raises(InputError, match=r"a\.srt"):
        read_subtitles(tmp_path / "a.srt")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Film.SRT", "film.en.srt"], "Film.SRT"),
        (["film.en.forced.srt", "film.fr.sdh.vtt"], "film.fr.sdh.vtt"),
        (["film2.srt", "film.txt", "film.part2.mp4", "film.part2.en.srt"], None),
    ],
)
def test_the_file_beside_a_video_is_its_own(tmp_path, names, expected):
    for name in ["film.mp4", *names]:
        (tmp_path / name).touch()
    assert subtitles_beside(tmp_path / "film.mp4") == (expected and tmp_path / expected)
