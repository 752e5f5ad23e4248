"""From raw features to a fixed number of kernel features."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from bagwise.bags import Array
from bagwise.jit import compiled, vectorised
from bagwise.solvers.kernels import row_blocks

_KNOTS = 64
_OUTLYING = 4.0  # standard deviations, past which a value counts only logarithmically
_CANDIDATES = 16  # instances considered for each landmark
_WIDE, _NARROW_SHARE, _GAP_POWER = 1.0, 1.0, 2.0


class Ranks(NamedTuple):
    """Maps each feature to the mean of its rank and its z-score.

    Ranks even out skewed features; z-scores keep the gaps between clusters, and far witnesses.

    Attributes:
        knots: (n_features, n_knots) rising quantiles.
        heights: (n_features, n_knots) their mid-ranks, in standard deviations of a uniform.
    """

    means: Array
    deviations: Array
    knots: Array
    heights: Array

    @classmethod
    def learn(cls, sample: Array, *, ranked: bool) -> "Ranks":
        ordered = np.sort(np.ascontiguousarray(sample.T), axis=1)
        places = np.linspace(0, len(sample) - 1, _KNOTS).round().astype(int)
        knots = np.ascontiguousarray(ordered[:, places], dtype=float)
        heights = (_mid_ranks(ordered, knots) / len(sample) - 0.5) * np.sqrt(12) * ranked
        varies = knots[:, -1] > knots[:, 0]
        deviations = np.where(varies, ordered.std(axis=1, dtype=float), np.inf)
        return cls(ordered.mean(axis=1, dtype=float), deviations, knots, heights)

    def __call__(self, instances: Array) -> Array:
        return _rank(np.asarray(instances), *self)


class Embedding(NamedTuple):
    """The principal components of a Gaussian kernel of two widths, from a set of landmarks.

    Attributes:
        landmarks: (n_landmarks, n_features) points, already multiplied by `zoom`.
        axes: (n_landmarks, n_components) from similarities to standardised components.
        spreads: (n_components,) the components' own deviations; their squares sum to one.
    """

    zoom: Array
    landmarks: Array
    axes: Array
    origin: Array
    spreads: Array

    @classmethod
    def learn(cls, points: Array, n_landmarks: int, rng: np.random.Generator) -> "Embedding":
        points = points[rng.permutation(len(points))[: _CANDIDATES * n_landmarks]]
        zoom = unit_zoom(points) * np.float32(_WIDE**0.5)
        landmarks = _spread_out(points * zoom, n_landmarks, rng)
        kernel = _two_widths(similarities(landmarks, landmarks))
        means = kernel.mean(axis=0)
        variances, vectors = eigh(kernel - means - means[:, None] + means.mean(), driver="evd")
        variances = np.maximum(variances, 1e-6)
        kept = variances >= 1e-5 * variances[-1]
        axes = vectors[:, kept] * (len(kernel) ** 0.5 / variances[kept])
        axes -= axes.mean(axis=0)
        spreads = np.sqrt(variances[kept] / variances.sum(), dtype=float)
        return cls(zoom, landmarks, axes, means @ axes, spreads)

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """The standardised components, and the similarities to the landmarks."""
        near = _two_widths(similarities(points * self.zoom, self.landmarks))
        return near @ self.axes - self.origin, near


def unit_zoom(points: Array) -> Array:
    """The factor that brings the mean squared distance between points to one."""
    return np.array((2 * points.var(axis=0).sum() or 1) ** -0.5, dtype=np.float32)


def similarities(points: Array, landmarks: Array) -> Array:
    """exp(-|point - landmark|^2) for points that lie about the origin, in single precision."""
    exponents = points @ (2 * landmarks).T
    exponents -= np.einsum("ij,ij->i", points, points)[:, None]
    exponents -= np.einsum("ij,ij->i", landmarks, landmarks)
    return np.exp(exponents.clip(-20, 0, out=exponents), out=exponents)


def _spread_out(points: Array, count: int, rng: np.random.Generator) -> Array:
    """Half at random, and half where those leave gaps: rare witnesses need landmarks too."""
    if len(points) <= count:
        return points
    typical, others = points[: count // 2], points[count // 2 :]
    nearest = [
        similarities(others[rows], typical).max(axis=1) for rows in row_blocks(len(others), count)
    ]
    priority = (-np.log(np.concatenate(nearest))) ** _GAP_POWER / rng.exponential(size=len(others))
    return np.concatenate([typical, others[np.argsort(-priority)[: count - len(typical)]]])


def _two_widths(wide: Array) -> Array:
    narrow = np.square(wide)
    wide += _NARROW_SHARE * np.square(narrow, out=narrow)
    return wide


@compiled
def _mid_ranks(ordered: Array, knots: Array) -> Array:
    ranks = np.empty_like(knots)
    for feature in range(len(knots)):
        below = np.searchsorted(ordered[feature], knots[feature], side="left")
        ranks[feature] = (below + np.searchsorted(ordered[feature], knots[feature], "right")) / 2
    return ranks


@vectorised
def _rank(instances: Array, means: Array, deviations: Array, knots: Array, heights: Array) -> Array:
    points = np.empty(instances.shape, np.float32)
    for row in range(len(points)):
        for feature in range(len(knots)):
            value, at = instances[row, feature], 0
            for stride in (32, 16, 8, 4, 2, 1):
                at += stride * (knots[feature, at + stride] < value)
            at = min(at, _KNOTS - 2)
            gap = knots[feature, at + 1] - knots[feature, at]
            share = min(max((value - knots[feature, at]) / gap, 0.0), 1.0) if gap > 0 else 0.0
            rank = heights[feature, at] * (1 - share) + heights[feature, at + 1] * share
            score = (value - means[feature]) / deviations[feature]
            if abs(score) > _OUTLYING:
                score = np.sign(score) * (_OUTLYING + np.log(abs(score) / _OUTLYING))
            points[row, feature] = (rank + score) / 2
    return points
