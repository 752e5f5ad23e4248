"""A photo's cells, which are its superpixels: the arrays that are cached, and reading them back."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from bagwise.bags import Array

if TYPE_CHECKING:
    from bagwise.image.segmentation import Segmentation

RARITY, BORDER, SPREAD, DEPTH = 3, 4, 5, 6  # columns of `cell_layout`, after those of position

_STEPS = 255
_SHARPNESS = 2.5  # of likeness, against the variance of the photo's looks
_STAY = 0.3  # a random walk's weight for staying put, where the mean link weighs 1
_FAINT = 0.5  # of the mean difference between neighbours; a step within one surface is free
_TINY = 1e-6


def describe_cells(cut: Segmentation, features: Array) -> dict[str, Array]:
    """The fields of `DescribedImage` about cells, given their (n_cells, n_features) features."""
    least, step = features.min(axis=0), np.ptp(features, axis=0) / _STEPS
    links = np.argwhere(np.triu(cut.affinity, 1))
    affinities = cut.affinity[links[:, 0], links[:, 1]]
    return {
        "cells": cut.superpixels.astype(np.uint16),
        "cell_regions": cut.owners,
        "cell_levels": np.rint((features - least) / np.maximum(step, _TINY)).astype(np.uint8),
        "cell_scale": np.array([least, step], np.float32),
        "cell_layout": _layout(cut.superpixels, cut.looks, links).astype(np.float32),
        "cell_links": links.astype(np.uint16),
        "cell_affinities": (affinities * len(links) / (affinities.sum() or 1)).astype(np.float32),
    }


def cell_features(arrays: Mapping[str, Array]) -> Array:
    """(n_cells, n_features) float32, to within half a step."""
    least, step = arrays["cell_scale"]
    return arrays["cell_levels"] * step + least


def projected_cells(arrays: Mapping[str, Array], mean: Array, axes: Array) -> Array:
    """`(cell_features(arrays) - mean) @ axes`, with fewer passes over the features."""
    least, step = arrays["cell_scale"]
    levels = arrays["cell_levels"].astype(np.float32)
    return levels @ (step[:, None] * axes) + (least - mean) @ axes


def random_walk(arrays: Mapping[str, Array], n_cells: int) -> csr_array:
    """(n_cells, n_cells) with rows that sum to 1. A product with it smooths, but not over edges."""
    (first, second), affinities = arrays["cell_links"].T, arrays["cell_affinities"]
    own = np.arange(n_cells, dtype=first.dtype)
    rows, columns = np.concatenate([second, own, first]), np.concatenate([first, own, second])
    weights = np.concatenate([affinities, np.full(n_cells, _STAY), affinities])
    weights /= np.bincount(rows, weights)[rows]
    order, starts = rows.argsort(kind="stable"), np.append(0, np.bincount(rows).cumsum())
    entries = weights[order].astype(np.float32), columns[order].astype(int), starts
    return csr_array(entries, shape=(n_cells, n_cells))


def _layout(cells: Array, looks: Array, links: Array) -> Array:
    """Each cell's place, then four cues of salience.

    The place is down from the middle, sideways from it, and the distance from it. The cues are how
    few cells look like it, how much of the photo's border those hold, how scattered they lie, and
    its `_depths`.
    """
    numbers, (height, width) = cells.ravel(), cells.shape
    grids = np.meshgrid(
        (np.arange(height) + 0.5) / height, (np.arange(width) + 0.5) / width, indexing="ij"
    )
    sums = np.column_stack([np.bincount(numbers, grid.ravel()) for grid in grids])
    places = sums / np.bincount(numbers)[:, None] - 0.5
    on_border = np.zeros(len(looks))
    on_border[np.concatenate([cells[0], cells[-1], cells[:, 0], cells[:, -1]])] = 1

    looks = (looks - looks.mean(axis=0)).astype(np.float32)
    squares = (looks**2).sum(axis=1)
    gaps = np.maximum(squares[:, None] + squares - 2 * looks @ looks.T, 0)
    likeness = np.exp(gaps * np.float32(-_SHARPNESS / (squares.mean() + _TINY)))
    counts, radii = likeness.sum(axis=1), np.hypot(*places.T)
    means = likeness @ np.column_stack([on_border, radii**2, places]) / counts[:, None]
    variances = np.maximum(means[:, 1] - (means[:, 2:] ** 2).sum(axis=1), 0)
    return np.column_stack(
        [
            places[:, 0],
            np.abs(places[:, 1]),
            radii,
            np.log(len(counts) / counts),
            np.sqrt(means[:, 0] / on_border.mean()),
            np.sqrt(variances),
            np.sqrt(_depths(looks, links, np.flatnonzero(on_border))),
        ]
    )


def _depths(looks: Array, links: Array, border: Array) -> Array:
    """The least contrast that a path from the border crosses to each cell (Wei and others 2012)."""
    gaps = np.linalg.norm(looks[links[:, 0]] - looks[links[:, 1]], axis=1)
    lengths = np.maximum(gaps * len(gaps) / (gaps.sum() + _TINY) - _FAINT, _TINY)
    graph = csr_array((lengths, tuple(links.T.astype(np.int32))), shape=(len(looks),) * 2)
    return dijkstra(graph, directed=False, indices=border, min_only=True)
