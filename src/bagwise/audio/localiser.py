"""Placing tags on frames. A tag is brief or sustained, and the collection shows which."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import expit

from bagwise.audio.events import EventModel, Events, Evidence
from bagwise.audio.foreground import DENSE, Foreground
from bagwise.audio.frame_times import frames_of_clips
from bagwise.audio.ridge import Regression, StandardisedRidge
from bagwise.audio.stacking import stacked, stacking_weights
from bagwise.audio.sustained import fit_clips, given_tag, spread
from bagwise.bags import Array
from bagwise.media.localiser import (
    LEAST_DOUBTED,
    SECONDS_AN_INSTANCE,
    Doubted,
    Localiser,
    Located,
    Mark,
    ScoredFile,
)
from bagwise.parallel import run_jobs
from bagwise.solvers.blocks import shared_among

_MOST_FILES = 1_000
_MOST_EVENTS, _MOST_WINDOWS = 20_000, 10_000  # rows of the two regressions
_MOST_OF_A_FILE = 300
_PASSAGE_SECONDS = 20
_EXAMPLES = 5  # files in which a tag's passages are measured
_SUREST = 1e-7
_EVEN = 0.5


class _Sample(NamedTuple):
    events: Events
    windows: Array
    clips: Array
    found: Array  # the learner's probabilities of those clips
    density: float
    marks: Array  # (2, n_tags) how many tight marks there are, and how many of them are long


class FrameLocaliser(Localiser):
    """Gives each frame a probability for each tag. docs/spans.md has the equations.

    Args:
        per_second: frames in a second.

    Attributes:
        sustained_: (n_tags,) from 0 for a tag that is placed on events, to 1 for one that is placed
            by its clips.
        rates_: (n_tags,) the share of the training files that have each tag.
        clips_: the fields of the `Regression` from `fit_clips`, or None if no tag is sustained.
        is_stacked_: (n_tags,) whether a file's probability is revised: for all but the sustained
            tags of dense sound.
        events_: the fields of an `EventModel`, or None if no tag `is_stacked_`.
        by_clips_, by_backgrounds_: the fields of each `Regression` to a file's tags, beside those.
        stacking_: the `stacking_weights` of the three.
    """

    revises_bags: ClassVar[bool] = True

    def __init__(self, per_second: int = 10) -> None:
        self.per_second = per_second

    def fit(self, files: Sequence[ScoredFile], *, workers: int = 1) -> Self:
        files = _covering_each_tag(files)
        jobs = (partial(self._sample, file, len(files)) for file in files)
        seconds = SECONDS_AN_INSTANCE * sum(len(file.instances) for file in files)
        samples = [*run_jobs(jobs, len(files), workers=workers, label="Listening", seconds=seconds)]
        with shared_among(workers):
            return self._fit_samples(files, samples)

    def _fit_samples(self, files: Sequence[ScoredFile], samples: Sequence[_Sample]) -> Self:
        presence = np.array([file.presence for file in files], np.float32)
        events, windows, clips, found, densities, marks = zip(*samples, strict=True)
        model, peaks, totals = EventModel.fit(events, presence)
        by_clips, by_backgrounds = StandardisedRidge(clips), StandardisedRidge(windows)
        steady, is_dense = by_backgrounds.peaks(presence), np.median(densities) > DENSE
        self.sustained_ = _sustained(
            _contrast(steady, presence), _contrast(peaks, presence), is_dense, np.sum(marks, axis=0)
        )
        if is_dense:
            for tag in np.flatnonzero(self.sustained_ < 1).tolist():
                if self._runs_on(model, files, presence[:, tag], tag):
                    self.sustained_[tag] = 1
        self.rates_ = presence.mean(axis=0)
        self.clips_ = tuple(fit_clips(by_clips, found, presence)) if self.sustained_.any() else None
        self.events_: Any = None
        self.is_stacked_ = (self.sustained_ < 1) | ~is_dense
        if self.is_stacked_.any():
            self.events_ = tuple(model)
            self.by_clips_, self.by_backgrounds_ = (
                tuple(ridge.fitted(ridge.lifts(presence))) for ridge in (by_clips, by_backgrounds)
            )
            scores = np.array(
                [totals, self.rates_ + by_clips.peaks(presence), self.rates_ + steady]
            )
            self.stacking_ = stacking_weights(scores, presence)
        return self

    def locate(self, file: ScoredFile) -> Located:
        frames, spans = file.arrays["frames"], self._clip_spans(file)
        is_possible = np.repeat(~file.arrays["silent_frames"][:, None], len(file.bag), axis=1)
        for mark in file.marks:
            is_possible[mark.cells, mark.tag] &= mark.present
        cells, bag, presence = np.zeros(is_possible.shape, np.float32), file.bag, file.presence
        if self.events_ is not None:
            model = EventModel(*self.events_)
            heard, bag = self._heard(model, file, frames)
            presence = _revised_presence(file, bag, self.is_stacked_)
            weights = (1 - self.sustained_) * presence
            np.multiply(heard.scores, is_possible, out=heard.scores)
            cells = model.probabilities(heard, weights)
            cells *= weights
        if self.clips_ is not None:
            alike = given_tag(Regression(*self.clips_)(file.arrays["features"]), self.rates_)
            found = np.minimum(file.instances / np.maximum(file.presence, _SUREST), 1)
            clips = presence * np.maximum(found, alike * (file.instances > 0))
            tags = self.sustained_ > 0
            cells[:, tags] += self.sustained_[tags] * spread(clips[:, tags], spans, frames)
        np.maximum(cells, _SUREST, out=cells)
        cells *= is_possible & (file.labels != 0)

        for tag in np.flatnonzero(file.labels == 1):
            cells[:, tag] = _somewhere(cells[:, tag])
        for mark in filter(lambda mark: mark.present, file.marks):
            at = mark.cells, mark.tag
            lasts = self.sustained_[mark.tag] >= _EVEN and len(mark.cells) < len(frames)
            cells[at] = (
                is_possible[at] if lasts or _is_tight(mark, spans) else _somewhere(cells[at])
            )
        return Located(cells, bag)

    def doubts(self, file: ScoredFile, cells: Array) -> list[Doubted]:
        """Runs of unmarked frames that may have a tag, cut to a clip so that each can be judged.

        A sustained tag is asked about in whole clips, as shorter marks would count as brief sounds.
        """
        firsts, duration, doubted = self._clip_spans(file)[:, 0], file.arrays["ends"][-1], []
        for tag in np.flatnonzero(cells.max(axis=0) >= LEAST_DOUBTED).tolist():
            is_open = cells[:, tag] >= LEAST_DOUBTED
            for mark in (mark for mark in file.marks if mark.tag == tag):
                is_open[mark.cells] = False
            changes = np.diff(is_open) & (self.sustained_[tag] < _EVEN)
            starts = np.union1d(firsts, np.flatnonzero(changes) + 1)
            errors = np.add.reduceat(is_open * np.minimum(cells[:, tag], 1 - cells[:, tag]), starts)
            if errors[worst := errors.argmax()] >= LEAST_DOUBTED:
                first, stop = np.append(starts, len(cells))[worst : worst + 2]
                found = first + np.flatnonzero(cells[first:stop, tag] >= _EVEN)
                if len(found) and self.sustained_[tag] < _EVEN:  # a yes would teach its fringes
                    first, stop = found[0], found[-1] + 1
                times = np.minimum(np.array([first, stop]) / self.per_second, duration)
                doubted.append(Doubted(tag, float(errors[worst]), 0, *times.round(3).tolist()))
        return doubted

    def _heard(self, model: EventModel, file: ScoredFile, frames: Array) -> tuple[Evidence, Array]:
        """What the frames hold, and the file's probabilities in the light of that."""
        pieces, windows = [], []
        for sound in Foreground.pieces(frames):
            pieces.append(model.evidence(sound))
            windows.append(sound.steady_features())
        scores = (
            [piece.totals() for piece in pieces],
            self.rates_ + Regression(*self.by_clips_)(file.arrays["features"]),
            self.rates_ + Regression(*self.by_backgrounds_)(np.concatenate(windows)),
        )
        best = np.array([np.max(each, axis=0) for each in scores])
        bag = np.where(self.is_stacked_, stacked(self.stacking_, best, file.bag), file.bag)
        return Evidence.joined(pieces), bag

    def _runs_on(
        self, model: EventModel, files: Sequence[ScoredFile], presence: Array, tag: int
    ) -> bool:
        """Whether a tag's events fill passages, as a solo's notes do and barks do not."""
        examples, busiest = np.argsort(-presence, kind="stable")[:_EXAMPLES], []
        for each in examples[presence[examples] >= presence.max() / 2]:
            pieces = Foreground.pieces(files[each].arrays["frames"])
            heard = Evidence.joined(map(model.evidence, pieces))
            is_found = model.probabilities(heard, files[each].presence)[:, tag] >= _EVEN
            seconds = np.maximum.reduceat(is_found, np.arange(0, len(is_found), self.per_second))
            busiest.append(np.convolve(seconds, np.ones(_PASSAGE_SECONDS)).max())
        return bool(np.median(busiest) > _PASSAGE_SECONDS / 2)

    def _clip_spans(self, file: ScoredFile) -> Array:
        return frames_of_clips(file.arrays["starts"], file.arrays["ends"], self.per_second)

    def _sample(self, file: ScoredFile, n_files: int) -> _Sample:
        frames, spans = file.arrays["frames"], self._clip_spans(file)
        marked = np.full((len(frames), len(file.bag)), np.nan, np.float16)
        counts = np.zeros((2, len(file.bag)))
        for mark in sorted(file.marks, key=lambda mark: not mark.present):  # absences prevail
            if not mark.present:
                marked[mark.cells, mark.tag] = 0
            elif _is_tight(mark, spans):
                marked[mark.cells, mark.tag] = 1
                counts[:, mark.tag] += 1, len(mark.cells) > (spans[0, 1] - spans[0, 0]) * 0.75

        size = min(2 * _MOST_EVENTS / n_files, _MOST_OF_A_FILE) / len(frames)
        events, windows, densities, start = [], [], [], 0
        for sound in Foreground.pieces(frames):
            stop = start + len(sound.activity)
            events.append(Events.sample(sound, marked[start:stop], size * (stop - start)))
            windows.append(sound.steady_features())
            densities.append(sound.density)
            start = stop
        most = min(_MOST_WINDOWS // n_files, _MOST_OF_A_FILE)
        steady, clips, found = (
            rows[:: -(-len(rows) // most)].copy()
            for rows in (np.concatenate(windows), file.arrays["features"], file.instances)
        )
        density = float(np.median(densities))
        return _Sample(Events.joined(events), steady, clips, found, density, counts)


def _covering_each_tag(files: Sequence[ScoredFile]) -> Sequence[ScoredFile]:
    """A bounded number of files: the marked ones, and then some for each tag and for none."""
    if len(files) <= _MOST_FILES:
        return files
    order = np.random.default_rng(0).permutation(len(files))
    has_tag = np.array([files[each].presence >= 0.5 for each in order])
    has_tag = np.column_stack([has_tag, ~has_tag.any(axis=1)])
    turns = np.where(has_tag, has_tag.cumsum(axis=0), len(files)).min(axis=1)
    turns[[bool(files[each].marks) for each in order]] //= 4
    return [files[each] for each in np.sort(order[np.argsort(turns, kind="stable")[:_MOST_FILES]])]


def _is_tight(mark: Mark, spans: Array) -> bool:
    """A mark on whole clips says that the tag is somewhere in them. Any other gives its times."""
    return mark.cells[0] not in spans[:, 0] or mark.cells[-1] + 1 not in spans[:, 1]


def _contrast(peaks: Array, presence: Array) -> Array:
    """(n_tags,) the mean over the files with a tag less that over the others, or else 0."""
    centred = presence - presence.mean(axis=0)
    return np.maximum((centred * peaks).sum(axis=0), 0) / (np.square(centred).sum(axis=0) + 0.1)


def _sustained(steady: Array, brief: Array, is_dense: bool, marks: Array) -> Array:
    """Compare how well the backgrounds and the events tell the files with each tag from the rest.

    Dense sound has no background to stand out of, so there the events must do far better. Each
    tight mark then counts a third as much as that comparison.
    """
    lead = 0.2 + 1.7 * steady - brief if is_dense else steady - 1.5 * brief - 0.2
    by_sound = expit(30 * lead)
    sustained = (3 * by_sound + marks[1]) / (3 + marks[0])
    return np.clip(1.4 * sustained - 0.2, 0, 1).astype(np.float32)


def _revised_presence(file: ScoredFile, bag: Array, is_revised: Array) -> Array:
    """The file's probabilities given the sheets, now that `bag` replaces the learner's."""
    # The sound may move the file further the way that the sheets did, but not back. It knows better
    # than an estimate of what they left out, though.
    is_at_odds = np.sign(file.presence - file.bag) * (bag - file.presence) < 0
    is_at_odds &= ~(is_revised & file.gaps)
    return np.where(is_at_odds | ~np.isnan(file.labels), file.presence, bag).astype(np.float32)


def _somewhere(probabilities: Array) -> Array:
    """Given that one of these frames has the tag: if none reaches one half, the likeliest do."""
    best = probabilities.max()
    if not 0 < best < _EVEN:
        return probabilities
    return np.where(probabilities >= 0.8 * best, _EVEN, probabilities)
