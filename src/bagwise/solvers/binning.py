"""Features reduced to small whole numbers, among which a tree finds its splits quickly."""

import numpy as np

from bagwise.bags import Array


def binned(points: Array, n_bins: int) -> tuple[Array, Array]:
    """Cut each feature at about evenly spaced ranks, into at most 256 bins.

    Returns:
        codes: (n_features, n_points) each value's bin.
        edges: (n_features, n_bins) rising, and padded with infinity. A value's code is above `b`
            exactly when the value is above `edges[feature, b]`.
    """
    codes = np.empty(points.shape[::-1], np.uint8)
    edges = np.full((points.shape[1], n_bins), np.inf)
    ranks = np.arange(1, n_bins) * len(points) // n_bins
    for feature, strided in enumerate(points.T):
        values = strided.astype(float)
        ordered = np.sort(values)
        steps = np.flatnonzero(ordered[1:] > ordered[:-1])
        if len(steps) >= n_bins:
            steps = np.unique(steps[np.minimum(np.searchsorted(steps, ranks), len(steps) - 1)])
        cuts = (ordered[steps] + ordered[steps + 1]) / 2
        edges[feature, : len(cuts)] = cuts
        codes[feature] = np.searchsorted(cuts, values)
    return codes, edges
