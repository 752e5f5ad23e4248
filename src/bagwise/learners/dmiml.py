"""DMIML: a linear noisy-or model for each tag, with a choice of penalties."""

import warnings
import zlib
from typing import Any, ClassVar, Literal

import numpy as np
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning

from bagwise.bags import Array, Bags
from bagwise.learners.base import BagLearner, estimator
from bagwise.settings import Count, NonNegative, Positive
from bagwise.solvers.linear import Frame, LinearProblem, distinct_rows
from bagwise.solvers.noisy_or import NoisyOr, given_present, hazard, log_odds
from bagwise.solvers.penalties import PENALTIES, Penalty


@estimator
class DMIML(BagLearner):
    """Yakhnenko and Honavar's discriminative multiple-instance multiple-label model.

    It minimises the summed noisy-or loss plus `alpha * penalty(coef_)`; intercepts are free.

    Args:
        penalty: `l2` is the sum of squares, and `trace` the sum of singular values.
        alpha: the paper's C.
        tol: stop when a step promises less than this share of the objective.
        max_iter: the most passes over the data.
        warm_start: begin from the last fit, as along a path of alphas.

    Attributes:
        coef_: (n_tags, n_features), zero for a tag that was not learnt.
        intercept_: (n_tags,).
    """

    penalty: Literal["none", "l1", "l2", "trace"] | None = "l2"
    alpha: NonNegative = 1.0
    tol: Positive = 1e-5
    max_iter: Count = 3000
    warm_start: bool = False

    variants: ClassVar[dict[str, dict[str, Any]]] = {
        name: {"penalty": name} for name in ("none", *PENALTIES)
    }
    probabilistic = True

    def _fit(self, bags: Bags, labels: Array) -> None:
        penalty, alpha = self._penalty()
        frame, features, row_of = self._prepared(bags.instances, penalty.isotropic)
        members = csr_array((np.ones(len(row_of)), row_of, bags.offsets))
        problem = LinearProblem(features, frame.spreads, NoisyOr(members, labels), penalty, alpha)
        model, self.n_iter_ = problem.solve(
            self._start(frame), tol=self.tol, max_iter=self.max_iter
        )
        if self.n_iter_ == self.max_iter:
            message = f"DMIML did not converge in {self.max_iter} passes. Raise max_iter or alpha."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        self.coef_ = np.zeros((len(self.learnt_), bags.n_features))
        self.intercept_ = self.constant_scores_.copy()
        self.coef_[self.learnt_], self.intercept_[self.learnt_] = frame.weights(model)

    def _score_instances(self, bags: Bags) -> Array:
        return bags.instances @ self.coef_[self.learnt_].T + self.intercept_[self.learnt_]

    def _score_bags(self, bags: Bags) -> Array:
        return log_odds(bags.sum(hazard(self._score_instances(bags))))

    def _given_present(self, bags: Bags, scores: Array, present: Array) -> Array:
        return given_present(bags, scores, present)

    def _penalty(self) -> tuple[Penalty, float]:
        if self.penalty in PENALTIES and self.alpha > 0:
            return PENALTIES[self.penalty], self.alpha
        return PENALTIES["l2"], 0.0

    def _start(self, frame: Frame) -> Array | None:
        shape = (len(self.learnt_), self.n_features_in_)
        if not self.warm_start or np.shape(getattr(self, "coef_", None)) != shape:
            return None
        return frame.model(self.coef_[self.learnt_], self.intercept_[self.learnt_])

    def _prepared(self, instances: Array, rotate: bool) -> tuple[Frame, Array, Array]:
        """The frame, the distinct instances in it, and which of them each instance is."""
        instances = np.ascontiguousarray(instances)
        key = (zlib.crc32(instances.data), instances.shape, rotate)
        if key not in getattr(self, "_kept", {}):
            first, row_of = distinct_rows(instances)
            distinct = instances[first]
            frame = Frame.of(distinct, rotate=rotate)
            self._kept = {key: (frame, frame.features(distinct), row_of)}
        return self._kept[key] if self.warm_start else self.__dict__.pop("_kept")[key]
