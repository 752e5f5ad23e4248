"""Feature files that hold named arrays: MATLAB's .mat and NumPy's .npz."""

import math
import warnings
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bagwise.bags import Array, as_bags
from bagwise.errors import BagwiseError
from bagwise.names import title_key
from bagwise.readers._roles import places_among
from bagwise.readers._tag_columns import bag_labels
from bagwise.readers._values import as_places, bag_values
from bagwise.readers.feature_table import FeatureTable, Grouping, check_finite, check_size, id_text
from bagwise.readers.vocabulary import FEATURE_ARRAYS, GROUP, Chosen, find, notes_on

_SPELLINGS = {
    "features": FEATURE_ARRAYS,
    "bag_ids": ("bagids", "bagid", "bag", "bags", "ids"),
    "offsets": ("offsets",),
    "names": ("names", "bagnames"),
    "labels": ("labels", "baglabels", "label", "y", "targets", "target"),
    "tags": ("tags", "tagnames", "labelnames", "classnames", "classname", "classes"),
}


def read_matlab(path: Path, chosen: Chosen) -> FeatureTable:
    from scipy.io import matlab  # slow to import

    faults = matlab.MatReadError, NotImplementedError, TypeError, ValueError, OSError, zlib.error
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            variables = matlab.loadmat(file, spmatrix=False)
    except faults as error:
        raise BagwiseError(
            f"{path} cannot be read as a MATLAB file ({error}). Save it again with -v7."
        ) from None
    # Of strings, tables and other objects, only the names can be read.
    arrays = {
        name: None if isinstance(each, matlab.MatlabOpaque) else each
        for name, each in variables.items()
        if not name.startswith("__")
    }
    return _table(path, arrays, chosen)


def read_npz(path: Path, chosen: Chosen) -> FeatureTable:
    try:
        with zipfile.ZipFile(path) as packed:
            check_size(path, sum(entry.file_size for entry in packed.infolist()) // 8)
        with np.load(path, allow_pickle=False) as archive:
            return _table(path, archive, chosen)
    except BagwiseError:
        raise
    except (zipfile.BadZipFile, ValueError, OSError, EOFError, zlib.error) as error:
        raise BagwiseError(
            f"{path} cannot be read ({error}). Write it with numpy.savez, from arrays of numbers "
            "or of str, not of objects."
        ) from None


def _table(path: Path, variables: Mapping[str, Any], chosen: Chosen) -> FeatureTable:
    held = list(variables)
    keys = [title_key(name) for name in held]
    bag, labelled, asked = chosen.find(keys)
    columns = {role: find(keys, *spellings) for role, spellings in _SPELLINGS.items()}
    columns |= {role: at for role, at in (("bag_ids", bag), ("labels", labelled)) if at}
    if len(labelled) > 1:
        raise BagwiseError(f"{path}: pick one array of labels, with a column for each tag.")
    used = {at[0] for at in columns.values() if at}
    found = {role: _array(path, variables, held[at[0]]) for role, at in columns.items() if at}
    is_named_bags = any(keys[at].startswith("bag") for at in columns["bag_ids"][:1])
    if is_named_bags and "features" not in found and _holds_bags(found["bag_ids"]):
        found["features"] = found.pop("bag_ids")
    features, ids = _instances(path, found, held)
    grouping = Grouping.by_id(ids)
    check_finite(features, lambda row, at: f"{path}: feature {at + 1} in row {row + 1}")

    tags, labels, is_listed = list[str](), np.empty((len(grouping.names), 0)), None
    if "labels" in found:
        matrix, by_bag = _oriented(path, found["labels"], grouping, "bag_ids" in found, "labels")
        names = _tag_names(path, found.get("tags"), matrix.shape[1])
        if matrix.shape[1] == 1 < len(names):
            matrix, names = _named_classes(path, matrix, names), ["label"]
        tags, labels, is_listed = bag_labels(zip(names, matrix.T, strict=True), by_bag, str(path))

    groups = {}
    for at in sorted({*asked, *find(keys, GROUP)} - used):
        values = _texts(_array(path, variables, held[at]))
        values, by_bag = _oriented(path, values, grouping, "bag_ids" in found, held[at])
        if (of_bags := bag_values(values[:, 0], by_bag)) is None:
            raise BagwiseError(
                f"{path}: {held[at]!r} varies within a bag. Give each bag one value."
            )
        groups[held[at]] = of_bags
    places = {}
    for place, at in places_among(["" if at in used else k for at, k in enumerate(keys)]).items():
        values = _array(path, variables, held[at])
        values = values if place == "coords" else values.ravel()
        if values.dtype.kind in "iuf" and values.shape[:1] == (len(ids),):
            places[place] = grouping.sorted(values)
            used.add(at)
    unused = [name for at, name in enumerate(held) if at not in used and name not in groups]
    return grouping.table(
        grouping.sorted(features),
        tags,
        labels,
        notes=notes_on({"Groups that share a fold": groups, "Not used": unused}),
        is_listed=is_listed,
        groups=groups,
        places=as_places(places),
        columns=tuple(held),
    )


def _array(path: Path, variables: Mapping[str, Any], name: str) -> Array:
    value = variables[name]
    if value is None:
        raise BagwiseError(
            f"{path}: {name!r} is a string, table or categorical, which only MATLAB can read. Save "
            f"it as cellstr({name}) or table2array({name})."
        )
    check_size(path, math.prod(value.shape))
    return value.toarray() if hasattr(value, "toarray") else np.asarray(value)


def _holds_bags(array: Array) -> bool:
    """A cell array of matrices, or bags x instances x features."""
    return array.dtype == object or array.ndim == 3


def _instances(path: Path, found: dict[str, Array], held: list[str]) -> tuple[Array, Array]:
    """The feature matrix, and each row's bag id."""
    features, ids = found.get("features"), found.get("bag_ids")
    if features is not None and _holds_bags(features):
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


def _oriented(
    path: Path, labels: Array, rows: Grouping, has_ids: bool, name: str
) -> tuple[Array, Grouping]:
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
            by_bag = oriented[_label_rows(path, rows.names, name)] if has_ids else oriented
            return by_bag, Grouping.by_id(rows.names)
    raise BagwiseError(
        f"{path}: {name!r} has shape {labels.shape}. It needs a row for each of the "
        f"{len(rows.names):,} bags, or of the {len(rows.order):,} instances."
    )


def _label_rows(path: Path, names: Array, array: str) -> Array:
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
        f"{path}: the bag ids are not in order, so it is unclear which bag a row of {array!r} "
        f"describes. Give {array!r} a row for each instance."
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
