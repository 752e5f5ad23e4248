"""SLIC superpixels (Achanta et al. 2012): k-means on colour and place, near a grid of seeds."""

import math

import numpy as np

from bagwise.bags import Array
from bagwise.jit import compiled

_ROUNDS = 5
_LEAST_AREA_WITH_A_CORE = 9
_AREA = 5  # the column of `_centres` after L, a, b, y and x


def superpixels(lab: Array, count: int, compactness: float) -> Array:
    """(height, width) numbers of about `count` connected patches of like colour.

    `compactness` is the colour difference that weighs as much as one step of the grid.
    """
    height, width = lab.shape[1:]
    step = max(1.0, math.sqrt(height * width / count), max(height, width) / count)
    rows, columns = max(1, round(height / step)), max(1, round(width / step))
    labels = np.add.outer(
        np.arange(height) * rows // height * columns, np.arange(width) * columns // width
    ).astype(np.int32)
    stiffness = np.float32((compactness / step) ** 2)
    nearest = np.empty(labels.shape, np.float32)
    for _ in range(_ROUNDS):
        nearest.fill(np.inf)
        _assign(lab, _centres(lab, labels), math.ceil(step), stiffness, nearest, labels)
    return _without_scraps(lab, _pieces(labels), labels.size // (4 * rows * columns))


def cores(labels: Array, margin: int) -> Array:
    """Whether each pixel has its own label `margin` pixels away on all four sides."""
    is_core = np.ones(labels.shape, bool)
    for flags, values in ((is_core, labels), (is_core.T, labels.T)):
        is_same = values[margin:] == values[:-margin]
        flags[margin:] &= is_same
        flags[:-margin] &= is_same
    return is_core


def _centres(lab: Array, labels: Array) -> Array:
    """Each label's mean L, a, b, y and x, and its area."""
    sums = np.zeros((labels.max() + 1, _AREA + 1))
    _add_up(lab, labels, sums)
    sums[:, :_AREA] /= np.maximum(sums[:, _AREA:], 1)
    return sums.astype(np.float32)


def _pieces(labels: Array) -> Array:
    """Number the connected pieces of each label."""
    runs, parents = np.empty_like(labels), np.arange(labels.size, dtype=np.int32)
    n_runs = _join_runs(labels, runs, parents)
    return _numbers(parents[:n_runs]).take(runs)


def _without_scraps(lab: Array, pieces: Array, least_area: int) -> Array:
    """Join each piece that is small, or as thin as the blur of an edge, to its likest neighbour."""
    while True:
        centres = _centres(lab, pieces)
        is_scrap = centres[:, _AREA] < least_area
        if least_area >= _LEAST_AREA_WITH_A_CORE:
            is_thin = np.ones(len(centres), bool)
            is_thin[pieces[cores(pieces, 1)]] = False
            is_scrap |= is_thin
        if not is_scrap.any():
            return pieces
        parents = np.arange(len(centres), dtype=np.int32)
        _join_scraps(pieces, centres, is_scrap, np.full(len(centres), np.inf), parents)
        pieces = _numbers(parents).take(pieces)


@compiled
def _add_up(lab: Array, labels: Array, sums: Array) -> None:
    height, width = labels.shape
    for y in range(height):
        # A run of one label is summed in registers, and stored when it ends.
        start, lightness, a, b = 0, 0.0, 0.0, 0.0
        for x in range(width):
            lightness, a, b = lightness + lab[0, y, x], a + lab[1, y, x], b + lab[2, y, x]
            if x + 1 == width or labels[y, x + 1] != labels[y, x]:
                length = x + 1.0 - start
                run = (lightness, a, b, y * length, (start + x) / 2 * length, length)
                for column in range(_AREA + 1):
                    sums[labels[y, x], column] += run[column]
                start, lightness, a, b = x + 1, 0.0, 0.0, 0.0


@compiled
def _assign(
    lab: Array, centres: Array, reach: int, stiffness: float, nearest: Array, labels: Array
) -> None:
    """Give each pixel to the nearest centre within `reach`, if there is one."""
    height, width = labels.shape
    for label in range(len(centres)):
        lightness, a, b, row, column, area = centres[label]
        if not area:
            continue
        left, right = max(0, int(column) + 1 - reach), min(width, int(column) + 1 + reach)
        for y in range(max(0, int(row) + 1 - reach), min(height, int(row) + 1 + reach)):
            dy = np.float32(y) - row
            # Unsigned indices spare the check for negative ones, which lets this vectorise.
            for x in range(np.uint64(left), np.uint64(right)):
                dx = np.float32(np.int32(x)) - column
                dl, da, db = lab[0, y, x] - lightness, lab[1, y, x] - a, lab[2, y, x] - b
                distance = dl * dl + da * da + db * db + stiffness * (dy * dy + dx * dx)
                labels[y, x] = np.int32(label) if distance < nearest[y, x] else labels[y, x]
                nearest[y, x] = min(distance, nearest[y, x])


@compiled
def _join(parents: Array, first: int, second: int) -> None:
    """Unite two sets. A parent never has a higher number than its child."""
    while parents[first] != parents[second]:
        if parents[first] < parents[second]:
            first, second = second, first
        parents[first], first = parents[second], parents[first]


@compiled
def _numbers(parents: Array) -> Array:
    """Overwrite each node's parent with the number of its set, counting from 0."""
    count = 0
    for node in range(len(parents)):
        is_root = parents[node] == node
        parents[node] = count if is_root else parents[parents[node]]
        count += is_root
    return parents


@compiled
def _join_runs(labels: Array, runs: Array, parents: Array) -> int:
    """Number the runs of one label along each row, and unite those that touch down a column."""
    count = 0
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            is_new = x == 0 or labels[y, x] != labels[y, x - 1]
            count += is_new
            runs[y, x] = count - 1
            is_under_its_like = y > 0 and labels[y, x] == labels[y - 1, x]
            if is_under_its_like and (is_new or labels[y, x] != labels[y - 1, x - 1]):
                _join(parents, runs[y, x], runs[y - 1, x])
    return count


@compiled
def _join_scraps(
    pieces: Array, centres: Array, is_scrap: Array, gaps: Array, parents: Array
) -> None:
    likest = parents.copy()
    for y in range(pieces.shape[0]):
        for x in range(pieces.shape[1]):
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
    for node in range(len(parents)):
        _join(parents, np.int32(node), likest[node])
