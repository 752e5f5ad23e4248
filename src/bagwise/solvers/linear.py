"""Fitting a linear model for each tag: the noisy-or loss plus any penalty."""

from dataclasses import dataclass

import numpy as np

from bagwise.bags import Array
from bagwise.solvers.curvature import Curvature, Solve
from bagwise.solvers.lbfgs import Preconditioner, minimise
from bagwise.solvers.noisy_or import NoisyOr
from bagwise.solvers.penalties import Penalty, TraceNorm


@dataclass(frozen=True)
class Frame:
    """Coordinates in which features are standardised, and uncorrelated where a penalty allows.

    Single precision is enough there, whatever the features' own scales. A *model* in a frame is
    (n_tags, d + 1): weights on the standardised features, then the intercept.
    """

    centre: Array
    rotation: Array
    spreads: Array

    @classmethod
    def of(cls, instances: Array, *, rotate: bool) -> "Frame":
        centre = instances.mean(axis=0, dtype=float)
        centred = np.where(np.ptp(instances, axis=0) > 0, instances - centre, 0)
        rotation = np.linalg.eigh(centred.T @ centred)[1] if rotate else np.eye(len(centre))
        own = centred.std(axis=0)
        spreads = (centred @ rotation).std(axis=0) if rotate else own
        # Along a flat direction there is only rounding error, which must not be magnified.
        is_flat = spreads <= 1e-6 * (own @ np.abs(rotation))
        return cls(centre, rotation, np.where(is_flat, own.max() or 1, spreads))

    def features(self, instances: Array) -> Array:
        return ((instances - self.centre) @ self.rotation / self.spreads).astype(np.float32)

    def model(self, weights: Array, intercepts: Array) -> Array:
        inside = weights @ self.rotation * self.spreads
        return np.column_stack([inside, intercepts + weights @ self.centre])

    def weights(self, model: Array) -> tuple[Array, Array]:
        """The weights and intercepts on the features as given."""
        weights = model[:, :-1] / self.spreads @ self.rotation.T
        return weights, model[:, -1] - weights @ self.centre


@dataclass
class LinearProblem:
    """loss(features @ weights.T + intercepts) + alpha * penalty(weights / spreads)."""

    features: Array
    spreads: Array
    loss: NoisyOr
    penalty: Penalty
    alpha: float

    def solve(self, start: Array | None, *, tol: float, max_iter: int) -> tuple[Array, int]:
        """The best model near `start`, and the passes made: `max_iter` if they were too few."""
        model = start
        if model is None:
            model = np.zeros((self.loss.signs.shape[1], len(self.spreads) + 1))
            model[:, -1] = self.loss.base_scores()
        shape, passes = model.shape, 0
        widths = self.penalty.widths(self.spreads)
        for stage, self._width in enumerate(widths, 1):
            points = model if self.penalty.separable else model.reshape(1, -1)
            stage_tol = tol if stage == len(widths) else 10 * tol
            points, made = minimise(self, points, tol=stage_tol, max_iter=max_iter - passes)
            model, passes = points.reshape(shape), passes + made
        model[:, :-1] = self.penalty.snap(model[:, :-1] / self.spreads, self._width) * self.spreads
        return model, passes

    def evaluate(self, points: Array, which: Array) -> tuple[Array, Array]:
        model, tags = self._unpack(points, which)
        losses, gradient = self.loss_and_gradient(model, tags)
        sizes, pull = self.penalty.smoothed(model[:, :-1] / self.spreads, self._width)
        gradient[:, :-1] += pull * (self.alpha / self.spreads)
        values = losses.reshape(len(which), -1).sum(axis=1) + self.alpha * sizes
        return values, gradient.reshape(points.shape)

    def preconditioner(self, points: Array, which: Array) -> Preconditioner:
        model, tags = self._unpack(points, which)
        curvature = self.curvature(model, tags)
        solve = self._inverse(curvature, model[:, :-1] / self.spreads)

        def precondition(vectors: Array, which: Array) -> Array:
            gradient, wanted = self._unpack(vectors, which)
            rows = np.searchsorted(tags, wanted)
            means = curvature.means[rows]
            step = solve(gradient[:, :-1] - means * gradient[:, -1:], rows)
            shift = gradient[:, -1] / curvature.totals[rows] - np.einsum("ij,ij->i", means, step)
            return np.column_stack([step, shift]).reshape(vectors.shape)

        return precondition

    def loss_and_gradient(self, model: Array, tags: Array) -> tuple[Array, Array]:
        losses, slopes = self.loss(self._scores(model), tags)
        totals = np.ones(len(slopes), np.float32) @ slopes
        return losses, np.column_stack([slopes.T @ self.features, totals]).astype(float)

    def curvature(self, model: Array, tags: Array) -> Curvature:
        return Curvature.measure(self.features, self.loss.curvature(self._scores(model), tags))

    def _inverse(self, curvature: Curvature, weights: Array) -> Solve:
        factors = self.alpha / self.spreads**2
        stiffness = self.penalty.stiffness(weights, self._width)
        if self.penalty.separable:
            return curvature.plus_diagonal(stiffness * factors).inverse()
        by_tags = curvature.coupled_inverse(stiffness, factors)
        if curvature.blocks is None or not isinstance(self.penalty, TraceNorm):
            return by_tags
        # Each of the two lets a low-rank matrix turn on one side only; their mean frees both.
        stiffness = self.penalty.stiffness(weights.T, self._width)
        by_features = curvature.inverse(stiffness * np.sqrt(np.outer(factors, factors)))
        return lambda gradient, rows: (by_tags(gradient, rows) + by_features(gradient, rows)) / 2

    def _scores(self, model: Array) -> Array:
        single = model.astype(np.float32)
        scores = self.features @ single[:, :-1].T
        scores += np.ascontiguousarray(single[:, -1])
        return scores

    def _unpack(self, points: Array, which: Array) -> tuple[Array, Array]:
        """A problem is one tag, or all tags if the penalty ties them together."""
        model = points.reshape(-1, len(self.spreads) + 1)
        return model, which if self.penalty.separable else np.arange(len(model))


def distinct_rows(instances: Array) -> tuple[Array, Array]:
    """The first of each set of equal rows, and each row's set. One-hot instances have few."""
    numbers: dict[bytes, int] = {}
    row_of = np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in instances])
    return np.unique(row_of, return_index=True)[1], row_of
