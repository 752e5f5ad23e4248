"""What the learners that see only whole bags share."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from bagwise.bags import Array, Bags
from bagwise.errors import BagwiseError
from bagwise.learners.base import BagLearner

Kept = TypeVar("Kept")

_SCORED_AT_ONCE = 2048  # bags


class WholeBagLearner(BagLearner):
    """A learner with no notion of an instance. It scores one as a bag that holds nothing else."""

    def _score_batch(self, bags: Bags) -> Array:
        raise NotImplementedError

    def _score_bags(self, bags: Bags) -> Array:
        starts = range(0, len(bags), _SCORED_AT_ONCE)
        return np.concatenate([self._score_batch(bags[at : at + _SCORED_AT_ONCE]) for at in starts])

    def _score_instances(self, bags: Bags) -> Array:
        return self._score_bags(Bags.singletons(bags.instances))

    def _reused(self, name: str, bags: Bags, key: Hashable, compute: Callable[[], Kept]) -> Kept:
        """`compute()`, or under `warm_start` its last result for these very bags and this key."""
        if not getattr(self, "warm_start", False):
            return compute()
        kept: dict[str, Any] = vars(self).setdefault("_kept", {})
        if name not in kept or kept[name][0] is not bags or kept[name][1] != key:
            kept.pop(name, None)  # frees the old result before the new one is made
            kept[name] = (bags, key, compute())
        return kept[name][2]


def signs_of(labels: Array) -> Array:
    """+1 for present, -1 for absent and 0 for unknown."""
    return np.nan_to_num(2 * labels - 1)


def refuse_above(limit: int, count: int, what: str, learner: BagLearner) -> None:
    if count > limit:
        raise BagwiseError(
            f"{type(learner).__name__} takes at most {limit:,} {what}, and was given {count:,}. "
            "Use Refiner or DMIML, whose cost grows only in proportion to the instances."
        )
