"""Nystroem features: a fixed number of kernel features, from similarities to landmarks."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from bagwise.bags import Array, Bags
from bagwise.jit import vectorised
from bagwise.learners._refiner.condensation import condensed
from bagwise.solvers.blocks import stacked
from bagwise.solvers.whitening import whitener

_CANDIDATES = 16  # instances considered for each landmark
_DROPPED = 0.02  # the share of the variance in the many small components that are left out
_GAMMA = 0.7  # over the mean squared distance


class Nystroem(NamedTuple):
    """Features of a wide Gaussian kernel for instances, and of its fourth power for bags.

    A wide kernel cannot memorise a bag's instances, and so finds better witnesses. A narrow one
    gives mean embeddings that tell bags apart.

    Attributes:
        scale: the factor on points, which is the root of the kernel's gamma.
        landmarks: (n_landmarks, n_features), already multiplied by `scale`.
        axes: (n_landmarks, n_components) from similarities to standardised principal components.
        origin: (n_components,) subtracted to centre the components.
        spreads: (n_components,) the components' standard deviations; their squares sum to one.
        narrow_axes: (n_landmarks, n_landmarks) the `whitener` of the narrow kernel.
    """

    scale: Array
    landmarks: Array
    axes: Array
    origin: Array
    spreads: Array
    narrow_axes: Array

    @classmethod
    def fit(cls, points: Array, n_landmarks: int, rng: np.random.Generator) -> Nystroem:
        points = points[rng.permutation(len(points))[: _CANDIDATES * n_landmarks]]
        scale = unit_scale(points) * np.float32(np.sqrt(_GAMMA))
        landmarks = condensed(_covering_sample(points * scale, n_landmarks, rng))
        kernel = similarities(landmarks, landmarks)
        means = kernel.mean(axis=0)
        variances, vectors = eigh(kernel - means - means[:, None] + means.mean(), driver="evd")
        variances = np.maximum(variances, 1e-4)
        kept = variances.cumsum() > _DROPPED * variances.sum()
        axes = vectors[:, kept] * (len(kernel) ** 0.5 / variances[kept])
        axes -= axes.mean(axis=0)
        spreads = np.sqrt(variances[kept] / variances.sum(), dtype=float)
        return cls(scale, landmarks, axes, means @ axes, spreads, whitener((kernel**2) ** 2))

    def kernel(self, points: Array) -> Array:
        return similarities(points, self.landmarks, self.scale)

    def features(self, kernel: Array) -> Array:
        """The components. They overwrite the `kernel`, which is a fit's largest array."""
        target = kernel[:, : len(self.origin)]
        return stacked(lambda rows: rows @ self.axes - self.origin, kernel, out=target)

    def on_kernel(self, model: Array) -> Array:
        """A linear model of the components, as one of the kernel, which spares computing them."""
        weights = model[:, :-1].astype(np.float32)
        return np.column_stack([weights @ self.axes.T, model[:, -1] - weights @ self.origin])

    def from_kernel(self, gradient: Array) -> Array:
        """The gradient in a model of the components, from that in `on_kernel(model)`."""
        totals = gradient[:, -1:]
        own = gradient[:, :-1].astype(np.float32) @ self.axes
        return np.hstack([own - totals * self.origin, totals])

    def embeddings(self, kernel: Array, rows: Bags) -> Array:
        """Each bag's mean features under the narrow kernel."""
        means = np.zeros((len(rows), kernel.shape[1]), np.float32)
        _mean_fourth_powers(kernel, rows.instances, rows.offsets, means)
        return stacked(lambda block: block @ self.narrow_axes, means, out=means)


def unit_scale(points: Array) -> Array:
    """The factor that brings the mean squared distance between points to one."""
    return np.array((2 * points.var(axis=0).sum() or 1) ** -0.5, dtype=np.float32)


def similarities(points: Array, landmarks: Array, scale: Array | float = 1.0) -> Array:
    """exp(-|scale * point - landmark|^2) for points about the origin, in single precision."""

    def extended(rows: Array) -> Array:
        halves = np.einsum("ij,ij->i", rows, rows) / -2
        return np.column_stack([rows, halves, np.ones_like(halves)])

    # With two more columns on each side, one product gives the whole exponent.
    right = 2 * extended(landmarks)
    right[:, -2:] = right[:, :-3:-1]

    def of_block(rows: Array) -> Array:
        exponents = extended(rows * scale) @ right.T
        return np.exp(exponents.clip(-20, 0, out=exponents), out=exponents)

    return stacked(of_block, points, len(landmarks))


def _covering_sample(points: Array, count: int, rng: np.random.Generator) -> Array:
    """Half drawn uniformly, and half by distance from those, so that rare witnesses are covered."""
    if len(points) <= count:
        return points
    typical, others = points[: count // 2], points[count // 2 :]
    nearest = similarities(others, typical).max(axis=1)
    priority = np.log(nearest) ** 2 / rng.exponential(size=len(others))
    return np.concatenate([typical, others[np.argsort(-priority)[: count - len(typical)]]])


@vectorised
def _mean_fourth_powers(kernel: Array, members: Array, offsets: Array, means: Array) -> None:
    for bag in range(len(means)):
        share = np.float32(1 / (offsets[bag + 1] - offsets[bag]))
        for at in range(offsets[bag], offsets[bag + 1]):
            row = kernel[members[at]]
            for column in range(len(row)):
                square = row[column] * row[column]
                means[bag, column] += share * square * square
