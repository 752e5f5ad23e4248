"""Placing tags more finely than a medium's instances: on frames of sound, or on superpixels.

A learner says whether a file has a tag, and which of its instances do. A localiser refines that on
the file's *cells*, which are the units of its exported spans or masks.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any, ClassVar, NamedTuple, Self

from bagwise.bags import Array

LEAST_DOUBTED = 0.1  # nobody is asked about cells whose probabilities are lower
SECONDS_AN_INSTANCE = 3e-4  # about what a localiser takes, by which work is shared out


class Mark(NamedTuple):
    """What a sheet says of part of a file: a tag is somewhere in these cells, or in none."""

    cells: Array
    tag: int
    present: bool


@dataclass(frozen=True, eq=False)
class ScoredFile:
    """One file with the learner's probabilities, which have a column for each tag.

    Attributes:
        arrays: the file's cache entry. Each look-up may read from disk, so keep what is reused.
        bag: (n_tags,) for the file, from its features alone.
        instances: (n_instances, n_tags) given the sheets, if there are any; 0 for silence.
        labels: (n_tags,) what the sheets say of the file: 1 present, 0 absent, NaN unknown.
        presence: (n_tags,) for the file given the sheets: `labels` where those are known.
        alone: as `instances`, from the features alone.
        marks: what the sheets say of its parts.
        gaps: (n_tags,) those that an incomplete sheet left out. Their `presence` is an estimate,
            which the cells may overrule.
    """

    arrays: Mapping[str, Array]
    bag: Array
    instances: Array
    labels: Array
    presence: Array
    alone: Array
    marks: Sequence[Mark] = ()
    gaps: Array | bool = False


class Located(NamedTuple):
    """Probabilities of a file's cells (n_cells, n_tags), and of the file by its features alone."""

    cells: Array
    bag: Array


class Doubted(NamedTuple):
    """The part of a file in which a tag is most in doubt: an instance, or a stretch in seconds.

    Attributes:
        errors: how many of its cells the exported span or mask is expected to have wrong.
    """

    tag: int
    errors: float
    instance: int = 0
    start: float | None = None
    end: float | None = None


class Localiser:
    """Learns from whole files' tags on which cells they lie.

    A subclass keeps what it learnt in attributes that end in an underscore and hold arrays or plain
    values, so that a model file can store it.
    """

    revises_bags: ClassVar[bool] = False
    """Whether `locate` changes files' own probabilities, so that every evaluation must run it."""

    def get_params(self, deep: bool = False) -> dict[str, Any]:
        """As in scikit-learn, whose import would cost each worker process a second."""
        return {name: getattr(self, name) for name in signature(type(self)).parameters}

    def fit(self, files: Sequence[ScoredFile], *, workers: int = 1) -> Self:
        """Learn from the training files. The result does not depend on `workers`."""
        raise NotImplementedError

    def locate(self, file: ScoredFile) -> Located:
        """The probabilities of a file's cells, given its `presence` and `marks`."""
        raise NotImplementedError

    def doubts(self, file: ScoredFile, cells: Array) -> list[Doubted]:
        """What to ask a user about these probabilities: at most one part for each tag."""
        return []
