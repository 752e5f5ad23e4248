"""Ridge regression, with its leave-one-out predictions in closed form."""

import numpy as np

from bagwise.bags import Array


def ridge_left_out(design: Array, targets: Array, penalty: float) -> tuple[Array, Array]:
    """The weights (d, n_targets), and what a fit to the other rows predicts for each row."""
    solver = np.linalg.solve(design.T @ design + penalty * np.eye(design.shape[1]), design.T)
    weights, leverages = solver @ targets, np.vecdot(design, solver.T)[:, None]
    return weights, (design @ weights - leverages * targets) / (1 - leverages)
