"""The bounded samples of photos and of cells that a localiser is trained on."""

from collections.abc import Sequence
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from bagwise.bags import Array

MOST_PHOTOS = 1500
_MOST_ROWS, _MOST_TARGETS = 60_000, 25_000_000
_LEAST_SHARE = 1e-4


class Examples(NamedTuple):
    """One photo's cells with their current targets.

    Attributes:
        inputs: (n_cells, n_inputs).
        classes: (n,) the classes that have targets. The targets of all others are 0.
        targets: (n_cells, n) probabilities.
        weights: (n_cells,).
    """

    inputs: Array
    classes: Array
    targets: Array
    weights: Array


class Rows(NamedTuple):
    """A sample of cells in which rare classes are commoner than in the photos.

    Attributes:
        inputs, targets: (n_rows, n_inputs) and (n_rows, n_classes).
        photos: (n_rows,) where each row is from.
        offsets: (n_classes,) what to add to log-odds that were learnt here, to undo the bias.
    """

    inputs: Array
    targets: Array
    photos: Array
    offsets: Array


def sample_photos(presence: Array, is_marked: Array, rng: np.random.Generator) -> Array:
    """Up to `MOST_PHOTOS` photos in random order: first the marked, then by their rarest tag.

    Args:
        presence: (n_photos, n_tags) probabilities.
        is_marked: (n_photos,) whether a sheet says anything of the photo's parts.
        rng: decides among photos of equal worth.
    """
    present = presence >= 0.5
    present = np.column_stack([present, ~present.any(axis=1)])
    counts = present.sum(axis=0)
    rarest = np.array([counts[row].min() for row in present])
    waits = rng.exponential(rarest) * ~is_marked
    return rng.permutation(np.argsort(waits, kind="stable")[:MOST_PHOTOS])


def photo_weights(presence: Array) -> Array:
    """(n_photos,) more for rare sets of tags, since those tell the tags apart."""
    _, sets, counts = np.unique(presence >= 0.5, axis=0, return_inverse=True, return_counts=True)
    return counts[sets.ravel()] ** -0.5


def sample_cells(photos: Sequence[Examples], n_classes: int, rng: np.random.Generator) -> Rows:
    """Draw each cell in proportion to its weight, over the square root of its class's share."""
    shares = np.zeros(n_classes)
    for photo in photos:
        shares[photo.classes] += photo.weights @ photo.targets
    shares = _bounded(shares / sum(photo.weights.sum() for photo in photos))
    chances = [photo.weights * (photo.targets @ shares[photo.classes] ** -0.5) for photo in photos]
    totals, starts = np.concatenate(chances).cumsum(), np.cumsum([0, *map(len, chances)])
    n_rows = min(_MOST_ROWS, _MOST_TARGETS // n_classes, 4 * len(totals))
    cells = np.searchsorted(totals, (np.arange(n_rows) + rng.random()) / n_rows * totals[-1])
    bounds = np.searchsorted(cells, starts)

    inputs = np.empty((n_rows, photos[0].inputs.shape[1]), np.float32)
    targets = np.zeros((n_rows, n_classes), np.float32)
    for photo, start, rows in zip(photos, starts, starmap(slice, pairwise(bounds)), strict=False):
        own = cells[rows] - start
        inputs[rows], targets[rows, photo.classes] = photo.inputs[own], photo.targets[own]
    offsets = logit(shares) - logit(_bounded(targets.mean(axis=0)))
    sources = np.repeat(np.arange(len(photos)), np.diff(bounds))
    return Rows(inputs, targets, sources, offsets.astype(np.float32))


def _bounded(shares: Array) -> Array:
    return shares.clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
