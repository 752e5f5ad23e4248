"""What the learners that can take their data a batch at a time share."""

from collections.abc import Sequence
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bagwise.bags import Array, Bags, BagsLike, Level, as_bags
from bagwise.learners._labels import find_classes
from bagwise.learners._wholes import Wholes
from bagwise.learners.base import BagLearner

Part = TypeVar("Part")

SCORED_AT_ONCE = 8192  # instances; it bounds the memory that scoring takes


class IncrementalLearner(BagLearner):
    """A subclass implements `_learn`, which `fit` and `partial_fit` both call."""

    probabilistic = True

    def partial_fit(self, bags: BagsLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn from more bags, keeping what earlier calls and any `fit` have taught.

        A tag need not occur in the first call. `classes` are the two labels of a 1-D `y`, and are
        needed only if the first call lacks one of them.
        """
        if not hasattr(self, "learnt_"):
            self._check_settings()
            bags = as_bags(bags)
            n_tags = np.shape(y)[1] if np.ndim(y) == 2 else 1
            self.single_tag_ = np.ndim(y) == 1
            self.classes_ = np.tile([0, 1], (n_tags, 1))
            if self.single_tag_:
                self.classes_ = find_classes(y if classes is None else classes)
            self.n_features_in_, self.n_bags_seen_ = bags.n_features, 0
            self.learnt_, self.constant_scores_ = np.ones(n_tags, bool), np.zeros(n_tags)
        bags = self._checked(bags)
        labels = self._encode(y, len(bags))[:, self.learnt_]
        self._learn_more(bags, labels)
        return self

    def _learn_more(self, bags: Bags, labels: Array) -> None:
        self._learn(Wholes.gather(bags, labels, ()), bags, None)

    def _fit_levels(
        self, bags: Bags, labels: Array, levels: Sequence[Level], groups: Array | None
    ) -> None:
        self.n_bags_seen_ = 0
        self._learn(Wholes.gather(bags, labels, levels), bags, groups)

    def _learn(self, wholes: Wholes, bags: Bags, groups: Array | None) -> None:
        """Start afresh if `n_bags_seen_` is zero, and add the wholes to that count."""
        raise NotImplementedError

    def _keep(self, **parts: Any) -> None:
        """Store named tuples of arrays as plain attributes, which a model file can hold."""
        for prefix, part in parts.items():
            for name, value in part._asdict().items():
                setattr(self, f"{prefix}_{name}_", value)

    def _kept(self, prefix: str, kind: type[Part]) -> Part:
        return kind(*(getattr(self, f"{prefix}_{name}_") for name in vars(kind)["_fields"]))


def batch_size(bags: Bags, width: int, at_once: int, a_batch: int) -> int:
    """Instances to read at a time, if each takes `width` values: all, if they fit `at_once`."""
    return bags.n_instances if bags.n_instances * width <= at_once else a_batch // width + 1
