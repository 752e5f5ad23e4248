"""Hinge loss under a trace-norm penalty, by ADMM, to a certified duality gap.

The problem is `sum(hinge(signs * (points @ W.T + b))) + alpha * |W|_*`. ADMM keeps one copy of the
scores for the loss and one of the weights for the penalty. The trace norm ignores rotations, so on
the points' principal axes the step that reconciles the two is a division.
"""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bagwise.bags import Array
from bagwise.jit import vectorised
from bagwise.solvers.penalties import TraceNorm

_RELAXATION = 1.7
_CHECK_EVERY = 20


class HingeTrace:
    """Points and their (n_tags, n_points) signs, 0 for unknown. Each solve starts from the last."""

    def __init__(self, points: Array, signs: Array) -> None:
        self._centre = points.mean(axis=0, dtype=float)
        centred = points - self._centre
        spreads, self._axes = np.linalg.eigh(centred.T @ centred)
        self._spreads = np.maximum(spreads, 0)
        self._points = (centred @ self._axes).astype(np.float32)
        self._signs = np.ascontiguousarray(signs, np.float32)
        self._scores = np.zeros_like(self._signs)
        self._pulls = np.zeros_like(self._signs)
        self._weights = np.zeros((len(signs), points.shape[1]))
        self._weight_pulls = np.zeros_like(self._weights)

    def solve(self, alpha: float, tol: float, max_iter: int) -> tuple[Array, Array, int]:
        """(n_tags, n_features) weights and intercepts within `tol` of the least objective."""
        # The ties to both copies affect only the speed. They suit multipliers of about their own
        # size, which falls as tags get rarer and as the penalty weakens.
        rarity = np.minimum((self._signs > 0).mean(axis=1), (self._signs < 0).mean(axis=1))
        stiffness = 0.35 * float(np.sqrt(rarity).mean())
        rho, sigma = stiffness * min(alpha, 4.0) ** 0.5, stiffness * alpha
        targets = self._scores + self._pulls / np.float32(rho)
        for iteration in range(1, max_iter + 1):
            right = rho * (targets @ self._points) + sigma * self._weights - self._weight_pulls
            weights = right / (rho * self._spreads + sigma)
            intercepts = targets.mean(axis=1, dtype=float)
            fitted = weights.astype(np.float32) @ self._points.T
            _hinge_step(fitted, intercepts, self._signs, rho, self._scores, self._pulls, targets)
            mixed = _RELAXATION * weights + (1 - _RELAXATION) * self._weights
            self._weights = TraceNorm().prox(mixed + self._weight_pulls / sigma, alpha / sigma)
            self._weight_pulls += sigma * (mixed - self._weights)
            if iteration % _CHECK_EVERY == 0:
                primal = self._primal(alpha, weights, intercepts)
                if primal - self._dual(alpha) <= tol * primal:
                    break
        else:
            message = "The trace-norm SVM did not converge. Raise alpha or max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        coef = weights @ self._axes.T
        return coef, intercepts - coef @ self._centre, iteration

    def _primal(self, alpha: float, weights: Array, intercepts: Array) -> float:
        scores = weights.astype(np.float32) @ self._points.T + intercepts[:, None]
        loss = np.maximum(np.abs(self._signs) - self._signs * scores, 0).sum()
        return loss + alpha * TraceNorm().value(weights)

    def _dual(self, alpha: float) -> float:
        """A lower bound: the multipliers, shrunk until they balance and respect the penalty."""
        up, down = np.maximum(self._pulls, 0), np.maximum(-self._pulls, 0)
        sums = [side.sum(axis=1, keepdims=True, dtype=float) + 1e-30 for side in (up, down)]
        least = np.minimum(*sums)
        balanced = (up * (least / sums[0]) - down * (least / sums[1])).astype(np.float32)
        return 2 * least.sum() * alpha / max(alpha, np.linalg.norm(balanced @ self._points, 2))


@vectorised
def _hinge_step(
    fitted: Array,
    intercepts: Array,
    signs: Array,
    rho: float,
    scores: Array,
    pulls: Array,
    targets: Array,
) -> None:
    """Update the loss's copy of the scores and its multipliers, `pulls`, in one pass."""
    for tag in range(len(signs)):
        for at in range(signs.shape[1]):
            sign = signs[tag, at]
            mixed = _RELAXATION * (fitted[tag, at] + intercepts[tag])
            free = mixed + (1 - _RELAXATION) * scores[tag, at] - pulls[tag, at] / rho
            push = sign * min(max(1 - sign * free, 0), 1 / rho)
            scores[tag, at], pulls[tag, at] = free + push, rho * push
            targets[tag, at] = free + 2 * push
