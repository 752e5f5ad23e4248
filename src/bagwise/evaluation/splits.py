"""Folds that never split a group, and seeds that depend only on what they are for."""

import hashlib

import numpy as np

from bagwise.bags import Array
from bagwise.errors import BagwiseError


def seed_of(*purpose: object) -> int:
    """A seed derived from names and numbers, such as a study, a fold and a tag."""
    return int.from_bytes(hashlib.sha256("\t".join(map(str, purpose)).encode()).digest()[:4])


def group_folds(groups: Array, n_folds: int, seed: int) -> Array:
    """Each bag's fold. Groups go in shuffled order to the fold that has the fewest bags."""
    names, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(names) < n_folds:
        raise BagwiseError(f"{n_folds} folds need as many groups of bags; there are {len(names)}.")
    fold_of, load = np.empty(len(names), dtype=int), np.zeros(n_folds)
    for group in np.random.default_rng(seed).permutation(len(names)):
        fold_of[group] = load.argmin()
        load[fold_of[group]] += sizes[group]
    return fold_of[group_of]


def group_share(groups: Array, share: float, seed: int) -> Array:
    """A mask of shuffled groups that hold about `share` of the bags, and never all of them."""
    names, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.random.default_rng(seed).permutation(len(names))
    count = np.searchsorted(np.cumsum(sizes[order]), round(share * len(groups))) + 1
    return np.isin(group_of, order[: min(count, len(names) - 1)])
