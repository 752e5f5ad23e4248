"""Refiner's fitted parts together: scoring bags and instances, and updating on a later batch."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, log_expit

from bagwise.bags import Array, Bags
from bagwise.learners._labelled_bags import LabelledBags
from bagwise.learners._refiner.instance_model import InstanceModel, Trainer
from bagwise.learners._refiner.nystroem import Nystroem
from bagwise.learners._refiner.ranks import RankScaler
from bagwise.learners._refiner.ridge import Ridge
from bagwise.learners._refiner.sinkhorn import renormalised
from bagwise.learners._refiner.sizes import Multiplicity, Sizes
from bagwise.learners._refiner.targets import Targets
from bagwise.solvers.blocks import side_by_side
from bagwise.solvers.linear import Batch
from bagwise.solvers.noisy_or import given_present, hazard
from bagwise.solvers.pooling import pooled
from bagwise.solvers.stacking import Stacker
from bagwise.solvers.surrogate import Surrogate

_POOLED_AT_ONCE = 16_384  # instances
_NEIGHBOURS_SHARE = 0.3
_EXPLAINED_FLOOR = 0.3  # added to the other tags' summed probability, to bound its effect


class Scores(NamedTuple):
    """Bag log-odds (n_bags, n_tags), and instance log-odds before bag context is applied."""

    bags: Array
    instances: Array
    multiplicity: Multiplicity


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Instance models and bag regressions, whose scores of a bag are stacked.

    Attributes:
        instance_models: one with correlated tags and, where the data allow, one with competing
            tags. The last scores instances. Each has one of the `surrogates`, for later batches.
        ridges: none, or one for each description of a bag. With none, nothing uses context.
        monotone: (n_tags,) whether the ridges are used for each tag.
        tag_factors: (n_tags,) Sinkhorn factors if the tags compete, and else empty.
        likeness: the precision for `Multiplicity.measure`.
    """

    scaler: RankScaler
    nystroem: Nystroem
    sizes: Sizes
    stacker: Stacker
    instance_models: list[InstanceModel]
    surrogates: list[Surrogate]
    ridges: list[Ridge]
    monotone: Array
    tag_factors: Array
    likeness: float | None

    def score(self, bags: Bags) -> Scores:
        rows = bags.with_instances(np.arange(bags.n_instances))
        kernel, descriptions, counted = self._described(bags.instances, rows)
        base, scores = self._base_scores(kernel, descriptions, counted)
        if self.ridges:
            scores = _smoothed(scores, bags.neighbours)
            if not self.instance_models[-1].competing:
                scores = _explained_away(scores, bags)
        return Scores(self.stacker(base), scores, counted)

    def in_context(self, scores: Scores) -> Array:
        """Instance log-odds of P(bag has the tag) * P(instance has it | bag has it).

        A bag's size is capped at `sizes.high`, so that length alone does not lower the second term.
        """
        if not self.ridges:
            return scores.instances
        bags, weights, _, sizes = scores.multiplicity
        own, capped = hazard(scores.instances.astype(float)), np.minimum(sizes, self.sizes.high)
        factors = capped / sizes * self.instance_models[-1].discounts(capped)
        total = np.maximum(bags.sum(own * weights[:, None]) * factors[:, None], bags.max(own))
        logs = (log_expit(scores.bags) - np.log(-np.expm1(-total)))[bags.bag_of]
        logs = np.minimum(logs + np.log(-np.expm1(-own)), -1e-15)
        return logs - np.log(-np.expm1(logs))

    def given_labels(self, scores: Scores, labels: Array) -> Array:
        """Instance log-odds, valid for the tags that their bags are known to have."""
        (bags, weights, copies, _), own = scores.multiplicity, scores.instances
        if len(self.tag_factors):
            own = renormalised(own, self.tag_factors, (labels != 0)[bags.bag_of])
        return given_present(bags, own, weights[:, None], copies[:, None])

    def updated(self, batch: LabelledBags, share: float, new_share: float) -> Ensemble:
        """After one more batch, which is this `share` of all the bags so far.

        `new_share` also counts the batches that were only `stepped` on since the last update.
        """
        kernel, descriptions, counted = self._described(batch.instances, batch.rows)
        targets = Targets(batch.labels, batch.indices, batch.weights)
        # Nothing has been fitted to this batch yet, so its scores are held-out ones.
        base = self._base_scores(kernel, descriptions, counted)[0]
        stacker = self.stacker.refitted(base, batch.labels, batch.weights)
        trainer = Trainer(self.nystroem.features(kernel), self.nystroem.spreads, counted, targets)
        past = [surrogate.discounted(share) for surrogate in self.surrogates]
        models, surrogates = zip(
            *map(trainer.update, self.instance_models, past, strict=True), strict=True
        )
        ridges = side_by_side(partial(Ridge.updated, targets=targets), self.ridges, descriptions)
        return replace(
            self,
            sizes=self.sizes._replace(largest=max(self.sizes.largest, float(counted.sizes.max()))),
            stacker=self.stacker.towards(stacker, min(2 * new_share, 0.5)),
            instance_models=[*models],
            surrogates=[*surrogates],
            ridges=[*ridges],
        )

    def stepped(self, batch: LabelledBags, share: float) -> Ensemble:
        """A cheap update for a small `share`: one Newton step, of the instance models alone."""
        points = self.scaler(batch.instances)
        counted = Multiplicity.measure(points, batch.rows, self.likeness)
        kernel, tags = self.nystroem.kernel(points), np.arange(batch.labels.shape[1])
        models, surrogates = [], []
        for fit, past in zip(self.instance_models, self.surrogates, strict=True):
            loss = Batch(kernel, fit.loss(counted, len(kernel), batch.labels, batch.weights))
            gradient = loss.loss_and_gradient(self.nystroem.on_kernel(fit.model), tags)[1]
            both = past.extended(self.nystroem.from_kernel(gradient), share)
            problem = fit.problem([both], self.nystroem.spreads)
            models.append(fit._replace(model=problem.solve(fit.model, tol=0, max_iter=1)[0]))
            surrogates.append(both.moved_to(models[-1].model))
        return replace(self, instance_models=models, surrogates=surrogates)

    def score_instances(self, kernel: Array) -> list[Array]:
        """Each instance model's log-odds, from the similarities to the landmarks."""
        return [
            fit._replace(model=self.nystroem.on_kernel(fit.model)).scores(kernel)
            for fit in self.instance_models
        ]

    def _described(self, instances: Array, rows: Bags) -> tuple[Array, list[Array], Multiplicity]:
        points = self.scaler(instances)
        counted = Multiplicity.measure(points, rows, self.likeness)
        kernel, pools = self.nystroem.kernel(points), pooled_rows(points, rows)
        # Extremes grow with length. Past the largest training size, use the quantiles at which
        # the extremes of a sample of that size are expected.
        low, _, high = np.hsplit(pools, 3)
        for bag in np.flatnonzero(counted.sizes > self.sizes.largest):
            tail = 1 / (self.sizes.largest + 1) - 1 / (counted.sizes[bag] + 1)
            own = points[rows[bag]].T.copy()
            own.sort(axis=1)  # several times faster than np.quantile
            ranks = np.ceil(np.array([tail, 1 - tail]) * own.shape[1]).astype(int) - 1
            low[bag], high[bag] = own[:, ranks.clip(min=0)].T
        return kernel, [self.nystroem.embeddings(kernel, rows), pools], counted

    def _base_scores(
        self, kernel: Array, descriptions: list[Array], bags: Multiplicity
    ) -> tuple[Array, Array]:
        """The stacker's input, and the instances' own log-odds."""
        scores = self.score_instances(kernel)
        noisy_ors = [
            model.pooled(own, bags, self.sizes.largest) - model.mean_score
            for model, own in zip(self.instance_models, scores, strict=True)
        ]
        regressions = list(map(Ridge.scores, self.ridges, descriptions, strict=False))  # or none
        base = base_scores(noisy_ors, regressions, self.monotone, bags.sizes, self.sizes)
        return base, scores[-1]


def pooled_rows(points: Array, rows: Bags) -> Array:
    """Each bag's minimum, mean and maximum of every feature."""
    runs = rows.runs(_POOLED_AT_ONCE)
    return np.vstack([pooled(run.with_instances(points[run.instances])) for _, run in runs])


def base_scores(
    noisy_ors: list[Array], regressions: list[Array], monotone: Array, sizes: Array, seen: Sizes
) -> Array:
    """(n_models + 1, n_bags, n_tags) the stacker's input, whose last layer is log bag size.

    A regression's score gives way to the first noisy-or's for a tag that is not `monotone`, and by
    degrees for a bag smaller than `seen.low`, which is outside its training range.
    """
    shares = np.minimum(1, sizes / seen.low)[:, None] * monotone
    regressions = [shares * each + (1 - shares) * noisy_ors[0] for each in regressions]
    log_sizes = np.log(sizes.clip(seen.low, seen.high) / seen.median)[:, None]
    return np.array([*noisy_ors, *regressions, np.broadcast_to(log_sizes, shares.shape)], float)


def _smoothed(scores: Array, neighbours: Array | None) -> Array:
    """Move each score towards its neighbours' mean: regions that touch tend to share tags."""
    if neighbours is None:
        return scores
    touching = csr_array((np.ones(len(neighbours)), neighbours.T), shape=(len(scores),) * 2)
    touching += touching.T
    counts = touching.sum(axis=1)[:, None]
    gaps = (touching @ scores - counts * scores) / np.maximum(counts, 1)
    return scores + _NEIGHBOURS_SHARE * gaps


def _explained_away(scores: Array, bags: Bags) -> Array:
    """Within a bag, favour the instances that other tags do not already account for."""
    probabilities = expit(scores)
    others = np.log(_EXPLAINED_FLOOR + probabilities.sum(axis=1, keepdims=True) - probabilities)
    return scores - others + bags.mean(others)[bags.bag_of]
