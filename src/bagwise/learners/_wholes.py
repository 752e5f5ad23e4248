"""Everything that is tagged, at whatever level, as one table that copies no instance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from bagwise.bags import Array, Bags, Level, distinct_rows


@dataclass(frozen=True, eq=False)
class Wholes:
    """Tagged sets of instances, which may overlap.

    Attributes:
        instances: (n_instances, n_features), perhaps memory-mapped.
        rows: each whole's instances, as bags of row numbers.
        labels: (n_wholes, n_tags): 1 present, 0 absent, NaN unknown.
        numbers: (n_wholes,) each whole's place among the bags and then the levels' members.
    """

    instances: Array
    rows: Bags
    labels: Array
    numbers: Array

    @classmethod
    def gather(cls, bags: Bags, labels: Array, levels: Sequence[Level]) -> "Wholes":
        members = [rows for level in levels for rows in level.members]
        sizes = np.concatenate([bags.sizes, [len(rows) for rows in members]])
        rows = Bags.from_sizes(np.concatenate([np.arange(bags.n_instances), *members]), sizes)
        if levels:
            labels = np.concatenate([labels, *(level.labels for level in levels)])
        return cls(bags.instances, rows, labels, np.arange(len(labels)))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: Array) -> "Wholes":
        return Wholes(self.instances, self.rows[chosen], self.labels[chosen], self.numbers[chosen])

    def batches(self, size: int, *, first: int, seed: int) -> Iterator["Wholes"]:
        """The wholes with a known label, read into memory about `size` instances at a time.

        Each batch is a random sample, and the first has `first` wholes or more. A batch holds
        each distinct instance once, which makes one-hot instances cheap.
        """
        order = self._shuffled(seed)
        # An instance counts once, however many levels hold it.
        n_instances = min(self.rows.sizes[order].sum(), len(self.instances))
        step = max(1, size * len(order) // max(n_instances, 1))
        for chosen in np.split(order, range(max(step, first), len(order), step)):
            if len(chosen):
                yield self[np.sort(chosen)]._loaded()

    def sample(self, count: int, *, seed: int) -> "Wholes":
        """Up to `count` of the wholes with a known label. No instance is read."""
        return self[np.sort(self._shuffled(seed)[:count])]

    def members(self, shares: Array) -> csr_array:
        """(n_wholes, n_instances) with a whole's share wherever it holds an instance."""
        return membership(self.rows, shares, len(self.instances))

    def with_instances(self, instances: Array, row_of: Array) -> "Wholes":
        """The same wholes over a table in which the present row `i` is `row_of[i]`."""
        rows = self.rows.with_instances(row_of[self.rows.instances])
        return replace(self, instances=instances, rows=rows)

    def _shuffled(self, seed: int) -> Array:
        tagged = np.flatnonzero(~np.isnan(self.labels).all(axis=1))
        return np.random.default_rng(seed).permutation(tagged)

    def _loaded(self) -> "Wholes":
        used, place_of = np.unique(self.rows.instances, return_inverse=True)
        table, row_of = distinct_rows(np.asarray(self.instances)[used])
        rows = self.rows.with_instances(row_of[place_of])
        return Wholes(table, rows, self.labels.astype(float), self.numbers)


def membership(rows: Bags, shares: Array, n_instances: int) -> csr_array:
    """`Wholes.members` for any bags of row numbers."""
    entries = (shares.astype(np.float32)[rows.bag_of], rows.instances, rows.offsets)
    return csr_array(entries, shape=(len(rows), n_instances), copy=True)
