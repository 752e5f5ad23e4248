"""Generated bags with known witnesses, for tests of learners."""

import numpy as np

from bagwise import Bags


def planted_bags(n_bags=60, n_tags=3, n_features=6, seed=0):
    """Noise in which tag t shifts feature t of one instance: (bags, labels, instance labels)."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(n_tags, n_tags + 4, n_bags)
    bags = Bags.from_sizes(rng.normal(scale=0.5, size=(sizes.sum(), n_features)), sizes)
    labels = (rng.random((n_bags, n_tags)) < 0.45).astype(int)
    truth = np.zeros((bags.n_instances, n_tags))
    for bag, size in enumerate(sizes):
        rows = bags.offsets[bag] + rng.permutation(size)[:n_tags]
        truth[rows, np.arange(n_tags)] = labels[bag]
    bags.instances[:, :n_tags] += 3 * truth
    return bags, labels, truth
