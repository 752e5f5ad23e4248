"""MI-SVM (Andrews, Tsochantaridis and Hofmann 2002): a positive bag is its best instance."""

import numpy as np

from bagwise.bags import Array, Bags, distinct_rows
from bagwise.learners._kernel import MAX_INSTANCES, Kernel, KernelLearner, bag_signs
from bagwise.learners._wholes import membership
from bagwise.learners.base import estimator
from bagwise.settings import Count, Gamma, Positive
from bagwise.solvers.bag_svm import solve_bag_svm
from bagwise.solvers.kernels import resolve_gamma, row_blocks
from bagwise.solvers.pooling import best_rows
from bagwise.solvers.svm import TOLERANCE


@estimator
class WitnessSVM(KernelLearner):
    """An SVM with one slack a bag, refitted until each positive bag keeps its witness.

    The first witness is the bag's mean in the kernel's space; later ones are its best instance.

    Args:
        C: the cost of a bag's margin violation.
        gamma: the kernel is `exp(-gamma |a - b|^2)`.
        kernel: or a function of two instance matrices, such as a `SharedGram`.
        balanced: give the two classes the same total cost, which keeps rare tags from being lost.
        max_iter: the most choices of witnesses.
    """

    C: Positive = 1.0
    gamma: Gamma = "scale"
    kernel: Kernel = "rbf"
    balanced: bool = True
    max_iter: Count = 30

    def _fit(self, bags: Bags, labels: Array) -> None:
        # Quantised features repeat, and each distinct instance needs only one row of the kernel.
        distinct, point_of = distinct_rows(bags.instances)
        is_several = bags.sizes > 1  # any other bag's mean is its instance
        n_points = len(distinct) + int(is_several.sum())
        self._refuse_above(MAX_INSTANCES, n_points, "instances and bags' means")
        self.gamma_ = resolve_gamma(self.gamma, bags.instances)
        points = bags.with_instances(point_of)
        gram = self._gram_with_means(distinct, points[is_several])
        mean_of = np.where(
            is_several, len(distinct) + is_several.cumsum() - 1, points.max(point_of)
        )
        fits = [self._fit_tag(gram, points, mean_of, signs) for signs in bag_signs(labels)]
        self._keep(distinct, [weights for weights, _ in fits], [bias for _, bias in fits])

    def _gram_with_means(self, distinct: Array, bags: Bags) -> Array:
        """The kernel among the distinct instances and, after them, the means of bags of rows."""
        n = len(distinct)
        averaging = membership(bags, 1 / bags.sizes, n)
        gram = np.zeros((n + len(bags), n + len(bags)), np.float32)
        for block in row_blocks(n, n):
            gram[:n][block, :n] = self.similarity(distinct[block], distinct, np.float32)
        gram[n:] = averaging @ gram[:n]
        gram[:n, n:] = gram[n:, :n].T
        gram[n:, n:] = averaging @ gram[:n, n:]
        return gram

    def _fit_tag(
        self, gram: Array, bags: Bags, mean_of: Array, signs: Array
    ) -> tuple[Array, float]:
        """`bags` hold rows of `gram`, and `mean_of` has the row of each one's mean."""
        point_of, n_distinct = bags.instances, bags.instances.max() + 1
        positive, negative = np.flatnonzero(signs > 0), np.flatnonzero(signs < 0)
        counts = np.array([len(positive), len(negative)])
        costs = self.C * (counts.mean() / counts if self.balanced else np.ones(2))
        points = np.concatenate([mean_of[positive], point_of[bags.rows(negative)]])
        offsets = np.cumsum(np.concatenate([[0], np.ones_like(positive), bags.sizes[negative]]))
        problem = (gram, points, offsets, np.repeat([1, -1], counts), np.repeat(costs, counts))

        fit, witnesses = solve_bag_svm(*problem), points[: len(positive)]
        for _ in range(self.max_iter):
            best = point_of[best_rows(bags, fit.outputs[point_of])[positive]]
            # A lead within the solver's tolerance is noise, which would never let them settle.
            is_beaten = fit.outputs[best] > fit.outputs[witnesses] + 2 * TOLERANCE
            if not (replaced := is_beaten | (witnesses >= n_distinct)).any():
                break
            witnesses[replaced] = best[replaced]
            fit = solve_bag_svm(*problem, start=fit.weights)
        return np.bincount(points, fit.weights, n_distinct), fit.bias
