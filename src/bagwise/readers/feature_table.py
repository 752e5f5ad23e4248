"""What every reader of feature files gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bagwise.bags import Array, Bags
from bagwise.errors import BagwiseError

MAX_VALUES = 1_000_000_000


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """A feature file's bags, in the order in which they first appear.

    Attributes:
        bags: the instances' features.
        names: (n_bags,) each bag's id, as text.
        tags: (n_tags,) text; empty if the file holds no labels.
        labels: (n_bags, n_tags): 1 present, 0 absent, NaN unknown.
        instance_names: (n_instances,) the file's own ids, or else numbers from 0 in each bag.
        feature_names: (n_features,), or empty where the file names none.
        notes: how the columns were understood, to show to whoever brought the file.
        groups: by column, (n_bags,) the patient, site or the like whose bags must share a fold, as
            text; empty where it is unknown.
        places: (n_instances,) floats for each of `start`, `end`, `x`, `y` and `z` in the file.
        splits: (n_bags,) `train`, `test` or empty, from a `split` column; None without one.
        is_listed: (n_tags,) whether a tag comes from lists of tags, so that its 0 means only that
            it was not listed; None where no tag does.
        columns: the names of all the file's columns or arrays.

    Examples:
        >>> table = FeatureTable(
        ...     Bags.from_sizes(np.eye(3), [2, 1]),
        ...     names=np.array(["a", "b"]),
        ...     tags=np.array(["wren"]),
        ...     labels=np.array([[1.0], [0.0]]),
        ...     instance_names=np.array(["0", "1", "0"]),
        ...     feature_names=np.array(["f1", "f2", "f3"]),
        ... )
        >>> table.bags
        Bags(2 bags, 3 instances, 3 features)
    """

    bags: Bags
    names: Array
    tags: Array
    labels: Array
    instance_names: Array
    feature_names: Array
    notes: tuple[str, ...] = ()
    groups: dict[str, Array] = field(default_factory=dict)
    places: dict[str, Array] = field(default_factory=dict)
    splits: Array | None = None
    is_listed: Array | None = None
    columns: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Grouping:
    """Which rows of a file make each bag: `order` lists them, and `bags` cuts that list."""

    names: Array
    order: Array
    bags: Bags

    @classmethod
    def by_id(cls, ids: Array) -> Grouping:
        distinct, bag_of = factorised(ids)
        order = np.argsort(bag_of, kind="stable")
        names = np.array([id_text(each) for each in distinct], dtype=str)
        return cls(names, order, Bags.from_sizes(order[:, None], np.bincount(bag_of)))

    def sorted(self, values: Array) -> Array:
        """An array with one entry a row of the file, bag after bag; not copied if it is so."""
        return values if (np.diff(self.order) > 0).all() else values[self.order]

    def on_any_row(self, labels: Array) -> Array:
        """A bag has a tag if one of its rows has it; it is unknown if no row says."""
        return np.fmax.reduceat(labels[self.order], self.bags.offsets[:-1], axis=0)

    def varies(self, values: Array) -> bool:
        """Whether the known values of some bag's rows differ."""
        return bool((self.on_any_row(values) > -self.on_any_row(-values)).any())

    def numbers(self) -> Array:
        """Each instance's number within its bag."""
        return np.arange(len(self.order)) - self.bags.offsets[self.bags.bag_of]

    def table(
        self,
        instances: Array,
        tags: Sequence[str],
        labels: Array,
        *,
        instance_names: Array | None = None,
        feature_names: Sequence[str] = (),
        notes: Sequence[str] = (),
        **fields: Any,
    ) -> FeatureTable:
        """The table of `instances`, which are already `sorted`, and the bags' `labels`."""
        if instance_names is None:
            instance_names = np.array([*map(str, range(self.bags.sizes.max()))])[self.numbers()]
        return FeatureTable(
            self.bags.with_instances(instances),
            self.names,
            np.array(tags, dtype=str),
            labels,
            instance_names,
            np.array(feature_names, dtype=str),
            tuple(notes),
            **fields,
        )


def factorised(values: Array) -> tuple[list, Array]:
    """The distinct values in order of appearance, and each value's place among them."""
    starts = np.flatnonzero(np.append(len(values) > 0, values[1:] != values[:-1]))
    places: dict[object, int] = {}
    codes = [places.setdefault(value, len(places)) for value in values[starts].tolist()]
    return list(places), np.repeat(np.array(codes, np.int64), np.diff(starts, append=len(values)))


def id_text(value: object) -> str:
    """An id as people write it: `7`, not `7.0`."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def check_size(path: Path, n_values: int) -> None:
    if n_values > MAX_VALUES:
        raise BagwiseError(
            f"{path} holds {n_values:,} values, and the limit is {MAX_VALUES:,}. Keep fewer "
            "features, or give the library a Bags over a memory-mapped array."
        )


def check_finite(features: Array, place: Callable[[int, int], str]) -> None:
    """Refuse a missing or infinite feature; `place(row, feature)` says where it is."""
    if not (finite := np.isfinite(features)).all():
        row, feature = np.unravel_index(finite.argmin(), features.shape)
        raise BagwiseError(
            f"{place(int(row), int(feature))} is missing or infinite. Fill the value in, or "
            "remove the instance."
        )
