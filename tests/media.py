"""Makes small videos of each kind that users bring, and reads them back."""

from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pysubs2

SIZE = (160, 90)
TICK = Fraction(1, 600)


def shot(seed, count, size=SIZE, speed=0.5):
    """A slow pan over a landscape of blobs that no other seed shares."""
    random = np.random.default_rng(seed)
    width, height = size
    wide = 2 * width + int(count * speed)
    layers = [cv2.resize(random.normal(size=(n, n * wide // height, 3)), (wide, height)) for n in (3, 12)]
    scene = (random.uniform(90, 160, 3) + 35 * layers[0] + 30 * layers[1].mean(axis=2, keepdims=True) * 1.7).clip(
        20, 250
    )
    return [scene[:, int(frame * speed) :][:, :width].astype(np.uint8) for frame in range(count)]


def film(lengths=(30, 41, 27), size=SIZE, seed=0):
    return [frame for number, count in enumerate(lengths) for frame in shot(100 * seed + number, count, size)]


def dissolve(before, after, count):
    ramp = np.linspace(0, 1, count + 2)[1:-1]
    mixed = [((1 - t) * a + t * b).astype(np.uint8) for t, a, b in zip(ramp, before[-count:], after)]
    return [*before[:-count], *mixed, *after[count:]]


def tone(frequency, seconds):
    return (0.5 * np.sin(2 * np.pi * frequency * np.arange(round(48000 * seconds)) / 48000)).astype(np.float32)


def write(
    path,
    frames,
    rate=25,
    codec="libx264",
    times=None,
    sound=None,
    options=None,
    tags=None,
    prepare=None,
    tick=TICK,
    **muxer,
):
    """`times` are seconds; `prepare` may change the stream before anything is written."""
    with av.open(str(path.absolute()), "w", options=muxer) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(
            codec, rate, {"preset": "veryfast"} | (options or {}) if codec == "libx264" else options
        )
        context = stream.codec_context
        context.height, context.width, _ = frames[0].shape
        context.pix_fmt = "yuv444p" if context.width % 2 else "yuv420p"
        if codec != "libx264":
            context.bit_rate = 1_500_000
        if times is not None:
            stream.codec_context.time_base = tick
        if prepare:
            prepare(stream)
        if sound is not None:
            # The usual AAC coder of some versions of FFmpeg puts clicks in a steady tone.
            sound_codec, sound_options = ("pcm_s16le", {}) if path.suffix == ".mkv" else ("aac", {"aac_coder": "fast"})
            audio = container.add_stream(sound_codec, 48000, sound_options, layout="mono")
        packets = []
        for number, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            if times is not None:
                frame.pts, frame.time_base = round(times[number] / tick), tick
            packets += stream.encode(frame)
        packets += stream.encode()
        if sound is not None:
            for start in range(0, len(sound), 1024):
                samples = av.AudioFrame.from_ndarray(sound[None, start : start + 1024], "fltp", "mono")
                samples.sample_rate, samples.pts, samples.time_base = 48000, start, Fraction(1, 48000)
                packets += audio.encode(samples)
            packets += audio.encode()
        container.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base))
    return path


def write_frames(folder, frames, name="frame_{:04}.png", numbers=None):
    folder.mkdir()
    for number, image in zip(numbers or range(1, 999), frames):
        (folder / name.format(number)).write_bytes(cv2.imencode(Path(name).suffix, image[..., ::-1])[1])
    return folder


def add_tracks(video, path, sounds=(), subtitles=(), default_sound=0):
    """A copy with sound tracks, each a language and samples, and subtitle tracks, each a language and timed lines."""
    with ExitStack() as files:
        sources = [files.enter_context(av.open(str(video)))]
        for number, (_, samples) in enumerate(sounds):
            sound = write(path.with_suffix(f".{number}.mkv"), shot(0, 1), sound=samples)
            sources.append(files.enter_context(av.open(str(sound))))
        for number, (_, lines) in enumerate(subtitles):
            file = pysubs2.SSAFile()
            file.extend(pysubs2.SSAEvent(round(a * 1000), round(b * 1000), text) for a, b, text in lines)
            file.save(text_path := str(path.with_suffix(f".track{number}.txt")), format_="srt")
            sources.append(files.enter_context(av.open(text_path, format="srt")))
        container, packets = files.enter_context(av.open(str(path), "w")), []
        for number, (source, (language, _)) in enumerate(zip(sources, [("und", None), *sounds, *subtitles])):
            track = source.streams[-1] if number else source.streams.video[0]
            stream = container.add_stream_from_template(track)
            stream.metadata["language"] = language
            stream.disposition = av.stream.Disposition(number in (0, 1 + default_sound))
            for packet in source.demux(track):
                packet.stream = stream
                if packet.size:
                    packets.append(packet)
        container.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base))
    return path


def pitch(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * 48000 / len(samples)


def read(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def difference(a, b):
    return np.abs(cv2.resize(a, b.shape[1::-1], interpolation=cv2.INTER_AREA).astype(float) - b).mean()
