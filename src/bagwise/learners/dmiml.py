"""DMIML: a linear noisy-or model for each tag, with a choice of penalties."""

import warnings
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bagwise.bags import Array, Bags
from bagwise.learners._incremental import SCORED_AT_ONCE, IncrementalLearner, batch_size
from bagwise.learners._wholes import Wholes
from bagwise.learners.base import estimator
from bagwise.settings import Count, NonNegative, Positive
from bagwise.solvers.frame import Frame
from bagwise.solvers.linear import Batch, LinearProblem, Losses
from bagwise.solvers.memory import Memory
from bagwise.solvers.noisy_or import NoisyOr, given_present, hazard, log_odds
from bagwise.solvers.penalties import PENALTIES, Penalty

# Counted as instances times (features + tags).
_VALUES_AT_ONCE, _VALUES_A_BATCH = 50_000_000, 10_000_000
_BATCH_TOL = 1e-3
_AMPLE = 200_000  # instances; with more, one pass over them is enough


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
        batches = partial(wholes.batches, size, first=1, seed=0)
        if not self.n_bags_seen_ and size < bags.n_instances <= _AMPLE:
            self._fit_rereading(batches)
            self.n_bags_seen_ = sum(map(len, batches()))
            return
        for batch in batches():
            (self._update if self.n_bags_seen_ else self._fit_at_once)(batch)
            self.n_bags_seen_ += len(batch)

    def _fit_at_once(self, batch: Wholes) -> None:
        frame, features = self._framed(batch.instances)
        loss = _as_loss(batch, features)
        self._solve(lambda: [loss], frame, self._first_model(frame, loss), self.tol)

    def _fit_rereading(self, batches: Callable[[], Iterator[Wholes]]) -> None:
        """The same optimum, with every pass reading the batches anew."""
        frame = self._framed(next(batches()).instances)[0]

        def losses() -> Iterator[Batch]:
            return (_as_loss(batch, frame.features(batch.instances)) for batch in batches())

        self._solve(losses, frame, self._first_model(frame, next(losses())), self.tol)

    def _update(self, batch: Wholes) -> None:
        """What one of many batches leaves undone is remembered, and the next one makes it up."""
        frame, share = self._kept("frame", Frame), len(batch) / (self.n_bags_seen_ + len(batch))
        memory = self._kept("memory", Memory).faded(share)
        loss = _as_loss(batch, frame.features(batch.instances))
        self._solve(lambda: [loss, memory], frame, memory.model, max(self.tol, _BATCH_TOL))

    def _penalised(self) -> tuple[Penalty, float]:
        if self.penalty in PENALTIES and self.alpha > 0:
            return PENALTIES[self.penalty], self.alpha
        return PENALTIES["l2"], 0.0

    def _solve(self, losses: Losses, frame: Frame, start: Array, tol: float) -> None:
        problem = LinearProblem(losses, frame.spreads, *self._penalised())
        model, self.n_iter_ = problem.solve(start, tol=tol, max_iter=self.max_iter)
        if self.n_iter_ == self.max_iter:
            message = f"DMIML did not converge in {self.max_iter} passes. Raise max_iter or alpha."
            warnings.warn(message, ConvergenceWarning, stacklevel=7)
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

    def _first_model(self, frame: Frame, loss: Batch) -> Array:
        shape = (len(self.learnt_), self.n_features_in_)
        if not self.warm_start or np.shape(getattr(self, "coef_", ())) != shape:
            return loss.blank_model()
        return frame.model(self.coef_[self.learnt_], self.intercept_[self.learnt_])

    def _framed(self, instances: Array) -> tuple[Frame, Array]:
        """The frame and the instances in it. A warm start reuses them for the same instances."""
        rotate = self._penalised()[0].isotropic
        key = self.warm_start and (zlib.crc32(instances.tobytes()), instances.shape, rotate)
        last = self.__dict__.pop("_last_framed", {})
        if key not in last:
            frame = Frame.of(instances, rotate=rotate)
            last = {key: (frame, frame.features(instances))}
        if self.warm_start:
            self._last_framed = last
        return last[key]


def _as_loss(batch: Wholes, features: Array) -> Batch:
    return Batch(features, NoisyOr(batch.members(np.ones(len(batch))), batch.labels))
