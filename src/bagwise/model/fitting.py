"""The one fit behind `refine`, `evaluate` and the studies, which allows for incomplete tags."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from bagwise.bags import Array, Level
from bagwise.datasets.corpus import Corpus
from bagwise.labels.inference import LIKELY
from bagwise.learners import make_learner
from bagwise.learners.base import BagLearner, Scaling
from bagwise.model.completeness import Completeness, estimate_completeness
from bagwise.model.likeness import Likeness
from bagwise.model.model import Model

_DOUBTFUL = 0.25  # a gap above this is not learnt from as absent
_SUREST = 9  # log-odds
_AT_ONCE = 256


class Fit(NamedTuple):
    """A model, and what was estimated of its training labels.

    Attributes:
        completeness: (n_tags,) the share of the bags with each tag that were given it.
        inferred: (n_bags, n_tags) the probability that a gap hides its tag, and NaN elsewhere;
            None if the tags seem complete.
        unfilled: the learner as it was fitted before gaps were filled in, if it was.
    """

    model: Model
    completeness: Array
    inferred: Array | None = None
    unfilled: BagLearner | None = None


def fit_model(learner: BagLearner, corpus: Corpus, scaling: Scaling | None = None) -> Fit:
    """Fit with gaps as absent tags. If the tags seem incomplete, fill the gaps in and fit again.

    The estimate needs held-out probabilities, which Refiner gives whatever the `learner` is.
    """
    complete = np.ones(len(corpus.tags))
    if corpus.gaps is None or not corpus.gaps.any():
        return Fit(Model.fit(learner, corpus, scaling), complete)
    refiner = make_learner("refiner")  # by name, so that studies with no gaps do not depend on it
    has_own = type(learner) is type(refiner)
    first = Model.fit(learner, corpus, scaling) if has_own else Model.fit(refiner, corpus)
    scopes = _Scopes.of(corpus, corpus.gaps)
    shares, omitted = _completeness(first, corpus, scopes)
    if (shares == 1).all():
        return Fit(first if has_own else Model.fit(learner, corpus, scaling), complete)

    filled = np.select([omitted >= LIKELY, omitted >= _DOUBTFUL], [1, np.nan], scopes.labels)
    filled = np.where((filled == 0).any(axis=0), filled, scopes.labels)  # a tag needs negatives
    model = Model.fit(learner, _with_labels(corpus, filled), scaling)
    inferred = _of_bags(omitted, model, corpus, scopes)
    return Fit(model, shares, inferred, first.learner if has_own else None)


class _Scopes(NamedTuple):
    """A corpus's bags, and then the members of its levels.

    Attributes:
        rows: the instances of each.
        labels, gaps: (n, n_tags). A whole's 0 is a gap if that of any of its bags is.
        wholes: the bags of each member that spans several, by its place.
    """

    rows: list[Array]
    labels: Array
    gaps: Array
    wholes: dict[int, Array]

    @classmethod
    def of(cls, corpus: Corpus, of_bags: Array) -> _Scopes:
        bags, labels = corpus.bags, corpus.known_labels()
        rows = bags.split(np.arange(bags.n_instances))
        rows += [each for level in corpus.levels for each in level.members]
        gaps, wholes = np.pad(of_bags, [(0, len(rows) - len(bags)), (0, 0)]), {}
        for at in range(len(bags), len(rows)):
            if len(within := np.unique(bags.bag_of[rows[at]])) > 1:
                gaps[at], wholes[at] = of_bags[within].any(axis=0), within
        return cls(rows, labels, gaps & (labels == 0), wholes)


def _completeness(model: Model, corpus: Corpus, scopes: _Scopes) -> Completeness:
    """From a fitted Refiner. `omitted` is NaN but for the gaps of incomplete tags."""
    refiner, bags, (rows, labels, gaps, wholes) = model.learner, corpus.bags, scopes
    own = np.full(labels.shape, np.nan, np.float32)
    own[np.ix_(refiner.held_out_rows_, refiner.learnt_)] = logit(refiner.held_out_)
    is_evidence = ~np.isnan(own) & (gaps | (labels == 1)) & gaps.any(axis=0)
    is_evidence[[at for at in range(len(bags), len(rows)) if at not in wholes]] = False
    if not is_evidence.any():
        return Completeness(np.ones(gaps.shape[1]), np.full(gaps.shape, np.nan))
    likeness = Likeness(bags.instances, rows, np.where(is_evidence, labels, np.nan))
    learnt, alike = likeness.learnt, np.zeros_like(own)
    alike[learnt] = likeness.left_out
    evidence = np.full_like(labels, np.nan)
    evidence[learnt] = np.where(is_evidence[learnt], labels[learnt], np.nan)

    rest = np.setdiff1d(np.flatnonzero(gaps.any(axis=1)), learnt)
    for start in range(0, len(rest), _AT_ONCE):
        chosen = rest[start : start + _AT_ONCE]
        gathered = Level([rows[at] for at in chosen], labels[chosen]).gather(bags)
        fitted = model.decision_function(gathered).reshape(len(chosen), -1)
        own[chosen] = np.where(np.isnan(own[chosen]), fitted, own[chosen])
        alike[chosen] = likeness.predict(chosen)
    own = np.nan_to_num(own, nan=-_SUREST).clip(-_SUREST, _SUREST)
    scores = np.stack([own, _like_log_odds(alike)], axis=-1)

    is_partial = np.zeros(gaps.shape[1], bool) if corpus.is_partial is None else corpus.is_partial
    shares, omitted = estimate_completeness(scores, evidence, is_partial)
    if (shares == 1).all():
        # Where a group's bags are tagged alike, each gives the others away and hides the plateau.
        groups = corpus.groups[bags.bag_of[[rows[at][0] for at in learnt]]]
        evidence[np.delete(learnt, np.unique(groups, return_index=True)[1])] = np.nan
        shares, omitted = estimate_completeness(scores[..., :1], evidence, is_partial)
    shares = np.where(gaps.any(axis=0) & refiner.learnt_, shares, 1)
    return Completeness(shares, np.where(gaps & (shares < 1), omitted, np.nan))


def _like_log_odds(regressed: Array) -> Array:
    """A regression's estimates of 0 or 1, on a scale that is about linear in the log-odds."""
    return 16 * np.sqrt(regressed.clip(0, 1) + 0.1) - 10


def _with_labels(corpus: Corpus, labels: Array) -> Corpus:
    """The inverse of `known_labels`."""
    sizes = [len(corpus.bags), *(len(level.members) for level in corpus.levels)]
    of_bags, *of_levels = np.split(labels, np.cumsum(sizes)[:-1])
    levels = [Level(old.members, new) for old, new in zip(corpus.levels, of_levels, strict=True)]
    return replace(corpus, labels=of_bags, levels=levels)


def _of_bags(omitted: Array, model: Model, corpus: Corpus, scopes: _Scopes) -> Array:
    """The bags' rows of `omitted`. A bag under a whole's gap is no likelier than that whole."""
    assert corpus.gaps is not None
    inferred, gaps = omitted[: len(corpus.bags)], corpus.gaps
    if wholes := [at for at in scopes.wholes if not np.isnan(omitted[at]).all()]:
        alone = model.predict_proba(corpus.bags)
        for at, within in zip(wholes, map(scopes.wholes.__getitem__, wholes), strict=True):
            shared = np.where(gaps[within], np.minimum(alone[within], omitted[at]), np.nan)
            inferred[within] = np.fmin(inferred[within], shared)
    return inferred
