"""Standardising and decorrelating features, which conditions the fit of a linear model."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, get_lapack_funcs

from bagwise.bags import Array

_ROTATED_UP_TO = 2048  # features; the rotation's cost is cubic in them


class Whitening(NamedTuple):
    """Features are standardised and, if `rotation` is not empty, uncorrelated.

    Single precision suffices for the result. A *model* is (n_tags, d + 1): weights on the
    standardised features, then the intercept.
    """

    centre: Array
    rotation: Array
    spreads: Array

    @classmethod
    def of(cls, instances: Array, *, rotate: bool) -> Whitening:
        centre = instances.mean(axis=0, dtype=float)
        centred = instances - centre
        centred[:, np.ptp(instances, axis=0) == 0] = 0
        spreads = own = _deviations(centred)
        rotation, is_flat = np.empty((0, 0)), own == 0
        scatter = centred.T @ centred if rotate and len(centre) <= _ROTATED_UP_TO else None
        if scatter is not None and _are_correlated(scatter):
            rotation = np.linalg.eigh(scatter)[1]
            spreads = _deviations(centred @ rotation)
            # Along a flat direction there is only rounding error, which must not be magnified.
            is_flat = spreads <= 1e-6 * (own @ np.abs(rotation)) + 1e-12 * own.max()
        return cls(centre, rotation, np.where(is_flat, own.max() or 1, spreads))

    def features(self, instances: Array) -> Array:
        rotated = _rotated(instances - self.centre, self.rotation)
        rotated /= self.spreads
        return rotated.astype(np.float32)

    def model(self, weights: Array, intercepts: Array) -> Array:
        inside = _rotated(weights, self.rotation) * self.spreads
        return np.column_stack([inside, intercepts + weights @ self.centre])

    def weights(self, model: Array) -> tuple[Array, Array]:
        """The weights and intercepts on the features as given."""
        weights = _rotated(model[:, :-1] / self.spreads, self.rotation.T)
        return weights, model[:, -1] - weights @ self.centre


def whitener(matrix: Array, ridge: float = 1e-3) -> Array:
    """The inverse Cholesky factor W, so that `W @ W.T` is the inverse of the matrix plus a ridge.

    Of a covariance, it decorrelates centred rows. Of the kernel among some landmarks, it turns
    similarities to them into Nystroem features. It is found in the matrix's own precision, and
    given in single precision.
    """
    root = cholesky(matrix + ridge * np.eye(len(matrix), dtype=matrix.dtype), check_finite=False)
    return get_lapack_funcs("trtri", [root])(root)[0].astype(np.float32, copy=False)


def _are_correlated(scatter: Array) -> bool:
    """One-hot features are not, and rotating them would spoil the diagonal preconditioner."""
    lengths = np.sqrt(scatter.diagonal()) + 1e-150
    return bool(np.square(scatter / lengths / lengths[:, None]).sum() > 1.1 * len(scatter))


def _rotated(rows: Array, rotation: Array) -> Array:
    return rows @ rotation if rotation.size else rows


def _deviations(centred: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
