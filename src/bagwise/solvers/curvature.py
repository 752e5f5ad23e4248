"""Approximate Hessians of a linear model's loss, and their inverses with a penalty's added."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bagwise.bags import Array
from bagwise.solvers.blocks import summed

type Solve = Callable[[Array, Array], Array]
"""Applies an inverse to gradients, given the rows of the curvature that they belong to."""

_FULL_UP_TO = 64  # features; past it, a Hessian for each tag costs more passes than it saves
_COUPLED_UP_TO = 512  # tags; past it, the cubic cost of coupling them outweighs the passes saved
_DAMPING = 1e-5


class Curvature(NamedTuple):
    """Each tag's Hessian in its weights, with the intercept eliminated (the Schur complement).

    Attributes:
        totals: (n_tags,) the intercept's own curvature.
        means: (n_tags, d) the features' means, weighted by curvature.
        diagonal: (n_tags, d).
        blocks: (n_tags, d, d) the whole Hessians, where features are few; else (n_tags, 0, 0).
    """

    totals: Array
    means: Array
    diagonal: Array
    blocks: Array

    @classmethod
    def measure(cls, features: Array, weights: Array) -> Curvature:
        """From standardised features, and the second derivative in each (instance, tag) score."""
        width = features.shape[1]
        is_full = width <= _FULL_UP_TO
        left, right = np.triu_indices(width if is_full else 0)

        def moments(rows: Array, own: Array) -> Array:
            products = (rows.T[left] * rows.T[right]).T if is_full else rows * rows
            return np.column_stack([own.sum(axis=0), own.T @ rows, own.T @ products])

        sums = summed(moments, features, weights)
        totals = sums[:, :1] + 1e-3
        means, squares = sums[:, 1 : 1 + width] / totals, sums[:, 1 + width :]
        plain = squares[:, left == right] if is_full else squares
        diagonal = plain * (1 + _DAMPING) - totals * means**2 + _DAMPING * totals
        if not is_full:
            return cls(totals[:, 0], means, diagonal, np.empty((len(sums), 0, 0)))
        blocks = np.empty((len(sums), width, width))
        blocks[:, left, right] = squares - totals * means[:, left] * means[:, right]
        blocks[:, right, left] = blocks[:, left, right]
        blocks[:, range(width), range(width)] = diagonal
        return cls(totals[:, 0], means, diagonal, blocks)

    def plus(self, other: Curvature) -> Curvature:
        """The curvature of the sum of two losses, by the rule that pools two variances."""
        totals = self.totals + other.totals
        gaps, share = other.means - self.means, (other.totals / totals)[:, None]
        between = gaps * share * self.totals[:, None]
        blocks = self.blocks + other.blocks
        if blocks.size:
            blocks += between[:, :, None] * gaps[:, None]
        diagonal = self.diagonal + other.diagonal + between * gaps
        return Curvature(totals, self.means + share * gaps, diagonal, blocks)

    def times(self, changes: Array) -> Array:
        """The full Hessian times (n_tags, d + 1) changes of the weights and the intercept."""
        steps = changes[:, :-1]
        shift = (self.totals * (changes[:, -1] + (self.means * steps).sum(axis=1)))[:, None]
        own = (
            np.einsum("tij,tj->ti", self.blocks, steps)
            if self.blocks.size
            else self.diagonal * steps
        )
        return np.hstack([own + self.means * shift, shift])

    def plus_diagonal(self, extra: Array) -> Curvature:
        """With (n_tags, d) added to the diagonals."""
        blocks = self.blocks
        if blocks.size:
            blocks = blocks + extra[:, :, None] * np.eye(extra.shape[1])
        return Curvature(self.totals, self.means, self.diagonal + extra, blocks)

    def inverse(self, across_features: Array | float = 0.0) -> Solve:
        """Of each tag's Hessian, with one (d, d) matrix added to all if there are `blocks`."""
        if not self.blocks.size:
            return lambda gradients, rows: gradients / self.diagonal[rows]
        inverses = np.linalg.inv(self.blocks + across_features)
        return lambda gradients, rows: (inverses[rows] @ gradients[:, :, None])[:, :, 0]

    def coupled_inverse(self, across_tags: Array, feature_factors: Array) -> Solve:
        """With `across_tags` (n_tags, n_tags) added for each feature, times its factor.

        The diagonal is approximated as a tag's factor times a feature's, so that one
        eigendecomposition inverts the sum. A diagonal scaling corrects for that approximation.
        """
        if len(across_tags) > _COUPLED_UP_TO:
            diagonal = self.diagonal + across_tags.diagonal()[:, None] * feature_factors
            return lambda gradients, rows: gradients / diagonal
        per_feature = self.diagonal.mean(axis=0)
        root = np.sqrt((self.diagonal / per_feature).mean(axis=1))[:, None]
        eigenvalues, rotation = np.linalg.eigh(across_tags / root / root.T)
        rotation /= root
        divisor = per_feature + np.maximum(eigenvalues, 0)[:, None] * feature_factors
        assumed = root**2 * per_feature
        penalised = np.maximum(1 / (rotation**2 @ (1 / divisor)) - assumed, 0)
        correction = np.sqrt((assumed + penalised) / (self.diagonal + penalised))
        return lambda gradients, rows: (
            correction * (rotation @ (rotation.T @ (correction * gradients) / divisor))
        )
