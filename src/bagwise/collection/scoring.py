"""Scoring a collection a batch at a time, alone and given what the sheets say."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit

from bagwise.bags import Array, Level
from bagwise.collection.contents import Collection, scratch_array
from bagwise.collection.labels import Labels
from bagwise.collection.model import Model
from bagwise.parallel import parallel_map

_LEAST = 1e-30  # no instance is ruled out by its features alone, so a sheet can still rule it in


@dataclass(frozen=True, eq=False)
class Scores:
    """Probabilities with a column a tag. Silence scores 0.

    Attributes:
        instances, files: from the features alone.
        refined: as `instances`, given the sheets.
    """

    instances: Array
    files: Array
    refined: Array | None

    @property
    def best(self) -> Array:
        return self.instances if self.refined is None else self.refined


def score_collection(
    model: Model, collection: Collection, labels: Labels | None, *, scratch: Path, workers: int
) -> Scores:
    shape = collection.layout.n_instances, len(model.tags)
    instances = scratch_array(*shape, scratch)
    refined = None if labels is None else scratch_array(*shape, scratch)
    of_files = np.zeros((len(collection.entries), shape[1]), np.float32)
    given = None if labels is None else _known_of_whole_files(collection, labels)

    def score(files: Array) -> None:
        bags, rows = model.scale(collection.store.load(files)), collection.live_rows(files)
        instances[rows] = _stacked(model.learner.instance_proba(bags))
        of_files[files] = _stacked([expit(model.learner.decision_function(bags))])
        if refined is not None and given is not None:
            posterior = _stacked(model.learner.instance_proba(bags, given[files]))
            is_possible = given[collection.layout.bag_of[rows]] != 0
            refined[rows] = np.maximum(posterior, _LEAST * is_possible)

    batches = [files for files in collection.batches() if len(files)]
    list(parallel_map(score, batches, workers=workers, label="Scoring", prefer="threads"))
    if refined is not None and labels is not None:
        _condition_on_levels(refined, collection, labels)
    return Scores(instances, of_files, refined)


def _stacked(arrays: list[Array]) -> Array:
    """With a column a tag, also for a model whose y was 1-D."""
    joined = np.concatenate(arrays)
    return joined.reshape(len(joined), -1)


def _parts_by_file(collection: Collection, labels: Labels) -> tuple[Array, Array]:
    """The (file, tag) of every statement about a part."""
    part, tag = np.nonzero(~np.isnan(labels.parts.labels))
    firsts = np.array([rows[0] for rows in labels.parts.members], dtype=int)
    return collection.layout.bag_of[firsts[part]], tag


def _known_of_whole_files(collection: Collection, labels: Labels) -> Array:
    """What the learner can condition on. It knows nothing of parts, so their tags are held back."""
    known = labels.files.copy()
    cells = _parts_by_file(collection, labels)
    known[cells] = np.where(known[cells] == 0, 0, np.nan)
    return known


def _condition_on_levels(refined: Array, collection: Collection, labels: Labels) -> None:
    """Zero what is absent. Where a tag is somewhere in a whole, divide by the chance of that.

    This is the noisy-or posterior. A whole is left alone if a smaller one inside it has the tag,
    since it then adds nothing to what is known.
    """
    parts = sorted(_pairs(labels.parts), key=_size)
    for rows, of_part in parts:
        refined[np.ix_(rows, of_part == 0)] = 0
    is_explained = np.zeros(labels.files.shape, bool)
    inside: dict[int, list[tuple[set[int], Array]]] = defaultdict(list)
    for rows, of_part in parts:
        file, is_open = collection.layout.bag_of[rows[0]], of_part == 1
        members = set(rows.tolist())
        for smaller, present in inside[file]:
            if smaller <= members:
                is_open &= ~present
        _given_somewhere(refined, rows, is_open)
        if is_open.any():
            inside[file].append((members, is_open))
        is_explained[file] |= is_open

    is_held_back = np.zeros_like(is_explained)
    is_held_back[_parts_by_file(collection, labels)] = True
    is_held_back &= (labels.files == 1) & ~is_explained
    for file in np.flatnonzero(is_held_back.any(axis=1)):
        _given_somewhere(refined, collection.live_rows(file[None]), is_held_back[file])

    is_explained = labels.files == 1
    for files, of_whole in sorted(_pairs(labels.wholes), key=_size):
        is_open = (of_whole == 1) & ~is_explained[files].any(axis=0)
        _given_somewhere(refined, collection.live_rows(files), is_open)
        is_explained[files] |= is_open


def _pairs(level: Level) -> Iterator[tuple[Array, Array]]:
    return zip(level.members, level.labels, strict=True)


def _size(pair: tuple[Array, Array]) -> int:
    return len(pair[0])


def _given_somewhere(refined: Array, rows: Array, tags: Array) -> None:
    cells = np.ix_(rows, tags)
    chances = refined[cells].astype(float)
    with np.errstate(divide="ignore"):  # a chance of 1
        somewhere = -np.expm1(np.log1p(-chances).sum(axis=0))
    refined[cells] = np.minimum(chances / np.where(somewhere > 0, somewhere, 1), 1)
