"""A collection whose files have been described, and whose features are loaded when asked for."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from bagwise.bags import Array, Bags
from bagwise.media.catalogue import Entry

if TYPE_CHECKING:
    from bagwise.media.medium import Medium

_IN_MEMORY = 1 << 26  # values; a larger array lives in a temporary file
_BATCH = 4096  # instances


class Skipped(NamedTuple):
    file: str
    reason: str


class Outline(NamedTuple):
    """All that is kept in memory of a described file.

    Attributes:
        is_live: (n_instances,) False for an instance that can bear no tag, such as silence.
        places: the columns of `scores.csv` that tell the file's instances apart.
        neighbours: (n_pairs, 2) instances that touch.
    """

    is_live: Array
    places: dict[str, Array]
    n_features: int
    neighbours: Array | None = None


class Store(Protocol):
    def load(self, files: Array) -> Bags:
        """The features of these files' live instances."""

    def arrays(self, file: int) -> Mapping[str, Array]:
        """All that the medium's describer returned for a file."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Collection:
    """The readable files of a folder, or the bags of a feature file.

    Attributes:
        source: the folder that names are relative to, or the feature file.
        layout: a bag for each file, of its instances' `Outline.is_live`.
        places: `Outline.places` for all the instances.
        settings: how the files were described.
        digests: each file's content; empty for a feature file.
        decoded: how many files the cache did not have.
    """

    medium: Medium
    source: Path
    entries: Sequence[Entry]
    layout: Bags
    places: dict[str, Array]
    store: Store
    settings: Any = None
    digests: Sequence[str] = ()
    decoded: int = 0
    skipped: Sequence[Skipped] = field(default_factory=list)

    @cached_property
    def names(self) -> list[str]:
        return [entry.name for entry in self.entries]

    @property
    def is_live(self) -> Array:
        """(n_instances,) False for silence."""
        return self.layout.instances

    @cached_property
    def live_files(self) -> Array:
        return np.flatnonzero(self.layout.max(self.is_live))

    def span(self, file: int) -> slice:
        """The rows of a file's instances."""
        return slice(*self.layout.offsets[file : file + 2])

    def places_in(self, file: int) -> dict[str, Array]:
        return {column: values[self.span(file)] for column, values in self.places.items()}

    def live_rows(self, files: Array) -> Array:
        rows = self.layout.rows(files)
        return rows[self.is_live[rows]]

    def batches(self) -> Iterator[Array]:
        """The live files, a few thousand instances at a time."""
        batch_of = self.layout.offsets[self.live_files] // _BATCH
        yield from np.split(self.live_files, np.flatnonzero(np.diff(batch_of)) + 1)


def scratch_array(n_rows: int, n_columns: int, folder: Path) -> Array:
    """float32 zeros: in memory if they are few, and else mapped from a temporary file."""
    if n_rows * n_columns <= _IN_MEMORY:
        return np.zeros((n_rows, n_columns), np.float32)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder) as file:
        # Written out, so that a full disk is an error here and not a crash at some later write.
        file.writelines(bytes(4 * n_rows) for _ in range(n_columns))
        file.flush()
        return np.memmap(file, np.float32, "r+", shape=(n_rows, n_columns))
