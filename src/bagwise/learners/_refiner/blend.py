"""Calibrated bag probabilities from several opinions, weighed by how they did on held-out bags."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit, logit

from bagwise.bags import Array

_TRUST_IN_USUAL = 8.0  # the prior precision of an opinion's weight
_TRUST_IN_COMMON = 16.0  # the same, of a tag's own factor on the weighted sum
_ROUNDS = 8


class Blend(NamedTuple):
    """Log-odds: for each tag, a factor times the weighted sum of the opinions, plus an intercept."""

    weights: Array
    factors: Array
    intercepts: Array

    def __call__(self, opinions: Array) -> Array:
        return np.tensordot(self.weights, opinions, 1) * self.factors + self.intercepts


def learn_blend(opinions: Array, labels: Array, rates: Array, usual: Array) -> Blend:
    """Logistic regression on (n_opinions, n_wholes, n_tags), by Newton's method.

    Where few labels are known, it stays near the `usual` weights and the tags' `rates`. No weight
    falls below a tenth of its usual value, so that an unlucky fold cannot flatten all scores.
    """
    known, truth, floor = ~np.isnan(labels), np.nan_to_num(labels), usual / 10
    blend = Blend(usual, np.ones(len(rates)), logit(rates))
    for _ in range(_ROUNDS):
        chances = expit(blend(opinions))
        errors, bends = (
            (truth - chances) * known,
            np.maximum(chances * (1 - chances), np.abs(truth - chances) / 4) * known,
        )
        totals = bends.sum(axis=0) + 0.1
        pulls = errors.sum(axis=0) - 0.1 * (blend.intercepts - logit(rates))
        means = np.einsum("ewt,wt->et", opinions, bends) / totals
        flat = opinions.reshape(len(usual), -1)
        hessian = (
            flat * bends.ravel() @ flat.T
            - means * totals @ means.T
            + _TRUST_IN_USUAL * np.eye(len(usual))
        )
        slopes = flat @ errors.ravel() - means @ pulls - _TRUST_IN_USUAL * (blend.weights - usual)
        root = np.linalg.cholesky(hessian)
        weights = (
            floor
            + nnls(root.T, np.linalg.solve(root, slopes + hessian @ (blend.weights - floor)))[0]
        )
        intercepts = blend.intercepts + pulls / totals - (weights - blend.weights) @ means
        blend = Blend(weights, blend.factors, intercepts)
    return blend
