"""Gibbs sampling in a conditional random field over a bag's tags and a hidden tag an instance.

With `h` an instance's hidden tag (or background, the last), `y` the bag's 0/1 tags, and `shown[t]`
whether any instance has the hidden tag `t`, the log-probability is, up to a constant,

    sum over instances of scores[instance, h]
    + sum over neighbouring instances of touching[h, h']
    - agreement * the number of tags where y differs from shown
    + sum over tags of y[t] * prior[t]  +  sum over pairs of tags of y[s] * y[t] * together[s, t]
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bagwise.bags import Array, Bags
from bagwise.jit import compiled, vectorised

_LOWEST_SCORE = -60.0  # below an instance's best; keeps products of odds from vanishing
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Couplings(NamedTuple):
    """The terms that do not depend on the features. The matrices are symmetric."""

    touching: Array
    prior: Array
    together: Array
    agreement: float


class Marginals(NamedTuple):
    """Means over a run: of `h` as indicators, of `y`, and of the pairs, summed over bags."""

    hidden: Array
    tags: Array
    touching: Array
    together: Array


@dataclass
class Chain:
    """A Markov chain for each bag. Its random numbers are seeded by the bag's features and `seed`.

    So a bag gets the same answer alone or among others, whatever the order of its instances.
    """

    layout: tuple[Array, ...]
    streams: Array
    hidden: Array
    tags: Array

    @classmethod
    def start(cls, bags: Bags, n_tags: int, seed: int) -> Chain:
        bits = np.ascontiguousarray(bags.instances, np.float32).view(np.uint32)
        keys = bits @ (np.arange(1, 2 * bags.n_features, 2, dtype=np.uint64) * _GOLDEN)
        pairs = np.empty((0, 2), int) if bags.neighbours is None else bags.neighbours
        ends = np.concatenate([pairs, pairs[:, ::-1]]).T
        graph = csr_array((np.ones(ends.shape[1]), tuple(ends)), shape=(bags.n_instances,) * 2)
        visits = np.lexsort((keys, bags.bag_of))
        layout = (bags.offsets, visits, graph.indptr, graph.indices)
        return cls(
            tuple(each.astype(np.uint64) for each in layout),
            bags.sum(keys) + np.uint64(seed),
            np.full(bags.n_instances, n_tags, np.uint32),
            np.zeros((len(bags), n_tags), bool),
        )

    def branch(self) -> Chain:
        """A copy of the state, which can run without changing this chain's."""
        return replace(self, hidden=self.hidden.copy(), tags=self.tags.copy())

    def run(
        self, scores: Array, couplings: Couplings, labels: Array | None, skipped: int, counted: int
    ) -> Marginals:
        """Sweep `skipped + counted` times, with the tags held to `labels` where those are known."""
        is_free = np.ones(self.tags.shape, bool) if labels is None else np.isnan(labels)
        if labels is not None:
            self.tags = np.where(is_free, self.tags, labels == 1)
        odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), _LOWEST_SCORE))
        state = (self.streams, self.hidden, self.tags)
        sums = _sweep(self.layout, state, is_free, odds, couplings, skipped, counted)
        hidden, tags, touching, together = (each / counted for each in sums)
        np.fill_diagonal(together, 0)
        return Marginals(hidden, tags, touching, together)


@compiled
def _uniform(streams: Array, bag: int) -> float:
    """SplitMix64."""
    streams[bag] += _GOLDEN
    bits = streams[bag]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@vectorised
def _flip(tag: int, tags: Array, tag_odds: Array, pair_odds: Array) -> None:
    """Turn a tag on or off, and update the odds that the other tags have given it."""
    tags[tag] = not tags[tag]
    factors = pair_odds[int(tags[tag]), tag]
    for other in range(len(tag_odds)):
        tag_odds[other] *= factors[other]


@vectorised
def _sweep(
    layout: tuple,
    state: tuple,
    is_free: Array,
    odds: Array,
    couplings: Couplings,
    skipped: int,
    counted: int,
) -> tuple[Array, Array, Array, Array]:
    """A free tag flips together with its `shown`, or the agreement term would stop mixing.

    That is exact Gibbs sampling of the hidden tags and the disagreements, which determine `y`.
    """
    offsets, visits, starts, neighbours = layout
    streams, hidden, all_tags = state
    n_tags, agree = all_tags.shape[1], np.exp(couplings.agreement)
    touch_odds = np.exp(couplings.touching)
    pair_odds = np.stack((np.exp(-couplings.together), np.exp(couplings.together)))
    hidden_sums, tag_sums = np.zeros(odds.shape), np.zeros(all_tags.shape)
    touching, together = np.zeros(touch_odds.shape), np.zeros((n_tags, n_tags))
    weights, counts = np.empty(n_tags + 1), np.empty(n_tags + 1, np.int64)
    for bag in range(len(all_tags)):
        tags, free, rows = all_tags[bag], is_free[bag], visits[offsets[bag] : offsets[bag + 1]]
        tag_odds = np.exp(couplings.prior)
        for tag in range(n_tags):
            if tags[tag]:
                tag_odds *= pair_odds[1, tag]
        counts[:] = 0
        for row in rows:
            counts[hidden[row]] += 1

        for sweep in range(skipped + counted):
            counting = sweep >= skipped
            for row in rows:
                old = hidden[row]
                counts[old] -= 1
                if old < n_tags and counts[old] == 0 and free[old]:
                    _flip(old, tags, tag_odds, pair_odds)
                for tag in range(n_tags):
                    if_free = 1 / tag_odds[tag] if tags[tag] else tag_odds[tag]
                    if_held = agree if tags[tag] else 1 / agree
                    showing = if_free if free[tag] else if_held
                    weights[tag] = odds[row, tag] * (1.0 if counts[tag] else showing)
                weights[n_tags] = odds[row, n_tags]
                for at in range(starts[row], starts[row + np.uint64(1)]):
                    other = hidden[neighbours[at]]
                    for tag in range(n_tags + 1):
                        weights[tag] *= touch_odds[other, tag]
                total = 0.0
                for tag in range(n_tags + 1):
                    total += weights[tag]

                if counting:  # the conditional, not the draw: the same mean with less noise
                    for tag in range(n_tags + 1):
                        hidden_sums[row, tag] += weights[tag] / total
                    for tag in range(n_tags):
                        flips = weights[tag] / total if free[tag] and not counts[tag] else 0.0
                        tag_sums[bag, tag] += (1 - flips if tags[tag] else flips) / len(rows)
                new, remaining = 0, _uniform(streams, bag) * total - weights[0]
                while remaining > 0 and new < n_tags:
                    new += 1
                    remaining -= weights[new]
                if new < n_tags and counts[new] == 0 and free[new]:
                    _flip(new, tags, tag_odds, pair_odds)
                hidden[row] = new
                counts[new] += 1

            for tag in range(n_tags):
                if free[tag]:
                    on = tag_odds[tag] * (agree if counts[tag] else 1 / agree)
                    if (_uniform(streams, bag) * (1 + on) < on) != tags[tag]:
                        _flip(tag, tags, tag_odds, pair_odds)
            if counting:
                for tag in range(n_tags):
                    if tags[tag]:
                        for other in range(n_tags):
                            together[tag, other] += tags[other]
                for row in rows:
                    for at in range(starts[row], starts[row + np.uint64(1)]):
                        touching[hidden[row], hidden[neighbours[at]]] += 1
    return hidden_sums, tag_sums, touching, together
