"""What the bags that resemble a bag were given: a kernel ridge regression that leaves it out.

A learner's held-out scores come from two thirds of the bags, and never from a near copy. That is
too little to find the omissions of a tag that was given a handful of times.
"""

from collections.abc import Sequence

import numpy as np

from bagwise.bags import Array, Bags
from bagwise.solvers.kernels import rbf
from bagwise.solvers.ridge import ridge_left_out
from bagwise.solvers.whitening import whitener

_MOST_ROWS, _MOST_INSTANCES, _LANDMARKS = 2_000, 20_000, 768
_SHARPNESS = 2.5  # the kernel is exp(-2.5) at the mean squared distance between instances
_OUTLYING = 3  # standard deviations
_PENALTY = 0.5
_AT_ONCE = 256


class Likeness:
    """Regresses labels on the mean kernel embeddings of bags (Gärtner and others 2002).

    Args:
        instances: (n_instances, n_features) in any units.
        rows: the instances of each bag, whole or part.
        labels: (len(rows), n_tags) 1, 0 or NaN. Of many rows with a label, a sample is learnt from.
    """

    def __init__(self, instances: Array, rows: Sequence[Array], labels: Array) -> None:
        rng = np.random.default_rng(0)
        self.learnt = rng.permutation(np.flatnonzero(~np.isnan(labels).all(axis=1)))[:_MOST_ROWS]
        self._instances, self._rows = instances, rows
        self._most = _MOST_INSTANCES // len(self.learnt)
        sample = np.unique(self._thinned(self.learnt).instances)
        landmarks = instances[np.sort(rng.permutation(sample)[:_LANDMARKS])]
        self._means, deviations = landmarks.mean(axis=0), landmarks.std(axis=0)
        self._deviations = np.where(np.ptp(landmarks, axis=0) > 0, deviations, np.inf)
        self._landmarks = self._standardised(landmarks)
        self._gamma = _SHARPNESS / (2 * self._landmarks.var(axis=0).sum() or 1)
        self._whitener = whitener(rbf(self._landmarks, self._landmarks, self._gamma))

        known = labels[self.learnt]
        rates = np.nansum(known, axis=0) / np.maximum((~np.isnan(known)).sum(axis=0), 1)
        targets, design = np.where(np.isnan(known), rates, known), self._embedded(self.learnt)
        self._weights, self.left_out = ridge_left_out(design, targets, _PENALTY)

    def predict(self, chosen: Array) -> Array:
        """(len(chosen), n_tags) for rows that are not `learnt`, which have `left_out`."""
        return self._embedded(chosen) @ self._weights

    def _embedded(self, chosen: Array) -> Array:
        means = []
        for block in np.array_split(chosen, 1 + len(chosen) // _AT_ONCE):
            bags = self._thinned(block)
            points = self._standardised(self._instances[bags.instances])
            means.append(bags.mean(rbf(points, self._landmarks, self._gamma, np.float32)))
        features = np.concatenate(means) @ self._whitener
        return features / np.linalg.norm(features, axis=1, keepdims=True).clip(1e-30)

    def _thinned(self, chosen: Array) -> Bags:
        rows = [self._rows[at][:: -(-len(self._rows[at]) // self._most)] for at in chosen.tolist()]
        return Bags.from_sizes(np.concatenate(rows), [len(each) for each in rows])

    def _standardised(self, instances: Array) -> Array:
        return ((instances - self._means) / self._deviations).clip(-_OUTLYING, _OUTLYING)
