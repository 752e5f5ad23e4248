"""Finding near copies from instance features: bursts, re-saved files and repeated bags.

A bag's signature is the mean and spread of each feature. Bags are near copies if their signatures
are far closer than the density of bags around them explains.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import eigh
from scipy.spatial.distance import squareform
from scipy.stats import rankdata

from bagwise.bags import Array, Bags
from bagwise.solvers.blocks import side_by_side

_FEWEST_BAGS = 10
_NEIGHBOURS = 48  # a burst must be smaller than this to stand out from its surroundings
_CHANCE_LINKS = 0.1  # for each bag, where bags are spread evenly
_WIDEST_RATIO = 0.88
_SURE_RATIO = 0.5
_FLATTENED_AXES = 32
_SIGNATURE_WIDTH = 512
_ALL_PAIRS = 1024  # bags; more are compared within the leaves of random trees
_LEAF, _TREES = 512, 4
_AT_ONCE = 1024  # instances
_RANKED_AT_ONCE = 32  # features


class Copies(NamedTuple):
    """Pairs of bags that link each set of near copies.

    Attributes:
        likely: (n_pairs, 2). By chance, about one bag in ten is in a pair with a mere neighbour.
        sure: (n_pairs, 2) those so close that chance is unlikely to give even one.
    """

    likely: Array
    sure: Array


def near_copies(bags: Bags) -> Copies:
    """Find the bags that are near copies of each other, at a cost near linear in their number.

    Args:
        bags: Raw features, of any scale.

    Example:
        >>> instances = np.random.default_rng(0).normal(size=(40, 20))
        >>> instances[7] = instances[3] + 0.01
        >>> near_copies(Bags.singletons(instances)).sure.tolist()
        [[3, 7]]
    """
    if len(bags) < _FEWEST_BAGS:
        return Copies(*np.empty((2, 0, 2), int))
    rng = np.random.default_rng(0)
    means, spreads = _ranked_moments(bags)
    # Spreads tell copies from mere neighbours, but are only noise where instances are redrawn.
    signatures = [means, np.hstack([means, spreads])] if spreads.any() else [means]
    links = np.concatenate([_links(each, rng) for each in signatures])
    return Copies(*(np.unique(each[:, :2], axis=0) for each in (links, links[links[:, 2] == 1])))


def _ranked_moments(bags: Bags) -> Array:
    """Centred ranks, which ignore a feature's scale and spread out the bags of a tight class."""
    moments = np.empty((2, len(bags), bags.n_features), np.float32)

    def measure(chosen: slice, run: Bags) -> None:
        instances = run.instances.astype(float)
        means = run.mean(instances)
        moments[:, chosen] = means, np.sqrt(run.mean((instances - means[run.bag_of]) ** 2))

    def rank(start: int) -> None:
        block = moments[:, :, start : start + _RANKED_AT_ONCE]
        block[:] = rankdata(block, axis=1) / (len(bags) + 1) - 0.5

    list(side_by_side(measure, *zip(*bags.runs(_AT_ONCE), strict=True)))
    list(side_by_side(rank, range(0, bags.n_features, _RANKED_AT_ONCE)))
    return moments


def _links(points: Array, rng: np.random.Generator) -> Array:
    if points.shape[1] > _SIGNATURE_WIDTH:
        points = points @ rng.standard_normal((points.shape[1], _SIGNATURE_WIDTH), np.float32)
    points, everything = _flattened(points), np.arange(len(points))
    leaves = [everything]
    if len(points) > _ALL_PAIRS:
        leaves = [leaf for _ in range(_TREES) for leaf in _leaves(points, everything, rng)]
    return np.concatenate([_leaf_links(points, leaf) for leaf in leaves])


def _flattened(points: Array) -> Array:
    """Unit vectors, with the main axes shrunk to the next one's spread.

    What many bags share, such as a class or a codec, lies on the main axes. What only copies share
    lies on the others.
    """
    width = points.shape[1]
    count = min(_FLATTENED_AXES, len(points) // 16, width // 8)
    variances, axes = eigh(points.T @ points, subset_by_index=(width - 1 - count, width - 1))
    if variances[0] > 1e-4 * variances[-1]:
        points = points - points @ axes * (1 - np.sqrt(variances[0] / variances)) @ axes.T
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-9)


def _leaves(points: Array, chosen: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Halve the `chosen` points again and again, each time along a direction of wide spread."""
    if len(chosen) <= _LEAF:
        yield chosen
        return
    sample = points[rng.choice(chosen, 32)]
    direction = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[2][0]
    for half in np.array_split(chosen[np.argsort(points[chosen] @ direction)], 2):
        yield from _leaves(points, half, rng)


def _leaf_links(points: Array, leaf: Array) -> Array:
    """(n_links, 3): a cluster's first point, another of its points, and 1 if the link is sure.

    Within r times the distance to its k-th neighbour, a point expects k r^d others, where d is the
    data's intrinsic dimension. Copies lie within the r at which that is rare. Average linkage keeps
    a chain of close pairs from becoming one cluster.
    """
    distances = np.sqrt(np.maximum(2 - 2 * points[leaf] @ points[leaf].T, 1e-5))
    outer = np.clip(len(leaf) // 6, 4, _NEIGHBOURS)
    inner = 3 * outer // 4
    nearest = np.sort(distances, axis=1)
    growth = np.median(np.log(nearest[:, outer] / nearest[:, inner])) / np.log(outer / inner)
    ratio = min((_CHANCE_LINKS / outer) ** growth, _WIDEST_RATIO)  # growth is 1 / d
    relative = distances / np.minimum.outer(nearest[:, outer], nearest[:, outer])
    np.fill_diagonal(relative, np.inf)
    close = np.flatnonzero(relative.min(axis=1) < ratio)
    if len(close) < 2:
        return np.empty((0, 3), int)
    tree = linkage(squareform(relative[np.ix_(close, close)], checks=False), "average")
    _, firsts, cluster = np.unique(
        fcluster(tree, ratio, "distance"), return_index=True, return_inverse=True
    )
    heads = close[firsts[cluster]]
    is_sure = relative[heads, close] < ratio * min(len(points) ** -growth, _SURE_RATIO)
    return np.column_stack([leaf[heads], leaf[close], is_sure])[heads != close]
