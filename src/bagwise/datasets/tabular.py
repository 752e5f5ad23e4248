"""What the sets that are published as tables of features share."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from bagwise.bags import Array
from bagwise.datasets.corpus import Corpus
from bagwise.datasets.source import Download
from bagwise.errors import BagwiseError
from bagwise.readers.feature_table import FeatureTable


def github_files(repository: str, commit: str, folder: str, *names: str) -> tuple[Download, ...]:
    root = f"https://raw.githubusercontent.com/{repository}/{commit}/{folder}"
    return tuple(Download(f"{root}/{name}", name) for name in names)


def numbers(path: Path, *, delimiter: str | None = None, header_lines: int = 0) -> Array:
    """A text file of finite numbers, as a matrix."""
    try:
        return np.asarray_chkfinite(
            np.loadtxt(path, delimiter=delimiter, skiprows=header_lines, ndmin=2)
        )
    except ValueError as error:
        raise BagwiseError(f"{path} is not the published table of numbers: {error}") from None


def numbered_names(path: Path) -> dict[int, str]:
    """A file whose lines are a number, a tab and a name."""
    pairs = (line.partition("\t") for line in path.read_text(encoding="utf-8").splitlines())
    return {int(number): name.strip() for number, _, name in pairs if number.strip()}


def indicators(rows: Iterable[Iterable[int]], ids: Sequence[int] | Array) -> Array:
    """(n_rows, len(ids)): 1 where a row lists the id. Anything else in a row is padding."""
    column = {int(each): at for at, each in enumerate(ids)}
    listed = [[column[each] for each in map(int, row) if each in column] for row in rows]
    labels = np.zeros((len(listed), len(ids)))
    for row, columns in enumerate(listed):
        labels[row, columns] = 1
    return labels


def corpus_of(table: FeatureTable, instance_labels: Array | None = None) -> Corpus:
    """A corpus in which no two bags belong together."""
    return Corpus(table.bags, table.names, table.tags, table.labels, table.names, instance_labels)
