"""Everything that is tagged, at whatever level, as one table of wholes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from bagwise.bags import Array, Bags, Level

FOLDS = 3


@dataclass(frozen=True, eq=False)
class Wholes:
    """Sets of instances that may overlap, each with at least one known label.

    Attributes:
        rows: each whole's instances, as bags of row numbers.
        labels: (n_wholes, n_tags): 1 present, 0 absent, NaN unknown.
        families: (n_wholes,) numbers. Wholes that share an instance or a group share one.
    """

    rows: Bags
    labels: Array
    families: Array

    @classmethod
    def gather(
        cls, bags: Bags, labels: Array, levels: Sequence[Level], groups: Array | None
    ) -> "Wholes":
        members = [rows for level in levels for rows in level.members]
        sizes = np.concatenate([bags.sizes, [len(rows) for rows in members]])
        rows = Bags.from_sizes(np.concatenate([np.arange(bags.n_instances), *members]), sizes)
        labels = np.concatenate([labels, *(level.labels for level in levels)])
        known = ~np.isnan(labels).all(axis=1)
        if not known.all():
            rows, labels = rows[known], labels[known]
        # Tuning needs a few families, and gives up first the groups, then the nesting, for them.
        group_of = (
            [] if groups is None else [np.unique(groups, return_inverse=True)[1][bags.bag_of]]
        )
        for ties in (*group_of, bags.bag_of):
            families = _families(rows, ties)
            if families.max() + 1 >= FOLDS:
                return cls(rows, labels, families)
        return cls(rows, labels, np.arange(len(rows)))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: Array) -> "Wholes":
        return Wholes(self.rows[chosen], self.labels[chosen], self.families[chosen])

    def renumbered(self, row_of: Array) -> "Wholes":
        """The same wholes, for a table in which instance `i` has the row `row_of[i]`."""
        rows = self.rows.with_instances(row_of[self.rows.instances])
        return Wholes(rows, self.labels, self.families)

    def shuffled(self, rng: np.random.Generator) -> "Wholes":
        """In an order, and with family numbers, that depend only on the rows and the seed."""
        draws = rng.integers(1 << 40, size=self.rows.instances.max() + 1)
        keys = self.rows.sum(draws[self.rows.instances]) % (1 << 40)
        order = np.argsort(keys, kind="stable")
        _, firsts, family_of = np.unique(
            self.families[order], return_index=True, return_inverse=True
        )
        return Wholes(
            self.rows[order], self.labels[order], np.argsort(np.argsort(firsts))[family_of]
        )

    def folds(self, count: int) -> list[Array]:
        """Masks of the wholes to hold out in turn."""
        return [
            self.families % count == fold for fold in range(min(count, self.families.max() + 1))
        ]

    @cached_property
    def rates(self) -> Array:
        """Each tag's share of the wholes on which it is known, kept away from 0 and 1."""
        return (np.nansum(self.labels, axis=0) + 0.5) / ((~np.isnan(self.labels)).sum(axis=0) + 1)

    @cached_property
    def surprises(self) -> Array:
        """The labels less their rates, in standard deviations; zero where unknown."""
        return np.nan_to_num(self.labels - self.rates) / np.sqrt(self.rates * (1 - self.rates))

    @cached_property
    def testable(self) -> Array:
        """The labels, but unknown where the other folds lack that class and so cannot learn it."""
        labels = self.labels.copy()
        for held in self.folds(FOLDS):
            taught = (self.labels[~held] == 1).any(axis=0) & (self.labels[~held] == 0).any(axis=0)
            labels[np.ix_(held, ~taught)] = np.nan
        return labels

    def kinship(self) -> tuple[Array, Array]:
        """The principal axes of the tags' correlations: variances of mean one, and directions."""
        lengths = np.maximum(np.linalg.norm(self.surprises, axis=0), 1e-9)
        variances, axes = np.linalg.eigh((self.surprises / lengths).T @ (self.surprises / lengths))
        return 0.95 * variances + 0.05, axes


def _families(rows: Bags, ties: Array) -> Array:
    """Connect the wholes whose instances have a tie in common."""
    size = len(rows) + ties.max() + 1
    starts = np.pad(rows.offsets, (0, size - len(rows)), mode="edge")
    edges = (np.ones(rows.n_instances, bool), len(rows) + ties[rows.instances], starts)
    components = connected_components(csr_array(edges, shape=(size, size)), directed=False)[1]
    return np.unique(components[: len(rows)], return_inverse=True)[1]
