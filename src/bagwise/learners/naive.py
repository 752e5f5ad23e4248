"""The music paper's naive control."""

from bagwise.bags import Array, Bags
from bagwise.learners._kernel import Kernel, KernelLearner, bag_signs
from bagwise.learners.base import estimator
from bagwise.settings import Gamma, Positive
from bagwise.solvers.svm import solve_svm


@estimator
class NaiveSVM(KernelLearner):
    """An SVM on instances, each of which takes its bag's label.

    Args:
        C: the cost of a margin violation.
        gamma: the kernel is `exp(-gamma |a - b|^2)`.
        kernel: or a function of two instance matrices, such as a `SharedGram`.
    """

    C: Positive = 1.0
    gamma: Gamma = "scale"
    kernel: Kernel = "rbf"

    def _fit(self, bags: Bags, labels: Array) -> None:
        gram = self._gram(bags)
        fits = [solve_svm(gram, signs[bags.bag_of], self.C) for signs in bag_signs(labels)]
        self._keep(bags.instances, [fit.weights for fit in fits], [fit.bias for fit in fits])
