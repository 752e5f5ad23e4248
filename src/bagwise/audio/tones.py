"""Partials, from long windows: how clear and steady they are, how they glide, and their pitch."""

from collections.abc import Iterator

import numpy as np

from bagwise.audio.spectra import Spectrogram, mel_edges, taper
from bagwise.audio.summaries import change, grouped, levelled, logs, percentiles
from bagwise.bags import Array

_BANDS = 320
_NEIGHBOURHOOD = 10  # bands on each side, against which a partial stands out
_STEADY_FRAMES = (2, 4, 12, 40)  # from 50 ms to a second
_HARMONY_FRAMES = (4, 16, 64)
_PITCHES_HZ = 55 * 2 ** (np.arange(120) / 24)  # five octaves of quarter tones
_HARMONICS = 8


class Tones:
    def __init__(self, sample_rate: int) -> None:
        edges = mel_edges(_BANDS, 50, 8_000)
        window, hop = taper(round(0.093 * sample_rate)), round(0.0232 * sample_rate)
        self._fine = Spectrogram(window, hop, edges, sample_rate)
        centres, bands = edges[1:-1], np.arange(_BANDS)

        near = np.abs(bands - bands[:, None]) <= _NEIGHBOURHOOD
        self._relief = (np.eye(_BANDS) - near / near.sum(axis=1, keepdims=True)).astype("f")

        harmonics = np.arange(1, _HARMONICS + 1)
        places = np.interp(np.outer(harmonics, _PITCHES_HZ), centres, bands, right=np.inf)
        teeth = np.maximum(1 - np.abs(places[..., None] - bands), 0)
        self._combs = np.tensordot(0.8**harmonics, teeth, 1).astype("f")

        classes = np.rint(12 * np.log2(centres / 440)) % 12 == np.arange(12)[:, None]
        self._classes = (classes & (centres > 150) & (centres < 3_000)).astype("f")

    def __call__(self, samples: Array) -> Iterator[Array]:
        fine = levelled(self._fine(samples))
        log_fine = logs(fine)
        relief = self._relief @ log_fine
        peaks = np.maximum(relief, 0)
        contrast = logs(grouped(fine, 10)) - grouped(log_fine, 10)
        yield contrast.mean(axis=1)
        yield contrast.std(axis=1)
        yield _mean_square(relief, 10)
        energy = _mean_square(relief, 8) + 1e-3
        for frames in _STEADY_FRAMES:
            yield _mean_square(change(relief, frames), 8) / energy
        yield from _glides(peaks)
        yield from _pitch(self._combs @ relief)
        yield from _harmony(self._classes @ (peaks * np.sqrt(fine)))


def _mean_square(bands: Array, n_groups: int) -> Array:
    groups = bands.reshape(n_groups, -1)
    return np.vecdot(groups, groups) / groups.shape[1]


def _glides(peaks: Array) -> Iterator[Array]:
    """How partials slide, by optical flow: voices, bows and birds do, and keys do not."""
    along_time = change(peaks[4:-4], 2)
    along_bands = peaks[5:-3, 1:-1] - peaks[3:-5, 1:-1]
    flow = grouped(along_time * along_bands, 6) / (grouped(along_bands**2, 6) + 1e-3)
    yield np.abs(flow).mean(axis=1)
    yield percentiles(np.abs(flow), 95)
    yield (flow[1:] * flow[:-1]).mean(axis=1)  # together, as one source's harmonics do
    yield (flow[:, 2:] * flow[:, :-2]).mean(axis=1)  # on in one direction, or back as in vibrato


def _pitch(salience: Array) -> Iterator[Array]:
    """The strongest pitch's clarity, range and motion, and the clarity in each half octave."""
    pitch = salience.argmax(axis=0)
    steps = np.abs(change(pitch, 1))
    yield percentiles(np.array([salience.max(axis=0), pitch]), 10, 50, 90)
    yield np.array([np.mean(steps == 0), np.mean((steps > 0) & (steps < 3))])
    yield salience.reshape(10, -1, salience.shape[1]).max(axis=1).mean(axis=1)


def _harmony(chroma: Array) -> Iterator[Array]:
    """Which intervals sound, whatever the key, and how quickly the chord changes."""
    chroma = chroma / (chroma.sum(axis=0) + 1e-3)
    intervals = np.fft.rfft(chroma, axis=0)[1:]
    yield np.abs(intervals.mean(axis=1))
    yield np.abs(intervals).mean(axis=1)
    yield chroma.max(axis=0).mean()
    yield np.array([np.abs(change(chroma, frames)).mean() for frames in _HARMONY_FRAMES])
