"""Which tag each brief sound belongs to, learnt from the tags of whole files.

Events are the frames that stand out of their background. Each is shared out among its file's tags
and "no tag", by expectation-maximisation on regressions that never saw its file.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from bagwise.audio.foreground import Foreground, soft_step, unit
from bagwise.audio.ridge import FileRidge, KernelMap
from bagwise.bags import Array, Bags

_CENTRES, _AXES = 1024, 160
_PENALTY = 0.1
_ROUNDS = 5
_SHARPENING = 3  # the power to which a round raises the odds
_LEAST_ODDS = 2  # of a tag's best event in a file that has the tag
_LEAST_SCORE = 0.005
_TINY = 1e-9
_FRAMES_AT_ONCE = 6_000


class Events(NamedTuple):
    """A weighted sample of one file's frames.

    Attributes:
        features, excess, activity, novelty: as in `Foreground`, with a row for each sampled frame.
        weights: (n_rows,) each kind of sound weighs about 1 in a file, however often it occurs.
        marked: (n_rows, n_tags) 1 or 0 where a sheet says so, and else NaN.
    """

    features: Array
    excess: Array
    activity: Array
    novelty: Array
    weights: Array
    marked: Array

    @classmethod
    def sample(cls, sound: Foreground, marked: Array, size: float) -> Self:
        """About `size` rows at most, and at least one."""
        random = np.random.default_rng(0)
        activity = np.where((marked == 1).any(axis=1), np.float32(1), sound.activity)
        weights = activity / sound.repeats
        chances = np.minimum(size * weights / weights.sum() * np.minimum(2 * activity, 1), 1)
        chances[weights.argmax()] = 1
        rows = np.flatnonzero(random.random(len(chances)) < chances)
        parts = sound.features, sound.excess, activity, sound.novelty, weights / chances, marked
        return cls(*(part[rows] for part in parts))

    @classmethod
    def joined(cls, samples: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*samples, strict=True)))


class Evidence(NamedTuple):
    """What an `EventModel` hears in frames.

    Attributes:
        scores: (n_frames, n_tags) about the probability that an event there is the tag's.
        strengths: (n_frames, n_tags) the level over the background, in the tag's bands.
        activity: (n_frames, 1) the probability of an event of any kind.
        weights: (n_frames,) as those of `Events`.
    """

    scores: Array
    strengths: Array
    activity: Array
    weights: Array

    @classmethod
    def joined(cls, pieces: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))

    def totals(self) -> Array:
        """(n_tags,) the evidence that the frames hold each tag."""
        return _totals(self.scores, self.weights, np.zeros(1, int))[0]


class EventModel(NamedTuple):
    """A regression from frames to tags, and each tag's bands.

    Attributes:
        projection, centres: of the `KernelMap`.
        coefficients: (n_centres, n_tags).
        bands: (64, n_tags) weights that sum to 1 for each tag.
        untagged: the share of the training events that went to no tag.
    """

    projection: Array
    centres: Array
    coefficients: Array
    bands: Array
    untagged: float

    @classmethod
    def fit(cls, samples: Sequence[Events], presence: Array) -> tuple[Self, Array, Array]:
        """The model, and each file's best scores and `Evidence.totals`, by a fit that left it out.

        Args:
            presence: (n_files, n_tags) the probability that each file has each tag.
        """
        events = Events.joined(samples)
        files = Bags.from_sizes(events.excess, [len(each.weights) for each in samples])
        importance = events.weights * (events.excess.max(axis=1) + 0.01)
        kernel = KernelMap.fit(events.features, importance, _CENTRES, _AXES)
        similarities = kernel(events.features)
        ridge = FileRidge(similarities, kernel, events.weights, files.offsets, _PENALTY)
        possible = presence[files.bag_of] * (events.marked != 0)
        rates = np.maximum(presence.mean(axis=0), _TINY)
        fits = _coverage(similarities, files, presence) * events.novelty[:, None]
        fits /= files.max(fits * events.activity[:, None])[files.bag_of] + _TINY
        shares = np.where(events.marked == 1, 1, possible * soft_step(fits / 0.6, 6))
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
        for _ in range(_ROUNDS):
            scores = ridge.left_out(shares)
            shares = _shares(scores, _bands(events, shares), events, possible, rates, files)
            shares[events.marked == 1] = 1
        untagged = 1 - np.average(np.minimum(shares.sum(axis=1), 1), weights=events.weights)
        model = cls(*kernel, ridge.coefficients(shares), _bands(events, shares), float(untagged))
        scores = np.maximum(ridge.left_out(shares), 0)
        peaks = files.max(scores * events.activity[:, None])
        return model, peaks, _totals(scores, events.weights, files.offsets[:-1])

    def evidence(self, sound: Foreground) -> Evidence:
        scores = KernelMap(self.projection, self.centres)(sound.features) @ self.coefficients
        strengths, weights = _strengths(sound.excess, self.bands), sound.activity / sound.repeats
        return Evidence(np.maximum(scores, 0), strengths, sound.activity[:, None], weights)

    def probabilities(self, heard: Evidence, presence: Array) -> Array:
        """(n_frames, n_tags) the probability of each frame, if the file has the tag.

        A frame must be loud enough in the tag's bands, like enough to the tag's best event in the
        file, and not far more like another of the file's tags.
        """
        # A long recording is taken in blocks, as each step would else copy all of its scores.
        count = 1 + len(heard.scores) // _FRAMES_AT_ONCE
        blocks = [*map(Evidence, *(np.array_split(part, count) for part in heard), strict=True)]
        peaks = _highest((b.scores + _LEAST_SCORE) * b.activity for b in blocks) + _TINY
        loudest = _highest(
            b.strengths * np.minimum((b.scores + _LEAST_SCORE) / peaks, 1) for b in blocks
        )
        # Where most sounds are no tag's, a tag that is not recognised must not take them all.
        doubt = self.untagged**2 + _TINY

        def of_block(block: Evidence) -> Array:
            scores = block.scores + _LEAST_SCORE
            claims = scores / np.sqrt(peaks)
            rivals = np.maximum(claims, (claims * presence).max(axis=1, keepdims=True))
            return (
                soft_step(block.strengths / (0.25 * np.sqrt(loudest)), 4)
                * soft_step(scores / (0.4 * doubt * np.maximum(peaks, doubt)), 4)
                * soft_step(claims / (0.4 * rivals), 3)
            )

        return np.concatenate([*map(of_block, blocks)], dtype=np.float32)


def _highest(blocks: Iterable[Array]) -> Array:
    return np.max([block.max(axis=0) for block in blocks], axis=0)


def _coverage(similarities: Array, files: Bags, presence: Array) -> Array:
    """(n_events, n_tags) how well having a like event correlates with a tag, over the other files.

    A tag's own sound is in all of its files. A background that it shares by chance is in a few, and
    a regression on events would score both alike.

    Args:
        similarities: (n_events, n_centres). An event's nearest centre stands for it.
    """
    matches, nearest, n_files = files.max(similarities), similarities.argmax(axis=1), len(files)
    matches, tags = matches - matches.mean(axis=0), presence - presence.mean(axis=0)
    own = matches[files.bag_of, nearest][:, None]
    removed = own * n_files / max(n_files - 1, 1)
    covariances = (matches.T @ tags)[nearest] - removed * tags[files.bag_of]
    variances = np.square(matches).sum(axis=0)[nearest, None] - removed * own + 1e-4 * n_files
    correlations = covariances / np.sqrt(variances * (np.square(tags).sum(axis=0) + 1e-3))
    return np.maximum(correlations, 0) + 0.02


def _totals(scores: Array, weights: Array, firsts: Array) -> Array:
    """(n_files, n_tags) the evidence of a file's events, each kind of sound counting once."""
    return np.add.reduceat(weights[:, None] * scores**2, firsts) ** 0.25


def _shares(
    scores: Array, bands: Array, events: Events, possible: Array, rates: Array, files: Bags
) -> Array:
    """The expectation step: how much of each event goes to each of its file's tags."""
    odds = possible * (np.maximum(scores, 0) / rates + 0.02)
    peaks = files.max(odds * events.activity[:, None]) + _TINY
    strengths = _strengths(events.excess, bands)
    loudest = files.max(strengths * np.minimum(odds / peaks[files.bag_of], 1)) + 0.01
    odds *= soft_step(strengths / (0.5 * np.sqrt(loudest))[files.bag_of], 4)
    # Every tag of a file is somewhere in it, so one that is hard to recognise gets help.
    odds *= (np.sqrt(peaks.max(axis=1, keepdims=True) / peaks) ** files.max(possible))[files.bag_of]
    odds /= np.maximum(1 - scores.sum(axis=1, keepdims=True), 0.05)
    best = files.max(odds * events.activity[:, None]) + _TINY
    odds *= np.maximum(_LEAST_ODDS * files.max(possible) / best, 1)[files.bag_of]
    odds **= _SHARPENING
    return odds / (1 + odds.sum(axis=1, keepdims=True))


def _bands(events: Events, shares: Array) -> Array:
    power = unit(events.excess, 0.5).T ** 2 @ (shares * events.weights[:, None]) + _TINY
    weights = (power / power.max(axis=0)) ** 2
    return weights / weights.sum(axis=0)


def _strengths(excess: Array, bands: Array) -> Array:
    return np.cbrt(excess**3 @ bands) + 0.01
