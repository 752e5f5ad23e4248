"""A file's own probabilities, from the localiser's regressions and the learner together."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from bagwise.bags import Array
from bagwise.solvers.stacking import finite_logit

# The learner's scores of its training files are too good to fit its weight to, so that is set. The
# two sum to more than 1, as each knows something that the other does not.
_OWN, _LEARNER = 0.9, 0.45
_PRECISION = 0.05  # of the prior on each slope


def stacking_weights(scores: Array, presence: Array) -> Array:
    """(n_scores + 1, n_tags) slopes and intercepts, by a logistic regression that the tags share.

    Args:
        scores: (n_scores, n_files, n_tags) from fits that left each file out.
        presence: (n_files, n_tags) the probability that each file has each tag.
    """
    design = np.vstack([scores, np.ones((1, *presence.shape))])
    precisions = np.append(np.full(len(scores), _PRECISION), 1e-3)

    def loss(weights: Array) -> tuple[float, Array]:
        log_odds = np.tensordot(weights, design, 1)
        value = (np.logaddexp(0, log_odds) - presence * log_odds).sum()
        gradient = np.tensordot(design, expit(log_odds) - presence)
        return value + precisions @ weights**2 / 2, gradient + precisions * weights

    # Leaving a file out makes a useless score point the wrong way, so no slope may be negative.
    bounds = [(0, None)] * len(scores) + [(None, None)]
    fitted = minimize(loss, np.zeros(len(design)), jac=True, bounds=bounds).x
    weights = np.outer(_OWN * fitted, np.ones(presence.shape[1]))
    weights[-1] += (1 - _OWN - _LEARNER) * logit((presence.sum(axis=0) + 0.5) / (len(presence) + 1))
    return weights


def stacked(weights: Array, scores: Array, learners: Array) -> Array:
    """(n_tags,) from a file's `scores` (n_scores, n_tags), and the learner's probabilities."""
    log_odds = finite_logit(learners)
    return expit((weights[:-1] * scores).sum(axis=0) + weights[-1] + _LEARNER * log_odds)
