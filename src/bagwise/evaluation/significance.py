"""Whether a difference between two conditions is more than the folds' noise."""

import numpy as np
from scipy import stats

from bagwise.bags import Array


def combined_f_test(differences: Array) -> Array:
    """Alpaydin's (1999) 5x2cv F test, for any numbers of repetitions and folds.

    Args:
        differences: (n_repetitions, n_folds, n_tags). A repetition with a NaN is left out.

    Returns:
        Each tag's p-value for no difference.
    """
    n_folds = differences.shape[1]
    is_whole = ~np.isnan(differences).any(axis=1)
    known, repetitions = (
        np.where(np.expand_dims(is_whole, 1), differences, 0),
        is_whole.sum(axis=0).clip(1),
    )
    noise = np.maximum(known.var(axis=1, ddof=1).sum(axis=0), 1e-12)
    statistic = (known**2).mean(axis=1).sum(axis=0) / noise
    return stats.f.sf(statistic, repetitions * n_folds, repetitions * (n_folds - 1))
