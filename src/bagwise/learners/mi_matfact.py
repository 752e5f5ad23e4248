"""MI-MatFact (Yakhnenko and Honavar 2011): MIMLSVM's vectors, and tags that share directions."""

from bagwise.bags import Array, Bags
from bagwise.learners._kernel import bag_signs
from bagwise.learners._medoid_distances import MedoidLearner
from bagwise.learners.base import estimator
from bagwise.settings import Count, Fraction, Positive
from bagwise.solvers.hinge_trace import HingeTrace


@estimator
class MIMatFact(MedoidLearner):
    """Linear SVMs on Hausdorff distances, tied together by the trace norm of their weights.

    It minimises the summed hinge loss plus `alpha` times the trace norm of `coef_`; intercepts are
    free. An instance is scored by how far its bag's score falls without it.

    Args:
        medoid_share: medoids, as a share of the training bags.
        max_medoids: a cap on their number.
        tol: the duality gap, as a share of the objective, at which to stop.
        warm_start: on the same `Bags`, keep the distances and start from the last solution.
    """

    alpha: Positive = 1.0
    medoid_share: Fraction = 0.2
    max_medoids: Count = 1000
    tol: Fraction = 1e-3
    max_iter: Count = 10_000
    warm_start: bool = False

    def _fit(self, bags: Bags, labels: Array) -> None:
        vectors, signs = self._fit_distances(bags), bag_signs(labels)
        key = (vectors.shape, signs.tobytes())
        problem = self._reused("problem", bags, key, lambda: HingeTrace(vectors, signs))
        self.coef_, self.intercept_, self.n_iter_ = problem.solve(
            self.alpha, self.tol, self.max_iter
        )

    def _score_vectors(self, vectors: Array) -> Array:
        return vectors @ self.coef_.T + self.intercept_
