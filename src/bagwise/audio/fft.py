"""Filtered magnitude spectra of many frames at once.

A library FFT works frame by frame, and leaves windowing, magnitudes and filtering as passes over
the whole spectrogram. Here each SIMD lane holds a frame, and a batch goes through every step while
it is in the cache. A buffer has one row a sample: the real parts of `_LANES` transforms, then
their imaginary parts. Each transform carries two real frames, one in each part.
"""

import numpy as np
from numba import uint64

from bagwise.bags import Array
from bagwise.jit import vectorised

_LANES = 32
_ROW = 2 * _LANES


def fft_size(window_length: int) -> int:
    """The least power of four that holds the window."""
    return 4 ** (((window_length - 1).bit_length() + 1) // 2)


def fft_tables(size: int) -> tuple[Array, Array]:
    """The roots of unity, and the row in which each frequency ends up (its digits reversed)."""
    roots = np.exp(-2j * np.pi * np.arange(size) / size).astype(np.complex64)
    return roots, np.arange(size).reshape((4,) * (size.bit_length() // 2)).T.ravel()


def fft_scratch(size: int) -> Array:
    """Room to work in. Keep it between calls: fresh pages cost as much as the transform."""
    return np.empty((2, size * _ROW), np.float32)


@vectorised
def filtered_magnitudes(
    samples: Array, window: Array, hop: int, roots: Array, rows: Array, bins: Array, weights: Array,
    offsets: Array, scratch: Array,
) -> Array:  # fmt: skip
    """(n_filters, n_frames). Filter `f` owns `bins` and `weights` from `offsets[f]` to the next."""
    size, n_frames = len(roots), (len(samples) - len(window)) // hop + 1
    filtered = np.empty((len(offsets) - 1, n_frames), np.float32)
    source, target = scratch[0], scratch[1]
    total = np.empty(_ROW, np.float32)
    for first in range(0, n_frames, _ROW):
        count = min(_ROW, n_frames - first)
        _load(samples[first * hop :], window, hop, count, source)
        span = 1
        while span < size:
            _butterflies(source, target, roots, span)
            source, target, span = target, source, 4 * span
        _magnitudes(source, target, rows)
        for band in range(len(filtered)):
            total[:] = 0
            for entry in range(offsets[band], offsets[band + 1]):
                at, weight = bins[entry] * _ROW, weights[entry]
                for lane in range(_ROW):
                    total[lane] += weight * target[uint64(at + lane)]
            for lane in range(count):
                filtered[band, uint64(first + lane)] = total[lane]
    return filtered


@vectorised
def _load(samples: Array, window: Array, hop: int, count: int, buffer: Array) -> None:
    for time in range(len(window)):
        weight = window[time]
        for lane in range(count):
            buffer[uint64(time * _ROW + lane)] = weight * samples[uint64(time + lane * hop)]
        for lane in range(count, _ROW):
            buffer[uint64(time * _ROW + lane)] = 0
    buffer[len(window) * _ROW :] = 0


@vectorised
def _butterflies(x: Array, y: Array, roots: Array, span: int) -> None:
    """One radix-4 pass in Pease's constant geometry, whose fixed strides the compiler can see."""
    quarter = len(roots) // 4
    for row in range(quarter):
        turn = row & -span
        w1, w2, w3 = roots[turn], roots[2 * turn], roots[3 * turn]
        for lane in range(_LANES):
            a = _get(x, row, lane)
            b = _get(x, row + quarter, lane)
            c = _get(x, row + 2 * quarter, lane)
            d = _get(x, row + 3 * quarter, lane)
            turned = np.complex64(complex(b.imag - d.imag, d.real - b.real))
            _put(y, 4 * row, lane, (a + c) + (b + d))
            _put(y, 4 * row + 1, lane, ((a - c) + turned) * w1)
            _put(y, 4 * row + 2, lane, ((a + c) - (b + d)) * w2)
            _put(y, 4 * row + 3, lane, ((a - c) - turned) * w3)


@vectorised
def _magnitudes(x: Array, y: Array, rows: Array) -> None:
    """Part each transform into its two frames, by the symmetry of a real signal's spectrum."""
    for frequency in range(len(rows) // 2 + 1):
        row, mirror = rows[frequency], rows[-frequency]
        for lane in range(_LANES):
            a, b = _get(x, row, lane), _get(x, mirror, lane).conjugate()
            at = frequency * _ROW + lane
            y[uint64(at)] = _half_length(a + b)
            y[uint64(at + _LANES)] = _half_length(a - b)


@vectorised
def _half_length(z: complex) -> float:
    return np.float32(0.5) * np.sqrt(z.real * z.real + z.imag * z.imag)


@vectorised
def _get(buffer: Array, row: int, lane: int) -> np.complex64:
    at = row * _ROW + lane
    return np.complex64(complex(buffer[uint64(at)], buffer[uint64(at + _LANES)]))


@vectorised
def _put(buffer: Array, row: int, lane: int, z: complex) -> None:
    at = row * _ROW + lane
    buffer[uint64(at)] = z.real
    buffer[uint64(at + _LANES)] = z.imag
