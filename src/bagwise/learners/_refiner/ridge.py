"""Kernel ridge regression from a description of a whole bag to its tags.

Its held-out predictions have a closed form, so trying every penalty costs less than a second fit.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, eigh, solve_triangular

from bagwise.bags import Array
from bagwise.learners._refiner.embedding import similarities, unit_zoom
from bagwise.learners._refiner.wholes import Wholes

_PENALTIES = 2.0 ** np.arange(-7, 9, dtype=np.float32)
_LEAST_FOLDS, _FOLD_SIZE = 12, 100


class Ridge(NamedTuple):
    """`similarities((descriptions - centre) * zoom, anchors) @ coefficients + offsets`."""

    centre: Array
    zoom: Array
    anchors: Array
    coefficients: Array
    offsets: Array

    def __call__(self, descriptions: Array) -> Array:
        """(n_bags, n_tags) predicted `Wholes.surprises`."""
        near = similarities((descriptions - self.centre) * self.zoom, self.anchors)
        return near @ self.coefficients + self.offsets


def learn_ridge(
    descriptions: Array, wholes: Wholes, n_anchors: int, *, sharing: bool
) -> tuple[Ridge, Array]:
    """The regression, and its predictions for each whole when it was held out."""
    centre, zoom = descriptions.mean(axis=0), unit_zoom(descriptions)
    points = (descriptions - centre) * zoom
    anchors = points[:n_anchors].copy()
    near = similarities(points, anchors)
    root = cholesky(near[:n_anchors] + 1e-3 * np.eye(len(anchors), dtype=np.float32), lower=True)
    means = near.mean(axis=0)
    features = solve_triangular(root, (near - means).T, lower=True).T
    variances, axes = eigh(features.T @ features, driver="evd")
    variances = np.maximum(variances, 0)
    features = features @ axes

    # Tags that go together are fitted as one: each principal axis of the tags has its own
    # penalty, the smaller the more they vary along it.
    n_tags = wholes.labels.shape[1]
    strengths, kin = wholes.kinship() if sharing else (np.ones(n_tags), np.eye(n_tags))
    targets = (wholes.surprises @ kin).astype(np.float32)
    moments = features.T @ targets
    folds = wholes.folds(max(_LEAST_FOLDS, len(wholes) // _FOLD_SIZE))
    held_out = _HeldOut(features, variances, targets, moments, folds)
    shifts = -np.log2(strengths).round().astype(int)
    places = held_out.best_places(shifts)
    weights = (
        axes @ (moments / (variances[:, None] + _PENALTIES[places])) @ kin.T.astype(np.float32)
    )
    coefficients = solve_triangular(root, weights, lower=True, trans="T")
    predictions = (targets - held_out.errors(places)) @ kin.T
    return Ridge(centre, zoom, anchors, coefficients, -means @ coefficients), predictions


class _HeldOut:
    """Errors on held-out folds, computed once for each penalty that is asked for."""

    def __init__(
        self, features: Array, variances: Array, targets: Array, moments: Array, folds: list[Array]
    ) -> None:
        self.features, self.variances, self.targets, self.moments = (
            features,
            variances,
            targets,
            moments,
        )
        self.folds = [(np.flatnonzero(held), features[held]) for held in folds]
        self.known: dict[int, Array] = {}

    def best_places(self, shifts: Array) -> Array:
        """For each column, its place in the grid: one common place plus the column's shift."""

        def places(common: int) -> Array:
            return np.clip(common + shifts, 0, len(_PENALTIES) - 1)

        best = 6
        for step in (1, -1):
            while (
                np.square(self.errors(places(best + step))).sum()
                < np.square(self.errors(places(best))).sum() * 0.9995
            ):
                best += step
        return places(best)

    def errors(self, places: Array) -> Array:
        errors = np.empty_like(self.targets)
        for place in np.unique(places):
            if place not in self.known:
                self.known[place] = self._errors(1 / (self.variances + _PENALTIES[place]))
            errors[:, places == place] = self.known[place][:, places == place]
        return errors

    def _errors(self, inverse: Array) -> Array:
        """A fold's errors are (I - H)^-1 times its residuals, H being its block of the hat matrix."""
        errors = self.targets - self.features @ (self.moments * inverse[:, None])
        for rows, features in self.folds:
            scaled = features * np.sqrt(inverse)
            if len(rows) <= len(inverse):
                errors[rows] = np.linalg.solve(np.eye(len(rows)) - scaled @ scaled.T, errors[rows])
            else:
                inner = np.eye(len(inverse)) - scaled.T @ scaled
                errors[rows] += scaled @ np.linalg.solve(inner, scaled.T @ errors[rows])
        return errors
