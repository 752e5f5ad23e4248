"""The rest of `refine` within a fold: fit the localiser, and score its spans or masks.

Training files are scored given their tags, and held-out files from their features alone. Two
references stand beside a learner: `copy` puts each of a file's tags on all of it, and `supervised`
is the same localiser fitted on the training files' truth.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bagwise.bags import Array
from bagwise.evaluation.outcome import Outcome
from bagwise.labels.inference import Labels
from bagwise.media.collection import Collection
from bagwise.media.exports import Found
from bagwise.media.localiser import Mark
from bagwise.media.truth import Truth
from bagwise.model.fitting import Fit
from bagwise.model.model import Model
from bagwise.model.scoring import Scores, locate, score_collection, with_localiser
from bagwise.solvers.stacking import finite_logit

COPY, SUPERVISED = "copy", "supervised"


@dataclass(frozen=True, eq=False)
class Placement:
    """A `Placer` for a corpus whose bags are the collection's `files`.

    Attributes:
        references: whether to score `copy` and `supervised` too, from this learner's fits.
    """

    collection: Collection
    labels: Labels
    files: Array
    truth: Truth | None
    scratch: Path
    threshold: float = 0.5
    references: bool = False

    def __call__(self, fit: Fit, is_test: Array, outcome: Outcome) -> Array | None:
        localiser = self.collection.medium.localiser(self.collection.settings)
        revises = localiser is not None and localiser.revises_bags
        if self.truth is None and not revises:
            return None
        train, test = self.files[~is_test], self.files[is_test]
        is_train = np.isin(np.arange(len(self.labels.files)), train)
        labels = self.labels.within(is_train, self.collection.layout)
        model, labels = fit.model, labels.with_inferred(train, fit.inferred)
        scores = score_collection(model, self.collection, labels, scratch=self.scratch, workers=1)
        localising = with_localiser(model, scores, train, workers=1)
        if self.truth is None:
            return finite_logit(_revised(localising, scores, test)[self.files])
        placed = self._placed(localising, scores)
        self._record(outcome, placed.found, train, test)
        if self.references:
            copies = map(self._copied, placed.presence, placed.found, strict=True)
            self._record(outcome.reference(COPY), list(copies), train, test)
            if localiser:
                told = replace(scores, labels=replace(labels, marks=self._true_marks(train)))
                found = self._placed(with_localiser(model, told, train, workers=1), scores).found
                self._record(outcome.reference(SUPERVISED), found, train, test)
        return finite_logit(placed.files[self.files]) if revises else None

    def _placed(self, model: Model, scores: Scores) -> Scores:
        return locate(model, scores, self.threshold, workers=1)

    def _copied(self, presence: Array, like: Found) -> Found:
        tags = np.flatnonzero(presence >= self.threshold)
        stops = np.full(len(tags), like.n_cells)
        return Found(tags, 0 * stops, stops, presence[tags], like.n_cells)

    def _true_marks(self, files: Array) -> dict[int, list[Mark]]:
        assert self.truth is not None
        covered = filter(self.truth.covers, files.tolist())
        return {file: list(_as_marks(self.truth.cells(file))) for file in covered}

    def _record(self, outcome: Outcome, found: Sequence[Found], train: Array, test: Array) -> None:
        assert self.truth is not None
        for prefix, files in (("", train), ("held_out_", test)):
            covered = {file: found[file] for file in files.tolist() if self.truth.covers(file)}
            for metric, values in self.truth.score(covered).items():
                outcome.record(prefix + metric, self.labels.tags, values)


def _revised(model: Model, scores: Scores, files: Array) -> Array:
    """All the files' probabilities, with those of `files` revised by the localiser."""
    assert model.localiser is not None
    revised, is_learnt = scores.files.copy(), model.learner.learnt_
    for file in files.tolist():
        revised[file, is_learnt] = model.localiser.locate(scores.of_file(file)).bag[is_learnt]
    return revised


def _as_marks(truth: Array) -> Iterator[Mark]:
    """For each tag in a file, a mark on each run of its cells, and one on the cells without it."""
    runs = Found.reaching(np.nan_to_num(truth), 1)
    for tag, start, stop in zip(runs.tags.tolist(), runs.starts, runs.stops, strict=True):
        yield Mark(np.arange(start, stop), tag, True)
    for tag in runs.present():
        if len(cells := np.flatnonzero(truth[:, tag] == 0)):
            yield Mark(cells, tag, False)
