"""From named columns, one row an instance, to bags: which are features, and which are not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bagwise.bags import Array
from bagwise.errors import BagwiseError
from bagwise.readers._roles import Role, tag_name
from bagwise.readers._tag_columns import as_binary, as_numbers, bag_labels
from bagwise.readers.feature_table import FeatureTable, Grouping, check_finite, id_text

_EVIDENCE = 10  # rows that must follow a pattern before it is taken for more than chance
_STACKED_AT_ONCE = 1 << 17  # values; a block of this size is transposed within the cache
_NAMES_SHOWN = 8


@dataclass(frozen=True, eq=False)
class Column:
    """`values` has an entry for each row: a number, a `str`, or a vector of floats."""

    name: str
    role: Role
    values: Array


def assemble(columns: Sequence[Column], where: str, place: Callable[[int], str]) -> FeatureTable:
    """Group rows by the bag column. `place(row)` says where a row is in the file `where`."""
    bag = next((column for column in columns if column.role is Role.BAG), None)
    if bag is None:
        raise BagwiseError(f"{where} has no bag column. Name the column of bag ids 'bag'.")
    if not len(bag.values):
        raise BagwiseError(f"{where} has no rows under its header.")
    if (unnamed := bag.values == "").any():
        raise BagwiseError(
            f"{where}, {place(int(unnamed.argmax()))}: {bag.name!r} is empty. Give every row its "
            "bag's id."
        )
    grouping = Grouping.by_id(bag.values)
    columns = _settled(columns, grouping)
    tagging = _having(columns, Role.LABEL)
    tags, labels = bag_labels([(tag_name(c.name), c.values) for c in tagging], grouping, where)
    columns = [_unless_it_leaks(column, grouping, labels) for column in columns]

    features = _having(columns, Role.FEATURE, Role.UNSAID)
    if not features:
        raise BagwiseError(
            f"{where} has no column of numbers to learn from. {' '.join(_notes(columns))} "
            "Give each feature a column of its own, named like f1, f2."
        )
    names = [name for column in features for name in _feature_names(column)]
    instances = _stacked([column.values for column in features], grouping.order, len(names))
    check_finite(instances, lambda row, at: f"{where}, {place(grouping.order[row])}: {names[at]!r}")
    ids = [_instance_names(column, grouping) for column in _having(columns, Role.INSTANCE)]
    return grouping.table(
        instances,
        tags,
        labels,
        instance_names=ids[0] if ids else None,
        feature_names=names,
        notes=_notes(columns),
    )


def _having(columns: Sequence[Column], *roles: Role) -> list[Column]:
    return [column for column in columns if column.role in roles]


def _settled(columns: Sequence[Column], grouping: Grouping) -> list[Column]:
    """Let the values decide where the name did not."""
    columns = [_numeric(c) if c.role in (Role.FEATURE, Role.UNSAID) else c for c in columns]
    settled = [
        replace(column, role=_role_by_values(column, grouping))
        if column.role is Role.UNSAID
        else column
        for column in columns
    ]
    return settled if _having(settled, Role.FEATURE, Role.UNSAID) else columns


def _numeric(column: Column) -> Column:
    if column.values.dtype.kind == "f":
        return column
    numbers = as_numbers(column.values)
    if numbers is None or np.isnan(numbers).all():
        return replace(column, role=Role.IGNORED)
    return replace(column, values=numbers)


def _role_by_values(column: Column, grouping: Grouping) -> Role:
    """Whole numbers that count rows are ids; those that never vary in a bag describe the bag.

    A column of yes and no that does vary stays `UNSAID`, to be compared with the tags.
    """
    values, bags = column.values, grouping.bags
    if values.ndim > 1 or (values > np.floor(values)).any() or (values == values[0]).all():
        return Role.FEATURE
    grouped = values[grouping.order]
    highest, lowest = grouping.on_any_row(values), -grouping.on_any_row(-values)
    is_per_bag = not (highest > lowest).any()
    is_binary = as_binary(values) is not None
    if is_binary and (is_per_bag or column.name.casefold() == "y"):
        return Role.LABEL
    if bags.n_instances - len(bags) >= _EVIDENCE:
        if is_per_bag and column.name.casefold() == "y":
            return Role.LABEL
        counts_rows = (np.diff(values) == 1).all() or np.ptp(grouped - grouping.numbers()) == 0
        if is_per_bag or counts_rows:
            return Role.IGNORED
    return Role.UNSAID if is_binary else Role.FEATURE


def _unless_it_leaks(column: Column, grouping: Grouping, labels: Array) -> Column:
    """A column that marks exactly the bags of one tag holds that tag's instance labels."""
    if column.role is Role.UNSAID and len(labels) >= _EVIDENCE and column.values.ndim == 1:
        marked = grouping.on_any_row(column.values) == 1
        if ((labels == 1) == marked[:, None]).all(axis=0).any():
            return replace(column, role=Role.IGNORED)
    return column


def _feature_names(column: Column) -> list[str]:
    if column.values.ndim == 1:
        return [column.name]
    return [f"{column.name}[{at}]" for at in range(column.values.shape[1])]


def _stacked(columns: list[Array], order: Array, width: int) -> Array:
    """The columns side by side, with their rows in `order`."""
    dtype = np.result_type(*{column.dtype for column in columns})
    instances, target = np.empty((len(order), width), dtype), np.argsort(order)
    step = max(1024, _STACKED_AT_ONCE // width)
    for start in range(0, len(order), step):
        rows = slice(start, start + step)
        instances[target[rows]] = np.vstack([column[rows].T for column in columns]).T
    return instances


def _instance_names(column: Column, grouping: Grouping) -> Array | None:
    """The file's own ids, if they tell the instances of each bag apart."""
    names = [id_text(each) for each in column.values[grouping.order].tolist()]
    pairs = set(zip(grouping.bags.bag_of.tolist(), names, strict=True))
    return np.array(names) if len(pairs) == len(names) and all(names) else None


def _notes(columns: Sequence[Column]) -> list[str]:
    meanings = {
        Role.BAG: "Bags",
        Role.INSTANCE: "Instance ids",
        Role.LABEL: "Labels",
        Role.UNSAID: "Taken for features, though they hold only yes and no",
        Role.IGNORED: "Not used, as text, ids or facts about whole bags",
    }
    notes = []
    for role, meaning in meanings.items():
        if names := [repr(column.name) for column in _having(columns, role)]:
            more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
            notes.append(f"{meaning}: {', '.join(names[:_NAMES_SHOWN])}{more}.")
    return notes
