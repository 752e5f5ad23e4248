"""The instance models: noisy-ors on kernel features, which choose their own penalty."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bagwise.bags import Array, Bags
from bagwise.learners._refiner.wholes import FOLDS, Wholes
from bagwise.solvers.linear import LinearProblem
from bagwise.solvers.noisy_or import CompetingNoisyOr, NoisyOr, competing_scores, hazard, log_odds
from bagwise.solvers.penalties import Coupled

_ALPHAS = 4.0 ** -np.arange(-1, 7)
_USUAL_ALPHA = 2  # the place in _ALPHAS where the search starts
_CROWDED = 0.05  # the share of wholes with more tags than instances that rules competition out
_TOLERATED = 1.1  # competition finds better witnesses even where it predicts bags a little worse
_TOL, _MAX_ITER = 1e-3, 40


class Witnesses(NamedTuple):
    """One model whose tags share strength and, where the data allow, one whose tags compete.

    Attributes:
        models: (1 or 2, n_tags, n_components + 1). The last one scores instances.
        usual_scores: (1 or 2, n_tags) each model's mean log-odds for the training wholes.
        full_size: the size up to which every instance of a bag counts in full.
    """

    models: Array
    alphas: Array
    usual_scores: Array
    full_size: Array

    def instance_scores(self, features: Array) -> Array:
        return _scores(features, self.models[-1], competing=len(self.models) > 1)

    def opinions(self, features: Array, rows: Bags) -> Array:
        """(n_models, n_wholes, n_tags) log-odds, less the usual ones."""
        members = _members(rows, self.full_size, len(features))
        scores = [_scores(features, model, bool(at)) for at, model in enumerate(self.models)]
        return np.array([_pooled(members, each) for each in scores]) - self.usual_scores[:, None]


def learn_witnesses(
    features: Array, spreads: Array, wholes: Wholes, *, sharing: bool, competition: bool
) -> tuple[Witnesses, Array]:
    """The models, and their `opinions` of each whole when it was held out."""
    full_size = np.array(max(1, np.median(wholes.rows.sizes) / 10))
    members = _members(wholes.rows, full_size, len(features))
    variances, axes = wholes.kinship()
    alone = np.eye(len(axes))
    shared = Coupled(axes / variances @ axes.T if sharing else alone)
    trials = [
        _Search(features, spreads, wholes, members, shared, competing=False).best(_USUAL_ALPHA)
    ]
    crowded = np.nansum(wholes.labels, axis=1) > wholes.rows.sizes
    if competition and len(axes) > 1 and crowded.mean() <= _CROWDED:
        search = _Search(features, spreads, wholes, members, Coupled(alone), competing=True)
        rival = search.trial(trials[0].place, None)
        if rival.loss <= _TOLERATED * trials[0].loss:
            trials.append(rival)
    models = np.array([trial.search.refit(trial) for trial in trials])
    usual = [
        _pooled(members, _scores(features, m, bool(at))).mean(axis=0) for at, m in enumerate(models)
    ]
    alphas = _ALPHAS[[trial.place for trial in trials]]
    return Witnesses(models, alphas, np.array(usual), full_size), np.array(
        [t.opinions for t in trials]
    )


class _Trial(NamedTuple):
    search: "_Search"
    place: int
    models: list[Array]
    loss: float
    opinions: Array


class _Search:
    """Cross-validation of one kind of model along the grid of alphas."""

    def __init__(
        self,
        features: Array,
        spreads: Array,
        wholes: Wholes,
        members: csr_array,
        penalty: Coupled,
        *,
        competing: bool,
    ) -> None:
        self.features, self.spreads, self.wholes, self.members = features, spreads, wholes, members
        self.penalty, self.competing = penalty, competing
        self.folds = wholes.folds(FOLDS)
        self.problems = [self._problem(~held) for held in self.folds]

    def best(self, place: int) -> _Trial:
        """Walk from `place` for as long as the held-out loss falls."""
        best = first = self.trial(place, None)
        for step in (1, -1):
            while 0 <= best.place + step < len(_ALPHAS):
                trial = self.trial(best.place + step, best)
                if trial.loss >= 0.998 * best.loss:
                    break
                best = trial
            if best is not first:
                break
        return best

    def trial(self, place: int, near: _Trial | None) -> _Trial:
        models, (scores, opinions) = [], np.zeros((2, *self.wholes.labels.shape))
        for fold, (held, problem) in enumerate(zip(self.folds, self.problems, strict=True)):
            models.append(_solve(problem, place, near.models[fold] if near else None))
            pooled = _pooled(self.members, _scores(self.features, models[-1], self.competing))
            scores[held], opinions[held] = pooled[held], pooled[held] - pooled.mean(axis=0)
        loss = np.nansum(hazard(scores) - self.wholes.testable * scores)
        return _Trial(self, place, models, loss, opinions)

    def refit(self, trial: _Trial) -> Array:
        everything = np.ones(len(self.wholes), bool)
        return _solve(self._problem(everything), trial.place, np.mean(trial.models, axis=0))

    def _problem(self, chosen: Array) -> LinearProblem:
        members = self.members[chosen]
        used = np.unique(members.indices)
        features = self.features if len(used) == len(self.features) else self.features[used]
        kind = CompetingNoisyOr if self.competing else NoisyOr
        loss = kind(members[:, used], self.wholes.labels[chosen])
        return LinearProblem(features, self.spreads, loss, self.penalty, alpha=1.0)


def _solve(problem: LinearProblem, place: int, start: Array | None) -> Array:
    problem.alpha = _ALPHAS[place]
    return problem.solve(start, tol=_TOL, max_iter=_MAX_ITER)[0]


def _members(rows: Bags, full_size: Array, n_instances: int) -> csr_array:
    """A bag's instances resemble each other, so their evidence grows as the root of their number."""
    shares = np.minimum(1, np.sqrt(full_size / rows.sizes)).astype(np.float32)
    return csr_array((shares[rows.bag_of], rows.instances, rows.offsets), (len(rows), n_instances))


def _scores(features: Array, model: Array, competing: bool) -> Array:
    single = model.astype(np.float32)
    scores = features @ single[:, :-1].T + single[:, -1]
    return competing_scores(scores) if competing else scores


def _pooled(members: csr_array, scores: Array) -> Array:
    return log_odds(members @ hazard(scores))
