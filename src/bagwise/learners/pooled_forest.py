"""A random forest on pooled bags: the rival that ignores the multiple-instance structure."""

import numpy as np
from scipy.special import logit

from bagwise.bags import Array, Bags
from bagwise.jit import compiled
from bagwise.learners._whole_bags import WholeBagLearner, refuse_above
from bagwise.learners.base import estimator
from bagwise.settings import Count, Seed
from bagwise.solvers.forest import Forest, average, grow_forest

MAX_BAGS = 100_000


@estimator
class PooledForest(WholeBagLearner):
    """One random forest for all tags, on each bag's minimum, mean and maximum of every feature.

    An instance is scored as a bag that holds nothing else. Features need no scaling.

    Args:
        n_estimators: the number of trees.
    """

    n_estimators: Count = 300
    random_state: Seed = 0

    scaling = "none"
    probabilistic = True

    def _fit(self, bags: Bags, labels: Array) -> None:
        refuse_above(MAX_BAGS, len(bags), "bags", self)
        (
            self.roots_,
            self.features_,
            self.thresholds_,
            self.links_,
            self.members_,
            self.shares_,
        ) = grow_forest(pooled(bags), labels, self.n_estimators, self.random_state)
        self.present_, self.unknown_ = labels == 1, np.isnan(labels)

    def _score_batch(self, bags: Bags) -> Array:
        forest = Forest(
            self.roots_, self.features_, self.thresholds_, self.links_, self.members_, self.shares_
        )
        votes = average(forest, pooled(bags), np.hstack([self.present_, self.unknown_]))
        present, unknown = np.hsplit(votes, 2)
        # One more tree, which votes each tag's frequency, keeps the log-odds finite.
        frequency = self.present_.sum(axis=0) / (~self.unknown_).sum(axis=0)
        extra = 1 / len(self.roots_)
        return logit((present + extra * frequency) / (1 - unknown + extra))


def pooled(bags: Bags) -> Array:
    """(n_bags, 3 * n_features) in single precision, which hides the order of a bag's sum."""
    pools = np.empty((len(bags), 3, bags.n_features), np.float32)
    _pool(bags.instances, bags.offsets, pools)
    return pools.reshape(len(bags), -1)


@compiled
def _pool(instances: Array, offsets: Array, pools: Array) -> None:
    for bag in range(len(pools)):
        rows, sums = instances[offsets[bag] : offsets[bag + 1]], np.zeros(instances.shape[1])
        lowest, highest = pools[bag, 0], pools[bag, 2]
        lowest[:], highest[:] = np.inf, -np.inf
        for row in rows:
            for at, value in enumerate(row):
                sums[at] += value
                lowest[at], highest[at] = min(lowest[at], value), max(highest[at], value)
        for at, total in enumerate(sums):
            pools[bag, 1, at] = total / len(rows)
