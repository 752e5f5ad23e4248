"""Feature files that hold named arrays: MATLAB's .mat and NumPy's .npz."""

import math
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bagwise.bags import Array, as_bags
from bagwise.errors import BagwiseError
from bagwise.names import name_key
from bagwise.readers._tag_columns import bag_labels
from bagwise.readers.feature_table import FeatureTable, Grouping, check_finite, check_size, id_text

_SPELLINGS = {
    "features": ("features", "instances", "x", "embeddings", "data"),
    "bag_ids": ("bagids", "bagid", "bag", "bags", "ids"),
    "offsets": ("offsets",),
    "names": ("names", "bagnames"),
    "labels": ("labels", "baglabels", "label", "y", "targets", "target"),
    "tags": ("tags", "tagnames", "labelnames", "classnames", "classname", "classes"),
}


def read_matlab(path: Path) -> FeatureTable:
    from scipy.io import matlab

    try:
        for _, shape, _ in matlab.whosmat(path):
            check_size(path, math.prod(shape))
        variables = matlab.loadmat(path, spmatrix=False)
    except BagwiseError:
        raise
    except (matlab.MatReadError, NotImplementedError, ValueError, OSError, zlib.error) as error:
        raise BagwiseError(
            f"{path} cannot be read as a MATLAB file ({error}). Save it again with -v7."
        ) from None
    return _table(path, {name: each for name, each in variables.items() if name[:2] != "__"})


def read_npz(path: Path) -> FeatureTable:
    try:
        with zipfile.ZipFile(path) as packed:
            check_size(path, sum(entry.file_size for entry in packed.infolist()) // 8)
        with np.load(path, allow_pickle=False) as archive:
            return _table(path, archive)
    except BagwiseError:
        raise
    except (zipfile.BadZipFile, ValueError, OSError, EOFError, zlib.error) as error:
        raise BagwiseError(
            f"{path} cannot be read ({error}). Write it with numpy.savez, from arrays of numbers "
            "or of str, not of objects."
        ) from None


def _table(path: Path, variables: Mapping[str, Any]) -> FeatureTable:
    spelt = {name_key(name): name for name in variables}
    found = {}
    for role, keys in _SPELLINGS.items():
        if name := next((spelt[key] for key in keys if key in spelt), None):
            value = variables[name]
            found[role] = value.toarray() if hasattr(value, "toarray") else np.asarray(value)
    if "features" not in found and "bags" in spelt:
        found["features"] = found.pop("bag_ids")
    features, ids = _instances(path, found, list(variables))
    grouping = Grouping.by_id(ids)
    check_finite(features, lambda row, at: f"{path}: feature {at + 1} in row {row + 1}")

    tags, labels = list[str](), np.empty((len(grouping.names), 0))
    if "labels" in found:
        matrix, by_bag = _oriented(path, found["labels"], grouping, "bag_ids" in found)
        names = _tag_names(path, found.get("tags"), matrix.shape[1])
        if matrix.shape[1] == 1 < len(names):
            matrix, names = _named_classes(path, matrix, names), ["label"]
        tags, labels = bag_labels(zip(names, matrix.T, strict=True), by_bag, str(path))
    return grouping.table(grouping.sorted(features), tags, labels)


def _instances(path: Path, found: dict[str, Array], held: list[str]) -> tuple[Array, Array]:
    """The feature matrix, and each row's bag id."""
    features, ids = found.get("features"), found.get("bag_ids")
    if features is not None and (features.dtype == object or features.ndim == 3):
        try:
            bags = as_bags(_vector(features) if features.dtype == object else features)
        except BagwiseError as error:
            raise BagwiseError(f"{path}: {error}") from None
        found.setdefault("names", found.pop("bag_ids", np.arange(len(bags))))
        features, ids, found["offsets"] = bags.instances, None, bags.offsets
    if ids is None and "offsets" in found:
        sizes: Array = np.diff(found["offsets"].ravel().astype(np.int64))
        names = _texts(found.get("names", np.arange(len(sizes))))
        if len(set(names)) != len(sizes) or (sizes < 1).any():
            raise BagwiseError(f"{path}: each bag needs a name of its own, and an instance.")
        ids = np.repeat(names, sizes)
    if features is None or ids is None:
        raise BagwiseError(
            f"{path} needs the arrays 'features', with a row for each instance, and 'bag_ids'. "
            f"It has: {', '.join(held) or 'none'}."
        )
    ids = _texts(ids) if ids.dtype.kind in "OSU" else ids.ravel()
    if features.ndim == 2 and len(ids) != len(features):
        features = features.T
    if features.dtype.kind not in "biuf" or features.ndim != 2 or len(ids) != len(features):
        raise BagwiseError(
            f"{path}: 'features' must be numbers, with a row for each of the {len(ids):,} bag ids."
        )
    if not features.size or (ids != ids).any():
        raise BagwiseError(f"{path} has no instances, or one whose bag id is NaN.")
    is_single = features.dtype in (np.float16, np.float32)
    return np.ascontiguousarray(features, np.float32 if is_single else float), ids


def _oriented(path: Path, labels: Array, rows: Grouping, has_ids: bool) -> tuple[Array, Grouping]:
    """Labels with a column a tag, and how their rows make bags: one an instance, or one a bag."""
    matrix = np.atleast_2d(labels.T).T
    if matrix.dtype.kind in "biuf":
        matrix = matrix.astype(float)
    else:
        matrix = _texts(matrix.ravel()).reshape(matrix.shape)
    for oriented in (matrix, matrix.T) if matrix.ndim == 2 else ():
        if len(oriented) == len(rows.order):
            return oriented, rows
        if len(oriented) == len(rows.names):
            by_bag = oriented[_label_rows(path, rows.names)] if has_ids else oriented
            return by_bag, Grouping.by_id(rows.names)
    raise BagwiseError(
        f"{path}: 'labels' has shape {labels.shape}. It needs a row for each of the "
        f"{len(rows.names):,} bags, or of the {len(rows.order):,} instances."
    )


def _label_rows(path: Path, names: Array) -> Array:
    """Each bag's row of labels. Ids that count from 0 or 1 are row numbers."""
    if np.char.isdecimal(names).all():
        numbers = np.array([int(name) for name in names])
        if numbers.min() <= 1 and np.ptp(numbers) == len(names) - 1:
            return numbers - numbers.min()
        if (np.diff(numbers) > 0).all():
            return np.arange(len(names))
    # "b9" before "b10" is in order too, though not as text.
    elif any(sorted(names, key=key) == list(names) for key in (str, lambda s: (len(s), s))):
        return np.arange(len(names))
    raise BagwiseError(
        f"{path}: the bag ids are not in order, so it is unclear which bag a row of 'labels' "
        "describes. Give 'labels' a row for each instance."
    )


def _tag_names(path: Path, given: Array | None, n_columns: int) -> list[str]:
    if given is None:
        return ["label"] if n_columns == 1 else [f"label {at}" for at in range(n_columns)]
    names = _texts(given).tolist()
    if n_columns not in (1, len(names)):
        raise BagwiseError(f"{path} names {len(names)} tags for {n_columns} columns of labels.")
    return names


def _named_classes(path: Path, classes: Array, names: list[str]) -> Array:
    """One column of class numbers, from 0 or from 1, as the names that the file gives them."""
    if classes.dtype == object:
        return classes
    numbers, codes = np.unique(classes, return_inverse=True)
    if len(numbers) != len(names):
        raise BagwiseError(f"{path} names {len(names)} tags for {len(numbers)} classes.")
    return np.array(names, dtype=object)[codes].reshape(classes.shape)


def _vector(cells: Array) -> Array:
    """A MATLAB cell array of bags, which must be one row or one column."""
    if cells.size != max(cells.shape, default=0):
        raise BagwiseError("the cell array must hold one bag a cell; put the labels in 'labels'.")
    return cells.ravel()


def _texts(values: Array) -> Array:
    """Text, numbers or MATLAB's cells of either, as a vector of `str`."""
    cells = values.ravel().tolist()
    if values.dtype == object:
        cells = [cell.item() if cell.size == 1 else "" for cell in map(np.asarray, cells)]
    return np.array([id_text(cell).strip() for cell in cells], dtype=object)
