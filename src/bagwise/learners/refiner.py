"""Refiner: the default learner, which needs no scaling and no tuning."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from bagwise.bags import Array, Bags
from bagwise.learners._incremental import SCORED_AT_ONCE, IncrementalLearner, batch_size
from bagwise.learners._refiner.blend import Blend
from bagwise.learners._refiner.committee import Committee, Sizes
from bagwise.learners._refiner.convening import convene
from bagwise.learners._refiner.embedding import Embedding
from bagwise.learners._refiner.lessons import find_families
from bagwise.learners._refiner.ranks import Ranks
from bagwise.learners._refiner.ridge import Ridge
from bagwise.learners._refiner.witnesses import Witnesses
from bagwise.learners._wholes import Wholes
from bagwise.learners.base import estimator
from bagwise.settings import Count, Seed
from bagwise.solvers.memory import Memory

_IDEAS = ("ranks", "relevance", "sharing", "competition", "context")
_SINGLE_PARTS = {"ranks": Ranks, "embedding": Embedding, "sizes": Sizes, "blend": Blend}
_LISTED_PARTS = {"witnesses": Witnesses, "memories": Memory, "ridges": Ridge}

# Counted as instances and wholes, times (landmarks + features + tags).
_VALUES_AT_ONCE, _VALUES_A_BATCH = 100_000_000, 40_000_000
_TUNING_BAGS = 256  # the least in a first batch; if they are huge, there are fewer landmarks
_SURVEYED = 20_000  # wholes
_LEAST_LANDMARKS = 64
_EARLY_INSTANCES = 20_000
_PREVALENCE_SAMPLE = 256


@estimator
class Refiner(IncrementalLearner):
    """Kernel noisy-or models of instances, blended with regressions on whole bags.

    It takes raw features, learns all tags together, and tunes and calibrates itself on held-out
    training bags. Its cost is linear in the instances. The switches are there for ablations.

    Args:
        n_landmarks: the most kernel features.
        ranks: describe a value by its rank as well as its z-score.
        relevance: give more weight to features that clearly go with a tag.
        sharing: let tags that occur together lend each other strength.
        competition: let an instance's tags compete, as far as the data support it.
        context: let the whole bag, and an instance's neighbours, inform its scores.
        batch_size: instances to read at a time. By default, as many as fit in about 1 GB.

    Attributes:
        prevalence_: (n_learnt_tags,) the mean probability of an instance scored alone: where to
            cut probabilities so that both classes weigh the same.
        held_out_: (n, n_learnt_tags) probabilities of the first batch's wholes when they were held
            out; NaN where the label is unknown, or the other folds could not teach the tag.
        held_out_rows_: (n,) which wholes those are, counting the bags, then each level's members.
    """

    n_landmarks: Count = 1024
    ranks: bool = True
    relevance: bool = True
    sharing: bool = True
    competition: bool = True
    context: bool = True
    batch_size: Count | None = None
    random_state: Seed = 0

    variants: ClassVar[dict[str, dict[str, Any]]] = {f"no-{idea}": {idea: False} for idea in _IDEAS}
    scaling = "none"

    def _learn(self, wholes: Wholes, bags: Bags, groups: Array | None) -> None:
        width = self.n_landmarks + bags.n_features + wholes.labels.shape[1]
        width += width * len(wholes) // bags.n_instances  # a whole takes about an instance's room
        size = self.batch_size or batch_size(bags, width, _VALUES_AT_ONCE, _VALUES_A_BATCH)
        families = find_families(wholes.rows, bags, groups)
        fitting = _VALUES_A_BATCH // width * len(bags) // bags.n_instances
        first = max(_TUNING_BAGS, min(fitting, self.n_landmarks))
        for batch in wholes.batches(size, first=first, seed=self.random_state):
            if self.n_bags_seen_:
                share = len(batch) / (self.n_bags_seen_ + len(batch))
                committee = self._committee().updated(batch, share)
            else:
                committee = self._convene(
                    batch, families, wholes.sample(_SURVEYED, seed=self.random_state)
                )
            self.n_bags_seen_ += len(batch)
            self._store(committee)
        sample = bags.instances[:: 1 + bags.n_instances // _PREVALENCE_SAMPLE]
        self.prevalence_ = expit(self._score_bags(Bags.singletons(sample))).mean(axis=0)

    def _learn_more(self, bags: Bags, labels: Array) -> None:
        """The first batch fixes the features, so small early ones are kept, to start over from."""
        early = self.__dict__.pop("_early", None) if self.n_bags_seen_ else []
        held = bags.n_instances + sum(len(each[0]) for each in early or ())
        if early is None or self.n_bags_seen_ >= self.n_landmarks or held > _EARLY_INSTANCES:
            super()._learn_more(bags, labels)
            return
        early.append((bags.instances.copy(), bags.sizes, labels))
        if len(early) < 16 or len(early).bit_count() == 1:  # doubling keeps the cost linear
            instances, sizes, labels = map(np.concatenate, zip(*early, strict=True))
            bags, self.n_bags_seen_ = Bags.from_sizes(instances, sizes), 0
        super()._learn_more(bags, labels)
        self._early = early

    def _convene(self, batch: Wholes, families: Array, survey: Wholes) -> Committee:
        self.__dict__.pop("_early", None)
        affordable = max(_LEAST_LANDMARKS, _VALUES_AT_ONCE // len(batch.instances))
        committee, self.held_out_rows_, held_out = convene(
            batch,
            families,
            survey,
            np.random.default_rng(self.random_state),
            n_landmarks=min(self.n_landmarks, affordable),
            **{idea: getattr(self, idea) for idea in _IDEAS},
        )
        self.held_out_ = held_out.astype(np.float32)
        return committee

    def _score_bags(self, bags: Bags) -> Array:
        committee = self._committee()
        return np.concatenate([committee.judge(run).bags for _, run in bags.runs(SCORED_AT_ONCE)])

    def _score_knowing(self, bags: Bags, labels: Array) -> Array:
        return np.concatenate([informed for _, _, informed in self._scored_runs(bags, labels)])

    def _score_together(self, bags: Bags, labels: Array) -> tuple[Array, ...]:
        return tuple(map(np.concatenate, zip(*self._scored_runs(bags, labels), strict=True)))

    def _scored_runs(self, bags: Bags, labels: Array) -> Iterator[tuple[Array, Array, Array]]:
        committee = self._committee()
        for chosen, run in bags.runs(SCORED_AT_ONCE):
            verdict, present = committee.judge(run), (labels[chosen] == 1)[run.bag_of]
            informed = alone = committee.in_context(verdict, run)
            if present.any():
                informed = np.where(present, committee.knowing(verdict, run, labels[chosen]), alone)
            yield verdict.bags, alone, informed

    def _store(self, committee: Committee) -> None:
        self._keep(**{name: getattr(committee, name) for name in _SINGLE_PARTS})
        self.claims_ = committee.claims
        for name in _LISTED_PARTS:
            parts = getattr(committee, name)
            self._keep(**{f"{name}{at}": part for at, part in enumerate(parts)})
            setattr(self, f"n_{name}_", len(parts))

    def _committee(self) -> Committee:
        parts: dict[str, Any] = {
            name: self._kept(name, kind) for name, kind in _SINGLE_PARTS.items()
        }
        for name, kind in _LISTED_PARTS.items():
            count = getattr(self, f"n_{name}_")
            parts[name] = [self._kept(f"{name}{at}", kind) for at in range(count)]
        return Committee(**parts, claims=self.claims_)
