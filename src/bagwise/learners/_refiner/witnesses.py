"""The instance models: noisy-ors on kernel features, which choose their own penalty."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bagwise.bags import Array, Bags
from bagwise.learners._refiner.lessons import FOLDS, Lessons
from bagwise.learners._wholes import membership
from bagwise.solvers.linear import Batch, LinearProblem, linear_scores
from bagwise.solvers.memory import Memory
from bagwise.solvers.noisy_or import CompetingNoisyOr, NoisyOr, competing_scores, hazard, log_odds
from bagwise.solvers.penalties import Coupled

_FIRST_ALPHA, _ALPHA_STEP, _MOST_STEPS = 0.25, 4.0, 5
# What a step must save of a trial's loss. Where bags cannot decide, the stronger penalty finds
# better witnesses.
_WORTH_WEAKENING, _WORTH_STRENGTHENING = 0.015, 0.001
_LUCK = 3.0  # over the evidence: the share of the loss that a step may save by chance
_AMPLE_EVIDENCE = 5000  # with this much, one fold is enough to choose the penalty
_TOL, _MAX_ITER = 2e-3, 40


class Witnesses(NamedTuple):
    """A linear model of each tag's instance log-odds.

    Attributes:
        competing: whether an instance has at most one tag.
        precision: (n_tags, n_tags) of the Gaussian prior on the weights.
        full_size: the size up to which every instance of a bag counts in full.
        usual: (n_tags,) the mean log-odds of the training wholes.
    """

    model: Array
    competing: bool
    precision: Array
    full_size: float
    usual: Array

    def scores(self, features: Array) -> Array:
        scores = linear_scores(features, self.model)
        return competing_scores(scores) if self.competing else scores

    def shares(self, sizes: Array) -> Array:
        """A bag's instances are alike, so their evidence grows as the root of their number."""
        return np.minimum(1, np.sqrt(self.full_size / sizes))

    def pooled(self, scores: Array, rows: Bags) -> Array:
        """Each whole's log-odds."""
        return log_odds(membership(rows, self.shares(rows.sizes), len(scores)) @ hazard(scores))


class Trial(NamedTuple):
    """A cross-validation: each fold's fit, and what they made of the wholes that they left out."""

    fits: list[Witnesses]
    loss: float
    opinions: Array


@dataclass(frozen=True, eq=False)
class Trainer:
    """Fits `Witnesses` to one batch of wholes (`rows`)."""

    features: Array
    spreads: Array
    rows: Bags
    lessons: Lessons

    def blank(self, precision: Array, *, competing: bool) -> list[Witnesses]:
        """What each fold of a first trial starts from."""
        full_size, nothing = max(1.0, float(np.median(self.rows.sizes)) / 10), np.empty(0)
        return [Witnesses(nothing, competing, precision, full_size, nothing)] * FOLDS

    def search(self, precision: Array) -> tuple[Trial, float]:
        """The best multiple, alpha, of `precision`: walk on while the held-out loss falls."""
        alpha = _FIRST_ALPHA * min(1, 10 / np.median(self.rows.sizes))
        n_folds = 1 if self.lessons.evidence >= _AMPLE_EVIDENCE else FOLDS
        luck = _LUCK / max(self.lessons.evidence, 1)
        best = first = self.trial(self.blank(alpha * precision, competing=False)[:n_folds])
        for step, worth in (1 / _ALPHA_STEP, _WORTH_WEAKENING), (_ALPHA_STEP, _WORTH_STRENGTHENING):
            for _ in range(_MOST_STEPS):
                prior = step * alpha * precision
                trial = self.trial([fit._replace(precision=prior) for fit in best.fits])
                if trial.loss >= best.loss - worth - luck:
                    break
                best, alpha = trial, alpha * step
            if best is not first:
                break
        if n_folds < FOLDS:
            best = self.trial(
                [*best.fits, *self.blank(alpha * precision, competing=False)[n_folds:]]
            )
        return best, alpha

    def trial(self, starts: list[Witnesses]) -> Trial:
        """Fit the first few folds: as many as there are `starts`."""
        folds = self.lessons.folds(FOLDS)[: len(starts)]
        fits, (scores, opinions) = [], np.zeros((2, *self.lessons.labels.shape))
        for held, start in zip(folds, starts, strict=False):
            fit = self._solved(start, self._batch(start, ~held))[0]
            pooled = fit.pooled(fit.scores(self.features), self.rows)
            scores[held], opinions[held] = pooled[held], pooled[held] - pooled.mean(axis=0)
            fits.append(fit)
        return Trial(fits, self.lessons.relative_loss(scores, np.any(folds, axis=0)), opinions)

    def refit(self, trial: Trial) -> tuple[Witnesses, Memory]:
        start = trial.fits[0]._replace(model=np.mean([fit.model for fit in trial.fits], axis=0))
        fit, memory = self.update(start, None)
        return fit._replace(usual=fit.pooled(fit.scores(self.features), self.rows).mean(0)), memory

    def update(self, start: Witnesses, memory: Memory | None) -> tuple[Witnesses, Memory]:
        batch = self._batch(start, np.ones(len(self.rows), bool))
        fit, problem = self._solved(start, batch, memory)
        return fit, problem.remembered(fit.model)

    def _solved(
        self, start: Witnesses, batch: Batch, memory: Memory | None = None
    ) -> tuple[Witnesses, LinearProblem]:
        losses: list[Batch | Memory] = [batch] if memory is None else [batch, memory]
        problem = LinearProblem(lambda: losses, self.spreads, Coupled(start.precision), alpha=1.0)
        model = start.model if start.model.size else batch.blank_model()
        return start._replace(model=problem.solve(model, tol=_TOL, max_iter=_MAX_ITER)[0]), problem

    def _batch(self, start: Witnesses, chosen: Array) -> Batch:
        rows = self.rows[chosen]
        members = membership(rows, start.shares(rows.sizes), len(self.features))
        features, used = self.features, np.unique(rows.instances)
        if 0 < len(used) < len(features):
            features, members = features[used], members[:, used]
        kind = CompetingNoisyOr if start.competing else NoisyOr
        return Batch(features, kind(members, self.lessons.labels[chosen]))
