"""`search.npz`: what `search` needs beside the tables, for `--like` and for playlists."""

import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bagwise.errors import BagwiseError
from bagwise.files import relative_path

INDEX = "search.npz"


class SearchIndex(NamedTuple):
    """DATA's place, and a unit vector for each row of `scores.csv` (no columns if unknown)."""

    data: Path
    embedding: NDArray[np.float16]


def write_index(folder: Path, out: Path, index: SearchIndex) -> None:
    """DATA is named relative to `out`, so that the two can be moved together."""
    data = relative_path(index.data.resolve(), out.resolve())
    np.savez(folder / INDEX, data=data.as_posix(), embedding=index.embedding)


def read_index(out: Path) -> SearchIndex:
    try:
        with np.load(out / INDEX) as arrays:
            return SearchIndex((out.resolve() / str(arrays["data"])).resolve(), arrays["embedding"])
    except OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile:
        raise BagwiseError(
            f"{out / INDEX} is missing or damaged, and --like and --playlist need it. Run refine "
            "or predict again."
        ) from None
