"""Spectrograms through a bank of filters, and the transforms that features share."""

from functools import cache

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array

from bagwise.bags import Array

# Slaney's mel scale is linear below 1 kHz, which is 15 mels, and logarithmic above.
_KNEE_HZ, _KNEE_MELS, _LOG_STEP = 1000.0, 15.0, np.log(6.4) / 27
_BATCH = 136  # frames that stay in the processor's cache; a power of two would collide there


class Spectrogram:
    """Magnitudes in triangular bands, of the frames that lie wholly inside a clip.

    Args:
        edges: in Hz. Band `i` rises from `edges[i]`, peaks at the next and ends at the one after.
            Each has unit area, so a flat spectrum gives equal bands.
    """

    def __init__(self, window: Array, hop: int, edges: Array, sample_rate: int) -> None:
        self.window, self.hop = window.astype(np.float32), hop
        self.frame_rate = sample_rate / hop
        self._size = 4 ** (((len(window) - 1).bit_length() + 1) // 2)  # the next power of four
        hertz = np.fft.rfftfreq(self._size, 1 / sample_rate)
        low, peak, high = edges[:-2, None], edges[1:-1, None], edges[2:, None]
        slopes = np.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak))
        bank = (2 * slopes.clip(0) / (high - low)).astype(np.float32)
        self._bank = csr_array(bank[:, hertz < edges[-1]])

    def __call__(self, samples: Array) -> Array:
        """(n_bands, n_frames) float32. A clip too short for two frames is padded with zeros."""
        missing = len(self.window) + self.hop - len(samples)
        if missing > 0:
            samples = np.pad(samples, (0, missing))
        frames = sliding_window_view(samples, len(self.window))[:: self.hop]
        bands = np.empty((self._bank.shape[0], len(frames)), np.float32)
        padded = np.zeros((min(_BATCH, len(frames)), self._size), np.float32)
        for first in range(0, len(frames), len(padded)):
            batch = frames[first : first + len(padded)]
            np.multiply(batch, self.window, out=padded[: len(batch), : len(self.window)])
            spectra = scipy.fft.rfft(padded[: len(batch)].T, axis=0)[: self._bank.shape[1]]
            bands[:, first : first + len(batch)] = self._bank @ np.abs(spectra)
        return bands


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
