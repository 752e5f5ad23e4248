"""Whether a difference between two conditions is more than the folds' noise."""

import numpy as np
from scipy import stats

from bagwise.bags import Array


def corrected_t_test(differences: Array, test_to_train: float) -> Array:
    """Two-sided p for each column's mean over folds, the rows; NaN rows are left out.

    Folds share their data, so the variance is widened as by Nadeau and Bengio (2003).
    """
    known = np.ma.masked_invalid(differences)
    count = known.count(axis=0)
    spread = np.ma.sqrt(known.var(axis=0, ddof=1) * (1 / np.maximum(count, 1) + test_to_train))
    statistic = np.abs(known.mean(axis=0)) / np.ma.maximum(spread, 1e-12)
    return np.where(count > 1, 2 * stats.t.sf(statistic.filled(0), np.maximum(count - 1, 1)), 1.0)
