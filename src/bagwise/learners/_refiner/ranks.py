"""Putting raw features of any scale and shape on one footing."""

from typing import NamedTuple

import numpy as np

from bagwise.bags import Array
from bagwise.jit import compiled, vectorised
from bagwise.solvers.blocks import stacked

_KNOTS = 64
_OUTLYING = 4.0  # standard deviations, past which a value counts only logarithmically


class Ranks(NamedTuple):
    """Maps each feature to the mean of its rank and its z-score.

    Ranks even out skewed features; z-scores keep the gaps between clusters, and far witnesses.

    Attributes:
        knots: (n_features, n_knots) rising quantiles.
        heights: (n_features, n_knots) their mid-ranks, in standard deviations of a uniform.
        factors: (n_features,) weights on the results.
    """

    means: Array
    deviations: Array
    knots: Array
    heights: Array
    factors: Array

    @classmethod
    def learn(cls, sample: Array, *, ranked: bool) -> "Ranks":
        ordered = np.sort(np.ascontiguousarray(sample.T), axis=1)
        places = np.linspace(0, len(sample) - 1, _KNOTS).round().astype(int)
        knots = np.ascontiguousarray(ordered[:, places], dtype=float)
        heights = (_mid_ranks(ordered, knots) / len(sample) - 0.5) * np.sqrt(12) * ranked
        varies = knots[:, -1] > knots[:, 0]
        deviations = np.where(varies, ordered.std(axis=1, dtype=float), np.inf)
        return cls(
            ordered.mean(axis=1, dtype=float), deviations, knots, heights, np.ones(len(knots))
        )

    def __call__(self, instances: Array) -> Array:
        return stacked(lambda rows: _rank(rows, *self), np.asarray(instances), len(self.knots))


@compiled
def _mid_ranks(ordered: Array, knots: Array) -> Array:
    ranks = np.empty_like(knots)
    for feature in range(len(knots)):
        below = np.searchsorted(ordered[feature], knots[feature], side="left")
        ranks[feature] = (below + np.searchsorted(ordered[feature], knots[feature], "right")) / 2
    return ranks


@vectorised
def _rank(
    instances: Array, means: Array, deviations: Array, knots: Array, heights: Array, factors: Array
) -> Array:
    points = np.empty(instances.shape, np.float32)
    for row in range(len(points)):
        for feature in range(len(knots)):
            value, at = instances[row, feature], 0
            for stride in (32, 16, 8, 4, 2, 1):
                at += stride * (knots[feature, at + stride] < value)
            at = min(at, _KNOTS - 2)
            gap = knots[feature, at + 1] - knots[feature, at]
            share = min(max((value - knots[feature, at]) / gap, 0.0), 1.0) if gap > 0 else 0.0
            rank = heights[feature, at] * (1 - share) + heights[feature, at + 1] * share
            score = (value - means[feature]) / deviations[feature]
            if abs(score) > _OUTLYING:
                score = np.sign(score) * (_OUTLYING + np.log(abs(score) / _OUTLYING))
            points[row, feature] = (rank + score) / 2 * factors[feature]
    return points
