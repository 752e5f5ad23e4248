"""MIMLBoost (Zhou and Zhang 2006): boosting over one binary bag for each bag and tag."""

import numpy as np
from scipy.optimize import brentq

from bagwise.bags import Array, Bags
from bagwise.jit import vectorised
from bagwise.learners._kernel import bag_signs
from bagwise.learners.base import BagLearner, estimator
from bagwise.settings import Count
from bagwise.solvers.binning import binned

MAX_INSTANCES = 200_000
_BINS = 32
_MAX_VOTE = 10.0  # the vote of a round that gets no bag wrong, which would be infinite


@estimator
class MIMLBoost(BagLearner):
    """Boosted instance classifiers. Each round's is a decision stump for every tag.

    An instance scores the rounds' weighted votes, and a bag the mean of its instances. Features
    need no scaling.

    Args:
        n_rounds: the most rounds of boosting.
    """

    n_rounds: Count = 200

    scaling = "none"

    def _fit(self, bags: Bags, labels: Array) -> None:
        self._refuse_above(MAX_INSTANCES, bags.n_instances, "instances")
        codes, edges = binned(bags.instances, _BINS)
        entries = _above_lowest_bin(codes, bags.bag_of.astype(np.uint32))
        signs = np.ascontiguousarray(bag_signs(labels).T)
        weights, rounds = np.abs(signs), []
        for _ in range(self.n_rounds):
            pulls = weights * signs / weights.sum()
            features, cuts, sides = _best_stumps(
                *entries,
                np.ascontiguousarray(pulls / bags.sizes[:, None]),
                pulls.sum(axis=0),
            )
            share_above = _share_above(codes, bags.offsets, features, cuts)
            margins = signs * sides * (2 * share_above - 1)  # 1 - 2 e, for an error rate e
            vote = best_vote(weights, margins)
            thresholds = np.where(cuts < 0, np.finfo(float).min, edges[features, cuts])
            rounds.append((features, thresholds, vote * sides))
            if vote == 0 or (margins >= 0).all():
                break
            weights *= np.exp(-vote * margins)
            weights /= weights.max()
        self.features_, self.thresholds_, self.votes_ = map(np.array, zip(*rounds, strict=True))

    def _score_instances(self, bags: Bags) -> Array:
        scores = np.zeros((bags.n_instances, self.votes_.shape[1]))
        for features, thresholds, votes in zip(
            self.features_, self.thresholds_, self.votes_, strict=True
        ):
            scores += np.where(bags.instances[:, features] > thresholds, votes, -votes)
        return scores

    def _score_bags(self, bags: Bags) -> Array:
        return bags.mean(self._score_instances(bags))


def _above_lowest_bin(codes: Array, bag_of: Array) -> tuple[Array, Array, Array]:
    """Feature by feature, the bags and codes of such values: a sparse feature then costs little."""
    starts = np.append(0, np.count_nonzero(codes, axis=1).cumsum())
    return starts, np.concatenate([bag_of[row > 0] for row in codes]), codes[codes > 0]


def best_vote(weights: Array, margins: Array) -> float:
    """The `c` from 0 to `_MAX_VOTE` that minimises `sum(weights * exp(-c * margins))`."""
    pulls = weights * margins

    def descent(vote: float) -> float:
        return np.vdot(pulls, np.exp(-vote * margins))

    if descent(0) <= 1e-12 * weights.sum():
        return 0.0
    if descent(1) <= 0:
        return brentq(descent, 0, 1)
    return _MAX_VOTE if descent(_MAX_VOTE) >= 0 else brentq(descent, 1, _MAX_VOTE)


@vectorised
def _best_stumps(
    starts: Array, owners: Array, codes: Array, pulls: Array, totals: Array
) -> tuple[Array, Array, Array]:
    """For each tag, the stump of least weighted error: it says `side` above bin `cut`.

    `pulls` is the signed weight of one instance of each bag, and `totals` their sum over all
    instances. A cut of -1 is the stump that says the same everywhere.
    """
    n_tags = len(totals)
    features, cuts, best = np.zeros(n_tags, np.int64), np.full(n_tags, -1), totals.copy()
    histogram, above = np.empty((_BINS, n_tags)), np.empty(n_tags)
    for feature in range(len(starts) - 1):
        histogram[:], above[:], highest = 0, 0, 0
        for entry in range(np.uint64(starts[feature]), np.uint64(starts[feature + 1])):
            code, owner = codes[entry], owners[entry]
            highest = max(highest, code)
            for tag in range(n_tags):
                histogram[code, tag] += pulls[owner, tag]
        for code in range(highest, 0, -1):
            for tag in range(n_tags):
                above[tag] += histogram[code, tag]
                edge = 2 * above[tag] - totals[tag]
                if abs(edge) > abs(best[tag]) + 1e-13:  # a tie goes to the first, not to rounding
                    features[tag], cuts[tag], best[tag] = feature, code - 1, edge
    return features, cuts, np.where(best > 0, 1.0, -1.0)


@vectorised
def _share_above(codes: Array, offsets: Array, features: Array, cuts: Array) -> Array:
    shares = np.empty((len(offsets) - 1, len(cuts)))
    for tag, cut in enumerate(cuts):
        row = codes[features[tag]]
        for bag in range(len(shares)):
            count = 0
            for at in range(np.uint64(offsets[bag]), np.uint64(offsets[bag + 1])):
                count += row[at] > cut
            shares[bag, tag] = count / (offsets[bag + 1] - offsets[bag])
    return shares
