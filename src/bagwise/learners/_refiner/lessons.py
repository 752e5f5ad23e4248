"""The tags of a batch of wholes as the parts learn from them, with folds to tune on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import logit

from bagwise.bags import Array, Bags, has_both_classes
from bagwise.solvers.noisy_or import hazard

FOLDS = 3
_KINSHIP_POWER = 1.5  # weights go together more closely than noisy labels do
_KINSHIP_DOUBT = 20  # the number of families at which the tags' correlations count by half


@dataclass(frozen=True, eq=False)
class Lessons:
    """Labels (n_wholes, n_tags), and each whole's family, which no fold splits."""

    labels: Array
    families: Array

    def folds(self, count: int) -> list[Array]:
        """Masks of the wholes to hold out in turn. Families are dealt out as they first appear."""
        _, firsts, family_of = np.unique(self.families, return_index=True, return_inverse=True)
        fold_of = np.argsort(np.argsort(firsts))[family_of] % count
        return [fold_of == fold for fold in range(min(count, len(firsts)))]

    @cached_property
    def rates(self) -> Array:
        """Each tag's share of the wholes on which it is known, kept away from 0 and 1."""
        return (np.nansum(self.labels, axis=0) + 0.5) / ((~np.isnan(self.labels)).sum(axis=0) + 1)

    @cached_property
    def testable(self) -> Array:
        """The labels, but unknown where the other folds lack a class and so cannot teach a tag."""
        labels = self.labels.copy()
        for held in self.folds(FOLDS):
            labels[np.ix_(held, ~has_both_classes(self.labels[~held]))] = np.nan
        return labels

    @cached_property
    def evidence(self) -> int:
        """How many labels there are of each tag's rarer class, over all tags."""
        return int(np.minimum((self.labels == 1).sum(axis=0), (self.labels == 0).sum(axis=0)).sum())

    def relative_loss(self, scores: Array, held: Array) -> float:
        """The log-loss of the `held` wholes' log-odds, over that of guessing each tag's rate."""
        labels = self.testable[held]
        own, guessed = (
            np.nansum(hazard(s) - labels * s) for s in (scores[held], logit(self.rates))
        )
        return own / guessed if guessed else 1.0


def surprises(labels: Array, rates: Array) -> Array:
    """The labels less their rates, in standard deviations; zero where unknown."""
    return np.nan_to_num(labels - rates) / np.sqrt(rates * (1 - rates))


def kinship(lessons: Lessons, sizes: Array) -> tuple[Array, Array]:
    """The principal axes of the tags' correlations: variances of mean one, and directions.

    Large wholes have more of every tag, which makes no two of them kin.
    """
    columns, growth = surprises(lessons.labels, lessons.rates), np.log(sizes) - np.log(sizes).mean()
    columns -= np.outer(growth, growth @ columns) / (growth @ growth + 1e-9)
    columns *= has_both_classes(lessons.labels) / np.maximum(np.linalg.norm(columns, axis=0), 1e-9)
    correlations = columns.T @ columns
    np.fill_diagonal(correlations, 1)
    variances, axes = np.linalg.eigh(correlations)
    doubt = _KINSHIP_DOUBT / (_KINSHIP_DOUBT + len(np.unique(lessons.families)))
    variances = ((1 - doubt) * np.maximum(variances, 0) + doubt + 0.05) ** _KINSHIP_POWER
    return variances / variances.mean(), axes


def find_families(rows: Bags, bags: Bags, groups: Array | None) -> Array:
    """Number the wholes (`rows`) alike where they share a group, or any part of a bag.

    Tuning needs a few families, and gives up first the groups and then the nesting to have them.
    """
    group_of = [] if groups is None else [np.unique(groups, return_inverse=True)[1]]
    for ties in (*group_of, np.arange(len(bags))):
        size = len(rows) + len(bags)
        starts = np.pad(rows.offsets, (0, len(bags)), mode="edge")
        ends = len(rows) + ties[bags.bag_of[rows.instances]]
        graph = csr_array((np.ones(len(ends)), ends, starts), shape=(size, size))
        families = connected_components(graph, directed=False)[1][: len(rows)]
        if len(np.unique(families)) >= FOLDS:
            return families
    return np.arange(len(rows))
