"""The instance models: noisy-ors on kernel features, with a cross-validated penalty."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bagwise.bags import Array
from bagwise.learners._folds import N_FOLDS
from bagwise.learners._labelled_bags import membership
from bagwise.learners._refiner.matched_filters import Matches
from bagwise.learners._refiner.sizes import Multiplicity
from bagwise.learners._refiner.targets import Targets
from bagwise.solvers.linear import Batch, LinearProblem, linear_scores
from bagwise.solvers.noisy_or import CompetingNoisyOr, NoisyOr, competing_scores, hazard, log_odds
from bagwise.solvers.penalties import Coupled
from bagwise.solvers.surrogate import Surrogate

_FIRST_ALPHA, _ALPHA_STEP, _MAX_STEPS = 0.25, 4.0, 5
# The fall in relative held-out loss that a step in each direction needs. They differ because, at
# equal bag loss, the stronger penalty finds better witnesses.
_GAIN_TO_WEAKEN, _GAIN_TO_STRENGTHEN = 0.015, 0.001
_NOISE = 3.0  # over `n_minority`: the further fall needed, to allow for sampling noise
_ONE_FOLD_FROM = 500  # minority labels; with this many, one fold is enough to choose the penalty
_TOL, _MAX_ITER = 2e-3, 40
_LEADING, _LEADING_TOL = 100, 1e-2  # components, on which a starting point is fitted


class InstanceModel(NamedTuple):
    """A linear model of each tag's instance log-odds.

    Attributes:
        model: (n_tags, n_components + 1) the weights, then the intercept.
        competing: whether an instance has at most one tag.
        tag_axes, precisions: the Gaussian prior on the weights, as `Coupled` takes it.
        full_size: the effective size up to which a bag's hazards are summed without a discount.
        mean_score: (n_tags,) the mean log-odds of the training bags.
    """

    model: Array
    competing: bool
    tag_axes: Array
    precisions: Array
    full_size: float
    mean_score: Array

    def scores(self, features: Array) -> Array:
        scores = linear_scores(features, self.model)
        return competing_scores(scores) if self.competing else scores

    def discounts(self, sizes: Array) -> Array:
        """A bag's instances are correlated, so its hazard grows as the root of its size."""
        return np.minimum(1, np.sqrt(self.full_size / sizes))

    def members(self, bags: Multiplicity, n_instances: int) -> csr_array:
        """(n_bags, n_instances) the factors that turn instances' hazards into bags'."""
        entries = bags.weights * self.discounts(bags.sizes)[bags.rows.bag_of]
        return membership(bags.rows, entries, n_instances)

    def loss(self, bags: Multiplicity, n_instances: int, labels: Array, weights: Array) -> NoisyOr:
        kind = CompetingNoisyOr if self.competing else NoisyOr
        return kind(self.members(bags, n_instances), labels, weights)

    def problem(self, losses: Sequence[Batch | Surrogate], spreads: Array) -> LinearProblem:
        return LinearProblem(lambda: losses, spreads, Coupled(self.tag_axes, self.precisions), 1.0)

    def pooled(self, scores: Array, bags: Multiplicity, largest: float = np.inf) -> Array:
        """Bag log-odds. A bag above the `largest` size counts as a sample of that size from it.

        Its hazard stays at least what its best instance would give such a sample.
        """
        hazards = hazard(scores)
        totals = self.members(bags, len(scores)) @ hazards
        if (is_long := bags.sizes > largest).any():
            sizes, rows = bags.sizes[is_long], bags.rows[is_long]
            means = totals[is_long] / (sizes * self.discounts(sizes))[:, None]
            best = rows.max(hazards[rows.instances])
            totals[is_long] = np.maximum(means * largest, best) * self.discounts(np.array(largest))
        return log_odds(totals)


class CrossValidation(NamedTuple):
    """Each fold's fit, and the relative loss and centred log-odds of the held-out bags."""

    fits: list[InstanceModel]
    loss: float
    scores: Array


@dataclass(frozen=True, eq=False)
class Trainer:
    """Fits instance models to one batch of bags."""

    features: Array
    spreads: Array
    bags: Multiplicity
    targets: Targets
    matches: Matches | None = None

    def unfitted(self, axes: Array, precisions: Array, *, competing: bool) -> list[InstanceModel]:
        """A starting point for each fold."""
        full_size, empty = max(1.0, float(np.median(self.bags.sizes)) / 10), np.empty(0)
        return [InstanceModel(empty, competing, axes, precisions, full_size, empty)] * N_FOLDS

    def search(self, axes: Array, precisions: Array) -> tuple[CrossValidation, float]:
        """The best multiple, alpha, of `precisions`, by steps while the held-out loss falls."""
        alpha = _FIRST_ALPHA * min(1, 10 / np.median(self.bags.sizes))
        n_folds = 1 if self.targets.n_minority >= _ONE_FOLD_FROM else N_FOLDS
        noise = _NOISE / max(self.targets.n_minority, 1)
        starts = self.unfitted(axes, alpha * precisions, competing=False)
        best = first = self.cross_validate(starts[:n_folds])
        for step, gain in (1 / _ALPHA_STEP, _GAIN_TO_WEAKEN), (_ALPHA_STEP, _GAIN_TO_STRENGTHEN):
            for _ in range(_MAX_STEPS):
                if best.loss <= gain + noise:  # not even a loss of zero would be gain enough
                    break
                prior = step * alpha * precisions
                tried = self.cross_validate([fit._replace(precisions=prior) for fit in best.fits])
                if tried.loss >= best.loss - gain - noise:
                    break
                best, alpha = tried, alpha * step
            if best is not first:
                break
        if n_folds < N_FOLDS:
            starts = self.unfitted(axes, alpha * precisions, competing=False)
            best = self.cross_validate([*best.fits, *starts[n_folds:]])
        return best, alpha

    def cross_validate(self, starts: list[InstanceModel]) -> CrossValidation:
        """Fit as many of the folds as there are `starts`."""
        folds = self.targets.folds(N_FOLDS)[: len(starts)]
        fits, (scores, centred) = [], np.zeros((2, *self.targets.labels.shape))
        for held, start in zip(folds, starts, strict=False):
            fit = self._solved(start, ~held)[0]
            pooled = fit.pooled(fit.scores(self.features), self.bags)
            scores[held], centred[held] = pooled[held], pooled[held] - pooled.mean(axis=0)
            fits.append(fit)
        loss = self.targets.relative_loss(scores, np.any(folds, axis=0))
        return CrossValidation(fits, loss, centred)

    def refit(self, chosen: CrossValidation) -> tuple[InstanceModel, Surrogate]:
        """Fit all the bags, starting from the mean of the folds' fits."""
        start = chosen.fits[0]._replace(model=np.mean([fit.model for fit in chosen.fits], axis=0))
        fit, surrogate = self.update(start, None)
        mean_score = fit.pooled(fit.scores(self.features), self.bags).mean(axis=0)
        return fit._replace(mean_score=mean_score), surrogate

    def update(
        self, start: InstanceModel, past: Surrogate | None
    ) -> tuple[InstanceModel, Surrogate]:
        fit, problem = self._solved(start, np.ones(len(self.bags.rows), bool), past)
        return fit, problem.surrogate(fit.model)

    def _solved(
        self, start: InstanceModel, chosen: Array, past: Surrogate | None = None
    ) -> tuple[InstanceModel, LinearProblem]:
        batch = self._batch(start, chosen)
        model = start.model if start.model.size else self._first_model(start, batch, chosen)
        problem = start.problem([batch] if past is None else [batch, past], self.spreads)
        return start._replace(model=problem.solve(model, tol=_TOL, max_iter=_MAX_ITER)[0]), problem

    def _first_model(self, start: InstanceModel, batch: Batch, chosen: Array) -> Array:
        """A start at any matched witnesses, or else a fit to the leading components alone."""
        model, n_omitted = batch.blank_model(), len(self.spreads) - _LEADING
        labels = np.where(chosen[:, None], self.targets.labels, np.nan)
        witnesses = self.matches.witnesses(labels) if self.matches else {}
        for tag, rows in witnesses.items():  # their mean gets log-odds of zero
            mean = self.features[rows].mean(axis=0)
            model[tag, :-1] = mean * -model[tag, -1] / (mean @ mean)
        if witnesses or n_omitted <= _LEADING:
            return model
        leading = Batch(batch.features[:, n_omitted:].copy(), batch.loss)
        problem = start.problem([leading], self.spreads[n_omitted:])
        model = problem.solve(leading.blank_model(), tol=_LEADING_TOL, max_iter=_MAX_ITER)[0]
        return np.pad(model, ((0, 0), (n_omitted, 0)))

    def _batch(self, start: InstanceModel, chosen: Array) -> Batch:
        bags, features = self.bags.of(chosen), self.features
        used, place_of = np.unique(bags.rows.instances, return_inverse=True)
        if 0 < len(used) < len(features):
            bags, features = bags._replace(rows=bags.rows.with_instances(place_of)), features[used]
        labels, weights = self.targets.labels[chosen], self.targets.weights[chosen]
        return Batch(features, start.loss(bags, len(features), labels, weights))
