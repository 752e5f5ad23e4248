"""Fitting a linear model for each tag: the noisy-or loss plus any penalty."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from bagwise.bags import Array
from bagwise.solvers.blocks import stacked, summed
from bagwise.solvers.curvature import Curvature, Solve
from bagwise.solvers.lbfgs import Preconditioner, minimise
from bagwise.solvers.noisy_or import NoisyOr
from bagwise.solvers.penalties import Coupled, Penalty
from bagwise.solvers.surrogate import Surrogate


@dataclass(frozen=True, eq=False)
class Batch:
    """The loss on some bags, as a function of the model.

    A *model* is (n_tags, d + 1): the weights on the standardised float32 `features`, then the
    intercepts.
    """

    features: Array
    loss: NoisyOr

    def blank_model(self) -> Array:
        intercepts = self.loss.base_scores()
        return np.column_stack([np.zeros((len(intercepts), self.features.shape[1])), intercepts])

    def loss_and_gradient(self, model: Array, tags: Array) -> tuple[Array, Array]:
        losses, gradients = self.loss(linear_scores(self.features, model), tags)
        totals = np.ones(len(gradients), np.float32) @ gradients
        return losses, np.column_stack([summed(_products, gradients, self.features), totals])

    def curvature(self, model: Array, tags: Array) -> Curvature:
        weights = self.loss.curvature(linear_scores(self.features, model), tags)
        return Curvature.measure(self.features, weights)


type Losses = Callable[[], Iterable[Batch | Surrogate]]


@dataclass
class LinearProblem:
    """The sum of some losses, plus `alpha * penalty(weights / spreads)`.

    `losses` is called for each pass, so it may read its batches anew.
    """

    losses: Losses
    spreads: Array
    penalty: Penalty
    alpha: float

    def solve(self, model: Array, *, tol: float, max_iter: int) -> tuple[Array, int]:
        """The best model near this one, and the passes made: `max_iter` if they were too few."""
        shape, passes = model.shape, 0
        widths = self.penalty.widths(self.spreads)
        for stage, self._width in enumerate(widths, 1):
            points = model if self.penalty.separable else model.reshape(1, -1)
            stage_tol = tol if stage == len(widths) else 10 * tol
            points, made = minimise(
                self,
                points,
                tol=stage_tol,
                max_iter=max_iter - passes,
                rescale=not self.penalty.separable,
            )
            model, passes = points.reshape(shape), passes + made
        model[:, :-1] = (
            self.penalty.threshold(model[:, :-1] / self.spreads, self._width) * self.spreads
        )
        return model, passes

    def evaluate(self, points: Array, which: Array) -> tuple[Array, Array]:
        model, tags = self._unpack(points, which)
        losses, gradient = self.loss_and_gradient(model, tags)
        sizes, penalty_gradient = self.penalty.smoothed(model[:, :-1] / self.spreads, self._width)
        gradient[:, :-1] += penalty_gradient * (self.alpha / self.spreads)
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
        parts = (each.loss_and_gradient(model, tags) for each in self.losses())
        return reduce(lambda a, b: (a[0] + b[0], a[1] + b[1]), parts)

    def curvature(self, model: Array, tags: Array) -> Curvature:
        return reduce(Curvature.plus, (each.curvature(model, tags) for each in self.losses()))

    def surrogate(self, model: Array) -> Surrogate:
        """The second-order expansion of all the losses about `model`."""
        tags = np.arange(len(model))
        return Surrogate(
            model, self.loss_and_gradient(model, tags)[1], *self.curvature(model, tags)
        )

    def _inverse(self, curvature: Curvature, weights: Array) -> Solve:
        factors = self.alpha / self.spreads**2
        if isinstance(self.penalty, Coupled):
            inverse = self.penalty.inverse(curvature.diagonal, factors)
            return lambda gradient, rows: inverse(gradient)
        majoriser = self.penalty.majoriser(weights, self._width)
        if self.penalty.separable:
            return curvature.plus_diagonal(majoriser * factors).inverse()
        by_tags = curvature.coupled_inverse(majoriser, factors)
        if not curvature.blocks.size:
            return by_tags
        # One preconditions the left singular vectors and the other the right; use their mean.
        majoriser = self.penalty.majoriser(weights.T, self._width)
        by_features = curvature.inverse(majoriser * np.sqrt(np.outer(factors, factors)))
        return lambda gradient, rows: (by_tags(gradient, rows) + by_features(gradient, rows)) / 2

    def _unpack(self, points: Array, which: Array) -> tuple[Array, Array]:
        """A problem is one tag, or all tags if the penalty ties them together."""
        model = points.reshape(-1, len(self.spreads) + 1)
        return model, which if self.penalty.separable else np.arange(len(model))


def linear_scores(features: Array, model: Array) -> Array:
    """(n_instances, n_tags) in single precision."""
    weights, intercepts = model[:, :-1].T.astype(np.float32), model[:, -1].astype(np.float32)
    return stacked(lambda rows: rows @ weights + intercepts, features, len(model))


def _products(gradients: Array, features: Array) -> Array:
    return gradients.T @ features
