import struct
import sys
from fractions import Fraction

import av
import numpy as np
import pytest

import scenessl
from scenessl.core.errors import InputError
from scenessl.video.clips import write_clips
from scenessl.video.decode import Decoder
from scenessl.video.encode import Playable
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
            assert media.pitch(part) == pytest.approx(pitch, abs=20)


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


def cut(video, *spans):
    clips = {video.with_name(f"clip{number}.mp4"): span for number, span in enumerate(spans)}
    write_clips(video, clips, lambda *_: None, lambda done: None)
    return list(clips)


def test_clips_that_overlap_or_start_late_have_their_own_frames(tmp_path):
    frames = media.film()
    video = media.write(tmp_path / "a.mp4", frames, options={"g": "10"})
    for clip, (first, end) in zip(cut(video, (2, 3), (2.4, 3.92), (3, 3.2)), [(50, 75), (60, 98), (75, 80)]):
        pictures = media.read(clip)
        assert len(pictures) == end - first
        assert max(map(media.difference, pictures, frames[first:])) < 8


def test_what_lies_between_distant_clips_is_not_decoded(tmp_path, monkeypatch):
    frames = media.shot(0, 200, (32, 18), speed=2)
    video = media.write(tmp_path / "a.mp4", frames, rate=1, options={"g": "10"})
    decoded = []
    monkeypatch.setattr("scenessl.video.decode.assume_colours", decoded.append)
    for clip, first in zip(cut(video, (3, 6), (190, 193)), (3, 190)):
        pictures = media.read(clip)
        assert len(pictures) == 3
        assert max(map(media.difference, pictures, frames[first:])) < 8
    assert len(decoded) < 20


def test_clips_are_encoded_on_the_threads_that_were_asked_for(video, monkeypatch):
    monkeypatch.setenv("SCENESSL_THREADS", "1")
    (clip,) = cut(video, (0, 1))
    assert b" threads=1 " in clip.read_bytes()  # x264 records its settings


def test_a_cut_that_a_page_timed_by_the_rate_gives_clips_their_own_frames(tmp_path):
    """Matroska rounds times, so a frame may be stored up to a millisecond from where its neighbours put it."""
    video = media.write(tmp_path / "a.mkv", media.shot(0, 20), Fraction(24000, 1001))
    stored = round(7 * 1001 / 24000, 3)
    for time in (stored - 0.0009, stored + 0.0009):
        assert [len(media.read(clip)) for clip in cut(video, (0, time), (time, 1))] == [7, 13]


def test_clips_keep_every_sound_and_subtitle_track_with_its_language(tmp_path, video):
    sounds = [(language, media.tone(pitch, 4)) for language, pitch in [("eng", 300), ("deu", 600), ("fra", 1200)]]
    subtitles = [("spa", [(0.5, 1.5, "¿Qué?"), (1.4, 2, "Sí"), (3, 3.5, "later")]), ("jpn", [(3, 3.5, "後で")])]
    (clip,) = cut(media.add_tracks(video, tmp_path / "a.mkv", sounds, subtitles, default_sound=2), (1.2, 2.84))
    heard, shown = [], {}
    for index in range(1, 6):
        with av.open(clip) as container:
            track = container.streams[index]
            if track.type == "audio":
                samples = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(track)])
                is_default = bool(track.disposition & av.stream.Disposition.default)
                heard.append((track.language, round(media.pitch(samples), -1), is_default))
            else:
                shown[track.language] = [
                    (float(packet.pts * packet.time_base), line.dialogue.decode())
                    for packet in container.demux(track)
                    for line in (packet.decode() if packet.size > 2 else [])
                ]
    assert heard == [("fra", 1200, True), ("eng", 300, False), ("deu", 600, False)]
    assert shown == {"spa": [(0, "¿Qué?"), (0.2, "¿Qué?\nSí"), (0.3, "Sí")], "jpn": []}


def blu_ray_subtitle(shown):
    """The segments that show a white box of 40 by 10 pixels at (20, 60), or that clear the screen."""
    picture = struct.pack(">HH", 40, 10) + 10 * (40 * b"\x01" + b"\x00\x00")
    placing = struct.pack(">HBBHH", 0, 0, 0, 20, 60) if shown else b""
    segments = {0x16: struct.pack(">HHBHBBBB", 160, 90, 16, 0, 128, 0, 0, shown) + placing}
    if shown:
        segments[0x14] = bytes([0, 0, 1, 235, 128, 128, 255])
        segments[0x15] = struct.pack(">HBB", 0, 0, 192) + len(picture).to_bytes(3) + picture
    return b"".join(struct.pack(">BH", kind, len(body)) + body for kind, body in (segments | {0x80: b""}).items())


def test_clips_keep_subtitles_that_are_pictures(tmp_path, video):
    with av.open(video) as source, av.open(tmp_path / "a.mkv", "w") as disc:
        pictures = disc.add_stream_from_template(source.streams.video[0])
        subtitles = disc.add_mux_stream("hdmv_pgs_subtitle")
        subtitles.metadata["language"] = "fra"
        for packet in source.demux():
            packet.stream = pictures
            if packet.size:
                disc.mux(packet)
        for milliseconds, shown in [(1500, True), (2500, False)]:
            packet = av.Packet(blu_ray_subtitle(shown))
            packet.stream, packet.pts, packet.time_base = subtitles, milliseconds, Fraction(1, 1000)
            disc.mux(packet)
    for clip, seconds in zip(cut(tmp_path / "a.mkv", (1, 2), (2, 3.9)), [(0.5, 0.5), (0, 0.5)]):
        with av.open(clip) as container:
            (track,) = container.streams.subtitles
            packet = next(container.demux(track))
            shown = track.codec_context.decode2(packet)
            assert track.language == "fra"
            assert (packet.pts * packet.time_base, shown.end_display_time / 1000) == pytest.approx(seconds, abs=0.02)
            assert [(box.x, box.y, box.width, box.height) for box in shown] == [(20, 60, 40, 10)]


@pytest.mark.parametrize("turns", range(4))
def test_a_mirrored_video_gives_clips_and_proxies_the_same_way_up(tmp_path, turns):
    frames = media.shot(0, 3)
    video = media.write(
        tmp_path / "a.mp4", frames, prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=True)
    )
    shown = np.rot90(frames[0], turns)[:, ::-1]
    with av.open(cut(video, (0, 1))[0]) as container:
        frame = next(container.decode(video=0))
        assert media.difference(np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90), shown) < 6
    with Decoder(video) as decoder:
        first = next(iter(decoder))
        proxy = Playable(first, decoder, lines=80).convert(first).to_ndarray(format="rgb24")
    assert len(proxy) == 80
    assert media.difference(shown, proxy) < 6


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "size"),
    [
        ("a.mov", "png", "rgb24", (160, 90)),
        ("a.avi", "mjpeg", "yuvj422p", (160, 90)),
        ("a.mkv", "libx264", "yuv422p10le", (160, 90)),
        ("a.mkv", "libx264", "yuv444p", (161, 91)),
    ],
)
def test_clips_play_on_windows_with_their_blacks_and_whites(tmp_path, name, codec, pixels, size):
    image = np.zeros((*size[::-1], 3), np.uint8)
    for column, colour in [(32, 20), (64, 235), (96, 255), (128, (200, 30, 30))]:
        image[:, column:] = colour
    video = media.write(
        tmp_path / name,
        [image] * 3,
        codec=codec,
        prepare=lambda stream: setattr(stream.codec_context, "pix_fmt", pixels),
    )
    (clip,) = cut(video, (0, 1))
    with av.open(clip) as container:
        frame = next(container.decode(video=0))
    assert (frame.format.name, frame.width, frame.height, frame.color_range) == ("yuv420p", 160, 90, 1)
    np.testing.assert_allclose(frame.to_ndarray()[45, 16:128:32], [16, 33, 218, 235], atol=2)
    np.testing.assert_allclose(frame.to_ndarray(format="rgb24")[45, 144], [200, 30, 30], atol=5)


def test_a_clip_of_hdr_looks_as_its_keyframes_do(tmp_path):
    def hdr(stream):
        context = stream.codec_context
        context.pix_fmt, context.color_trc, context.color_primaries, context.colorspace = "yuv420p10le", 16, 9, 9

    video = media.write(tmp_path / "a.mkv", [np.full((90, 160, 3), 148, np.uint8)] * 3, prepare=hdr)
    with av.open(cut(video, (0, 1))[0]) as container:
        frame = next(container.decode(video=0))
    assert (frame.format.name, frame.color_trc) == ("yuv420p", 1)
    assert frame.to_ndarray(format="rgb24").mean() > 200  # mid-grey if PQ were left alone


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_names_the_clip_and_leaves_nothing(tmp_path):
    import resource

    video = media.write(tmp_path / "a.mp4", media.film(), sound=media.tone(440, 4))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(InputError, match=r"clip0\.mp4: cannot be written: File too large"):
            cut(video, (0, 2), (2, 3))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [video]
