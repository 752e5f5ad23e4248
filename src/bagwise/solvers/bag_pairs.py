"""Comparing every bag with every other, a block of instances at a time."""

from collections.abc import Iterator

import numpy as np

from bagwise.bags import Array, Bags
from bagwise.jit import compiled, vectorised
from bagwise.solvers.kernels import rbf, row_blocks

_TILE = 768  # instances a side: large enough for GEMM, small enough for the cache


def hausdorff(a: Bags, b: Bags) -> Array:
    """(len(a), len(b)): how far an instance of either bag can be from all of the other's."""
    centre = b.instances.mean(axis=0, dtype=float)
    squares = np.empty((len(a), len(b)), np.float32)
    for columns, right in _runs(b):
        targets = right.instances - centre
        target_norms = np.einsum("ij,ij->i", targets, targets)
        for rows, left in _runs(a, start=columns.start if a is b else 0):
            farthest = np.zeros((len(left), len(right)))
            nearest = np.full((len(left), right.n_instances), np.inf)
            for block in row_blocks(left.n_instances, right.n_instances):
                points = left.instances[block] - centre
                norms = np.einsum("ij,ij->i", points, points)
                products, owners = points @ targets.T, left.bag_of[block]
                _extremes(products, norms, target_norms, owners, right.offsets, farthest, nearest)
            squares[rows, columns] = np.maximum(farthest, right.max(nearest.T).T)
            if a is b:
                squares[columns, rows] = squares[rows, columns].T
    if a is b:
        np.fill_diagonal(squares, 0)
    return np.sqrt(squares, out=squares)


def summed_kernel(a: Bags, b: Bags, gamma: float) -> Array:
    """(len(a), len(b)): the Gaussian kernel, summed over all pairs of two bags' instances."""
    sums = np.empty((len(a), len(b)), np.float32)
    for columns, right in _runs(b):
        for rows, left in _runs(a, start=columns.start if a is b else 0):
            by_instance = np.zeros((len(left), right.n_instances))
            for block in row_blocks(left.n_instances, right.n_instances):
                kernel = rbf(left.instances[block], right.instances, gamma, np.float32)
                _add_rows(kernel, left.bag_of[block], by_instance)
            sums[rows, columns] = right.sum(by_instance.T).T
            if a is b:
                sums[columns, rows] = sums[rows, columns].T
    return sums


def own_summed_kernel(bags: Bags, gamma: float) -> Array:
    """The diagonal of `summed_kernel(bags, bags, gamma)`."""
    sums = np.ones(len(bags))
    for index in np.flatnonzero(bags.sizes > 1):
        bag = bags.instances[bags.offsets[index] : bags.offsets[index + 1]]
        sums[index] = sum(rbf(bag[rows], bag, gamma).sum() for rows in row_blocks(*[len(bag)] * 2))
    return sums


def _runs(bags: Bags, start: int = 0) -> Iterator[tuple[slice, Bags]]:
    """Consecutive bags from `start` on, as many at a time as fill a tile."""
    while start < len(bags):
        first = bags.offsets[start]
        stop = max(start + 1, int(np.searchsorted(bags.offsets, first + _TILE, "right")) - 1)
        offsets = bags.offsets[start : stop + 1]
        yield slice(start, stop), Bags(bags.instances[first : offsets[-1]], offsets - first)
        start = stop


@vectorised
def _extremes(
    products: Array,
    norms: Array,
    target_norms: Array,
    owners: Array,
    offsets: Array,
    farthest: Array,
    nearest: Array,
) -> None:
    """Fold a block of squared distances into both directions' running extremes."""
    for point, owner in enumerate(owners):
        row, closest = products[point], nearest[owner]
        for target in range(len(row)):
            row[target] = norms[point] + target_norms[target] - 2 * row[target]
            closest[target] = min(closest[target], row[target])
        for bag in range(len(offsets) - 1):
            least = np.inf
            for target in range(np.uint64(offsets[bag]), np.uint64(offsets[bag + 1])):
                least = min(least, row[target])
            farthest[owner, bag] = max(farthest[owner, bag], least)


@compiled
def _add_rows(values: Array, owners: Array, sums: Array) -> None:
    for row, owner in enumerate(owners):
        for column in range(values.shape[1]):
            sums[owner, column] += values[row, column]
