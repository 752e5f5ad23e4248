"""Refiner's parts together: how they judge bags and instances, and learn from a later batch."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, log_expit

from bagwise.bags import Array, Bags
from bagwise.learners._refiner.blend import Blend
from bagwise.learners._refiner.claims import shared_out
from bagwise.learners._refiner.embedding import Embedding, narrowed
from bagwise.learners._refiner.lessons import Lessons
from bagwise.learners._refiner.ranks import Ranks
from bagwise.learners._refiner.ridge import Ridge
from bagwise.learners._refiner.witnesses import Trainer, Witnesses
from bagwise.learners._wholes import Wholes, membership
from bagwise.solvers.blocks import side_by_side, stacked
from bagwise.solvers.memory import Memory
from bagwise.solvers.noisy_or import given_present, hazard
from bagwise.solvers.pooling import pooled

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
        faded = [memory.faded(share) for memory in self.memories]
        fits = map(trainer.update, self.witnesses, faded)
        witnesses, memories = map(list, zip(*fits, strict=True))
        ridges = [
            *side_by_side(partial(Ridge.updated, labels=batch.labels), self.ridges, descriptions)
        ]
        return replace(self, blend=blend, witnesses=witnesses, memories=memories, ridges=ridges)

    def _described(self, instances: Array, rows: Bags) -> tuple[Array, list[Array]]:
        return describe(self.embedding, self.ranks(instances), rows)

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
        return gather_opinions(of_parts, of_wholes, rows.sizes, self.sizes), scores[-1]


def describe(embedding: Embedding, points: Array, rows: Bags) -> tuple[Array, list[Array]]:
    """The instances' features, and two descriptions of each whole: its mixture and its extent."""
    near = embedding.near(points)
    features = embedding.features(near)
    means = membership(rows, 1 / rows.sizes, len(points)) @ narrowed(near)
    mixtures = stacked(lambda block: block @ embedding.narrow_axes, means, near.shape[1])
    return features, [mixtures, extents(points, rows)]


def extents(points: Array, rows: Bags) -> Array:
    """Each whole's minimum, mean and maximum of every feature."""
    return pooled(rows.with_instances(points[rows.instances]))


def gather_opinions(
    of_parts: list[Array], of_wholes: list[Array], sizes: Array, seen: Sizes
) -> Array:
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
