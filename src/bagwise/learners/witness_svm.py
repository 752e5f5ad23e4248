"""MI-SVM (Andrews, Tsochantaridis and Hofmann 2002): a positive bag is its best instance."""

import numpy as np
from scipy.sparse import csr_array

from bagwise.bags import Array, Bags
from bagwise.learners._kernel import Kernel, KernelLearner, bag_signs, best_rows
from bagwise.learners.base import estimator
from bagwise.settings import Count, Gamma, Positive
from bagwise.solvers.bag_svm import solve_bag_svm
from bagwise.solvers.kernels import row_blocks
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
        rows = np.ascontiguousarray(bags.instances).view(f"V{bags.instances[0].nbytes}").ravel()
        _, firsts, point_of = np.unique(rows, return_index=True, return_inverse=True)
        distinct = bags.instances[firsts]
        self._choose_kernel(bags.instances, len(distinct) + len(bags))
        gram = self._gram_with_means(distinct, bags, point_of)
        fits = [self._fit_tag(gram, bags, point_of, signs) for signs in bag_signs(labels)]
        self._keep(distinct, [weights for weights, _ in fits], [bias for _, bias in fits])

    def _gram_with_means(self, distinct: Array, bags: Bags, point_of: Array) -> Array:
        """The kernel among the distinct instances and, after them, the bags' means."""
        n = len(distinct)
        shares = (1 / bags.sizes[bags.bag_of]).astype(np.float32)
        averaging = csr_array((shares, (bags.bag_of, point_of)), shape=(len(bags), n))
        gram = np.zeros((n + len(bags), n + len(bags)), np.float32)
        for block in row_blocks(n, n):
            gram[:n][block, :n] = self.similarity(distinct[block], distinct, np.float32)
        gram[n:] = averaging @ gram[:n]
        gram[:n, n:] = gram[n:, :n].T
        gram[n:, n:] = averaging @ gram[:n, n:]
        return gram

    def _fit_tag(
        self, gram: Array, bags: Bags, point_of: Array, signs: Array
    ) -> tuple[Array, float]:
        positive, negative = np.flatnonzero(signs > 0), np.flatnonzero(signs < 0)
        counts = np.array([len(positive), len(negative)])
        costs = self.C * (counts.mean() / counts if self.balanced else np.ones(2))
        n_distinct = len(gram) - len(bags)
        points = np.concatenate([n_distinct + positive, point_of[bags.rows(negative)]])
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
