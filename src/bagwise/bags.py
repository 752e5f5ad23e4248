"""Bags of instances, held as one feature matrix and the offsets that cut it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bagwise.errors import BagwiseError

type Array = NDArray[Any]

_CHECKED_AT_ONCE = 1 << 22  # values; bounds the memory that checking a mapped file takes
_HASHED_FROM = 1 << 27  # bytes; past it, keeping rows as keys would double a large table
_MAX_DENSIFIED = 250_000_000  # values; 2 GB in double precision


@dataclass(frozen=True, eq=False, repr=False)
class Bags:
    """A sequence of bags: bag `i` is `instances[offsets[i]:offsets[i + 1]]`.

    Attributes:
        instances: (n_instances, n_features) floats, which may be memory-mapped.
        offsets: (n_bags + 1,) rising from 0 to n_instances.
        neighbours: (n_pairs, 2) rows of `instances` that touch within a bag, each pair once.
        feature_names: (n_features,) the column names, if `instances` was given as a DataFrame.

    Example:
        >>> import numpy as np, bagwise
        >>> bags = bagwise.Bags.from_sizes(np.arange(10.0).reshape(5, 2), [2, 3])
        >>> bags, bags[1].shape
        (Bags(2 bags, 5 instances, 2 features), (3, 2))
        >>> bags.max(bags.instances).tolist()
        [[2.0, 3.0], [8.0, 9.0]]
    """

    instances: Array
    offsets: Array
    neighbours: Array | None = None
    feature_names: Array | None = None

    def __post_init__(self) -> None:
        if hasattr(self.instances, "columns"):
            object.__setattr__(self, "feature_names", _column_names(self.instances))
            object.__setattr__(self, "instances", np.asarray(self.instances))

    @classmethod
    def from_sizes(
        cls, instances: Array, sizes: ArrayLike, neighbours: Array | None = None
    ) -> Bags:
        """Cut `instances` into consecutive bags of the given sizes."""
        return cls(instances, _offsets(sizes), neighbours)

    @classmethod
    def singletons(cls, instances: Array) -> Bags:
        """Put each instance in a bag of its own."""
        return cls(instances, np.arange(len(instances) + 1))

    @cached_property
    def sizes(self) -> Array:
        """(n_bags,) the number of instances in each bag."""
        return np.diff(self.offsets)

    @cached_property
    def bag_of(self) -> Array:
        """The bag that holds each instance."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def n_instances(self) -> int:
        """The number of instances in all the bags."""
        return self.instances.shape[0]

    @property
    def n_features(self) -> int:
        """The number of features."""
        return self.instances.shape[1]

    @property
    def shape(self) -> tuple[int]:
        """Makes scikit-learn's splitters index bags as an array, which keeps their neighbours."""
        return (len(self),)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Array]:
        return iter(self.split(self.instances))

    def __getitem__(self, key: Any) -> Any:
        """One bag's instances for an integer; a `Bags` for a slice, a mask or indices."""
        if isinstance(key, int | np.integer):
            return self.instances[self.offsets[:-1][key] : self.offsets[1:][key]]
        chosen = np.arange(len(self))[key]
        offsets = _offsets(self.sizes[chosen])
        instances, neighbours = self.instances[self.rows(chosen)], self._neighbours(chosen, offsets)
        return Bags(instances, offsets, neighbours, self.feature_names)

    def __repr__(self) -> str:
        return f"Bags({len(self)} bags, {self.n_instances} instances, {self.n_features} features)"

    def rows(self, chosen: Array) -> Array:
        """The instance rows of the chosen bags (indices or a mask), bag after bag."""
        return _ranges(self.offsets[:-1][chosen], self.sizes[chosen])

    def runs(self, n_instances: int, start: int = 0) -> Iterator[tuple[slice, Bags]]:
        """Views of consecutive bags from `start` on: as many as hold `n_instances`, or one."""
        pairs = self.neighbours
        if pairs is not None:
            pairs = pairs[np.argsort(pairs[:, 0], kind="stable")]
        while start < len(self):
            first = self.offsets[start]
            stop = max(start + 1, int(self.offsets.searchsorted(first + n_instances, "right")) - 1)
            offsets, last = self.offsets[start : stop + 1] - first, self.offsets[stop]
            own = None
            if pairs is not None:
                own = pairs[slice(*pairs[:, 0].searchsorted([first, last]))] - first
            yield slice(start, stop), Bags(self.instances[first:last], offsets, own)
            start = stop

    def with_instances(self, instances: Array) -> Bags:
        """The same bags, with each instance described by other features."""
        return Bags(instances, self.offsets, self.neighbours)

    def select(self, names: Sequence[str] | Array) -> Bags:
        """The bags with the named features, in that order. Bags without names are unchanged."""
        if self.feature_names is None or np.array_equal(self.feature_names, names):
            return self
        columns = _columns(self.feature_names, names, "The bags")
        return replace(self, instances=self.instances[:, columns], feature_names=np.array(names))

    def split(self, values: Array) -> list[Array]:
        """Cut an array with one row an instance into one array a bag."""
        return [values[start:end] for start, end in pairwise(self.offsets.tolist())]

    def max(self, values: Array) -> Array:
        """Each bag's maximum of an array with one row an instance."""
        return np.maximum.reduceat(values, self.offsets[:-1], axis=0)

    def sum(self, values: Array) -> Array:
        """Each bag's sum of an array with one row an instance."""
        return np.add.reduceat(values, self.offsets[:-1], axis=0)

    def mean(self, values: Array) -> Array:
        """Each bag's mean of an array with one row an instance."""
        return (self.sum(values).T / self.sizes).T

    def _neighbours(self, chosen: Array, offsets: Array) -> Array | None:
        if self.neighbours is None:
            return None
        owners = self.bag_of[self.neighbours[:, 0]]
        counts = np.bincount(owners, minlength=len(self))
        picked = _ranges(_offsets(counts)[chosen], counts[chosen])
        shift = np.repeat(offsets[:-1] - self.offsets[chosen], counts[chosen])
        return self.neighbours[np.argsort(owners, kind="stable")[picked]] + shift[:, None]


type BagsLike = Bags | Iterable[ArrayLike]


@dataclass(frozen=True, eq=False)
class Level:
    """Tags known at another granularity than the bags': artists above tracks, or single clips.

    Attributes:
        members: for each whole or part, its rows among all the bags' instances.
        labels: (len(members), n_tags): 1 present, 0 absent, NaN unknown; or coded as `y` is.

    Example:
        >>> import numpy as np, bagwise
        >>> tracks = [np.zeros((2, 3)), np.zeros((1, 3)), np.zeros((2, 3))]
        >>> albums = bagwise.Level.above(tracks, owners=[0, 1, 0], labels=[[1], [0]])
        >>> [rows.tolist() for rows in albums.members]
        [[0, 1, 3, 4], [2]]
    """

    members: Sequence[Array]
    labels: Array

    @classmethod
    def above(cls, bags: BagsLike, owners: ArrayLike, labels: ArrayLike) -> Level:
        """Wholes made of bags: `owners[i]` is the row of `labels` that describes bag `i`."""
        bags, labels = as_bags(bags), as_labels(labels)
        labels = labels.astype(float) if labels.dtype.kind in "biu" else labels
        owner_of = np.asarray(owners)[bags.bag_of]
        order = np.argsort(owner_of, kind="stable")
        edges = np.searchsorted(owner_of[order], np.arange(len(labels) + 1))
        return cls(np.split(order, edges)[1:-1], labels)

    def gather(self, bags: Bags) -> Bags:
        """This level's members as bags of their own."""
        sizes = [len(rows) for rows in self.members]
        return Bags.from_sizes(bags.instances[np.concatenate(self.members)], sizes)


def as_labels(y: Any) -> Array:
    """`y` as a dense array, in which a NaN among strings is still NaN."""
    values = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
    if values.dtype.kind == "U" and not isinstance(y, np.ndarray):
        return np.asarray(y, dtype=object)
    return values


def has_both_classes(labels: Array) -> Array:
    """(n_tags,) whether a tag is present in one row of `labels` and absent in another."""
    return (labels == 1).any(axis=0) & (labels == 0).any(axis=0)


def distinct_rows(table: Array) -> tuple[Array, Array]:
    """The table without its repeated rows, and each row's place in that."""
    # Equal rows have equal sums of their bits, so only rows that share a sum need be compared.
    bits = np.ascontiguousarray(table).view(f"u{table.itemsize}")
    sums = np.einsum("ij,j->i", bits, np.arange(1, 2 * bits.shape[1], 2).astype(bits.dtype))
    _, sum_of, counts = np.unique(sums, return_inverse=True, return_counts=True)
    seen: dict[bytes, int] = {}
    shared, firsts = np.flatnonzero(counts[sum_of] > 1).tolist(), np.arange(len(table))
    keys = (table[row].tobytes() for row in shared)
    if len(shared) * table[:1].nbytes > _HASHED_FROM:
        keys = (blake2b(key, digest_size=16).digest() for key in keys)
    firsts[shared] = [*map(seen.setdefault, keys, shared, strict=True)]
    kept, place_of = np.unique(firsts, return_inverse=True)
    return table if len(kept) == len(table) else table[kept], place_of


def as_bags(bags: BagsLike) -> Bags:
    """Check a `Bags` or a list of tables, and make it dense; an error names the bag at fault."""
    if not isinstance(bags, Bags):
        bags = _stack(bags)
    if hasattr(bags.instances, "toarray"):
        _check_sparse_size([bags.instances])
        bags = replace(bags, instances=bags.instances.toarray())
    if bags.instances.ndim != 2 or bags.offsets[0] != 0 or bags.offsets[-1] != bags.n_instances:
        raise BagwiseError("Bags needs a 2-D matrix, and offsets from 0 to its number of rows.")
    if not len(bags) or not bags.n_features:
        raise BagwiseError("There are no bags, or their instances have no features.")
    if bags.sizes.min() < 1:
        raise BagwiseError(f"Bag {bags.sizes.argmin()} is empty. Leave it out.")
    if bags.instances.dtype not in (np.float32, np.float64):
        bags = replace(bags, instances=bags.instances.astype(float))
    step = max(1, _CHECKED_AT_ONCE // bags.n_features)
    for start in range(0, bags.n_instances, step):
        finite = np.isfinite(bags.instances[start : start + step])
        if not finite.all():
            row, feature = np.argwhere(~finite)[0]
            raise BagwiseError(
                f"Bag {bags.bag_of[start + row]} holds NaN or infinity in feature {feature}. "
                "Fill the value in, or leave the instance out."
            )
    return bags


def _stack(bags: Iterable[Any]) -> Bags:
    tables, arrays = list(bags), list[Array]()
    if not tables:
        raise BagwiseError("There are no bags.")
    _check_sparse_size([table for table in tables if hasattr(table, "toarray")])
    names = _column_names(tables[0])
    for index, table in enumerate(tables):
        array, own = _as_matrix(table, index), _column_names(table)
        if arrays and array.shape[1] != arrays[0].shape[1]:
            raise BagwiseError(
                f"Bag {index} has {array.shape[1]} features, but bag 0 has {arrays[0].shape[1]}."
            )
        if (own is None) != (names is None):
            raise BagwiseError(f"Of bags 0 and {index}, only one names its columns. Name all.")
        if own is not None and names is not None and not np.array_equal(own, names):
            array = array[:, _columns(own, names, f"Bag {index}")]
        arrays.append(array)
    return Bags(np.concatenate(arrays), _offsets([len(array) for array in arrays]), None, names)


def _as_matrix(table: Any, index: int) -> Array:
    try:
        array = np.asarray(table.toarray() if hasattr(table, "toarray") else table)
        array = array if array.dtype == np.float32 else array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise BagwiseError(f"Bag {index} is not a table of numbers: {error}") from None
    if not array.size:
        raise BagwiseError(f"Bag {index} is empty. Leave it out.")
    if array.ndim != 2:
        raise BagwiseError(
            f"Bag {index} has shape {array.shape}. Give a list of 2-D arrays, "
            "each (n_instances, n_features)."
        )
    return array


def _check_sparse_size(matrices: list[Any]) -> None:
    if (count := sum(math.prod(matrix.shape) for matrix in matrices)) > _MAX_DENSIFIED:
        raise BagwiseError(
            f"Sparse bags are made dense, and these would take {count:,} values, past the limit of "
            f"{_MAX_DENSIFIED:,}. Reduce the features first, as with TruncatedSVD."
        )


def _column_names(table: Any) -> Array | None:
    """As in scikit-learn, columns have names only if all their labels are strings."""
    labels = list(getattr(table, "columns", ()))
    return np.array(labels) if labels and all(isinstance(each, str) for each in labels) else None


def _columns(have: Array, wanted: Sequence[str] | Array, owner: str) -> list[int]:
    """Where each wanted name is among those that a table has."""
    place_of = {name: at for at, name in enumerate(have.tolist())}
    if len(place_of) < len(have) or len(set(wanted)) < len(wanted):
        raise BagwiseError(f"{owner}: columns cannot be matched, since some share a name.")
    for name in wanted:
        if name not in place_of:
            raise BagwiseError(f"{owner}: there is no column {str(name)!r}. Add or rename it.")
    return [place_of[name] for name in wanted]


def _offsets(sizes: ArrayLike) -> Array:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def _ranges(starts: Array, lengths: Array) -> Array:
    """`arange(start, start + length)` for each pair, joined."""
    ends = np.cumsum(lengths)
    return np.arange(lengths.sum()) + np.repeat(starts - ends + lengths, lengths)
