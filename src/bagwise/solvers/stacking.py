"""Stacking: a logistic regression on base models' held-out scores, with weights shared by all tags.

With one base model, this is Platt scaling.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit, logit

from bagwise.bags import Array

_WEIGHT_PRECISION, _INTERCEPT_PRECISION = 2.0, 0.1  # of the Gaussian prior
_MIN_WEIGHT_SHARE = 0.1
_NEWTON_STEPS = 8
_SUREST = 1e-7


class Stacker(NamedTuple):
    """Log-odds: a weighted sum of scores (n_models, n_bags, n_tags), plus each tag's intercept."""

    weights: Array
    intercepts: Array

    def __call__(self, scores: Array) -> Array:
        return np.tensordot(self.weights, scores, 1) + self.intercepts

    def towards(self, other: Stacker, share: float) -> Stacker:
        return Stacker(*(a + share * (b - a) for a, b in zip(self, other, strict=True)))

    def refitted(self, scores: Array, labels: Array, bag_weights: Array) -> Stacker:
        """The posterior mode, by Newton's method, with this stacker as the prior's mean.

        Each weight stays above a tenth of its prior mean, so that noisy folds cannot make the
        result constant or reverse its order.
        """
        counts, truth = ~np.isnan(labels) * bag_weights[:, None], np.nan_to_num(labels)
        flat = scores.reshape(-1, labels.size)
        fit, floor = self, _MIN_WEIGHT_SHARE * self.weights
        for _ in range(_NEWTON_STEPS):
            probabilities = expit(fit(scores))
            errors = (truth - probabilities) * counts
            # A confident mistake has almost no curvature, so an undamped step would overshoot.
            curvature = np.maximum(probabilities * (1 - probabilities) * counts, np.abs(errors) / 8)
            totals = curvature.sum(axis=0) + _INTERCEPT_PRECISION
            intercept_gradient = errors.sum(axis=0)
            intercept_gradient -= _INTERCEPT_PRECISION * (fit.intercepts - self.intercepts)
            means = np.einsum("mbt,bt->mt", scores, curvature) / totals
            hessian = flat * curvature.ravel() @ flat.T - means * totals @ means.T
            hessian += _WEIGHT_PRECISION * np.eye(len(floor))
            gradient = flat @ errors.ravel() - means @ intercept_gradient
            gradient -= _WEIGHT_PRECISION * (fit.weights - self.weights)
            root = np.linalg.cholesky(hessian)
            target = np.linalg.solve(root, gradient + hessian @ (fit.weights - floor))
            weights = floor + nnls(root.T, target)[0]
            shifts = intercept_gradient / totals - (weights - fit.weights) @ means
            fit = Stacker(weights, fit.intercepts + shifts)
        return fit


def finite_logit(probabilities: Array) -> Array:
    """Single-precision probabilities reach 0 and 1, where log-odds are infinite."""
    return logit(probabilities.astype(float).clip(_SUREST**2, 1 - _SUREST))
