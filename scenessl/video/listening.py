"""Taking a video's sound and subtitles during the one pass over its pictures."""

import math

import numpy as np

from scenessl.core.signals import SILENCE, SOUND, Series, Signals
from scenessl.video.decode import Decoder
from scenessl.video.subtitle_tracks import main_text_track

_SAMPLE_RATE = 16000
_ROWS_A_SECOND = 20
_ROW_SAMPLES = _SAMPLE_RATE // _ROWS_A_SECOND
_BANDS = 32
_LOWEST_HZ, _HIGHEST_HZ = 60, 7600
# Decoded sound may pass full scale a little, but only damage takes it this far.
_LOUDEST = 16
# Sound that is stamped later than this, after so much silence, has a damaged timestamp.
_MOST_SILENT_ROWS = 24 * 3600 * _ROWS_A_SECOND


class Listening:
    """Made before the decoder's frames are taken, and asked for its `signals` once they have run out."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._spectrum = Spectrum()
        if decoder.sound_tracks:
            decoder.hear(decoder.sound_tracks[0], self._spectrum.add, "mono", _SAMPLE_RATE)
        self._text = main_text_track(decoder.video)
        if self._text:
            decoder.follow(self._text)

    def signals(self) -> Signals:
        start, end = self._decoder.clock[[0, -1]]
        sound = self._spectrum.series(end)
        shown = self._text.shown if self._text else []
        subtitles = [subtitle for subtitle in shown if subtitle.end > start and subtitle.start < end]
        return Signals({SOUND: sound} if sound else {}, sorted(subtitles, key=lambda subtitle: subtitle.start))


class Spectrum:
    """Decibels in mel bands, from blocks of mono sound that may have gaps between them."""

    def __init__(self) -> None:
        self._window = np.hanning(_ROW_SAMPLES).astype(np.float32)
        # By Parseval's theorem, this is the power that a tone at full scale spreads over its bins.
        full_scale = _ROW_SAMPLES * np.square(self._window).sum() / 4
        self._bands = (_mel_bands() / full_scale).astype(np.float32)
        self._blocks: list[tuple[int, np.ndarray]] = []
        self._next_row = 0
        self._leftover = np.zeros(0, np.float32)

    def add(self, samples: np.ndarray, seconds: float) -> None:
        first_sample = round(seconds * _SAMPLE_RATE)
        expected = self._next_row * _ROW_SAMPLES + len(self._leftover)
        if abs(first_sample - expected) > 1:
            self._next_row, silent = divmod(first_sample, _ROW_SAMPLES)
            self._leftover = np.zeros(silent, np.float32)
        waiting = np.concatenate([self._leftover, samples[0]])
        count = len(waiting) // _ROW_SAMPLES
        rows, self._leftover = np.split(waiting, [count * _ROW_SAMPLES])
        self._blocks.append((self._next_row, self._decibels(rows.reshape(count, _ROW_SAMPLES))))
        self._next_row += count

    def _decibels(self, rows: np.ndarray) -> np.ndarray:
        bins = np.fft.rfft(rows.clip(-_LOUDEST, _LOUDEST) * self._window)
        power = (np.square(bins.real) + np.square(bins.imag)) @ self._bands
        return (10 * np.log10(np.maximum(power, 10 ** (SILENCE / 10)))).astype(np.float16)

    def series(self, end: float) -> Series | None:
        """From time 0 to `end`, or None if nothing was heard."""
        heard = sum(len(block) for _, block in self._blocks)
        if not heard:
            return None
        count = min(math.ceil(end * _ROWS_A_SECOND), heard + _MOST_SILENT_ROWS)
        values = np.full((count, _BANDS), SILENCE, np.float16)
        for first_row, block in self._blocks:
            rows = first_row + np.arange(len(block))
            inside = (rows >= 0) & (rows < count)
            values[rows[inside]] = block[inside]
        return Series(_ROWS_A_SECOND, values)


def _mel_bands() -> np.ndarray:
    """`[bin, band]`: triangles that are evenly spaced in pitch, each rising to 1."""

    def mel(hertz: np.ndarray | float) -> np.ndarray:
        return np.log1p(np.asarray(hertz) / 700)

    edges, spacing = np.linspace(mel(_LOWEST_HZ), mel(_HIGHEST_HZ), _BANDS + 2, retstep=True)
    pitches = mel(np.fft.rfftfreq(_ROW_SAMPLES, 1 / _SAMPLE_RATE))
    return (1 - np.abs(pitches[:, None] - edges[1:-1]) / spacing).clip(0)
