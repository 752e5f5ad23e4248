"""MILES (Chen, Bi and Wang 2006): a sparse classifier on bags' similarities to instances."""

from typing import Any, ClassVar, Literal

import numpy as np

from bagwise.bags import Array, Bags
from bagwise.learners._kernel import Kernel, KernelLearner, bag_signs
from bagwise.learners.base import estimator
from bagwise.settings import Fraction, Gamma, Positive
from bagwise.solvers.kernels import row_blocks
from bagwise.solvers.lp import solve_l1_svm
from bagwise.solvers.pooling import bag_maxima


@estimator
class MILES(KernelLearner):
    """A 1-norm SVM on each bag's greatest similarity to every training instance.

    For each tag it minimises `|w|_1 + C * (mu * sum(hinge of positive bags) + (1 - mu) * sum(hinge
    of negative bags))`, exactly, as a linear program.

    Args:
        C: the cost of margin violations.
        mu: the positive bags' share of that cost.
        gamma: the kernel is `exp(-gamma |a - b|^2)`. "scale" is 1 / (n_features * variance).
        kernel: "rbf", or a function of two instance matrices, such as a `SharedGram`.
        instance_rule: `paper` shares a bag's score among the instances nearest to the chosen
            prototypes. Its bias was learnt on whole bags, so it puts nearly all lone instances in
            one class. `calibrated` scores each instance alone, against the threshold that best
            separates the instances of positive and negative training bags.
        calibrate: fit Platt scaling on held-out halves. Only the probabilities depend on it.

    Attributes:
        support_vectors_: (n_support, n_features) the training instances that some tag uses.
        dual_coef_: (n_support, n_learnt) their signed weights.
        intercept_: (n_learnt,).
        gamma_: the value of `gamma` that was used.
        threshold_: (n_learnt,) that of the `calibrated` rule.

    References:
        Chen, Bi and Wang, "MILES: Multiple-instance learning via embedded instance selection",
        IEEE TPAMI 2006.

    Example:
        >>> import numpy as np, bagwise
        >>> X, y = np.random.default_rng(0).normal(size=(40, 4, 2)), np.arange(40) % 2
        >>> X[y == 1, 2] += 6  # the third instance of each positive bag is its witness
        >>> bagwise.MILES().fit(X, y).predict(X[:4]).tolist()
        [0, 1, 0, 1]
    """

    C: Positive = 10.0
    mu: Fraction = 0.5
    gamma: Gamma = "scale"
    kernel: Kernel = "rbf"
    instance_rule: Literal["calibrated", "paper"] = "calibrated"
    calibrate: bool = True

    variants: ClassVar[dict[str, dict[str, Any]]] = {
        "calibrated": {"instance_rule": "calibrated"},
        "paper": {"instance_rule": "paper"},
    }

    def _fit_weighted(self, bags: Bags, labels: Array, weights: Array) -> None:
        self._choose_kernel(bags.instances)
        embedded = self._embed(bags, bags.instances, np.float32)
        tag_signs = bag_signs(labels)
        fits = [solve_l1_svm(embedded, signs, self._costs(signs) * weights) for signs in tag_signs]
        self._keep(bags.instances, [fit.weights for fit in fits], [fit.bias for fit in fits])
        alone = super()._score_instances(bags)
        self.threshold_ = np.array(
            list(map(_best_cut, alone.T, tag_signs[:, bags.bag_of], strict=True))
        )

    def _costs(self, signs: Array) -> Array:
        """Each bag's cost of a violation, given +1 for present, -1 for absent and 0 for unknown."""
        return self.C * np.where(signs > 0, self.mu, 1 - self.mu) * np.abs(signs)

    def _embed(self, bags: Bags, prototypes: Array, dtype: type = np.float64) -> Array:
        embedded: Array = np.empty((len(bags), len(prototypes)), dtype)
        for block in row_blocks(len(prototypes), bags.n_instances):
            similarities = self.similarity(bags.instances, prototypes[block], dtype)
            embedded[:, block] = bag_maxima(similarities, bags.offsets)
        return embedded

    def _score_bags(self, bags: Bags) -> Array:
        return self._embed(bags, self.support_vectors_) @ self.dual_coef_ + self.intercept_

    def _score_instances(self, bags: Bags) -> Array:
        if self.instance_rule == "calibrated":
            return super()._score_instances(bags) - self.threshold_
        return self._shared_scores(bags)

    def _shared_scores(self, bags: Bags) -> Array:
        """The paper's rule: an instance's share of the bag's score, less an equal share of bias."""
        shares = np.zeros((bags.n_instances, len(self.intercept_)))
        counted = np.zeros(shares.shape, dtype=bool)
        for block in row_blocks(len(self.support_vectors_), bags.n_instances):
            similarities = self.similarity(bags.instances, self.support_vectors_[block])
            nearest = similarities >= bag_maxima(similarities, bags.offsets)[bags.bag_of] - 1e-12
            ties = bags.sum(nearest.astype(np.float32))[bags.bag_of]
            shares += (similarities * nearest / ties) @ self.dual_coef_[block]
            counted |= nearest @ np.abs(self.dual_coef_[block]) > 0
        n_counted = np.maximum(bags.sum(counted * 1), 1)
        scores = shares + (self.intercept_ / n_counted)[bags.bag_of]
        # Instances nearest to no prototype, and all those of a negative bag, count as negative.
        scores = np.where(counted, scores, np.minimum(-bags.max(-scores), 0)[bags.bag_of] - 1e-6)
        is_negative = bags.sum(shares) + self.intercept_ <= 0
        return scores - (is_negative * np.maximum(bags.max(scores), 0))[bags.bag_of]


def _best_cut(scores: Array, signs: Array) -> float:
    """The threshold with the best balanced accuracy against the instances' bags' labels.

    Positive bags mix positives with negatives like those of negative bags, which scales the gain
    of every threshold alike. So this one is also the best against the hidden instance labels.
    """
    levels, level_of = np.unique(scores, return_inverse=True)
    shares = (signs < 0) / (signs < 0).sum() - (signs > 0) / (signs > 0).sum()
    best = np.cumsum(np.bincount(level_of, shares)).round(12).argmax()
    return float(levels[best : best + 2].mean())
