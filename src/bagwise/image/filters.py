"""The 17 filters of Winn, Criminisi and Minka (2005), whose responses textons quantise."""

from functools import cache

import numpy as np

from bagwise.bags import Array
from bagwise.jit import vectorised

GAUSSIAN_SCALES = (1, 2, 4)
LAPLACIAN_SCALES = (1, 2, 4, 8)
DERIVATIVE_SCALES = (2, 4)
TRUNCATE = 3  # deviations at which a filter is cut off


def filter_bank(lab: Array, stride: int = 1) -> Array:
    """(17, height, width) responses, at every `stride`th pixel each way.

    They are Gaussians of L, a and b, then Laplacians of Gaussians of L, then its derivatives down
    and across. Derivatives are multiplied by their scale, so that all are in the units of Lab.
    """
    lightness = lab[0]
    blurs = [gaussian(plane, scale, stride=stride) for scale in GAUSSIAN_SCALES for plane in lab]
    laplacians = [
        gaussian(lightness, scale, (2, 0), stride) + gaussian(lightness, scale, (0, 2), stride)
        for scale in LAPLACIAN_SCALES
    ]
    derivatives = [
        gaussian(lightness, scale, orders, stride)
        for scale in DERIVATIVE_SCALES
        for orders in ((1, 0), (0, 1))
    ]
    return np.stack([*blurs, *laplacians, *derivatives])


def gaussian(
    plane: Array, scale: float, orders: tuple[int, int] = (0, 0), stride: int = 1
) -> Array:
    """A Gaussian blur, or its derivative of the given orders down and across. Edges repeat."""
    return _correlate(plane, taps(scale, orders[0]), taps(scale, orders[1]), stride)


@cache
def taps(scale: float, order: int) -> Array:
    """Weights from left to right."""
    radius = int(TRUNCATE * scale + 0.5)
    at = np.arange(-radius, radius + 1) / scale
    bell = np.exp(-(at**2) / 2)
    bell /= bell.sum()
    # Taking off the cut bell's own variance, and not 1, gives no response to a flat colour.
    return (bell * (1, at, at**2 - bell @ at**2)[order]).astype(np.float32)


@vectorised
def _correlate(plane: Array, down: Array, across: Array, stride: int) -> Array:
    height, width = plane.shape
    radius = len(down) // 2
    result = np.empty((-(-height // stride), -(-width // stride)), np.float32)
    padded, line = np.empty(width + 2 * radius, np.float32), np.empty(width, np.float32)
    inner = padded[radius : radius + width]
    for row in range(len(result)):
        y = row * stride
        # Two taps a pass halve the stores.
        for x in range(width):
            inner[x] = down[radius] * plane[y, x]
        for gap in range(1, radius + 1):
            above, below = max(y - gap, 0), min(y + gap, height - 1)
            first, second = down[radius - gap], down[radius + gap]
            for x in range(width):
                inner[x] += first * plane[above, x] + second * plane[below, x]
        for gap in range(radius):
            padded[gap], padded[radius + width + gap] = inner[0], inner[width - 1]
        for x in range(width):
            line[x] = across[radius] * inner[x]
        for gap in range(1, radius + 1):
            left, right = np.uint64(radius - gap), np.uint64(radius + gap)
            first, second = across[left], across[right]
            for at in range(np.uint64(width)):
                line[at] += first * padded[left + at] + second * padded[right + at]
        for column in range(result.shape[1]):
            result[row, column] = line[column * stride]
    return result
