"""Scoring a collection a batch at a time, alone and given what the sheets say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bagwise.bags import Array
from bagwise.labels.inference import LIKELY, Labels
from bagwise.labels.posterior import (
    LEAST,
    condition_on_levels,
    estimated,
    file_presence,
    likeliest_files,
)
from bagwise.media.collection import Collection, scratch_array
from bagwise.media.exports import Found
from bagwise.media.localiser import SECONDS_AN_INSTANCE, Doubted, ScoredFile
from bagwise.model.finding import find
from bagwise.model.model import Model
from bagwise.parallel import parallel_map, run_jobs


@dataclass(frozen=True, eq=False)
class Scores:
    """A collection's probabilities, with a column for each tag. Silence scores 0.

    Attributes:
        instances, files: from the features alone.
        refined, presence: the same, given the `labels`; without any, the same arrays.
        embedding: (n_instances, n_components) for finding like instances; silence has zeros.
        distances: (n_files,) from the training set, in units of the limit for a like file.
        found: for each file, the cells that reach the threshold; empty until they are located.
        doubts: for each file, the localiser's `doubts`; empty without a localiser.
    """

    collection: Collection
    labels: Labels | None
    instances: Array
    files: Array
    refined: Array
    presence: Array
    embedding: Array
    distances: Array
    found: Sequence[Found] = ()
    doubts: Sequence[list[Doubted]] = ()

    @property
    def is_unlike(self) -> Array:
        """(n_files,) the files that are unlike the training set, of which no sheet speaks."""
        is_far = self.distances > 1
        return is_far & ~(self.labels.inherited == 1).any(axis=1) if self.labels else is_far

    def of_file(self, file: int) -> ScoredFile:
        unknown = np.full(self.files.shape[1], np.nan, np.float32)
        return ScoredFile(
            arrays=self.collection.store.arrays(file),
            bag=self.files[file],
            instances=self.refined[self.collection.span(file)],
            labels=self.labels.certain[file] if self.labels else unknown,
            presence=self.presence[file],
            marks=self.labels.marks.get(file, ()) if self.labels else (),
            alone=self.instances[self.collection.span(file)],
            gaps=self.labels.open_gaps[file] if self.labels else False,
        )


def score_collection(
    model: Model, collection: Collection, labels: Labels | None, *, scratch: Path, workers: int
) -> Scores:
    """The learner's probabilities. Large arrays are mapped from temporary files in `scratch`."""
    shape = collection.layout.n_instances, len(model.tags)
    instances = scratch_array(*shape, scratch)
    refined = scratch_array(*shape, scratch) if labels else instances
    of_files = np.zeros((len(collection.entries), shape[1]), np.float32)
    embedding = np.zeros((shape[0], model.space.axes_.shape[1] if model.space else 0), np.float16)
    distances = np.zeros(len(of_files))

    def score(files: Array) -> None:
        bags, rows = collection.store.load(files), collection.live_rows(files)
        given: Any = None
        if labels:
            is_likely = labels.inferred[files] >= LIKELY
            given = np.where(is_likely, 1, labels.certain[files])
        of_files[files], instances[rows], posterior = model.assess(bags, given)
        if model.space:
            embedding[rows], distances[files] = model.space.compare(bags)
        if labels:
            # The posterior is given the tag where that is likely, and else by the features alone.
            assumed = np.where(is_likely, 1, np.maximum(of_files[files], LEAST))
            chances = estimated(labels.inferred[files], of_files[files])
            factors = np.fmin(chances / assumed, 1)[bags.bag_of]
            refined[rows] = np.maximum(
                posterior * factors, LEAST * np.not_equal(given, 0)[bags.bag_of]
            )

    batches = [files for files in collection.batches() if len(files)]
    list(parallel_map(score, batches, workers=workers, label="Scoring"))
    if labels:
        condition_on_levels(refined, instances, collection, labels)
    presence = file_presence(of_files, labels) if labels else of_files
    return Scores(collection, labels, instances, of_files, refined, presence, embedding, distances)


def with_localiser(model: Model, scores: Scores, files: Array, *, workers: int) -> Model:
    """The model with its medium's localiser, if there is one, fitted on these files."""
    localiser = scores.collection.medium.localiser(scores.collection.settings)
    if localiser is not None:
        localiser.fit([scores.of_file(file) for file in files.tolist()], workers=workers)
    return replace(model, localiser=localiser)


def locate(model: Model, scores: Scores, threshold: float, *, workers: int) -> Scores:
    """Find each file's cells that reach the threshold. A localiser may revise the files' scores."""
    is_live = np.isin(np.arange(len(scores.files)), scores.collection.live_files)
    is_stated = np.zeros(scores.files.shape, bool)
    if scores.labels:
        is_stated = likeliest_files(scores.presence * is_live[:, None], scores.labels)
    # A tag that could not be learnt has one score everywhere, so it is placed nowhere.
    is_placed = model.learner.learnt_ & is_live[:, None]
    jobs = (
        partial(
            find, model.localiser, threshold, scores.of_file(file), is_stated[file], is_placed[file]
        )
        for file in range(len(is_live))
    )
    seconds = SECONDS_AN_INSTANCE * len(scores.instances) * (model.localiser is not None)
    placed = run_jobs(jobs, len(is_live), workers=workers, label="Placing", seconds=seconds)
    found, bags, in_gaps, doubts = zip(*placed, strict=True)
    of_files = np.array(bags, np.float32)
    presence = of_files
    if scores.labels:  # a tag that the sheet left out is as likely as its best cell, at least
        presence = np.maximum(file_presence(of_files, scores.labels), in_gaps, dtype=np.float32)
    doubts = () if model.localiser is None else doubts
    return replace(scores, files=of_files, presence=presence, found=found, doubts=doubts)
