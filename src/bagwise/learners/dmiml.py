"""DMIML: a linear noisy-or model for each tag, with a choice of penalties."""

import warnings
import zlib
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bagwise.bags import Array, Bags
from bagwise.learners._incremental import SCORED_AT_ONCE, IncrementalLearner, batch_size
from bagwise.learners._wholes import Wholes
from bagwise.learners.base import estimator
from bagwise.settings import Count, NonNegative, Positive
from bagwise.solvers.frame import Frame
from bagwise.solvers.linear import LinearProblem
from bagwise.solvers.memory import Memory
from bagwise.solvers.noisy_or import NoisyOr, given_present, hazard, log_odds
from bagwise.solvers.penalties import PENALTIES

# Counted as instances times (features + tags).
_VALUES_AT_ONCE, _VALUES_A_BATCH = 50_000_000, 10_000_000
_BATCH_TOL = 1e-3
_AMPLE, _MOST_EPOCHS = 2_000_000, 10  # instances; passes


@estimator
class DMIML(IncrementalLearner):
    """Yakhnenko and Honavar's discriminative multiple-instance multiple-label model.

    It minimises the summed noisy-or loss plus `alpha * penalty(coef_)`; intercepts are free.

    Args:
        penalty: `l2` is the sum of squares, and `trace` the sum of singular values.
        alpha: the paper's C.
        tol: stop when a step promises less than this share of the objective.
        max_iter: the most passes over the data.
        warm_start: begin from the last fit, as along a path of alphas.
        batch_size: instances to read at a time. By default all, unless they are too many.

    Attributes:
        coef_: (n_tags, n_features), zero for a tag that was not learnt.
        intercept_: (n_tags,).
    """

    penalty: Literal["none", "l1", "l2", "trace"] | None = "l2"
    alpha: NonNegative = 1.0
    tol: Positive = 1e-5
    max_iter: Count = 3000
    warm_start: bool = False
    batch_size: Count | None = None

    variants: ClassVar[dict[str, dict[str, Any]]] = {
        name: {"penalty": name} for name in ("none", *PENALTIES)
    }

    def _learn(self, wholes: Wholes, bags: Bags, groups: Array | None) -> None:
        width = bags.n_features + wholes.labels.shape[1]
        size = self.batch_size or batch_size(bags, width, _VALUES_AT_ONCE, _VALUES_A_BATCH)
        # One pass is enough only where the data are ample. Later ones replace what it taught.
        is_streamed = size < bags.n_instances and not self.n_bags_seen_
        for epoch in range(min(_AMPLE // bags.n_instances + 1, _MOST_EPOCHS) if is_streamed else 1):
            for batch in wholes.batches(size, first=1, seed=epoch):
                memory = self._kept("memory", Memory) if self.n_bags_seen_ else None
                self.n_bags_seen_ += 0 if epoch else len(batch)
                if memory:
                    memory = memory.faded(len(batch) / self.n_bags_seen_, replaced=epoch > 0)
                self._step(batch, memory)

    def _step(self, batch: Wholes, memory: Memory | None) -> None:
        penalty, alpha = PENALTIES["l2"], 0.0
        if self.penalty in PENALTIES and self.alpha > 0:
            penalty, alpha = PENALTIES[self.penalty], self.alpha
        if memory is None:
            frame, features = self._framed(batch.instances, penalty.isotropic)
            start, tol = self._warm_model(frame), self.tol
        else:
            # What one of many batches leaves undone is remembered, and the next one makes it up.
            frame, start, tol = self._kept("frame", Frame), memory.model, max(self.tol, _BATCH_TOL)
            features = frame.features(batch.instances)
        loss = NoisyOr(batch.members(np.ones(len(batch))), batch.labels)
        problem = LinearProblem(features, frame.spreads, loss, penalty, alpha, memory)
        model, self.n_iter_ = problem.solve(start, tol=tol, max_iter=self.max_iter)
        if self.n_iter_ == self.max_iter:
            message = f"DMIML did not converge in {self.max_iter} passes. Raise max_iter or alpha."
            warnings.warn(message, ConvergenceWarning, stacklevel=6)
        self._keep(frame=frame, memory=problem.remembered(model))
        self.coef_ = np.zeros((len(self.learnt_), self.n_features_in_))
        self.intercept_ = self.constant_scores_.copy()
        self.coef_[self.learnt_], self.intercept_[self.learnt_] = frame.weights(model)

    def _score_instances(self, bags: Bags) -> Array:
        return bags.instances @ self.coef_[self.learnt_].T + self.intercept_[self.learnt_]

    def _score_bags(self, bags: Bags) -> Array:
        hazards = [
            run.sum(hazard(self._score_instances(run))) for _, run in bags.runs(SCORED_AT_ONCE)
        ]
        return log_odds(np.concatenate(hazards))

    def _given_present(self, bags: Bags, scores: Array, present: Array) -> Array:
        return np.where(present[bags.bag_of], given_present(bags, scores), scores)

    def _warm_model(self, frame: Frame) -> Array | None:
        shape = (len(self.learnt_), self.n_features_in_)
        if not self.warm_start or np.shape(getattr(self, "coef_", ())) != shape:
            return None
        return frame.model(self.coef_[self.learnt_], self.intercept_[self.learnt_])

    def _framed(self, instances: Array, rotate: bool) -> tuple[Frame, Array]:
        """The frame and the instances in it. A warm start reuses them for the same instances."""
        key = self.warm_start and (zlib.crc32(instances.tobytes()), instances.shape, rotate)
        last = self.__dict__.pop("_last_framed", {})
        if key not in last:
            frame = Frame.of(instances, rotate=rotate)
            last = {key: (frame, frame.features(instances))}
        if self.warm_start:
            self._last_framed = last
        return last[key]
