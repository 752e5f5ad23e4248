"""Kernel ridge regression on frames, with exact predictions that leave out each frame's file."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from bagwise.bags import Array, Bags
from bagwise.learners._refiner.condensation import condensed
from bagwise.solvers.blocks import side_by_side, stacked, summed
from bagwise.solvers.whitening import whitener

_SKETCH = 4_000  # rows from which the principal components are found
_SHARPNESS = 1.5  # the kernel is exp(-1.5) at the mean squared distance between centres
_CLIP_CENTRES, _CLIP_AXES, _CLIP_PENALTY = 512, 384, 0.1


class KernelMap(NamedTuple):
    """A Gaussian kernel between the principal components of a row and some centres.

    The centres come from a step of k-means. A cluster may be one row, so they are then condensed.
    """

    projection: Array
    centres: Array

    @classmethod
    def fit(cls, rows: Array, importance: Array, n_centres: int, n_axes: int) -> Self:
        random = np.random.default_rng(0)
        order = np.argsort(random.exponential(size=len(rows)) / importance)
        sketch = rows[order[:_SKETCH]]
        sketch = sketch - sketch.mean(axis=0)
        projection = np.linalg.eigh((sketch.T @ sketch).astype(float))[1][:, -n_axes:]
        points = rows[order[:_SKETCH]] @ projection.astype(np.float32)
        centres = points[:n_centres].copy()
        nearest = squared_distances(points, centres).argmin(axis=1)
        np.add.at(centres, nearest, points)
        centres /= 1 + np.bincount(nearest, minlength=len(centres))[:, None]
        scale = np.sqrt(_SHARPNESS / (2 * centres.var(axis=0).sum() + 1e-6))
        return cls((scale * projection).astype(np.float32), condensed(scale * centres))

    def __call__(self, rows: Array) -> Array:
        """(n_rows, n_centres)"""

        def of_block(block: Array) -> Array:
            return np.exp(-squared_distances(block @ self.projection, self.centres))

        return stacked(of_block, rows, len(self.centres))


class FileRidge:
    """Minimises sum of w_i |y_i - f(x_i)|^2 + penalty |f|^2, for any number of targets y in turn.

    Args:
        similarities: (n_rows, n_centres) what the `kernel` gives for the rows.
        offsets: where each file's rows begin, and then their number.
    """

    def __init__(
        self, similarities: Array, kernel: KernelMap, weights: Array, offsets: Array, penalty: float
    ) -> None:
        self._roots = np.sqrt(weights, dtype=np.float32)[:, None]
        among = np.exp(-squared_distances(*[kernel.centres.astype(float)] * 2))
        # Nystroem features first, as the kernel's own columns are too alike for float32.
        nystroem = whitener(among)
        design = stacked(lambda rows: rows @ nystroem, similarities, len(among))
        design *= self._roots
        white = whitener(summed(lambda rows: rows.T @ rows, design), penalty)
        self._basis = stacked(lambda rows: rows @ white, design, out=design)
        self._to_centres = nystroem @ white
        self._files = [slice(*ends) for ends in pairwise(offsets)]
        self._inverses = [*side_by_side(self._inverse, self._files)]

    def coefficients(self, targets: Array) -> Array:
        """(n_centres, n_targets), to multiply the kernel's output by."""
        return self._to_centres @ self._moments(self._roots * targets)

    def left_out(self, targets: Array) -> Array:
        """(n_rows, n_targets) what a fit to the other files predicts for each row."""
        weighted = self._roots * targets
        moments = self._moments(weighted)
        residuals = weighted - stacked(lambda rows: rows @ moments, self._basis, targets.shape[1])
        for file, inverse in zip(self._files, self._inverses, strict=True):
            residuals[file] = inverse @ residuals[file]
        return targets - residuals / self._roots

    def _moments(self, weighted: Array) -> Array:
        single = weighted.astype(np.float32, copy=False)
        return summed(lambda rows, own: rows.T @ own, self._basis, single).astype(np.float32)

    def _inverse(self, file: slice) -> Array:
        """(I - H)^-1, where H is the file's block of the hat matrix."""
        own = self._basis[file]
        return np.linalg.inv(np.eye(len(own), dtype=np.float32) - own @ own.T)


class Regression(NamedTuple):
    """A fitted `FileRidge` on features that have no common scale.

    Attributes:
        means, scales: (n_features,) to standardise rows by.
        projection, centres: of the `KernelMap`.
        coefficients: (n_centres, n_targets).
    """

    means: Array
    scales: Array
    projection: Array
    centres: Array
    coefficients: Array

    def __call__(self, features: Array) -> Array:
        rows = _standardised(features, self.means, self.scales)
        return KernelMap(self.projection, self.centres)(rows) @ self.coefficients


class StandardisedRidge(FileRidge):
    """A `FileRidge` on the standardised rows of some files, which all weigh the same."""

    def __init__(self, features: Sequence[Array]) -> None:
        self.files = Bags.from_sizes(np.concatenate(features), [len(each) for each in features])
        rows = self.files.instances
        spreads = rows.std(axis=0)
        self._scaling = rows.mean(axis=0), spreads + 0.01 * np.median(spreads) + 1e-6
        rows, weights = _standardised(rows, *self._scaling), np.ones(len(rows))
        self._kernel = KernelMap.fit(rows, weights, _CLIP_CENTRES, _CLIP_AXES)
        similarities = self._kernel(rows)
        super().__init__(similarities, self._kernel, weights, self.files.offsets, _CLIP_PENALTY)

    def fitted(self, targets: Array) -> Regression:
        return Regression(*self._scaling, *self._kernel, self.coefficients(targets))

    def lifts(self, presence: Array) -> Array:
        """The targets that give each row its file's tags, less their rates."""
        return (presence - presence.mean(axis=0))[self.files.bag_of]

    def peaks(self, presence: Array) -> Array:
        """(n_files, n_tags) the `lifts` of each file's best row, by a fit to the other files."""
        return self.files.max(self.left_out(self.lifts(presence)))


def _standardised(features: Array, means: Array, scales: Array) -> Array:
    return np.clip((features - means) / scales, -4, 4)


def squared_distances(rows: Array, others: Array) -> Array:
    distances = rows @ (-2 * others.T)
    distances += np.vecdot(rows, rows)[:, None]
    distances += np.vecdot(others, others)
    return distances
