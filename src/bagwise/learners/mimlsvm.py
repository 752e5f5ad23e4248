"""MIMLSVM (Zhou and Zhang 2006): a bag as its distances to medoid bags, and an SVM for each tag."""

import numpy as np

from bagwise.bags import Array, Bags, BagsLike
from bagwise.learners._kernel import bag_signs
from bagwise.learners._medoid_distances import MedoidLearner
from bagwise.learners.base import estimator
from bagwise.settings import Count, Fraction, Gamma, Positive
from bagwise.solvers.kernels import rbf, resolve_gamma
from bagwise.solvers.svm import solve_svm


@estimator
class MIMLSVM(MedoidLearner):
    """Gaussian SVMs on Hausdorff distances.

    An instance is scored by how far its bag's score falls without it.

    Args:
        C: the SVMs' cost of a margin error.
        gamma: the kernel on the scaled distances is `exp(-gamma |a - b|^2)`.
        medoid_share: medoids, as a share of the training bags.
        max_medoids: a cap on their number.
        warm_start: keep the distances between fits on the same `Bags`.
    """

    C: Positive = 1.0
    gamma: Gamma = "scale"
    medoid_share: Fraction = 0.2
    max_medoids: Count = 1000
    warm_start: bool = False

    def predict(self, bags: BagsLike) -> Array:
        """The tags that score above zero; if every training bag had a tag, at least the best."""
        present = super().predict(bags)
        if self.always_tagged_ and not present.any(axis=1).all():
            scores = self.decision_function(bags)
            present[np.arange(len(scores)), scores.argmax(axis=1)] = 1
        return present

    def _fit(self, bags: Bags, labels: Array) -> None:
        vectors = self._fit_distances(bags)
        self.gamma_ = resolve_gamma(self.gamma, vectors)
        gram = self._reused(
            "gram",
            bags,
            (vectors.shape, self.gamma_),
            lambda: rbf(vectors, vectors, self.gamma_, np.float32),
        )
        machines = [solve_svm(gram, signs, self.C) for signs in bag_signs(labels)]
        weights = np.column_stack([machine.weights for machine in machines])
        support = weights.any(axis=1)
        self.support_vectors_, self.dual_coef_ = vectors[support], weights[support]
        self.intercept_ = np.array([machine.bias for machine in machines])
        self.always_tagged_ = bool((labels == 1).any(axis=1).all())

    def _score_vectors(self, vectors: Array) -> Array:
        kernel = rbf(vectors, self.support_vectors_, self.gamma_)
        return kernel @ self.dual_coef_ + self.intercept_
