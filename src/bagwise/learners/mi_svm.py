"""mi-SVM (Andrews, Tsochantaridis and Hofmann 2002), as the music paper uses it."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bagwise.bags import Array, Bags
from bagwise.learners._kernel import Kernel, KernelLearner, bag_signs
from bagwise.learners.base import estimator
from bagwise.settings import Count, Gamma, Positive
from bagwise.solvers.pooling import best_rows
from bagwise.solvers.svm import SVMSolution, solve_svm


@estimator
class MiSVM(KernelLearner):
    """An SVM on instances that alternates with imputing the labels inside positive bags.

    `instance_scores(bags, y)` on the training bags is positive where the final imputed label is.

    Args:
        C: the cost of a margin violation.
        gamma: the kernel is `exp(-gamma |a - b|^2)`.
        kernel: or a function of two instance matrices, such as a `SharedGram`.
        max_iter: the most rounds of imputing.
    """

    C: Positive = 1.0
    gamma: Gamma = "scale"
    kernel: Kernel = "rbf"
    max_iter: Count = 200

    def _fit(self, bags: Bags, labels: Array) -> None:
        gram = self._gram(bags)
        fits = [self._fit_tag(gram, bags, signs) for signs in bag_signs(labels)]
        self._keep(bags.instances, [fit.weights for fit in fits], [fit.bias for fit in fits])

    def _fit_tag(self, gram: Array, bags: Bags, signs: Array) -> SVMSolution:
        inherited = signs[bags.bag_of]
        imputed, tried = inherited, set()
        fit = solve_svm(gram, imputed, self.C)
        for _ in range(self.max_iter):
            tried.add(imputed.tobytes())
            imputed = np.where((inherited > 0) & (fit.margins <= 0), -1.0, inherited)
            imputed[best_rows(bags, fit.outputs)[signs > 0]] = 1
            if imputed.tobytes() in tried:
                return fit
            fit = solve_svm(gram, imputed, self.C, start=fit)
        message = f"mi-SVM's labels still changed after {self.max_iter} rounds. Raise max_iter."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return fit
