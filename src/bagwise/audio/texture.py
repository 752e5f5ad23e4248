"""Timbre and rhythm, from short windows: band levels, onsets, modulation and pulse."""

from collections.abc import Iterator

import numpy as np

from bagwise.audio.spectra import Spectrogram, dct_matrix, mel_edges, taper
from bagwise.audio.summaries import TINY, change, grouped, levelled, logs, percentiles
from bagwise.bags import Array

# No feature mixes bands from both sides of this frequency. A recording made at 8 kHz has nothing
# above it, and so differs from a better one only in the features of the high bands.
_SPLIT_HZ = 3_700
_LOW_BANDS, _HIGH_BANDS = 48, 16
_MFCCS = 20
# Where each cell of the modulation spectrum begins, along frequency and along time.
_LOW_RIPPLES, _HIGH_RIPPLES = (0, 1, 3, 6, 12, 24), (0, 2)
_MODULATION_HZ = np.array([0.1, 0.5, 1, 2, 4, 8, 16, 32])
_PULSE_SECONDS = np.array([0.1, 0.25, 0.5, 1, 2, 4])


class Texture:
    def __init__(self, sample_rate: int) -> None:
        window, hop = taper(round(0.025 * sample_rate)), round(0.01 * sample_rate)
        low, high = mel_edges(_LOW_BANDS, 40, _SPLIT_HZ), mel_edges(_HIGH_BANDS - 1, _SPLIT_HZ, 1e4)
        self._mel = Spectrogram(window, hop, np.append(low, high[1:]), sample_rate)

    def __call__(self, samples: Array) -> Iterator[Array]:
        mel = levelled(self._mel(samples))
        log_mel = logs(mel)
        low, high = (dct_matrix(len(s), len(s)) @ s for s in np.split(log_mel, [_LOW_BANDS]))
        onsets = grouped(np.maximum(change(log_mel, 2), 0), 8)
        # The 99th percentile hears a call that fills a tenth of a second.
        yield percentiles(logs(grouped(mel, 16)), 10, 50, 90, 99)
        yield from _shape(mel[:_LOW_BANDS], log_mel[:_LOW_BANDS])
        yield from _deltas(low[:_MFCCS])
        yield from _attacks(onsets, change(logs(grouped(mel, 8)), 2))
        yield self._modulation(low, _LOW_RIPPLES)
        yield self._modulation(high, _HIGH_RIPPLES)
        yield self._pulse(grouped(onsets, 4))

    def _modulation(self, cepstra: Array, ripples: tuple[int, ...]) -> Array:
        """How much broad and fine spectral shapes vary, at each rate from a phrase to a roll."""
        power, size = _power_spectra(cepstra, least=1024)
        rates = np.ceil(_MODULATION_HZ * size / self._mel.frame_rate).astype(int)
        cells = np.add.reduceat(np.add.reduceat(power, rates, axis=1), ripples)
        return np.log(cells / (size * cepstra.shape[1]) + TINY)

    def _pulse(self, onsets: Array) -> Array:
        """How well the onsets repeat, at best, in each range of periods."""
        lags = np.rint(_PULSE_SECONDS * self._mel.frame_rate).astype(int)
        power, _ = _power_spectra(onsets, least=onsets.shape[1] + int(lags[-1]))
        echo = np.fft.irfft(power)[:, : lags[-1]]
        return np.maximum.reduceat(echo, lags[:-1], axis=1) / (echo[:, :1] + TINY)


def _shape(mel: Array, log_mel: Array) -> Iterator[Array]:
    """The spectrum's centroid, spread, flatness and level, and how they range."""
    places = np.arange(len(mel), dtype=np.float32)
    total = mel.sum(axis=0) + 1e-3
    centroid = places @ mel / total
    spread = np.sqrt(np.maximum(places**2 @ mel / total - centroid**2, 0))
    level = logs(total / len(mel))
    series = np.array([centroid, spread, log_mel.mean(axis=0) - level, level])
    yield percentiles(series, 10, 50, 90)
    yield series.std(axis=1)


def _deltas(mfccs: Array) -> Iterator[Array]:
    """How fast the timbre moves, and how fast that changes."""
    slopes = change(mfccs[:, 1:] + mfccs[:, :-1], 3)
    yield slopes.std(axis=1)
    yield change(slopes, 4).std(axis=1)


def _attacks(onsets: Array, steps: Array) -> Iterator[Array]:
    """Each band's onsets: their strength, their sparseness, and how much faster they rise."""
    strength = onsets.mean(axis=1)
    yield strength
    yield percentiles(onsets, 99)
    yield onsets.std(axis=1) / (strength + 1e-3)
    yield (steps * steps * steps).mean(axis=1) / (steps.std(axis=1) + 1e-2) ** 3


def _power_spectra(series: Array, least: int) -> tuple[Array, int]:
    size = 1 << (max(least, series.shape[1]) - 1).bit_length()
    spectra = np.fft.rfft(series - series.mean(axis=1, keepdims=True), size)
    return spectra.real**2 + spectra.imag**2, size
