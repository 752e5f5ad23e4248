"""The Gaussian kernel, computed in blocks, and a Gram matrix that many fits can share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from bagwise.bags import Array
from bagwise.jit import compiled

_BLOCK = 1 << 21  # entries computed at once
_COMPACT = 8.0
_NEGLIGIBLE = -80.0  # below this exponent, single precision turns to slow subnormal numbers


def resolve_gamma(gamma: float | str, instances: Array) -> float:
    """`gamma`, or for "scale" one over the features' count times their overall variance."""
    if not isinstance(gamma, str):
        return gamma
    variance = float(instances.var(dtype=float))
    return 1 / (instances.shape[1] * variance) if variance else 1.0


def rbf(a: Array, b: Array, gamma: float, dtype: DTypeLike = np.float64) -> Array:
    """`exp(-gamma |a_i - b_j|^2)` for each pair of rows."""
    centre = b.mean(axis=0, dtype=float) if len(b) else 0.0
    # Two more columns on each side make one product give the whole exponent.
    right = b - centre
    right = np.column_stack([2 * gamma * right, np.full(len(b), -gamma), -gamma * _squares(right)])
    # Single precision would lose the small distances between points that lie far from the centre.
    precision = dtype if right[:, -1].min(initial=0) > -_COMPACT else np.float64
    right = right.astype(precision, copy=False)
    kernel = np.empty((len(a), len(b)), dtype)
    for rows in row_blocks(len(a), len(b)):
        left = a[rows] - centre
        left = np.column_stack([left, _squares(left), np.ones(len(left))]).astype(precision)
        np.clip(left @ right.T, _NEGLIGIBLE, 0, out=kernel[rows])
        np.exp(kernel[rows], out=kernel[rows])
    return kernel


def row_blocks(n_rows: int, n_columns: int) -> list[slice]:
    """Slices that cut a matrix into blocks of bounded size."""
    step = max(64, _BLOCK // max(1, n_columns))
    return [slice(start, start + step) for start in range(0, n_rows, step)]


@dataclass(frozen=True, eq=False)
class SharedGram:
    """A kernel that looks its values up, for instances whose one feature is a row of `gram`."""

    gram: Array

    def row_numbers(self) -> Array:
        """The instances that stand for the Gram matrix's rows."""
        return np.arange(len(self.gram), dtype=float)[:, None]

    def __call__(self, a: Array, b: Array) -> Array:
        return submatrix(self.gram, a[:, 0], b[:, 0])

    def __deepcopy__(self, memo: object) -> SharedGram:
        return self  # so that `clone` shares it too


def submatrix(gram: Array, rows: Array, columns: Array) -> Array:
    """`gram[np.ix_(rows, columns)]`, several times faster."""
    rows, columns = rows.astype(np.uint64), columns.astype(np.uint64)
    if max(rows.max(initial=0), columns.max(initial=0)) >= len(gram):
        raise IndexError("An instance is not a row number of the Gram matrix.")
    return _gather(gram, rows, columns)


def _squares(points: Array) -> Array:
    return np.einsum("ij,ij->i", points, points)


@compiled
def _gather(gram: Array, rows: Array, columns: Array) -> Array:
    block = np.empty((len(rows), len(columns)), gram.dtype)
    for i in range(len(rows)):
        row = gram[rows[i]]
        for j in range(len(columns)):
            block[i, j] = row[columns[j]]
    return block
