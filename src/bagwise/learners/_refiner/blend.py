"""Calibrated bag probabilities from several opinions, weighed by how they did on held-out bags."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit

from bagwise.bags import Array

_WEIGHT_PRECISION, _INTERCEPT_PRECISION = 2.0, 0.1  # of the prior
_LEAST_SHARE = 0.1
_ROUNDS = 8


class Blend(NamedTuple):
    """Log-odds: a weighted sum of (n_opinions, n_wholes, n_tags), plus each tag's intercept."""

    weights: Array
    intercepts: Array

    def __call__(self, opinions: Array) -> Array:
        return np.tensordot(self.weights, opinions, 1) + self.intercepts

    def towards(self, other: "Blend", share: float) -> "Blend":
        return Blend(*(a + share * (b - a) for a, b in zip(self, other, strict=True)))

    def refitted(self, opinions: Array, labels: Array) -> "Blend":
        """Logistic regression by Newton's method, with this blend as the prior.

        A weight keeps at least a share of its value, so that unlucky folds cannot flatten scores.
        """
        known, truth, flat = (
            ~np.isnan(labels),
            np.nan_to_num(labels),
            opinions.reshape(-1, labels.size),
        )
        blend, floor = self, _LEAST_SHARE * self.weights
        for _ in range(_ROUNDS):
            chances = expit(blend(opinions))
            errors = (truth - chances) * known
            # A confident mistake has almost no curvature, and would send a plain step far past.
            bends = np.maximum(chances * (1 - chances) * known, np.abs(errors) / 8)
            totals = bends.sum(axis=0) + _INTERCEPT_PRECISION
            pulls = errors.sum(axis=0) - _INTERCEPT_PRECISION * (blend.intercepts - self.intercepts)
            means = np.einsum("ewt,wt->et", opinions, bends) / totals
            hessian = flat * bends.ravel() @ flat.T - means * totals @ means.T
            hessian += _WEIGHT_PRECISION * np.eye(len(floor))
            slopes = flat @ errors.ravel() - means @ pulls
            slopes -= _WEIGHT_PRECISION * (blend.weights - self.weights)
            root = np.linalg.cholesky(hessian)
            target = np.linalg.solve(root, slopes + hessian @ (blend.weights - floor))
            weights = floor + nnls(root.T, target)[0]
            shifts = pulls / totals - (weights - blend.weights) @ means
            blend = Blend(weights, blend.intercepts + shifts)
        return blend
