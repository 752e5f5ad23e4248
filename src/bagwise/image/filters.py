"""The 17 filters of Winn, Criminisi and Minka (2005), whose responses textons quantise."""

from functools import cache

import numpy as np

from bagwise.bags import Array
from bagwise.jit import vectorised

# Each filter's channel of Lab, its scale, and the orders down and across of the terms that it sums.
BANK = (
    *((channel, scale, [(0, 0)]) for scale in (1, 2, 4) for channel in range(3)),
    *((0, scale, [(2, 0), (0, 2)]) for scale in (1, 2, 4, 8)),
    *((0, scale, [orders]) for scale in (2, 4) for orders in ((1, 0), (0, 1))),
)
_TRUNCATE = 3  # deviations at which a filter is cut off


def filter_bank(lab: Array, stride: int = 1) -> Array:
    """(17, height, width) responses, at every `stride`th pixel each way.

    They are Gaussians of L, a and b, then Laplacians of Gaussians of L, then its derivatives down
    and across. Derivatives are multiplied by their scale, so that all are in the units of Lab.
    """
    responses = np.zeros((len(BANK), *lab[0, ::stride, ::stride].shape), np.float32)
    for response, (channel, scale, terms) in zip(responses, BANK, strict=True):
        for down, across in terms:
            _correlate(lab[channel], taps(scale, down), taps(scale, across), stride, response)
    return responses


def gaussian(
    plane: Array, scale: float, orders: tuple[int, int] = (0, 0), stride: int = 1
) -> Array:
    """A Gaussian blur, or its derivative of the given orders down and across. Edges repeat."""
    result = np.zeros(plane[::stride, ::stride].shape, np.float32)
    _correlate(plane, taps(scale, orders[0]), taps(scale, orders[1]), stride, result)
    return result


@cache
def taps(scale: float, order: int) -> Array:
    """Weights from left to right."""
    radius = int(_TRUNCATE * scale + 0.5)
    at = np.arange(-radius, radius + 1) / scale
    bell = np.exp(-(at**2) / 2)
    bell /= bell.sum()
    # Taking off the cut bell's own variance, and not 1, gives no response to a flat colour.
    return (bell * (1, at, at**2 - bell @ at**2)[order]).astype(np.float32)


@vectorised
def _correlate(plane: Array, down: Array, across: Array, stride: int, result: Array) -> None:
    """Add the filtered plane to `result`, a row at a time so that all stays in the cache."""
    height, width = plane.shape
    radius, columns = len(down) // 2, result.shape[1]
    line = np.empty((1, width), np.float32)
    # The filtered row with its edges repeated, dealt into `stride` rows so that taps run along one.
    dealt = np.empty((stride, columns + 2 * radius // stride + 1), np.float32)
    rows, starts = np.empty(len(down), np.uint64), np.zeros(len(down), np.uint64)
    phases, shifts = np.empty(len(down), np.uint64), np.empty(len(down), np.uint64)
    for tap in range(len(down)):
        phases[tap], shifts[tap] = tap % stride, tap // stride
    for row in range(len(result)):
        for tap in range(len(down)):
            rows[tap] = min(max(row * stride + tap - radius, 0), height - 1)
        line[:] = 0
        _add_rows(plane, rows, starts, down, line, 0)
        for phase in range(stride):
            for at in range(dealt.shape[1]):
                x = min(max(at * stride + phase - radius, 0), width - 1)
                dealt[phase, at] = line[0, np.uint64(x)]
        _add_rows(dealt, phases, shifts, across, result, row)


@vectorised
def _add_rows(
    source: Array, rows: Array, starts: Array, weights: Array, target: Array, row: int
) -> None:
    """Add `weights[i] * source[rows[i], starts[i]:]` to a row of `target`, four in a pass."""
    whole, width = len(weights) // 4 * 4, np.uint64(target.shape[1])
    for tap in range(0, whole, 4):
        r0, r1, r2, r3 = rows[tap], rows[tap + 1], rows[tap + 2], rows[tap + 3]
        s0, s1, s2, s3 = starts[tap], starts[tap + 1], starts[tap + 2], starts[tap + 3]
        w0, w1, w2, w3 = weights[tap], weights[tap + 1], weights[tap + 2], weights[tap + 3]
        for x in range(width):
            first = w0 * source[r0, s0 + x] + w1 * source[r1, s1 + x]
            target[row, x] += first + w2 * source[r2, s2 + x] + w3 * source[r3, s3 + x]
    for tap in range(whole, len(weights)):
        r0, s0, w0 = rows[tap], starts[tap], weights[tap]
        for x in range(width):
            target[row, x] += w0 * source[r0, s0 + x]
