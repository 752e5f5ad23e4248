"""What stands out of a recording's steady background: in each frame, and over a clip.

Levels are natural logs of power, so a difference of 1 is 4.3 dB.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter1d, median_filter, uniform_filter1d

from bagwise.audio.frames import unpacked
from bagwise.audio.ridge import squared_distances
from bagwise.bags import Array

DENSE = 1.2  # the `density` of music is nearly always above this, and that of the outdoors below

_QUANTILE = 0.3  # of a band's level over time, which is taken for its background
_WINDOW, _STRIDE = 100, 10  # frames over which the background is measured, and between measures
_PLATEAU, _RAISED = 45, 0.5  # the frames and the height of a rise that may be a new background
_SWELL, _MOST_SWELL = 21, 1  # the frames and the height of a rise in all bands that is no event
_NOISE = 0.3  # by which steady noise passes its background
_RANGE = 16  # what lies further under the loudest band depends on the codec
_PIECE = 6_000  # frames that are held in memory at once
_CONTEXTS = (1, 5, 11)  # frames
_COMPRESSION = 0.7  # the power of the excess in the features, which lets faint bands count
_COMPARED = 300  # frames against which each one's commonness is measured


class Foreground:
    """A stretch of frames, less their background.

    Attributes:
        excess: (n_frames, 64) each band's level over its background, averaged with its neighbours'.
        prominence: (n_frames,) the greatest excess in each frame.
        activity: (n_frames,) the probability of an event of any kind.
    """

    def __init__(self, frames: Array) -> None:
        self._levels, self._structure = _spectra(frames)
        self._rises = self._levels - _background(self._levels)
        self.excess = np.maximum(uniform_filter1d(self._rises, 3, axis=1), 0)
        self.prominence = np.maximum(self.excess.max(axis=1), 0.01)
        self.activity = _stands_out(self.prominence)

    @classmethod
    def pieces(cls, frames: Array) -> Iterator[Foreground]:
        """A file in stretches of bounded length."""
        return map(cls, np.array_split(frames, -(-len(frames) // _PIECE)))

    @property
    def density(self) -> float:
        """The prominence that three quarters of the frames pass."""
        return float(np.quantile(self.prominence, 0.25))

    @property
    def novelty(self) -> Array:
        """(n_frames,) as `activity`, but over a level that is common in each band.

        That level is passed by a tenth of the frames, and by at least `_WINDOW` of them.
        """
        common = _low(self.excess, np.clip(1 - _WINDOW / len(self.excess), 0, 0.9))
        return _stands_out(np.maximum((self.excess - common).max(axis=1), 0.05))

    @cached_property
    def repeats(self) -> Array:
        """(n_frames,) about how many events have each frame's spectrum, plus one."""
        shapes = unit(self.excess, 2)
        others = np.random.default_rng(0).permutation(len(shapes))[:_COMPARED]
        alike = np.exp(-4 * squared_distances(shapes, shapes[others]))
        return 1 + alike @ self.activity[others] * len(shapes) / len(others)

    @cached_property
    def features(self) -> Array:
        """(n_frames, 768) the foreground's spectrum and fine structure, in three contexts."""
        spectrum = np.maximum(self._rises - _NOISE, 0) ** _COMPRESSION
        typical = _low(self._structure[:: 1 + len(spectrum) // _COMPARED], 0.5)
        structure = (self._structure - typical) * _pairs(spectrum)[:, None]
        return np.hstack([
            unit(uniform_filter1d(part, frames, axis=0), least)
            for frames in _CONTEXTS
            for part, least in ((spectrum, 1.1), (structure.reshape(len(spectrum), -1), 2.2))
        ])  # fmt: skip

    def steady_features(self) -> Array:
        """(n_windows, 256) the background's spectrum and structure, which no brief sound moves."""
        count = max(1, round(len(self._levels) / _WINDOW))
        windows = zip(
            *(np.array_split(x, count) for x in (self._levels, self._structure)), strict=True
        )
        return np.array([
            np.append(_centred(_low(levels, _QUANTILE)), _low(structure, 0.5))
            for levels, structure in windows
        ])  # fmt: skip


def summary(frames: Array) -> Array:
    """(480,) a clip's background spectrum, and the spectrum and fine structure of its events."""
    levels, structure = _spectra(frames)
    background = _low(levels, _QUANTILE)
    excess = np.maximum(levels - background - _NOISE, 0)
    weights = _pairs(excess) ** 2 + 0.01
    parts = [
        _centred(background),
        unit(excess.max(axis=0), 1),
        unit(excess.mean(axis=0), 0.2),
        _pairs(structure.mean(axis=0)),
        np.einsum("tfg,tg->fg", structure, weights) / weights.sum(axis=0),
    ]
    return np.concatenate(parts, axis=None)


def unit(vectors: Array, least: float) -> Array:
    """Scaled to unit length, except that those much shorter than `least` stay near zero."""
    return vectors / np.sqrt(np.vecdot(vectors, vectors)[..., None] + least**2)


def soft_step(ratios: Array, steepness: int) -> Array:
    """Rises from 0 to 1, and is one half at a ratio of 1."""
    powers = np.minimum(ratios, 100) ** steepness
    return powers / (1 + powers)


def _stands_out(heights: Array) -> Array:
    return soft_step(heights / (0.55 * heights.max() ** 0.5), 3)


def _spectra(frames: Array) -> tuple[Array, Array]:
    """Each band's level (n, 64), and each filter's output relative to its bands' (n, 6, 32)."""
    levels, filtered = unpacked(frames)
    floor = levels.max() - _RANGE
    levels = np.maximum(levels, floor)
    grouped = np.log(_pairs(np.exp(levels - floor)))
    return levels, np.maximum(filtered - floor, -2) - grouped[:, None]


def _background(levels: Array) -> Array:
    """The higher of the backgrounds before and after each frame, so that a step is no event.

    If lasting rises fill much of the time, as gusts and showers do, they are background too. So is
    a slight swell of the whole spectrum.
    """
    if len(levels) <= _WINDOW:
        return _low(levels, _QUANTILE)
    lows = _running_low(levels, _WINDOW, _STRIDE, _QUANTILE)
    after = (np.arange(len(levels)) + _STRIDE // 2) // _STRIDE
    before = after - _WINDOW // _STRIDE
    slow = np.maximum(*(lows.take(side, axis=0, mode="clip") for side in (before, after)))
    quick = np.maximum(slow, _opening(levels))
    is_raised = uniform_filter1d(quick - slow, 3, axis=1).max(axis=1) > _RAISED
    background = quick if is_raised.mean() > _QUANTILE else slow
    swell = median_filter(_low((levels - background).T, _QUANTILE), _SWELL, mode="nearest")
    return background + swell.clip(0, _MOST_SWELL)[:, None]


def _opening(levels: Array) -> Array:
    """A morphological opening in time: it keeps steps and plateaus, and removes briefer sounds."""
    stride = _STRIDE // 2
    reach = _PLATEAU // stride
    lows = np.pad(_running_low(levels, _PLATEAU, stride, 0.12), ((reach // 2,), (0,)), "edge")
    highs = maximum_filter1d(lows, reach, axis=0)
    return highs.take(np.arange(len(levels)) // stride, axis=0, mode="clip")


def _running_low(levels: Array, window: int, stride: int, quantile: float) -> Array:
    windows = sliding_window_view(np.ascontiguousarray(levels.T), window, axis=1)[:, ::stride]
    return np.sort(windows, axis=-1)[..., int(quantile * window)].T


def _low(series: Array, quantile: float) -> Array:
    return np.sort(series, axis=0)[int(quantile * len(series))]


def _centred(spectrum: Array) -> Array:
    return spectrum - spectrum.mean()


def _pairs(bands: Array) -> Array:
    return (bands[..., ::2] + bands[..., 1::2]) / 2
