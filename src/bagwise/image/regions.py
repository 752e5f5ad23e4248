"""Region maps: (height, width) numbers from 0 with none left out, and sums over them."""

import numpy as np

from bagwise.bags import Array
from bagwise.jit import compiled


def count_regions(regions: Array) -> int:
    return int(regions.max()) + 1


def neighbours(regions: Array) -> Array:
    """(n_pairs, 2) regions that share a border, each pair once, the lower number first."""
    return np.argwhere(np.triu(border_lengths(regions), 1))


def resize_regions(regions: Array, shape: tuple[int, ...]) -> Array:
    """The map at another (height, width): each pixel takes the region under its centre."""
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for old, new in zip(regions.shape, shape[:2], strict=True)
    )
    return regions.take(columns, axis=1).take(rows, axis=0)


def shares(counts: Array) -> Array:
    """Each row as square roots of shares, between which distance is Hellinger's."""
    totals = counts.sum(axis=1, keepdims=True)
    return np.sqrt(counts / np.where(totals > 0, totals, 1))


@compiled
def border_lengths(regions: Array) -> Array:
    """(n, n), symmetric: how many pairs of adjacent pixels lie across two regions."""
    count = np.int64(regions.max()) + 1
    lengths = np.zeros((count, count))
    for y in range(regions.shape[0]):
        for x in range(regions.shape[1]):
            here = regions[y, x]
            for there in (regions[max(y - 1, 0), x], regions[y, max(x - 1, 0)]):
                if here != there:
                    lengths[here, there] += 1
                    lengths[there, here] += 1
    return lengths


@compiled
def histograms(regions: Array, bins: Array, n_bins: int, stride: int) -> Array:
    """(n_regions, n_bins) counts, where `bins` has a value for every `stride`th pixel each way."""
    counts = np.zeros((np.int64(regions.max()) + 1, n_bins))
    for y in range(bins.shape[0]):
        for x in range(bins.shape[1]):
            counts[regions[y * stride, x * stride], bins[y, x]] += 1
    return counts


@compiled
def moments(regions: Array, planes: Array, stride: int) -> tuple[Array, Array]:
    """Each region's mean and deviation of (n_planes, height, width) values, as in `histograms`."""
    areas = histograms(regions, np.zeros(planes.shape[1:], np.uint8), 1, stride)
    sums, squares = np.zeros((2, len(areas), len(planes)))
    for y in range(planes.shape[1]):
        for x in range(planes.shape[2]):
            region = regions[y * stride, x * stride]
            for plane in range(len(planes)):
                sums[region, plane] += planes[plane, y, x]
                squares[region, plane] += np.float64(planes[plane, y, x]) ** 2
    means = sums / np.maximum(areas, 1)
    return means, np.sqrt(np.maximum(squares / np.maximum(areas, 1) - means**2, 0))
