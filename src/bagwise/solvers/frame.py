"""Coordinates in which a linear model is easy to fit, whatever the features' own scales."""

from typing import NamedTuple

import numpy as np

from bagwise.bags import Array

_ROTATED_UP_TO = 2048  # features; the rotation's cost is cubic in them


class Frame(NamedTuple):
    """Features are standardised and, if `rotation` is not empty, uncorrelated.

    Single precision is enough there. A *model* in a frame is (n_tags, d + 1): weights on the
    standardised features, then the intercept.
    """

    centre: Array
    rotation: Array
    spreads: Array

    @classmethod
    def of(cls, instances: Array, *, rotate: bool) -> "Frame":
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
        turned = _turned(instances - self.centre, self.rotation)
        turned /= self.spreads
        return turned.astype(np.float32)

    def model(self, weights: Array, intercepts: Array) -> Array:
        inside = _turned(weights, self.rotation) * self.spreads
        return np.column_stack([inside, intercepts + weights @ self.centre])

    def weights(self, model: Array) -> tuple[Array, Array]:
        """The weights and intercepts on the features as given."""
        weights = _turned(model[:, :-1] / self.spreads, self.rotation.T)
        return weights, model[:, -1] - weights @ self.centre


def _are_correlated(scatter: Array) -> bool:
    """One-hot features hardly are, and a rotation would only hide which tag each one serves."""
    lengths = np.sqrt(scatter.diagonal()) + 1e-150
    return bool(np.square(scatter / lengths / lengths[:, None]).sum() > 1.1 * len(scatter))


def _turned(rows: Array, rotation: Array) -> Array:
    return rows @ rotation if rotation.size else rows


def _deviations(centred: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
