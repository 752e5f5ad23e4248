"""Refiner: the default learner, which needs no scaling and no tuning."""

from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, log_expit

from bagwise.bags import Array, Bags, Level
from bagwise.learners._refiner.blend import Blend, learn_blend
from bagwise.learners._refiner.embedding import Embedding, Ranks
from bagwise.learners._refiner.ridge import Ridge, learn_ridge
from bagwise.learners._refiner.wholes import Wholes
from bagwise.learners._refiner.witnesses import Witnesses, learn_witnesses
from bagwise.learners.base import BagLearner, estimator
from bagwise.settings import Count, Seed
from bagwise.solvers.linear import distinct_rows
from bagwise.solvers.noisy_or import given_present

Part = TypeVar("Part", bound=tuple)


@estimator
class Refiner(BagLearner):
    """Draft."""

    n_landmarks: Count = 768
    ranks: bool = True
    sharing: bool = True
    competition: bool = True
    context: bool = True
    random_state: Seed = 0

    variants: ClassVar[dict[str, dict[str, Any]]] = {
        f"no-{idea}": {idea: False} for idea in ("ranks", "sharing", "competition", "context")
    }
    scaling = "none"
    probabilistic = True

    def _fit_levels(
        self, bags: Bags, labels: Array, levels: Sequence[Level], groups: Array | None
    ) -> None:
        rng = np.random.default_rng(self.random_state)
        ranks = Ranks.learn(bags.instances, ranked=self.ranks)
        first, row_of = distinct_rows(bags.instances)
        points = ranks(bags.instances[first])
        order = np.argsort(np.einsum("ij,j->i", points, rng.normal(size=bags.n_features)))
        points, row_of = points[order], np.argsort(order)[row_of]
        wholes = Wholes.gather(bags, labels, levels, groups).renumbered(row_of).shuffled(rng)
        embedding = Embedding.learn(points, self.n_landmarks, rng)
        features, _ = embedding(points)
        witnesses, opinions = learn_witnesses(
            features, embedding.spreads, wholes, sharing=self.sharing, competition=self.competition
        )
        means = _means(wholes.rows, features) * embedding.spreads.astype(np.float32)
        ridge, surprises = learn_ridge(means, wholes, 1024, sharing=self.sharing)
        self.rates_ = wholes.rates
        opinions = np.concatenate([opinions, [self._as_opinion(surprises)]])
        usual = np.full(len(opinions), 1.2 / len(opinions))
        blend = learn_blend(opinions, wholes.testable, wholes.rates, usual)
        for part in (ranks, embedding, witnesses, ridge, blend):
            for name, value in part._asdict().items():
                setattr(self, f"{type(part).__name__.lower()}_{name}_", value)
        alone = Bags.singletons(bags.instances[first[order][:: 1 + len(first) // 1000]])
        self.prevalence_ = expit(self._score_bags(alone)).mean(axis=0)

    def _as_opinion(self, surprises: Array) -> Array:
        return np.arcsinh(surprises / np.sqrt(self.rates_ * (1 - self.rates_)))

    def _part(self, kind: Any) -> Any:
        return kind(*(getattr(self, f"{kind.__name__.lower()}_{name}_") for name in kind._fields))

    def _both(self, bags: Bags) -> tuple[Array, Array]:
        embedding, witnesses = self._part(Embedding), self._part(Witnesses)
        features, _ = embedding(self._part(Ranks)(bags.instances))
        rows = bags.with_instances(np.arange(bags.n_instances))
        surprises = self._part(Ridge)(_means(rows, features) * embedding.spreads.astype(np.float32))
        opinions = np.concatenate(
            [witnesses.opinions(features, rows), [self._as_opinion(surprises)]]
        )
        return self._part(Blend)(opinions), witnesses.instance_scores(features)

    def _score_bags(self, bags: Bags) -> Array:
        return self._both(bags)[0]

    def _score_instances(self, bags: Bags) -> Array:
        whole, own = self._both(bags)
        logs = log_expit(given_present(bags, own, np.ones(whole.shape, bool)))
        logs += log_expit(whole)[bags.bag_of]
        return logs - np.log(-np.expm1(np.minimum(logs, -1e-300)))

    def _given_present(self, bags: Bags, scores: Array, present: Array) -> Array:
        own = given_present(bags, self._both(bags)[1], np.ones_like(present[:, self.learnt_]))
        scores = np.where(present[bags.bag_of], self._all_tags(own), scores)
        return super()._given_present(bags, scores, present)


def _means(rows: Bags, values: Array) -> Array:
    shares = (1 / rows.sizes).astype(np.float32)[rows.bag_of]
    return csr_array((shares, rows.instances, rows.offsets), (len(rows), len(values))) @ values
