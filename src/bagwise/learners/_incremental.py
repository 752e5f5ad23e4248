"""What the learners that can take their data a batch at a time share."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bagwise.bags import Array, Bags, BagsLike, as_labels
from bagwise.learners._labelled_bags import LabelledBags
from bagwise.learners._labels import checked_weights, find_classes, is_missing, without_zero_weights
from bagwise.learners._replay import Replay
from bagwise.learners.base import BagLearner

SCORED_AT_ONCE = 8192  # instances; it bounds the memory that scoring takes


class IncrementalLearner(BagLearner):
    """A subclass implements `_learn`, which `fit` and `partial_fit` both call."""

    probabilistic = True

    def partial_fit(
        self,
        X: BagsLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from more bags, keeping what earlier calls and any `fit` have taught.

        Batches may come in any order, even sorted by class: a bounded sample of them is kept in
        memory, and the model is refitted on it when the tags' rates change. After `fit` or
        `load_model` there is no such sample, and batches should be shuffled.

        Args:
            X, y, sample_weight: as for `fit`. A batch with no known label changes nothing.
            classes: all the labels of a 1-D `y`. They are needed if the first batch lacks one.
        """
        values = as_labels(y)
        if not hasattr(self, "learnt_"):
            if is_missing(values).all():
                return self
            found = find_classes(values if classes is None or values.ndim == 2 else classes)
            X = self._begin_fit(X, y, found)
            n_tags = 1 if self.single_tag_ else len(found)
            self.learnt_, self.constant_scores_ = np.ones(n_tags, bool), np.zeros(n_tags)
            self.n_bags_seen_, self._replay = 0, Replay(n_tags)
        bags = self._checked(X)
        weights = checked_weights(sample_weight, len(bags))
        labels = without_zero_weights(self._encode(y, len(bags))[:, self.learnt_], weights)
        if not np.isnan(labels).all():
            self._learn_more(bags, labels, weights)
        return self

    def _learn_more(self, bags: Bags, labels: Array, weights: Array) -> None:
        replay = getattr(self, "_replay", None)
        if replay is None:
            return self._learn(LabelledBags.gather(bags, labels, weights), bags, None)
        is_first = not replay.n_seen
        replay.add(bags, labels, weights)
        has_drifted = not is_first and replay.has_drifted()
        if is_first or self._is_warming_up(replay) or (has_drifted and replay.has_grown()):
            sample = replay.take()
            self.n_bags_seen_ = 0
            if not is_first:
                bags, labels, weights = sample
        # A drifted batch too small for a refit waits in the sample, since an update would bias.
        if not (has_drifted and self.n_bags_seen_):
            self._learn(LabelledBags.gather(bags, labels, weights), bags, None)
        self.n_bags_seen_ = replay.n_seen
        return None

    def _is_warming_up(self, replay: Replay) -> bool:
        """Whether so few bags have been seen that a refit on all is better than an update."""
        return False

    def _fit_labelled(self, labelled: LabelledBags, bags: Bags, groups: Array | None) -> None:
        self.n_bags_seen_ = 0
        self.__dict__.pop("_replay", None)
        self._learn(labelled, bags, groups)

    def _learn(self, labelled: LabelledBags, bags: Bags, groups: Array | None) -> None:
        """Start afresh if `n_bags_seen_` is zero, and add the labelled bags to that count."""
        raise NotImplementedError

    def _store_parts(self, **parts: Any) -> None:
        """Store named tuples of arrays as plain attributes, which a model file can hold."""
        for prefix, part in parts.items():
            for name, value in part._asdict().items():
                setattr(self, f"{prefix}_{name}_", value)

    def _part[Part](self, prefix: str, kind: type[Part]) -> Part:
        return kind(*(getattr(self, f"{prefix}_{name}_") for name in vars(kind)["_fields"]))


def batch_size(bags: Bags, width: int, at_once: int, a_batch: int) -> int:
    """Instances to read at a time, if each takes `width` values: all, if they fit `at_once`."""
    return bags.n_instances if bags.n_instances * width <= at_once else a_batch // width + 1
