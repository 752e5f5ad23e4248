"""Kernel ridge regression from a description of a whole bag to its tags.

Its held-out predictions have a closed form, so trying a penalty costs far less than a fit.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, solve

from bagwise.bags import Array
from bagwise.learners._refiner.embedding import similarities, unit_zoom, whitener
from bagwise.learners._refiner.lessons import Lessons, surprises
from bagwise.solvers.blocks import stacked

_LEAST_FOLDS, _FOLD_SIZE = 12, 100
_POWERS = (-7, 8)  # of two, between which the penalties lie


class Ridge(NamedTuple):
    """A regression on the principal components of the similarities to some training bags.

    Tags that go together are fitted as one: each principal axis of the tags (`kin`) has its own
    penalty, the smaller the more the tags vary along it.

    Attributes:
        anchors: (n_anchors, width) descriptions, less `centre` and times `zoom`.
        axes: (n_anchors, n_anchors) from similarities, less their `means`, to components.
        squares: (n_anchors,) each component's sum of squares over the wholes seen.
        weights: (n_anchors, n_tags) from components to the tags' axes.
    """

    centre: Array
    zoom: Array
    anchors: Array
    means: Array
    axes: Array
    squares: Array
    weights: Array
    penalties: Array
    kin: Array
    rates: Array

    def opinions(self, descriptions: Array) -> Array:
        """(n_bags, n_tags), roughly the change in log-odds."""
        factors = (self._near(descriptions), self.axes, self.weights)
        return self._as_opinions(np.linalg.multi_dot(factors))

    def updated(self, descriptions: Array, labels: Array) -> "Ridge":
        """Recursive least squares, which takes the earlier wholes' components as uncorrelated."""
        features = self._near(descriptions) @ self.axes
        errors = surprises(labels, self.rates) @ self.kin - features @ self.weights
        gram, moments = features.T @ features, features.T @ errors.astype(np.float32)
        weights = self.weights.copy()
        for penalty in np.unique(self.penalties):
            alike = self.penalties == penalty
            weights[:, alike] += solve(gram + np.diag(self.squares + penalty), moments[:, alike])
        return self._replace(weights=weights, squares=self.squares + gram.diagonal())

    def _near(self, descriptions: Array) -> Array:
        return similarities((descriptions - self.centre) * self.zoom, self.anchors) - self.means

    def _as_opinions(self, predictions: Array) -> Array:
        return np.arcsinh(predictions @ self.kin.T / np.sqrt(self.rates * (1 - self.rates)))


def learn_ridge(
    descriptions: Array, lessons: Lessons, kinship: tuple[Array, Array], n_anchors: int
) -> tuple[Ridge, Array]:
    """The regression, and its opinions of each whole when it was held out."""
    centre, zoom = descriptions.mean(axis=0), unit_zoom(descriptions)
    anchors = (descriptions[:n_anchors] - centre) * zoom
    # With many wholes, each of these tables is as large as the instances', so only one is kept.
    features = stacked(
        lambda rows: similarities((rows - centre) * zoom, anchors), descriptions, len(anchors)
    )
    white, means = whitener(features[:n_anchors]), features.mean(axis=0)
    features = stacked(lambda rows: (rows - means) @ white, features, len(anchors))
    squares, rotation = eigh(features.T @ features, driver="evd", check_finite=False)
    squares, features = np.maximum(squares, 0), features @ rotation

    strengths, kin = kinship
    targets = (surprises(lessons.labels, lessons.rates) @ kin).astype(np.float32)
    moments = features.T @ targets
    folds = lessons.folds(max(_LEAST_FOLDS, len(targets) // _FOLD_SIZE))

    @cache
    def errors_at(power: int) -> Array:
        return _held_out_errors(features, 1 / (squares + 2.0**power), moments, targets, folds)

    def powers(common: int) -> Array:
        return np.clip(common - np.log2(strengths).round(), *_POWERS).astype(int)

    def errors(common: int) -> Array:
        columns = [errors_at(int(power))[:, axis] for axis, power in enumerate(powers(common))]
        return np.column_stack(columns)

    best = -1
    for step in (1, -1):
        while np.square(errors(best + step)).sum() < 0.9995 * np.square(errors(best)).sum():
            best += step
    predictions = targets - errors(best)
    for held in folds:  # a fold rich in a tag leaves the others poor in it, which is no opinion
        predictions[held] -= targets[~held].sum(axis=0) / max((~held).sum(), 1)

    penalties = (2.0 ** powers(best)).astype(np.float32)
    weights, axes = moments / (squares[:, None] + penalties), white @ rotation
    ridge = Ridge(
        centre, zoom, anchors, means, axes, squares, weights, penalties, kin, lessons.rates
    )
    return ridge, ridge._as_opinions(predictions)


def _held_out_errors(
    features: Array, inverse: Array, moments: Array, targets: Array, folds: list[Array]
) -> Array:
    """A fold's errors are (I - H)^-1 times its residuals, H being its block of the hat matrix."""
    errors = targets - targets.mean(axis=0) - features @ (moments * inverse[:, None])
    intercept = np.full(len(targets), (len(targets) + 0.01) ** -0.5, np.float32)
    for held in folds:
        root = np.column_stack([features[held] * np.sqrt(inverse), intercept[held]])
        if len(root) <= root.shape[1]:
            errors[held] = np.linalg.solve(np.eye(len(root)) - root @ root.T, errors[held])
        else:
            inner = np.eye(root.shape[1]) - root.T @ root
            errors[held] += root @ np.linalg.solve(inner, root.T @ errors[held])
    return errors
