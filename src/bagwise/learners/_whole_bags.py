"""What the learners that see only whole bags share."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np

from bagwise.bags import Array, Bags
from bagwise.learners.base import BagLearner

_SCORED_AT_ONCE = 2048  # instances; it bounds the kernel held while scoring


class WholeBagLearner(BagLearner):
    """A learner with no notion of an instance. By default, it scores one as a bag of one."""

    def _score_batch(self, bags: Bags) -> Array:
        raise NotImplementedError

    def _score_bags(self, bags: Bags) -> Array:
        return np.concatenate([self._score_batch(batch) for batch in batches(bags)])

    def _score_instances(self, bags: Bags) -> Array:
        return self._score_bags(Bags.singletons(bags.instances))

    def _reused[Kept](
        self, name: str, bags: Bags, key: Hashable, compute: Callable[[], Kept]
    ) -> Kept:
        """`compute()`, or under `warm_start` its last result for these very bags and this key."""
        if not getattr(self, "warm_start", False):
            return compute()
        kept: dict[str, Any] = self.__dict__.setdefault("_kept", {})
        if name not in kept or kept[name][0] is not bags or kept[name][1] != key:
            kept.pop(name, None)  # frees the old result before the new one is made
            kept[name] = (bags, key, compute())
        return kept[name][2]


def batches(bags: Bags) -> Iterator[Bags]:
    return (batch for _, batch in bags.runs(_SCORED_AT_ONCE))
