"""Scaling raw features of any unit and distribution."""

import math
from typing import NamedTuple

import numpy as np

from bagwise.bags import Array
from bagwise.jit import vectorised
from bagwise.solvers.blocks import stacked

_KNOTS = 64
_AVERAGED = 4  # values in a knot, so that a small table's values are not stored
_TRANSPOSED_AT_ONCE = 256  # rows, which stay in the cache of the processor
_OUTLYING = 4.0  # standard deviations, past which a value counts only logarithmically


class RankScaler(NamedTuple):
    """Maps each feature to the mean of its rank and its z-score.

    Ranks even out skewed features; z-scores keep gaps between clusters, and outliers.

    Attributes:
        knots: (n_features, n_knots) rising quantiles, each a mean of adjacent values.
        heights: (n_features, n_knots) their mid-ranks, in standard deviations of a uniform.
        factors: (n_features,) weights on the results.
    """

    means: Array
    deviations: Array
    knots: Array
    heights: Array
    factors: Array

    @classmethod
    def fit(cls, sample: Array, *, ranked: bool) -> RankScaler:
        ordered = np.empty(sample.shape[::-1], sample.dtype)
        for start in range(0, len(sample), _TRANSPOSED_AT_ONCE):
            rows = slice(start, start + _TRANSPOSED_AT_ONCE)
            ordered[:, rows] = sample[rows].T
        ordered.sort(axis=1)
        n_blocks = max(1, len(sample) // _AVERAGED)
        blocks = np.linspace(0, n_blocks - 1, _KNOTS).round().astype(int)
        starts = (len(sample) - min(_AVERAGED, len(sample))) * blocks // max(n_blocks - 1, 1)
        values = ordered[:, starts[:, None] + np.arange(min(_AVERAGED, len(sample)))]
        # Clipping keeps the mean of equal values exactly equal to them.
        knots = values.mean(axis=2, dtype=float).clip(values[..., 0], values[..., -1], order="C")
        heights = (_mid_ranks(ordered, knots) / len(sample) - 0.5) * np.sqrt(12) * ranked
        varies = ordered[:, -1] > ordered[:, 0]
        deviations = np.where(varies, [each.std(dtype=float) for each in ordered], np.inf)
        return cls(
            ordered.mean(axis=1, dtype=float), deviations, knots, heights, np.ones(len(knots))
        )

    def __call__(self, instances: Array) -> Array:
        # One type for each argument, since numba compiles anew for every other.
        fields = [np.array(field, float, order="C") for field in self]

        def scaled(rows: Array) -> Array:
            values = np.array(rows, float, order="C")
            _rank(values, *fields)
            return values

        return stacked(scaled, np.asarray(instances), len(self.knots))


def _mid_ranks(ordered: Array, knots: Array) -> Array:
    ranks = np.empty_like(knots)
    for feature in range(len(knots)):
        below = np.searchsorted(ordered[feature], knots[feature], side="left")
        ranks[feature] = (below + np.searchsorted(ordered[feature], knots[feature], "right")) / 2
    return ranks


@vectorised
def _rank(
    values: Array, means: Array, deviations: Array, knots: Array, heights: Array, factors: Array
) -> None:
    for row in range(len(values)):
        for feature in range(len(knots)):
            value, at = values[row, feature], 0
            for stride in (32, 16, 8, 4, 2, 1):
                at += stride * (knots[feature, at + stride] < value)
            at = min(at, _KNOTS - 2)
            gap = knots[feature, at + 1] - knots[feature, at]
            share = min(max((value - knots[feature, at]) / gap, 0.0), 1.0) if gap > 0 else 0.0
            rank = heights[feature, at] * (1 - share) + heights[feature, at + 1] * share
            score = (value - means[feature]) / deviations[feature]
            if abs(score) > _OUTLYING:
                score = math.copysign(_OUTLYING + math.log(abs(score) / _OUTLYING), score)
            values[row, feature] = (rank + score) / 2 * factors[feature]
