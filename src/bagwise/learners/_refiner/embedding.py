"""A fixed number of kernel features, from instances' similarities to landmarks (Nystroem)."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, eigh
from scipy.linalg.lapack import strtri

from bagwise.bags import Array
from bagwise.solvers.blocks import stacked

_CANDIDATES = 16  # instances considered for each landmark
_DROPPED = 0.02  # the share of the variance in the many small components that are left out
_GAMMA = 0.7  # over the mean squared distance


class Embedding(NamedTuple):
    """Features of a wide Gaussian kernel for instances, and of its fourth power for bags.

    A wide kernel cannot memorise a bag's instances, and so finds better witnesses. A narrow one
    tells apart the mixtures that bags are.

    Attributes:
        landmarks: (n_landmarks, n_features), already multiplied by `zoom`.
        axes: (n_landmarks, n_components) from similarities to standardised principal components.
        spreads: (n_components,) the components' own deviations; their squares sum to one.
        narrow_axes: (n_landmarks, n_landmarks) the `whitener` of the narrow kernel.
    """

    zoom: Array
    landmarks: Array
    axes: Array
    origin: Array
    spreads: Array
    narrow_axes: Array

    @classmethod
    def learn(cls, points: Array, n_landmarks: int, rng: np.random.Generator) -> "Embedding":
        points = points[rng.permutation(len(points))[: _CANDIDATES * n_landmarks]]
        zoom = unit_zoom(points) * np.float32(np.sqrt(_GAMMA))
        landmarks = _spread_out(points * zoom, n_landmarks, rng)
        kernel = similarities(landmarks, landmarks)
        means = kernel.mean(axis=0)
        variances, vectors = eigh(kernel - means - means[:, None] + means.mean(), driver="evd")
        variances = np.maximum(variances, 1e-4)
        kept = variances.cumsum() > _DROPPED * variances.sum()
        axes = vectors[:, kept] * (len(kernel) ** 0.5 / variances[kept])
        axes -= axes.mean(axis=0)
        spreads = np.sqrt(variances[kept] / variances.sum(), dtype=float)
        return cls(zoom, landmarks, axes, means @ axes, spreads, whitener(narrowed(kernel)))

    def near(self, points: Array) -> Array:
        return similarities(points * self.zoom, self.landmarks)

    def features(self, near: Array) -> Array:
        return stacked(lambda rows: rows @ self.axes - self.origin, near, len(self.origin))


def unit_zoom(points: Array) -> Array:
    """The factor that brings the mean squared distance between points to one."""
    return np.array((2 * points.var(axis=0).sum() or 1) ** -0.5, dtype=np.float32)


def similarities(points: Array, landmarks: Array) -> Array:
    """exp(-|point - landmark|^2) for points that lie about the origin, in single precision."""
    squares = np.einsum("ij,ij->i", landmarks, landmarks)

    def of_block(rows: Array) -> Array:
        exponents = rows @ landmarks.T
        exponents *= 2
        exponents -= np.einsum("ij,ij->i", rows, rows)[:, None]
        exponents -= squares
        return np.exp(exponents.clip(-20, 0, out=exponents), out=exponents)

    return stacked(of_block, points, len(landmarks))


def _spread_out(points: Array, count: int, rng: np.random.Generator) -> Array:
    """Half at random, and half where those leave gaps: rare witnesses need landmarks too."""
    if len(points) <= count:
        return points
    typical, others = points[: count // 2], points[count // 2 :]
    nearest = similarities(others, typical).max(axis=1)
    priority = np.log(nearest) ** 2 / rng.exponential(size=len(others))
    return np.concatenate([typical, others[np.argsort(-priority)[: count - len(typical)]]])


def narrowed(near: Array) -> Array:
    """The fourth power, in place."""
    return np.square(np.square(near, out=near), out=near)


def whitener(kernel: Array) -> Array:
    """The matrix that turns similarities to landmarks into features whose products match them."""
    root = cholesky(kernel + 1e-3 * np.eye(len(kernel), dtype=np.float32), check_finite=False)
    return strtri(root)[0]
