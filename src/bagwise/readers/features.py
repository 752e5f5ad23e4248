"""Reading a feature file, whatever its format."""

import os
from pathlib import Path

from bagwise.errors import BagwiseError
from bagwise.readers.arff import read_arff
from bagwise.readers.feature_table import FeatureTable
from bagwise.readers.matrices import read_matlab, read_npz

MAX_BYTES = 8_000_000_000


def _read_delimited(path: Path) -> FeatureTable:
    from bagwise.readers.delimited import read_delimited  # Arrow is slow to import

    return read_delimited(path)


def _read_parquet(path: Path) -> FeatureTable:
    from bagwise.readers.parquet import read_parquet

    return read_parquet(path)


_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".data", ".xlsx"), _read_delimited),
    **dict.fromkeys((".parquet", ".pq"), _read_parquet),
    ".arff": read_arff,
    ".mat": read_matlab,
    ".npz": read_npz,
}


def read_features(path: str | os.PathLike[str]) -> FeatureTable:
    """Read the bags in a CSV, TSV, .xlsx, Parquet, ARFF, MATLAB or .npz file, and any labels.

    Raises:
        BagwiseError: naming the file, the place and the cure.
    """
    path = Path(path)
    if not path.is_file():
        raise BagwiseError(f"{path} is not a file. Check the path.")
    if path.suffix.lower() not in _READERS:
        raise BagwiseError(f"{path} is not a feature file. Those end in {', '.join(_READERS)}.")
    if path.stat().st_size > MAX_BYTES:
        raise BagwiseError(
            f"{path} is over the limit of {MAX_BYTES / 1e9:g} GB. Keep fewer features, or give the "
            "library a Bags over a memory-mapped array."
        )
    try:
        return _READERS[path.suffix.lower()](path)
    except MemoryError:
        raise BagwiseError(f"{path} does not fit in memory. Keep fewer rows or features.") from None
