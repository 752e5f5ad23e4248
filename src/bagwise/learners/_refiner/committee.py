"""Refiner's parts together: how they learn from a batch, and how they judge bags and instances."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, log_expit, logit

from bagwise.bags import Array, Bags
from bagwise.learners._refiner.blend import Blend
from bagwise.learners._refiner.claims import learn_claims, shared_out
from bagwise.learners._refiner.embedding import Embedding, narrowed
from bagwise.learners._refiner.lessons import Lessons, kinship
from bagwise.learners._refiner.ranks import Ranks
from bagwise.learners._refiner.relevance import weigh_features
from bagwise.learners._refiner.ridge import Ridge, learn_ridge
from bagwise.learners._refiner.witnesses import Trainer, Witnesses
from bagwise.learners._wholes import Wholes, membership
from bagwise.solvers.blocks import side_by_side, stacked
from bagwise.solvers.memory import Memory
from bagwise.solvers.noisy_or import given_present, hazard
from bagwise.solvers.pooling import pooled

_ANCHORS = 1024
_CROWDED = 0.05  # the share of wholes with more tags than instances that rules competition out
_TOLERATED = 0.12  # competition finds better witnesses even where it predicts bags a little worse
_USUAL_WEIGHT = 1.2  # of all the models' opinions together
_USUAL_SIZE_WEIGHT = 0.3
_NEIGHBOURS_SHARE = 0.3
_UNCLAIMED = 0.3  # the other tags' summed probability below which they explain little away


class Sizes(NamedTuple):
    """The training wholes' small, middling and large size."""

    small: float
    middling: float
    large: float


class Verdict(NamedTuple):
    """Log-odds of bags, and of their instances before the bag has had its say."""

    bags: Array
    instances: Array


@dataclass(frozen=True, eq=False)
class Committee:
    """Instance models and whole-bag regressions, whose opinions of a bag are blended.

    Attributes:
        witnesses: one whose tags share strength and, where the data allow, one whose tags compete.
            The last scores instances. Each has one of the `memories`.
        ridges: none, or one for each description of a whole. With none, nothing uses context.
        claims: one for each tag if they compete, and else none.
    """

    ranks: Ranks
    embedding: Embedding
    sizes: Sizes
    blend: Blend
    witnesses: list[Witnesses]
    memories: list[Memory]
    ridges: list[Ridge]
    claims: Array

    def judge(self, bags: Bags) -> Verdict:
        rows = bags.with_instances(np.arange(bags.n_instances))
        features, descriptions = self._described(bags.instances, rows)
        opinions, scores = self._opinions(features, descriptions, rows)
        if self.ridges:
            scores = _smoothed(scores, bags.neighbours)
            if not self.witnesses[-1].competing:
                scores = _explained_away(scores, bags)
        return Verdict(self.blend(opinions), scores)

    def in_context(self, verdict: Verdict, bags: Bags) -> Array:
        """Instance log-odds: the bag's probability, times the instance's if the bag has the tag.

        A bag larger than those seen counts as a large one of them, or its length alone would
        dilute its instances' scores.
        """
        if not self.ridges:
            return verdict.instances
        own = hazard(verdict.instances.astype(float))
        counted = np.minimum(bags.sizes, self.sizes.large)
        together = bags.mean(own) * (counted * self.witnesses[-1].shares(counted))[:, None]
        together = np.maximum(together, bags.max(own))
        logs = (log_expit(verdict.bags) - np.log(-np.expm1(-together)))[bags.bag_of]
        logs = np.minimum(logs + np.log(-np.expm1(-own)), -1e-15)
        return logs - np.log(-np.expm1(logs))

    def knowing(self, verdict: Verdict, bags: Bags, labels: Array) -> Array:
        """Instance log-odds for the tags that their bags are known to have."""
        scores = verdict.instances
        if len(self.claims):
            scores = shared_out(scores, self.claims, (labels != 0)[bags.bag_of])
        return given_present(bags, scores)

    def updated(self, batch: Wholes, share: float) -> "Committee":
        """After one more batch, which is this `share` of all the wholes so far."""
        features, descriptions = self._described(batch.instances, batch.rows)
        # Nothing has been fitted to this batch yet, so the opinions of it are held-out ones.
        opinions = self._opinions(features, descriptions, batch.rows)[0]
        blend = self.blend.towards(self.blend.refitted(opinions, batch.labels), min(2 * share, 0.5))
        lessons = Lessons(batch.labels, batch.numbers)
        trainer = Trainer(features, self.embedding.spreads, batch.rows, lessons)
        # The smaller its share, the less a batch moves the models; what it leaves is remembered.
        passes = 3 + int(20 * share)
        fits = [
            trainer.update(witnesses, memory.faded(share), passes)
            for witnesses, memory in zip(self.witnesses, self.memories, strict=True)
        ]
        witnesses, memories = map(list, zip(*fits, strict=True))
        ridges = [
            *side_by_side(partial(Ridge.updated, labels=batch.labels), self.ridges, descriptions)
        ]
        return replace(self, blend=blend, witnesses=witnesses, memories=memories, ridges=ridges)

    def _described(self, instances: Array, rows: Bags) -> tuple[Array, list[Array]]:
        return _described(self.embedding, self.ranks(instances), rows)

    def _opinions(
        self, features: Array, descriptions: list[Array], rows: Bags
    ) -> tuple[Array, Array]:
        """All opinions of the wholes, and the instances' own scores."""
        scores = [each.scores(features) for each in self.witnesses]
        of_parts = [
            witnesses.pooled(own, rows) - witnesses.usual
            for witnesses, own in zip(self.witnesses, scores, strict=True)
        ]
        of_wholes = list(map(Ridge.opinions, self.ridges, descriptions))
        return _gathered(of_parts, of_wholes, rows.sizes, self.sizes), scores[-1]


def convene(
    batch: Wholes,
    families: Array,
    rng: np.random.Generator,
    *,
    n_landmarks: int,
    ranks: bool,
    relevance: bool,
    sharing: bool,
    competition: bool,
    context: bool,
) -> tuple[Committee, Array, Array]:
    """Learn from a first batch. Also the wholes' `numbers`, and their held-out probabilities."""
    ranker = Ranks.learn(batch.instances[batch.rows.instances], ranked=ranks)
    batch = _in_drawn_order(replace(batch, instances=ranker(batch.instances)), rng)
    lessons, rows = Lessons(batch.labels, families[batch.numbers]), batch.rows
    if relevance:
        factors = weigh_features(_extents(batch.instances, rows), lessons)
        ranker = ranker._replace(factors=factors)
        batch = replace(batch, instances=batch.instances * factors)
    embedding = Embedding.learn(batch.instances, n_landmarks, rng)
    features, descriptions = _described(embedding, batch.instances, rows)

    alone = np.eye(batch.labels.shape[1])
    strengths, kin = kinship(lessons, rows.sizes) if sharing else (alone.diagonal(), alone)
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
    fits = [*side_by_side(regress, descriptions if context else [])]

    sizes = Sizes(*np.quantile(rows.sizes, [0.1, 0.5, 0.95]).tolist())
    opinions = _gathered([t.opinions for t in trials], [fit[1] for fit in fits], rows.sizes, sizes)
    usual = np.full(len(opinions), _USUAL_WEIGHT / (len(opinions) - 1))
    usual[-1] = _USUAL_SIZE_WEIGHT * context
    blend = Blend(usual, logit(lessons.rates)).refitted(opinions, lessons.testable)
    ridges = [fit[0] for fit in fits]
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


def _described(embedding: Embedding, points: Array, rows: Bags) -> tuple[Array, list[Array]]:
    """The instances' features, and two descriptions of each whole: its mixture and its extent."""
    near = embedding.near(points)
    features = embedding.features(near)
    means = membership(rows, 1 / rows.sizes, len(points)) @ narrowed(near)
    mixtures = stacked(lambda block: block @ embedding.narrow_axes, means, near.shape[1])
    return features, [mixtures, _extents(points, rows)]


def _extents(points: Array, rows: Bags) -> Array:
    """Each whole's minimum, mean and maximum of every feature."""
    return pooled(rows.with_instances(points[rows.instances]))


def _gathered(of_parts: list[Array], of_wholes: list[Array], sizes: Array, seen: Sizes) -> Array:
    """(n_opinions, n_wholes, n_tags), the last being the opinion that large bags have more tags.

    The regressions never saw a bag much smaller than `seen.small`, and yield to the instance model.
    """
    trust = np.minimum(1, sizes / seen.small)[:, None]
    growth = np.log(sizes.clip(seen.small, seen.large) / seen.middling)[:, None]
    of_wholes = [trust * each + (1 - trust) * of_parts[0] for each in of_wholes]
    return np.array([*of_parts, *of_wholes, np.broadcast_to(growth, of_parts[0].shape)], float)


def _smoothed(scores: Array, neighbours: Array | None) -> Array:
    """Regions that touch tend to show the same thing."""
    if neighbours is None:
        return scores
    touching = csr_array((np.ones(len(neighbours)), neighbours.T), shape=(len(scores),) * 2)
    touching += touching.T
    counts = touching.sum(axis=1)[:, None]
    gaps = (touching @ scores - counts * scores) / np.maximum(counts, 1)
    return scores + _NEIGHBOURS_SHARE * gaps


def _explained_away(scores: Array, bags: Bags) -> Array:
    """Within a bag, favour the instances that other tags do not already account for."""
    chances = expit(scores)
    claimed = np.log(_UNCLAIMED + chances.sum(axis=1, keepdims=True) - chances)
    return scores - claimed + bags.mean(claimed)[bags.bag_of]
