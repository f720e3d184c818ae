"""One generated file for each kind of fault that real files have."""

import subprocess
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from scenessl.core.errors import InputError, MismatchError
from scenessl.core.shots import ShotList
from scenessl.runtime.images import decode_jpeg, read_image
from scenessl.video.decode import Decoder
from scenessl.video.frame_folders import is_frame_folder
from scenessl.video.keyframes import Keyframes
from scenessl.video.opening import is_video
from scenessl.video.pictures import Pictures
from scenessl.video.scan import scan_shots
from scenessl.video.stills import still
from tests import media

FRAMES = [[0, 30], [30, 71], [71, 98]]


def scan(path, given=None, **options):
    with Decoder(path) as decoder:
        return scan_shots(decoder, given=given, **options)


def keyframes_of(path, **options):
    with tempfile.TemporaryFile() as spool:
        timeline = scan(path, keyframes=(keyframes := Keyframes(spool)), **options)
        return timeline, [[decode_jpeg(jpeg) for jpeg in shot] for shot in keyframes]


def assert_plain(timeline, rate=25, offset=0):
    assert timeline.frames.tolist() == FRAMES
    np.testing.assert_allclose(timeline.seconds, np.array(FRAMES) / float(rate) + offset, atol=0.0011)
    assert not timeline.source.partial


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain.mp4", {}),
        ("b_frames.avi", {"options": {"bf": "3"}}),
        ("dvd.mpg", {"codec": "mpeg2video"}),
        ("late.ts", {"times": 600 + np.arange(98) / 25}),
        ("live.webm", {"codec": "libvpx", "live": "1"}),
        ("bare.h264", {}),
        ("long_sound.mkv", {"sound": media.tone(440, 9)}),
        ("Reel2: été 映画 #1 & 100%d.mp4", {}),
    ],
)
def test_containers_and_names_give_the_same_shots(tmp_path, monkeypatch, name, options):
    media.write(tmp_path / name, media.film(), **options)
    monkeypatch.chdir(tmp_path)
    assert_plain(scan(Path(name)))


def test_ntsc_rate_survives_millisecond_timestamps(tmp_path):
    timeline = scan(media.write(tmp_path / "a.mkv", media.film(), Fraction(24000, 1001)))
    assert_plain(timeline, Fraction(24000, 1001))
    assert timeline.source.fps == "24000/1001"


def test_variable_rate_is_timed_by_timestamps(tmp_path):
    times = np.cumsum([0, *[1 / 30] * 30, *[1 / 10] * 41, *[1 / 60] * 26])
    timeline = scan(media.write(tmp_path / "a.mp4", media.film(), times=times))
    np.testing.assert_allclose(timeline.seconds[:, 0], [0, 1, 5.1], atol=1e-3)


@pytest.mark.parametrize(
    ("true_rate", "jitter", "counted"),
    [
        (30.06, 0.01, 30),
        (29.9, 3e-4, Fraction(30000, 1001)),
        (16.9, 0.01, 17),
        (7.3, 0.1, 7),
        (29.5, 0, Fraction(59, 2)),
    ],
)
def test_an_uneven_video_gets_a_rate_that_editors_have(tmp_path, true_rate, jitter, counted):
    times = np.arange(200) / true_rate + np.random.default_rng(0).uniform(0, jitter, 200)
    timing = {"times": times, "tick": Fraction(1, 90000)} if jitter else {}
    with Decoder(media.write(tmp_path / "a.mp4", media.shot(0, 200, (32, 18)), counted, **timing)) as decoder:
        assert decoder.rate == counted


def test_a_recording_that_declares_no_rate_is_not_counted_in_milliseconds(tmp_path):
    times = np.arange(120) / 25 + np.random.default_rng(0).uniform(0, 0.025, 120)
    times[50:] += 3  # a pause
    path = media.write(tmp_path / "a.webm", media.shot(0, 120, (32, 18)), 25, "libvpx", times, tick=Fraction(1, 1000))
    default_duration, void = b"\x23\xe3\x83\x84", b"\xec\x86\x00\x00"
    path.write_bytes(path.read_bytes().replace(default_duration, void, 1))
    with Decoder(path) as decoder:
        assert (decoder.video.stream.guessed_rate, decoder.rate) == (1000, 25)


def test_picture_that_starts_after_the_sound_keeps_the_players_clock(tmp_path):
    path = media.write(tmp_path / "a.mkv", media.film(), times=0.8 + np.arange(98) / 25, sound=media.tone(440, 4.7))
    assert_plain(scan(path), offset=0.8)


def test_frames_that_an_edit_list_hides_are_not_counted(tmp_path):
    frames = media.film((40, 41, 27))
    assert_plain(scan(media.write(tmp_path / "a.mp4", frames, times=(np.arange(108) - 10) / 25)))


@pytest.mark.parametrize("second_start", [0, 5000])
def test_joined_recordings_with_a_new_clock_and_size(tmp_path, second_start):
    frames = media.film()
    larger = [np.kron(frame, np.ones((2, 2, 1), np.uint8)) for frame in frames[50:]]
    parts = [
        media.write(tmp_path / "a.ts", frames[:50], times=10 + np.arange(50) / 25),
        media.write(tmp_path / "b.ts", larger, times=second_start + np.arange(48) / 25),
    ]
    (joined := tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    timeline, keyframes = keyframes_of(joined)
    assert_plain(timeline)
    assert {image.shape for shot in keyframes for image in shot} == {(240, 427, 3)}


def test_rotation_turns_the_keyframes(tmp_path):
    frames = media.film()
    path = media.write(tmp_path / "a.mp4", frames, prepare=lambda stream: stream.set_display_rotation(90))
    timeline, keyframes = keyframes_of(path)
    assert timeline.source.display_size == [90, 160]
    assert media.difference(keyframes[0][1], np.rot90(frames[16])) < 5


def test_pixel_aspect_widens_the_keyframes(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    timeline, keyframes = keyframes_of(media.write(tmp_path / "a.mp4", media.film(size=(120, 90)), prepare=widen))
    assert timeline.source.display_size == [160, 90]
    assert keyframes[0][0].shape == (240, 427, 3)


def test_interlaced_keyframes_hold_one_field(tmp_path):
    top, bottom = ([frame[..., [1, 1, 1]] for frame in media.shot(seed, 20, (320, 240))] for seed in (1, 2))
    woven = [np.stack([a[::2], b[1::2]], axis=1).reshape(240, 320, 3) for a, b in zip(top, bottom)]
    options = {"flags": "+ildct+ilme", "crf": "12", "x264-params": "tff=1"}
    _, keyframes = keyframes_of(media.write(tmp_path / "a.ts", woven, options=options))
    assert media.difference(keyframes[0][1].mean(axis=2), top[10].mean(axis=2)) < 6
    assert media.difference(woven[10].mean(axis=2), top[10].mean(axis=2)) > 12


def test_hdr_is_tone_mapped(tmp_path):
    def hdr(stream):
        stream.codec_context.pix_fmt = "yuv420p10le"
        context = stream.codec_context
        context.color_trc, context.color_primaries, context.colorspace = 16, 9, 9

    # PQ puts reference white at 58% of the signal range, which looks mid-grey if it is left alone.
    frames = [np.full((90, 160, 3), 148, np.uint8)] * 10
    _, keyframes = keyframes_of(media.write(tmp_path / "a.mkv", frames, prepare=hdr))
    assert keyframes[0][0].mean() > 200


def test_black_bars_are_cropped_though_a_caption_sits_in_them(tmp_path):
    frames = media.film()
    boxed = [np.pad(frame, ((46, 46), (40, 40), (0, 0))) for frame in frames]
    for frame in boxed[20:60]:
        frame[160:168, 60:180] = 255
    timeline, keyframes = keyframes_of(media.write(tmp_path / "a.mp4", boxed))
    assert timeline.frames.tolist() == FRAMES
    np.testing.assert_allclose(timeline.source.picture, [40, 46, 160, 90], atol=2)
    assert keyframes[1][1].shape[0] == 240
    assert media.difference(keyframes[1][1], frames[50]) < 8


def test_cover_art_is_not_the_video(tmp_path, video):
    with av.open(video) as source, av.open(tmp_path / "covered.mp4", "w") as covered:
        cover = covered.add_stream("mjpeg", 1, width=320, height=320, pix_fmt="yuvj420p")
        cover.disposition = av.stream.Disposition.attached_pic
        stream = covered.add_stream_from_template(source.streams.video[0])
        covered.mux(cover.encode(av.VideoFrame.from_ndarray(np.zeros((320, 320, 3), np.uint8), "rgb24")))
        for packet in source.demux():
            packet.stream = stream
            if packet.size:
                covered.mux(packet)
    assert_plain(scan(tmp_path / "covered.mp4"))


def test_odd_size_and_a_tag_that_is_not_utf8(tmp_path):
    path = media.write(tmp_path / "a.avi", media.film(size=(161, 91)), tags={"title": "cafX"})
    path.write_bytes(path.read_bytes().replace(b"cafX", b"caf\xe9"))
    assert_plain(timeline := scan(path))
    assert timeline.source.display_size == [161, 91]


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})])
def test_a_file_cut_short_keeps_its_readable_part(tmp_path, name, options):
    path = media.write(tmp_path / name, media.film((30, 41, 27, 60, 60)), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    timeline = scan(path)
    assert timeline.source.partial
    assert timeline.frames[:2].tolist() == FRAMES[:2]
    assert timeline.frames[-1, 1] < 218


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ts"])
def test_a_hole_in_the_middle_is_noticed(tmp_path, name):
    content = bytearray((path := media.write(tmp_path / name, media.film([25] * 20), options={"g": "25"})).read_bytes())
    fifth = len(content) // 5
    content[2 * fifth : 3 * fifth] = bytes(fifth)
    path.write_bytes(content)
    assert scan(path).source.partial


@pytest.mark.parametrize("content", [b"", b"not a video\n" * 100, b"ffconcat version 1.0\nfile film.mp4\n"])
def test_what_is_not_a_video_is_refused(tmp_path, video, content):
    (path := tmp_path / "bad.mp4").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.mp4"):
        scan(path)


def test_sound_alone_is_refused(tmp_path):
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("aac", 48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(media.tone(440, 1)[None], "fltp", "mono")
        frame.sample_rate = 48000
        container.mux([*stream.encode(frame), *stream.encode()])
    with pytest.raises(InputError, match="no video stream"):
        scan(tmp_path / "a.mp4")


def test_a_long_take_gets_keyframes_near_its_quarters_from_few_candidates(tmp_path, monkeypatch):
    held = []
    offer = Keyframes.offer
    monkeypatch.setattr(
        Keyframes, "offer", lambda self, *given: (offer(self, *given), held.append(len(self._candidates)))
    )
    picture = media.shot(0, 1, (64, 36))[0] // 4
    frames = [picture + np.uint8(number * 180 // 3000) for number in range(3000)]
    timeline, keyframes = keyframes_of(media.write(tmp_path / "a.mp4", frames, 10))
    assert len(timeline) == 1
    np.testing.assert_allclose([image.mean() - picture.mean() for image in keyframes[0]], [45, 90, 135], atol=7)
    # Candidates wait while two of the detector's batches are undecided. All earlier ones are thinned.
    assert max(held) < 350 < len(held) / 4


def test_listed_shots_get_exact_keyframes_and_keep_their_gaps(tmp_path):
    path = media.write(
        tmp_path / "a.mp4", [np.full((36, 64, 3), 20 + 4 * n, np.uint8) for n in range(50)], options={"crf": "1"}
    )
    timeline, keyframes = keyframes_of(path, given=ShotList.from_frames(np.array([[0, 12], [21, 49]])))
    assert timeline.frames.tolist() == [[0, 12], [21, 49]]
    assert [[round((image.mean() - 20) / 4) for image in shot] for shot in keyframes] == [[3, 6, 9], [28, 35, 42]]
    with pytest.raises(MismatchError, match="has 50 frames"):
        scan(path, ShotList.from_frames(np.array([[0, 12], [12, 500]])))


@pytest.mark.parametrize("listed", [False, True])
def test_long_takes_are_split_and_real_cuts_kept(tmp_path, listed):
    path = media.write(tmp_path / "a.mp4", media.film((700, 15), (64, 36)), 10)
    given = ShotList.from_frames(np.array([[0, 700], [700, 715]])) if listed else None
    timeline, keyframes = keyframes_of(path, max_shot=4, given=given)
    assert len(timeline) == len(keyframes) == 19
    assert timeline.lengths().max() <= 4.001
    assert timeline.frames[-1].tolist() == [700, 715]
    assert (timeline.frames[1:, 0] == timeline.frames[:-1, 1]).all()


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_a_still_shows_its_moment(tmp_path, name):
    frames = media.film()
    assert media.difference(still(media.write(tmp_path / name, frames), 2.01, 90), frames[50]) < 5


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_every_display_matrix_is_shown_as_a_player_shows_it(tmp_path, turns, mirrored):
    frames = media.shot(0, 2)
    path = media.write(
        tmp_path / "a.mp4", frames, prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored)
    )
    turned = np.rot90(frames[0], turns)
    assert media.difference(still(path, 0, None), turned[:, ::-1] if mirrored else turned) < 5


def test_the_default_picture_track_is_taken(tmp_path):
    with av.open(tmp_path / "two.mkv", "w") as container:
        streams = [container.add_stream("libx264", 25, width=160, height=90) for _ in range(2)]
        streams[1].disposition = av.stream.Disposition.default
        for stream, frames in zip(streams, [media.shot(9, 98), media.film()]):
            for image in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
            container.mux(stream.encode())
    assert_plain(scan(tmp_path / "two.mkv"))


@pytest.mark.parametrize(("size", "red"), [((1280, 720), (63, 102, 240)), ((720, 576), (81, 90, 240))])
def test_untagged_video_has_the_colours_of_its_size(tmp_path, size, red):
    """Pure red as BT.709 and BT.601 define it."""
    frame = av.VideoFrame.from_ndarray(np.full((*size[::-1], 3), red, np.uint8).transpose(2, 0, 1).copy(), "yuv444p")
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": "ultrafast"}, width=size[0], height=size[1])
        container.mux([*stream.encode(frame), *stream.encode()])
    np.testing.assert_allclose(still(tmp_path / "a.mp4", 0, 90)[45, 45], [255, 0, 0], atol=4)


@pytest.mark.parametrize(
    ("track_rate", "label", "expected"),
    [
        (Fraction(25), "10:00:00:20", "10:00:00:40"),
        (Fraction(50), "10:00:00:20", "10:00:00:20"),
        (Fraction(30000, 1001), "01:01:00;02", "01:01:00;04"),
    ],
)
def test_a_timecode_track_at_half_the_rate_is_counted_at_the_full_one(tmp_path, track_rate, label, expected):
    rate = track_rate * (2 if track_rate < 50 else 1)

    # The muxer gives the timecode track the rate that the picture declares.
    path = media.write(
        tmp_path / "a.mov",
        media.shot(0, 60),
        track_rate,
        times=np.arange(60) / float(rate),
        tick=Fraction(1, 60000),
        tags={"timecode": label},
    )
    source = scan(path).source
    assert (source.rate, source.timecode) == (rate, expected)


@pytest.mark.parametrize(
    ("name", "numbers"), [("frame_{:04}.png", None), ("{}.JPG", range(998)), ("v2 %d.{}.tif", range(1010, 9000, 10))]
)
def test_a_folder_of_numbered_frames_is_a_video(tmp_path, name, numbers):
    frames = media.film()
    folder = media.write_frames(tmp_path / "été 100%d", frames, name, numbers)
    (folder / "notes.txt").write_text("graded")
    assert is_frame_folder(folder)
    assert_plain(scan(folder))
    with Decoder(folder, frame_rate=23.976) as decoder:
        assert_plain(scan_shots(decoder), Fraction(24000, 1001))
    assert media.difference(still(folder, 5.05, 90, frame_rate=10), frames[50]) < 3


def test_missing_frames_keep_their_time_and_mark_the_video_partial(tmp_path):
    timeline = scan(media.write_frames(tmp_path / "a", media.film()[:95], numbers=[*range(10), *range(13, 98)]))
    assert timeline.source.partial
    assert timeline.seconds[1, 0] == pytest.approx(33 / 25)


@pytest.mark.parametrize(
    "names",
    [
        ["a1.png"],
        ["a1.png", "b2.png"],
        ["1.png", "2.png", "film.MOV"],
        ["1.jpg", "2.jpg", "90.jpg"],
        ["1.txt", "2.txt"],
    ],
)
def test_other_folders_are_not_videos(tmp_path, names):
    for name in names:
        (tmp_path / name).touch()
    assert not is_frame_folder(tmp_path)
    with pytest.raises(InputError, match="not a folder of numbered frames"):
        Decoder(tmp_path)


def test_a_video_is_told_by_its_content(tmp_path):
    frames = media.shot(0, 5)

    def palette(stream):
        stream.codec_context.pix_fmt = "rgb8"

    media.write(tmp_path / "a.mpg", frames, codec="mpeg2video").rename(tmp_path / "camera.MOD")
    media.write(tmp_path / "a.mp4", frames).rename(tmp_path / "bare")
    media.write(tmp_path / "moving.gif", frames, codec="gif", prepare=palette)
    media.write(tmp_path / "still.gif", frames[:1], codec="gif", prepare=palette)
    photograph = cv2.imencode(".jpg", frames[0])[1].tobytes()
    (tmp_path / "with a depth map").write_bytes(2 * photograph)
    (tmp_path / "notes.nfo").write_text("not a video\n" * 999)
    (tmp_path / "empty").touch()
    with av.open(tmp_path / "sound", "w", "wav") as container:
        frame = av.AudioFrame.from_ndarray(media.tone(440, 1)[None], "fltp", "mono")
        frame.sample_rate = 48000
        container.mux(container.add_stream("pcm_s16le", 48000, layout="mono").encode(frame))
    assert {path.name for path in tmp_path.iterdir() if is_video(path)} == {"camera.MOD", "bare", "moving.gif"}


def test_a_picture_is_read_without_giving_opencv_its_path(tmp_path, monkeypatch):
    """On Windows, OpenCV cannot open a path with accents."""
    monkeypatch.delattr(cv2, "imread")
    image = media.shot(0, 1)[0]
    assert (read_image(media.write_frames(tmp_path / "été", [image]) / "frame_0001.png") == image).all()


def test_our_own_bug_is_not_blamed_on_the_video(video, monkeypatch):
    monkeypatch.setattr(Pictures, "grey", lambda *_: [].pop())
    with pytest.raises(IndexError):
        scan(video)


def test_pictures_that_cannot_be_converted_name_their_video(tmp_path):
    path = media.write(tmp_path / "a.mp4", media.shot(0, 2), options={"x264-params": "colormatrix=chroma-derived-c"})
    with pytest.raises(InputError, match=r"a\.mp4: has 160x90 yuv420p pictures that cannot be shown"):
        still(path, 0, 90)


def test_a_video_can_be_left_early_while_pyavs_log_is_on(tmp_path):
    """With PyAV 18, the decoding threads and the one that closes the video would wait for each other for ever."""
    path = media.write(tmp_path / "a.mp4", media.shot(0, 12, (640, 360)))
    script = f"""
import av, pathlib
from scenessl.video.decode import Decoder
av.logging.set_level(av.logging.ERROR)
for _ in range(10):
    with Decoder(pathlib.Path({str(path)!r}), threads=4) as decoder:
        next(iter(decoder))
print("closed")
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60) == "closed\n"
