"""Frames: the levels and fine structure of each tenth of a second, on which spans are drawn.

Audio above 48 kHz is analysed as if slowed to about that rate, so frames are shorter and bands are
higher by the same whole factor.
"""

import numpy as np

from bagwise.audio.frame_times import frames_per_second
from bagwise.audio.spectra import Spectrogram, mel_edges, taper
from bagwise.bags import Array

BANDS = 64
GROUPS = BANDS // 2
BLOCK_SECONDS = 10  # of audio that is analysed at once

# Filters on the spectrogram of 128 bands by 10 ms, as {(bands up, steps later): weight}.
_FILTERS = (
    {(0, -1): 1, (0, 0): -2, (0, 1): 1},  # clicks and fast trills
    {(0, -2): 1, (0, -1): 1, (0, 0): -2, (0, 1): -2, (0, 2): 1, (0, 3): 1},  # slow trills
    {(-1, 0): 1, (0, 0): -2, (1, 0): 1},  # pure tones
    {(-3, 0): 1, (0, 0): -2, (3, 0): 1},  # broad peaks
    {(1, 1): 1, (-1, -1): -1},  # all but rising sweeps
    {(1, -1): 1, (-1, 1): -1},  # all but falling sweeps
)
_REACH = 3
_STEP, _OFFSET = 0.1, 128  # of the natural log of power, as stored in a byte


class FrameAnalysis:
    """Turns a block of samples into frames, in the compact form that `unpacked` reads."""

    def __init__(self, sample_rate: int) -> None:
        self._frame_length = sample_rate / frames_per_second(sample_rate)
        speed = frames_per_second(sample_rate) / 10
        edges = speed * mel_edges(2 * BANDS, 50, 0.45 * sample_rate / speed)
        window = taper(min(round(self._frame_length / 5), 1024))
        self._bands = Spectrogram(window, round(self._frame_length / 10), edges, sample_rate)

    def __call__(self, samples: Array) -> Array:
        """(n_frames, 257) uint8: the greatest log power, then each channel's distance below it."""
        bands = self._bands(samples - samples.mean())
        n_steps = bands.shape[1]
        padded = np.pad(bands, _REACH, "edge")
        channels = [_power(bands, BANDS)]
        for taps in _FILTERS:
            response = np.zeros_like(bands)
            for (up, later), weight in taps.items():
                response += weight * padded[_REACH + up :, _REACH + later :][: len(bands), :n_steps]
            channels.append(_power(response, GROUPS))

        # A step belongs to the frame that holds its centre.
        offsets = self._starts(samples) - len(self._bands.window) / 2
        firsts = np.ceil(offsets / self._bands.hop - 0.01).clip(0, n_steps - 1).astype(int)
        counts = np.maximum(np.diff(firsts, append=n_steps), 1)
        logs = np.log(np.add.reduceat(np.vstack(channels), firsts, axis=1) / counts + 1e-30).T
        top = np.ceil(logs.max(axis=1, keepdims=True))
        packed = np.hstack([top + _OFFSET, (top - logs) / _STEP])
        return np.rint(packed).clip(0, 255).astype(np.uint8)

    def peaks(self, samples: Array) -> Array:
        """(n_frames,) half the range of each frame's samples."""
        starts = self._starts(samples)
        return (np.maximum.reduceat(samples, starts) - np.minimum.reduceat(samples, starts)) / 2

    def _starts(self, samples: Array) -> Array:
        return np.arange(0, max(len(samples) - 0.5, 0.5), self._frame_length).astype(int)


def unpacked(frames: Array) -> tuple[Array, Array]:
    """The natural log of power in each band (n, 64), and in each filter's groups (n, 6, 32)."""
    logs = _logs(frames)
    return logs[:, :BANDS], logs[:, BANDS:].reshape(len(frames), len(_FILTERS), GROUPS)


def band_levels(frames: Array) -> Array:
    """The first part of `unpacked`, in a quarter of the memory."""
    return _logs(frames[:, : 1 + BANDS])


def _logs(frames: Array) -> Array:
    logs = np.float32(-_STEP) * frames[:, 1:]
    logs += frames[:, :1].astype(np.float32) - _OFFSET
    return logs


def _power(bands: Array, n_groups: int) -> Array:
    return np.square(bands).reshape(n_groups, -1, bands.shape[1]).mean(axis=1)
