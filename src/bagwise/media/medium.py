"""The protocol of a medium: all that differs between audio, photos and feature files.

A folder of this package is a medium if it has a `medium.py` that defines `MEDIUM`. A subclass must
set the names and suffixes, and implement `describer`. Everything else has a default.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from bagwise.bags import Array
from bagwise.errors import BagwiseError, NoSuchPart, suggestion
from bagwise.media.catalogue import Entry, from_folders
from bagwise.media.collection import Collection, Outline
from bagwise.media.exports import Results
from bagwise.media.extract import Source
from bagwise.media.localiser import Localiser
from bagwise.media.truth import Truth
from bagwise.readers.sheet import SheetRow
from bagwise.settings import Settings

Arrays = Mapping[str, Array]


@dataclass(frozen=True)
class RollUp:
    """A table of wholes larger than a file, such as albums.

    Attributes:
        key: the same for the files of one whole, and empty for a file that is in none.
        columns: the whole's names, from its first file.
        credits: a file's entry as each whole that it counts for knows it, such as each artist's.
    """

    key: Callable[[Entry], str]
    columns: Callable[[Entry], dict[str, str]]
    credits: Callable[[Entry], list[Entry]] = lambda entry: [entry]


class Medium:
    """One kind of input.

    Attributes:
        name: the medium in messages, in model files and in `params.yaml`.
        bag_noun, instance_noun: the summary's words for a file and for a part of one.
        name_column: the heading of the files' names in tables.
        settings_type: all that a file's features depend on, beside the file.
        options: the command's options that apply to this medium.
        version: raise it when the same settings give other features. Older models are then refused.
        reads_in_processes: whether `describer`'s function may be pickled, for large collections.
        ties: what folds keep whole, in order of preference: `artist`, `album` or `folder`.
        roll_ups: further tables of scores, by their names.
        formats: the values of `--export` that `export` knows.
        exported: the files and folders that `export` may write.
    """

    name: ClassVar[str]
    bag_noun: ClassVar[str] = "file"
    instance_noun: ClassVar[str] = "instance"
    name_column: ClassVar[str] = "file"
    settings_type: ClassVar[type[Settings]] = Settings
    options: ClassVar[tuple[str, ...]] = ()
    version: ClassVar[int] = 1
    reads_in_processes: ClassVar[bool] = False
    ties: ClassVar[tuple[str, ...]] = ("folder",)
    roll_ups: ClassVar[Mapping[str, RollUp]] = {}
    formats: ClassVar[tuple[str, ...]] = ()
    exported: ClassVar[tuple[str, ...]] = ()

    # Extracting

    def suffixes(self) -> frozenset[str]:
        """The lower-case suffixes, dot included, of this medium's files in a folder."""
        raise NotImplementedError

    def priority(self, name: str) -> float:
        """What one file counts for when a folder holds several media."""
        return 1

    def open(self, source: Source, options: Mapping[str, Any]) -> Source:
        """Complete a listing with what can be learnt quickly, such as each file's artist."""
        return source.with_entries([from_folders(name) for name in source.names])

    def from_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The command's options, as a block of settings such as `params.yaml` holds."""
        return {}

    def settings(self, block: Mapping[str, Any], paths: Sequence[Path]) -> Any:
        """Validate a block of settings, with defaults that may depend on the files at `paths`."""
        return self.settings_type.parse(block, where=self.name)

    def describer(self, settings: Any) -> Callable[[Path], Mapping[str, Any]]:
        """A function from a file to named arrays, with `features` (n_instances, n_features).

        It is called from several threads, and raises `BagwiseError` for a file that it cannot read.
        Two optional arrays sharpen the trust verdict: `format`, from `formats.format_record`, and
        `thumbnail`, a short vector that is nearly equal for near copies.
        """
        raise NotImplementedError

    def code(self) -> list[str]:
        """The modules behind `describer`. Editing them, or their imports, empties the cache."""
        return [type(self).__module__]

    def weights(self, settings: Any) -> str | None:
        """The digest of the encoder's weights, if the features come from one."""
        return None

    def fingerprint(self, settings: Any) -> dict[str, Any]:
        """What must be equal, beside the settings, for a model to apply to new features."""
        return {"version": self.version, "weights": self.weights(settings)}

    def outline(self, arrays: Arrays) -> Outline:
        """What is kept in memory of a described file. By default its instances are numbered."""
        count, width = arrays["features"].shape
        return Outline(np.ones(count, bool), {"instance": np.arange(count)}, width)

    # Labelling

    def pick(self, row: SheetRow, collection: Collection, file: int, present: bool) -> Array:
        """Which of a file's instances a row about part of it stands for, as a mask."""
        column, ids = next(iter(collection.places_in(file).items()))
        if not row.region or (row.start, row.end) != (None, None):
            raise NoSuchPart(f"a part of {collection.names[file]!r} is picked by {column}.")
        ids = ids.astype(str)
        chosen = ids == (row.region if row.region in ids else row.region.removesuffix(".0"))
        if not chosen.any():
            raise NoSuchPart(
                f"there is no {column} {row.region}. They go from {ids[0]} to {ids[-1]}."
            )
        return chosen

    # Placing

    def localiser(self, settings: Any) -> Localiser | None:
        """An unfitted localiser, or None where a file's cells are just its instances."""
        return None

    def pick_cells(self, row: SheetRow, collection: Collection, file: int) -> Array:
        """The numbers of the cells that a row about part of a file stands for."""
        return np.flatnonzero(self.pick(row, collection, file, True))

    def truth(self, path: Path, collection: Collection, tags: Sequence[str]) -> Truth:
        """Read where the tags really are, to score placement by."""
        raise BagwiseError(f"--truth does not apply to {self.name}. Leave it out.")

    # Exporting

    def export(self, folder: Path, results: Results, formats: Sequence[str], workers: int) -> None:
        """Write where each tag applies, for other programs."""

    def page_fields(self, collection: Collection) -> dict[str, Any]:
        """The fields of the page's content that are particular to this medium."""
        return {"kind": "features", "instance_names": next(iter(collection.places.values()))}

    def advice(self, settings: Any) -> list[str]:
        """Lines for the summary of `refine`, on what would give better results."""
        return []


@cache
def all_media() -> tuple[Medium, ...]:
    files = sorted(Path(__file__).parents[1].glob("*/medium.py"))
    modules = (f"bagwise.{file.parent.name}.medium" for file in files)
    return tuple(import_module(name).MEDIUM for name in modules if name != __name__)


def find_medium(name: str) -> Medium:
    known = {medium.name: medium for medium in all_media()}
    if name not in known:
        raise BagwiseError(f"There is no medium {name!r}. {suggestion(name, known)}")
    return known[name]


def medium_of(file: str) -> Medium | None:
    """The medium that a file's suffix says it is of."""
    suffix = file[file.rfind(".") :].lower()
    return next((medium for medium in all_media() if suffix in medium.suffixes()), None)
