"""A random forest on pooled bags: the rival that ignores the multiple-instance structure."""

import numpy as np
from scipy.special import logit

from bagwise.bags import Array, Bags
from bagwise.learners._whole_bags import WholeBagLearner
from bagwise.learners.base import estimator
from bagwise.settings import Count, Seed
from bagwise.solvers.forest import Forest, average, grow_forest
from bagwise.solvers.pooling import pooled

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
        self._refuse_above(MAX_BAGS, len(bags), "bags")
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
