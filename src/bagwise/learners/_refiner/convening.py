"""Making a committee from the first batch, on whose folds every part tunes itself."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit, logit

from bagwise.bags import Array
from bagwise.learners._refiner.blend import Blend
from bagwise.learners._refiner.claims import learn_claims
from bagwise.learners._refiner.committee import Committee, Sizes, describe, extents, gather_opinions
from bagwise.learners._refiner.embedding import Embedding
from bagwise.learners._refiner.lessons import Lessons, kinship
from bagwise.learners._refiner.ranks import Ranks
from bagwise.learners._refiner.relevance import weigh_features
from bagwise.learners._refiner.ridge import learn_ridge
from bagwise.learners._refiner.witnesses import Trainer
from bagwise.learners._wholes import Wholes
from bagwise.solvers.blocks import side_by_side

_ANCHORS = 1024
_CROWDED = 0.05  # the share of wholes with more tags than instances that rules competition out
_TOLERATED = 0.12  # competition finds better witnesses even where it predicts bags a little worse
_USUAL_WEIGHT = 1.2  # of all the models' opinions together
_USUAL_SIZE_WEIGHT = 0.3


def convene(
    batch: Wholes,
    families: Array,
    survey: Wholes,
    rng: np.random.Generator,
    *,
    n_landmarks: int,
    ranks: bool,
    relevance: bool,
    sharing: bool,
    competition: bool,
    context: bool,
) -> tuple[Committee, Array, Array]:
    """Learn from a first batch, and from the labels of a `survey` of all batches.

    Also returns the batch's `numbers`, and their held-out probabilities.
    """
    ranker = Ranks.learn(batch.instances[batch.rows.instances], ranked=ranks)
    batch = _in_drawn_order(replace(batch, instances=ranker(batch.instances)), rng)
    lessons, rows = Lessons(batch.labels, families[batch.numbers]), batch.rows
    if relevance:
        factors = weigh_features(extents(batch.instances, rows), lessons)
        ranker = ranker._replace(factors=factors)
        batch = replace(batch, instances=batch.instances * factors)
    embedding = Embedding.learn(batch.instances, n_landmarks, rng)
    features, descriptions = describe(embedding, batch.instances, rows)

    alone = np.eye(batch.labels.shape[1])
    strengths, kin = alone.diagonal(), alone
    if sharing:
        surveyed = Lessons(survey.labels.astype(float), families[survey.numbers])
        strengths, kin = kinship(surveyed, survey.rows.sizes)
    trainer = Trainer(features, embedding.spreads, rows, lessons)
    best, alpha = trainer.search(kin / strengths @ kin.T)
    trials = [best]
    is_crowded = np.nansum(batch.labels, axis=1) > rows.sizes
    if competition and len(alone) > 1 and is_crowded.mean() <= _CROWDED:
        # Tags that go together are the ones to tell apart, so competing tags share nothing.
        rival = trainer.trial(trainer.blank(2 * alpha * alone, competing=True))
        trials += [rival] if rival.loss <= best.loss + _TOLERATED else []
    witnesses, memories = zip(*map(trainer.refit, trials), strict=True)
    regress = partial(learn_ridge, lessons=lessons, kinship=(strengths, kin), n_anchors=_ANCHORS)
    regressions = [*side_by_side(regress, descriptions if context else [])]
    ridges, of_wholes = [each[0] for each in regressions], [each[1] for each in regressions]

    sizes = Sizes(*np.quantile(rows.sizes, [0.1, 0.5, 0.95]).tolist())
    opinions = gather_opinions([trial.opinions for trial in trials], of_wholes, rows.sizes, sizes)
    usual = np.full(len(opinions), _USUAL_WEIGHT / (len(opinions) - 1))
    usual[-1] = _USUAL_SIZE_WEIGHT * context
    blend = Blend(usual, logit(lessons.rates)).refitted(opinions, lessons.testable)
    claims = np.empty(0)
    if witnesses[-1].competing:
        scores = witnesses[-1].scores(features)[rows.instances]
        claims = learn_claims(scores, (batch.labels == 1)[rows.bag_of])
    parts = [*witnesses], [*memories], ridges
    committee = Committee(ranker, embedding, sizes, blend, *parts, claims)
    held_out = np.where(np.isnan(lessons.testable), np.nan, expit(blend(opinions)))
    return committee, batch.numbers, held_out


def _in_drawn_order(batch: Wholes, rng: np.random.Generator) -> Wholes:
    """Sort instances and wholes by random functions of their content, so given order is lost."""
    direction = rng.normal(size=batch.instances.shape[1])
    order = np.argsort(np.einsum("ij,j->i", batch.instances, direction))
    batch = batch.with_instances(batch.instances[order], np.argsort(order))
    draws = rng.integers(1 << 32, size=len(order))
    return batch[np.argsort(batch.rows.sum(draws[batch.rows.instances]) % (1 << 32), kind="stable")]
