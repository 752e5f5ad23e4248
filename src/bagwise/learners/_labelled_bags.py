"""The training bags and the members of all levels, as row numbers into one instance matrix."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from bagwise.bags import Array, Bags, Level, distinct_rows
from bagwise.solvers.blocks import stacked

_KEPT_AN_OUTLIER, _REFERENCES = 16, 64


@dataclass(frozen=True, eq=False)
class LabelledBags:
    """Labelled bags that may overlap, without copies of their instances.

    Attributes:
        instances: (n_instances, n_features), perhaps memory-mapped.
        rows: each bag's instances, as bags of row numbers.
        labels: (n_bags, n_tags): 1 present, 0 absent, NaN unknown.
        weights: (n_bags,) sample weights.
        indices: (n_bags,) each one's place among the given bags and then the levels' members.
    """

    instances: Array
    rows: Bags
    labels: Array
    weights: Array
    indices: Array

    @classmethod
    def gather(
        cls, bags: Bags, labels: Array, weights: Array, levels: Sequence[Level] = ()
    ) -> LabelledBags:
        members = [rows for level in levels for rows in level.members]
        sizes = np.concatenate([bags.sizes, [len(rows) for rows in members]])
        rows = Bags.from_sizes(np.concatenate([np.arange(bags.n_instances), *members]), sizes)
        if levels:
            labels = np.concatenate([labels, *(level.labels for level in levels)])
        weights = np.pad(weights, (0, len(members)), constant_values=1)
        return cls(bags.instances, rows, labels, weights, np.arange(len(labels)))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: Array) -> LabelledBags:
        parts = (self.labels, self.weights, self.indices)
        return LabelledBags(self.instances, self.rows[chosen], *(part[chosen] for part in parts))

    def batches(self, size: int, *, first: int, seed: int) -> Iterator[LabelledBags]:
        """The bags with a known label, read into memory about `size` instances at a time.

        Each batch is a random sample, and the first has `first` bags or more. A batch holds
        each distinct instance once, which makes one-hot instances cheap.
        """
        order = self._shuffled(seed)
        # An instance counts once, however many levels hold it.
        n_instances = min(self.rows.sizes[order].sum(), len(self.instances))
        step = max(1, size * len(order) // max(n_instances, 1))
        for chosen in np.split(order, range(max(step, first), len(order), step)):
            if len(chosen):
                yield self[np.sort(chosen)]._loaded()

    def sample(self, count: int, *, seed: int) -> LabelledBags:
        """Up to `count` of the bags with a known label. No instance is read."""
        return self[np.sort(self._shuffled(seed)[:count])]

    def thinned(self, most: int, *, seed: int) -> LabelledBags:
        """With each larger bag cut down to `most` instances: its outliers, and random others.

        A rare witness, such as one call in an hour, is usually among its bag's outliers.
        """
        rng, n_outliers = np.random.default_rng(seed), most // _KEPT_AN_OUTLIER

        def cut(bag: Array) -> Array:
            order = bag[np.argsort(-_outlyingness(self.instances, bag, rng))]
            others = rng.choice(order[n_outliers:], most - n_outliers, replace=False)
            return np.sort(np.concatenate([order[:n_outliers], others]))

        kept = [bag if len(bag) <= most else cut(bag) for bag in self.rows]
        return replace(self, rows=Bags.from_sizes(np.concatenate(kept), [*map(len, kept)]))

    def with_instances(self, instances: Array, row_of: Array) -> LabelledBags:
        """The same bags over a matrix in which the present row `i` is `row_of[i]`."""
        rows = self.rows.with_instances(row_of[self.rows.instances])
        return replace(self, instances=instances, rows=rows)

    def _shuffled(self, seed: int) -> Array:
        tagged = np.flatnonzero(~np.isnan(self.labels).all(axis=1))
        return np.random.default_rng(seed).permutation(tagged)

    def _loaded(self) -> LabelledBags:
        used, place_of = np.unique(self.rows.instances, return_inverse=True)
        table = np.asarray(self.instances)
        table, row_of = distinct_rows(table if len(used) == len(table) else table[used])
        rows = self.rows.with_instances(row_of[place_of])
        return replace(self, instances=table, rows=rows, labels=self.labels.astype(float))


def _outlyingness(instances: Array, bag: Array, rng: np.random.Generator) -> Array:
    """Each member's squared distance to the nearest of a random few, in standard deviations."""
    chosen = rng.integers(len(bag), size=_REFERENCES)
    references = instances[bag[chosen]]
    centre, spreads = references.mean(axis=0), references.std(axis=0)
    scale = 1 / np.where(spreads > 0, spreads, spreads.max() or 1)
    references = (references - centre) * scale
    halves = np.einsum("ij,ij->i", references, references) / 2

    def of_block(rows: Array) -> Array:
        points = instances[rows]
        points -= centre
        points *= scale
        nearest = 2 * (halves - points @ references.T).min(axis=1)
        return (nearest + np.einsum("ij,ij->i", points, points))[:, None]

    return stacked(of_block, bag, 1)[:, 0]


def membership(rows: Bags, entries: Array, n_instances: int) -> csr_array:
    """(n_bags, n_instances), from bags of row numbers and a value for each of those numbers."""
    arrays = (entries.astype(np.float32), rows.instances, rows.offsets)
    return csr_array(arrays, shape=(len(rows), n_instances), copy=True)


def averaging(rows: Bags, n_instances: int) -> csr_array:
    """The `membership` matrix that takes each bag's mean."""
    return membership(rows, 1 / rows.sizes[rows.bag_of], n_instances)
