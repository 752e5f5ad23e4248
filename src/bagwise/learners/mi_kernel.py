"""One-versus-one SVMs on the normalised set kernel (Gärtner et al. 2002)."""

from itertools import combinations
from typing import Annotated

import numpy as np
from pydantic import Field

from bagwise.bags import Array, Bags
from bagwise.learners._kernel import bag_signs
from bagwise.learners._whole_bags import WholeBagLearner
from bagwise.learners.base import estimator
from bagwise.settings import Gamma, Positive
from bagwise.solvers.bag_pairs import own_summed_kernel, summed_kernel
from bagwise.solvers.kernels import resolve_gamma, submatrix
from bagwise.solvers.svm import solve_svm

MAX_BAGS, MAX_INSTANCES, MAX_TAGS = 20_000, 100_000, 300


@estimator
class MIKernelSVM(WholeBagLearner):
    """An SVM for each pair of tags, on a kernel between bags that weights instances equally.

    A pair's SVM parts the bags that have only the one tag from those that have only the other.
    Pairs only rank a bag's tags, so each tag also has an SVM against its own absence, which lets
    a bag have several tags or none. An instance is scored as a bag of one.

    Args:
        C: the SVMs' cost of a margin error.
        gamma: the kernel between instances is `exp(-gamma |a - b|^2)`.
        pair_share: a tag scores this much of its mean margin over its pairs, and the rest of its
            margin over its absence. 1 is plain one versus one.
        warm_start: keep the kernel between fits on the same `Bags`.
    """

    C: Positive = 10.0
    gamma: Gamma = "scale"
    pair_share: Annotated[float, Field(ge=0, le=1)] = 0.5
    warm_start: bool = False

    def _fit(self, bags: Bags, labels: Array) -> None:
        self._refuse_above(MAX_BAGS, len(bags), "bags")
        self._refuse_above(MAX_INSTANCES, bags.n_instances, "instances")
        self._refuse_above(MAX_TAGS, labels.shape[1], "tags")
        self.gamma_ = resolve_gamma(self.gamma, bags.instances)
        gram, norms = self._reused("gram", bags, self.gamma_, lambda: _gram(bags, self.gamma_))
        weights, self.intercept_ = _tournament(gram, bag_signs(labels), self.C, self.pair_share)
        kept = weights.any(axis=0)
        support = bags[kept]
        self.support_instances_, self.support_offsets_ = support.instances, support.offsets
        self.dual_coef_ = (weights / norms).T[kept]

    def _score_batch(self, bags: Bags) -> Array:
        support = Bags(self.support_instances_, self.support_offsets_)
        norms = np.sqrt(own_summed_kernel(bags, self.gamma_))[:, None]
        return summed_kernel(bags, support, self.gamma_) @ self.dual_coef_ / norms + self.intercept_


def _gram(bags: Bags, gamma: float) -> tuple[Array, Array]:
    gram = summed_kernel(bags, bags, gamma)
    norms = np.sqrt(np.diag(gram))
    gram /= norms
    gram /= norms[:, None]
    return gram, norms


def _tournament(gram: Array, signs: Array, cost: float, pair_share: float) -> tuple[Array, Array]:
    """A mean of SVMs on one kernel is one SVM: its weights and bias, for each tag."""
    weights, biases, rivals = np.zeros(signs.shape), np.zeros(len(signs)), np.zeros(len(signs))
    for pair in combinations(range(len(signs) if pair_share else 0), 2):
        rows = np.flatnonzero(signs[pair[0]] * signs[pair[1]] < 0)
        sides = signs[pair[0], rows]
        if abs(sides.sum()) < len(rows):
            machine = solve_svm(submatrix(gram, rows, rows), sides, cost)
            for tag, side in zip(pair, (1, -1), strict=True):
                weights[tag, rows] += side * machine.weights
                biases[tag] += side * machine.bias
                rivals[tag] += 1
    for tag, own in enumerate(signs):
        machine = solve_svm(gram, own, cost)
        each, rest = (pair_share / rivals[tag], 1 - pair_share) if rivals[tag] else (0, 1)
        weights[tag] = each * weights[tag] + rest * machine.weights
        biases[tag] = each * biases[tag] + rest * machine.bias
    return weights, biases
