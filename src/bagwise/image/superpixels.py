"""SLIC superpixels (Achanta et al. 2012): k-means on colour and place, near a grid of seeds."""

import math

import numpy as np

from bagwise.bags import Array
from bagwise.jit import compiled

_ROUNDS = 5
_LEAST_AREA_WITH_A_CORE = 9


def superpixels(lab: Array, count: int, compactness: float) -> Array:
    """(height, width) numbers of about `count` connected patches of like colour.

    `compactness` is the colour difference that weighs as much as one step of the grid.
    """
    height, width = lab.shape[1:]
    step = max(1.0, math.sqrt(height * width / count), max(height, width) / count)
    rows, columns = max(1, round(height / step)), max(1, round(width / step))
    seeds = np.add.outer(
        np.arange(height) * rows // height * columns, np.arange(width) * columns // width
    ).astype(np.int32)
    clusters = _cluster(lab, seeds, math.ceil(step), np.float32((compactness / step) ** 2))
    return _connect(lab, clusters, height * width // (4 * rows * columns))


@compiled
def _centres(lab: Array, labels: Array) -> Array:
    """Each label's mean L, a, b, y and x, and its area."""
    sums = np.zeros((labels.max() + 1, 6))
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = np.uint32(labels[y, x])
            for channel in range(3):
                sums[label, channel] += lab[channel, y, x]
            sums[label, 3] += y
            sums[label, 4] += x
            sums[label, 5] += 1
    for label in range(len(sums)):
        for column in range(5):
            sums[label, column] /= max(1.0, sums[label, 5])
    return sums.astype(np.float32)


@compiled
def _cluster(lab: Array, labels: Array, reach: int, stiffness: float) -> Array:
    height, width = labels.shape
    nearest = np.empty((height, width), np.float32)
    across = np.empty(2 * reach, np.float32)
    for _ in range(_ROUNDS):
        centres = _centres(lab, labels)
        nearest[:] = np.inf
        for label in range(len(centres)):
            lightness, a, b, row, column, area = centres[label]
            if not area:
                continue
            left, right = max(0, int(column) + 1 - reach), min(width, int(column) + 1 + reach)
            for x in range(left, right):
                across[x - left] = stiffness * (x - column) ** 2
            for y in range(max(0, int(row) + 1 - reach), min(height, int(row) + 1 + reach)):
                down = np.float32(stiffness * (y - row) ** 2)
                # Unsigned indices spare the check for negative ones, which lets this vectorise.
                for offset in range(np.uint64(right - left)):
                    x = np.uint64(left) + offset
                    dl, da, db = lab[0, y, x] - lightness, lab[1, y, x] - a, lab[2, y, x] - b
                    distance = dl * dl + da * da + db * db + down + across[offset]
                    labels[y, x] = np.int32(label) if distance < nearest[y, x] else labels[y, x]
                    nearest[y, x] = min(distance, nearest[y, x])
    return labels


@compiled
def _root(parents: Array, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@compiled
def _join(parents: Array, first: int, second: int) -> None:
    first, second = _root(parents, first), _root(parents, second)
    parents[max(first, second)] = min(first, second)


@compiled
def _relabel(labels: Array, parents: Array) -> Array:
    """Give joined labels one number, counting from 0."""
    numbers, count = np.empty(len(parents), np.int32), 0
    for node in range(len(parents)):
        root = _root(parents, node)
        numbers[node] = count if root == node else numbers[root]
        count += root == node
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            labels[y, x] = numbers[labels[y, x]]
    return labels


@compiled
def _pieces(labels: Array) -> Array:
    """Number the connected pieces of each label."""
    pieces = np.empty_like(labels)
    parents, count = np.arange(labels.size), 0
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            count += not x or labels[y, x] != labels[y, x - 1]
            pieces[y, x] = count - 1
            if y and labels[y, x] == labels[y - 1, x]:
                is_new = not x or labels[y, x] != labels[y, x - 1]
                if is_new or labels[y, x] != labels[y - 1, x - 1]:
                    _join(parents, pieces[y, x], pieces[y - 1, x])
    return _relabel(pieces, parents[:count])


@compiled
def cores(labels: Array, margin: int) -> Array:
    """Whether each pixel has its own label `margin` pixels away on all four sides."""
    height, width = labels.shape
    is_core = np.empty((height, width), np.bool_)
    for y in range(height):
        above, below = max(y - margin, 0), min(y + margin, height - 1)
        for x in range(width):
            is_core[y, x] = (labels[y, x] == labels[above, x]) & (labels[y, x] == labels[below, x])
        for x in range(width):
            left, right = max(x - margin, 0), min(x + margin, width - 1)
            is_core[y, x] &= (labels[y, x] == labels[y, left]) & (labels[y, x] == labels[y, right])
    return is_core


@compiled
def _is_thin(labels: Array, count: int) -> Array:
    is_thin, is_core = np.ones(count, np.bool_), cores(labels, 1)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if is_core[y, x]:
                is_thin[labels[y, x]] = False
    return is_thin


@compiled
def _connect(lab: Array, clusters: Array, least_area: int) -> Array:
    """Split clusters into connected pieces, and join each scrap to its likest neighbour.

    A scrap is small, or so thin that it is only the blur along an edge.
    """
    pieces = _pieces(clusters)
    height, width = pieces.shape
    while True:
        centres = _centres(lab, pieces)
        is_scrap = centres[:, 5] < least_area
        if least_area >= _LEAST_AREA_WITH_A_CORE:
            is_scrap |= _is_thin(pieces, len(centres))
        if not is_scrap.any():
            return pieces
        likest, gaps = np.arange(len(centres)), np.full(len(centres), np.inf)
        for y in range(height):
            for x in range(width):
                here = pieces[y, x]
                for there in (pieces[max(y - 1, 0), x], pieces[y, max(x - 1, 0)]):
                    if here == there or not (is_scrap[here] or is_scrap[there]):
                        continue
                    gap = 0.0
                    for channel in range(3):
                        gap += (centres[here, channel] - centres[there, channel]) ** 2
                    for piece, other in ((here, there), (there, here)):
                        if is_scrap[piece] and gap < gaps[piece]:
                            likest[piece], gaps[piece] = other, gap
        parents = np.arange(len(centres))
        for piece in range(len(centres)):
            _join(parents, piece, likest[piece])
        pieces = _relabel(pieces, parents)
