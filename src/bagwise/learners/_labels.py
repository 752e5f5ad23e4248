"""Turning labels as users hold them into one matrix: 1 present, 0 absent, NaN unknown."""

import warnings
from typing import Any

import numpy as np

from bagwise.bags import Array, has_both_classes
from bagwise.errors import BagwiseError, ConstantTagWarning

_MANY = 1 << 24  # labels; past it, they would take more memory than a batch of instances


def find_classes(y: Any) -> Array:
    """The absent and the present label of a single tag, in that order."""
    values = np.asarray(y)
    classes = np.unique(values[~_is_missing(values)])
    if len(classes) == 1:
        raise BagwiseError(
            f"Every bag has the same label, {classes.tolist()[0]!r}: the tag is on no bag or on "
            "every bag. Learning needs both classes."
        )
    if len(classes) != 2:
        raise BagwiseError(
            f"y has {len(classes)} classes. Give two, or a 0/1 matrix with a column for each tag."
        )
    return classes


def encode(y: Any, n_bags: int, classes: Array | None) -> Array:
    """(n_bags, n_tags) labels. `classes` are a single tag's two labels, or None for a matrix."""
    values = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
    if values.ndim not in (1, 2):
        raise BagwiseError("y must be one label a bag, or a matrix with a column for each tag.")
    if len(values) != n_bags:
        first = min(len(values), n_bags)
        raise BagwiseError(
            f"There are {n_bags} bags but {len(values)} labels, so they part at bag {first}."
        )
    values = values.reshape(n_bags, -1)
    missing = _is_missing(values)
    absent, present = (0, 1) if classes is None else classes
    comparable = values[~missing] if values.dtype == object else values
    if classes is None and -1 in comparable and 0 not in comparable:
        absent = -1
    if missing.any():
        values = np.where(missing, absent, values)
    stray = values != absent
    stray &= values != present
    if stray.any():
        bag = stray.any(axis=1).argmax()
        raise BagwiseError(
            f"Bag {bag} has the label {values[stray].tolist()[0]!r}. "
            f"Use {present} for present, {absent} for absent and NaN for unknown."
        )
    labels = (values == present).astype(np.float32 if values.size > _MANY else float)
    labels[missing] = np.nan
    return labels


def learnable_tags(labels: Array, names: Any) -> Array:
    """Which tags are present on one bag and absent on another. It warns about the others."""
    learnable = has_both_classes(labels)
    if not learnable.any():
        raise BagwiseError("Each tag is on no bag or on every bag. Learning needs both classes.")
    if not learnable.all():
        listed = ", ".join(f"tag {name!r}" for name in np.asarray(names)[~learnable].tolist())
        message = f"On no bag or on every bag, so scored as a constant: {listed}."
        warnings.warn(message, ConstantTagWarning, stacklevel=4)
    return learnable


def _is_missing(values: Array) -> Array:
    if values.dtype == object:
        from pandas import isna  # only object arrays need it, and it is slow to import

        return isna(values)
    return values != values
