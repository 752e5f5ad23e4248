"""Spectrograms through a bank of filters, and the transforms that features share."""

import threading
from functools import cache

import numpy as np

from bagwise.audio.fft import fft_scratch, fft_size, fft_tables, filtered_magnitudes
from bagwise.bags import Array

# Slaney's mel scale is linear below 1 kHz, which is 15 mels, and logarithmic above.
_KNEE_HZ, _KNEE_MELS, _LOG_STEP = 1000.0, 15.0, np.log(6.4) / 27


class Spectrogram(threading.local):
    """Magnitudes in triangular bands, of the frames that lie wholly inside a clip.

    Each thread that calls it gets its own state.

    Args:
        edges: in Hz. Band `i` rises from `edges[i]`, peaks at the next and ends at the one after.
            Each has unit area, so a flat spectrum gives equal bands.
    """

    def __init__(self, window: Array, hop: int, edges: Array, sample_rate: int) -> None:
        self.window, self.hop = window.astype(np.float32), hop
        self.frame_rate = sample_rate / hop
        size = fft_size(len(window))
        hertz = np.fft.rfftfreq(size, 1 / sample_rate)
        low, peak, high = edges[:-2, None], edges[1:-1, None], edges[2:, None]
        slopes = np.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak))
        weights = (2 * slopes / (high - low)).astype(np.float32)
        bands, bins = np.nonzero(weights > 0)
        offsets = np.searchsorted(bands, np.arange(len(weights) + 1))
        self._tables = (*fft_tables(size), bins.copy(), weights[bands, bins], offsets)
        self._scratch = fft_scratch(size)

    def __call__(self, samples: Array) -> Array:
        """(n_bands, n_frames) float32. A clip too short for two frames is padded with zeros."""
        missing = len(self.window) + self.hop - len(samples)
        if missing > 0:
            samples = np.pad(samples, (0, missing))
        samples = np.ascontiguousarray(samples, np.float32)
        return filtered_magnitudes(samples, self.window, self.hop, *self._tables, self._scratch)


def mel_edges(n_bands: int, low_hz: float, high_hz: float) -> Array:
    """The edges, in Hz, of bands that are evenly spaced in mels."""
    low, high = (
        _KNEE_MELS * min(hz / _KNEE_HZ, 1) + np.log(max(hz / _KNEE_HZ, 1)) / _LOG_STEP
        for hz in (low_hz, high_hz)
    )
    mels = np.linspace(low, high, n_bands + 2)
    above = np.maximum(mels - _KNEE_MELS, 0)
    return _KNEE_HZ * np.minimum(mels / _KNEE_MELS, 1) * np.exp(_LOG_STEP * above)


def taper(length: int, shape: str = "hann") -> Array:
    """A periodic Hann or Hamming window."""
    return {"hann": np.hanning, "hamming": np.hamming}[shape](length + 1)[:-1]


@cache
def dct_matrix(n_kept: int, length: int) -> Array:
    """The first rows of the orthonormal DCT-II."""
    basis = np.cos(np.pi / length * np.outer(np.arange(n_kept), np.arange(length) + 0.5))
    return (basis / np.linalg.norm(basis, axis=1, keepdims=True)).astype(np.float32)
