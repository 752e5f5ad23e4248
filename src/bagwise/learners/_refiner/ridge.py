"""Kernel ridge regression from a description of a whole bag to its tags.

Its held-out predictions have a closed form, so trying a penalty costs far less than a fit.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, solve

from bagwise.bags import Array
from bagwise.learners._refiner.condensation import condensed
from bagwise.learners._refiner.nystroem import similarities, unit_scale
from bagwise.learners._refiner.targets import Targets, standardised
from bagwise.solvers.blocks import stacked
from bagwise.solvers.whitening import whitener

_MIN_FOLDS, _FOLD_SIZE = 12, 100
_MAX_BAGS = 1024  # that landmarks are made from
# A synthetic point at its full offset from a group of sparse descriptions is far from all of them.
_SPREAD = 0.4
_POWERS = (-7, 8)  # of two, between which the penalties lie


class Ridge(NamedTuple):
    """A regression on the principal components of the similarities to landmark descriptions.

    The targets are the labels rotated onto the eigenvectors of their correlation, `tag_axes`.
    Each axis has its own penalty, inversely proportional to its eigenvalue.

    Attributes:
        landmarks: (n_landmarks, width) descriptions, less `centre` and times `scale`.
        axes: (n_landmarks, n_landmarks) from similarities, less their `means`, to components.
        squares: (n_landmarks,) each component's sum of squares over the training bags.
        weights: (n_landmarks, n_tags) from components to the tags' axes.
    """

    centre: Array
    scale: Array
    landmarks: Array
    means: Array
    axes: Array
    squares: Array
    weights: Array
    penalties: Array
    tag_axes: Array
    rates: Array

    def scores(self, descriptions: Array) -> Array:
        """(n_bags, n_tags), roughly the log-odds less those of the tag's rate."""
        factors = (self._kernel(descriptions), self.axes, self.weights)
        return self._as_scores(np.linalg.multi_dot(factors))

    def updated(self, descriptions: Array, targets: Targets) -> Ridge:
        """Recursive least squares, which takes the earlier bags' components as uncorrelated."""
        features = self._kernel(descriptions) @ self.axes
        errors = standardised(targets.labels, self.rates) @ self.tag_axes - features @ self.weights
        weighted = features.T * targets.weights.astype(np.float32)
        gram, moments = weighted @ features, weighted @ errors.astype(np.float32)
        weights = self.weights.copy()
        for penalty in np.unique(self.penalties):
            alike = self.penalties == penalty
            weights[:, alike] += solve(gram + np.diag(self.squares + penalty), moments[:, alike])
        return self._replace(weights=weights, squares=self.squares + gram.diagonal())

    def _kernel(self, descriptions: Array) -> Array:
        return similarities((descriptions - self.centre) * self.scale, self.landmarks) - self.means

    def _as_scores(self, predictions: Array) -> Array:
        return np.arcsinh(predictions @ self.tag_axes.T / np.sqrt(self.rates * (1 - self.rates)))


def fit_ridge(
    descriptions: Array, targets: Targets, correlation: tuple[Array, Array], n_landmarks: int
) -> tuple[Ridge, Array]:
    """The regression, and each bag's score when it was held out. Sample weights have mean one.

    One landmark for each of a few bags loses accuracy, so more are made, up to `n_landmarks`.
    """
    centre, scale = descriptions.mean(axis=0), unit_scale(descriptions)
    landmarks = condensed((descriptions[:_MAX_BAGS] - centre) * scale, n_landmarks, _SPREAD)
    white, counts = whitener(similarities(landmarks, landmarks)), targets.weights.astype(np.float32)
    # With many bags, each of these tables is as large as the instances', so only one is kept.
    features = stacked(
        lambda rows: similarities((rows - centre) * scale, landmarks), descriptions, len(landmarks)
    )
    means, roots = counts @ features / counts.sum(), np.sqrt(counts)[:, None]
    features = stacked(lambda rows: (rows - means) @ white, features, out=features)
    features *= roots
    squares, rotation = eigh(features.T @ features, driver="evd", check_finite=False)
    squares, features = np.maximum(squares, 0), features @ rotation

    variances, tag_axes = correlation
    values = (standardised(targets.labels, targets.rates) @ tag_axes).astype(np.float32)
    centred = roots * (values - counts @ values / counts.sum())
    moments = features.T @ centred
    folds = targets.folds(max(_MIN_FOLDS, len(values) // _FOLD_SIZE))

    @cache
    def errors_at(power: int) -> Array:
        inverse = 1 / (squares + 2.0**power)
        residuals = centred - features @ (moments * inverse[:, None])
        return _held_out_errors(features, inverse, residuals, roots, folds)

    def powers(common: int) -> Array:
        return np.clip(common - np.log2(variances).round(), *_POWERS).astype(int)

    def errors(common: int) -> Array:
        columns = [errors_at(int(power))[:, axis] for axis, power in enumerate(powers(common))]
        return np.column_stack(columns)

    best = -1
    for step in (1, -1):
        while np.square(errors(best + step)).sum() < 0.9995 * np.square(errors(best)).sum():
            best += step
    predictions = values - errors(best) / roots
    for held in folds:  # each fold's intercept is anticorrelated with its labels, so remove it
        predictions[held] -= counts[~held] @ values[~held] / np.maximum(counts[~held].sum(), 1)

    penalties = (2.0 ** powers(best)).astype(np.float32)
    weights, axes = moments / (squares[:, None] + penalties), white @ rotation
    ridge = Ridge(
        centre, scale, landmarks, means, axes, squares, weights, penalties, tag_axes, targets.rates
    )
    return ridge, ridge._as_scores(predictions)


def _held_out_errors(
    features: Array, inverse: Array, errors: Array, roots: Array, folds: list[Array]
) -> Array:
    """A fold's errors are (I - H)^-1 times its residuals, H being its block of the hat matrix."""
    intercept = roots * np.float32((len(errors) + 0.01) ** -0.5)
    for held in folds:
        factor = np.column_stack([features[held] * np.sqrt(inverse), intercept[held]])
        if len(factor) <= factor.shape[1]:
            errors[held] = np.linalg.solve(np.eye(len(factor)) - factor @ factor.T, errors[held])
        else:
            inner = np.eye(factor.shape[1]) - factor.T @ factor
            errors[held] += factor @ np.linalg.solve(inner, factor.T @ errors[held])
    return errors
