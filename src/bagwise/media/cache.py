"""Features kept by the content of their file, so that only new content is ever decoded."""

import hashlib
import json
import os
import re
import shutil
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from io import BufferedReader
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from bagwise.bags import Array
from bagwise.errors import BagwiseError
from bagwise.files import atomic, file_digest, writing_in
from bagwise.keys import ENCODER_LIBRARIES, library_versions, source_digest
from bagwise.keys import digest as key_of
from bagwise.parallel import parallel_map
from bagwise.settings import Settings

if TYPE_CHECKING:
    from bagwise.media.medium import Medium

LIMIT_VARIABLE = "BAGWISE_CACHE_GB"
_DEFAULT_LIMIT_GB = 10
_IN_USE_SECONDS = 24 * 3600  # another run may still need an entry that was used this recently
_SETTLED_NS = 2_000_000_000  # some file systems keep times in steps of two seconds
_OWN_FOLDER = re.compile(r"[a-z0-9_]+-[0-9a-f]{16}")
_CHECKSUM_BYTES = 4


@dataclass(frozen=True)
class FeatureCache:
    """A folder for one way of describing files, with an entry for each content.

    An entry is a line of JSON with each array's type, shape and offset, then the arrays' bytes,
    then a CRC-32 of both. A run looks up some twenty arrays a file, and `.npz` takes ten times as
    long for each.
    """

    folder: Path

    @classmethod
    def of(cls, root: Path, medium: Medium, settings: Settings) -> Self:
        """The folder's name holds the settings, the weights, the code and its libraries."""
        code = medium.code()
        fingerprint = medium.fingerprint(settings)
        libraries = library_versions(
            code, extras=ENCODER_LIBRARIES if fingerprint["weights"] else ()
        )
        key = key_of(
            [settings.model_dump(mode="json"), fingerprint, source_digest(code), libraries]
        )
        return cls(root / f"{medium.name}-{key}")

    def has(self, digest: str) -> bool:
        """Whether the entry exists and is undamaged."""
        try:
            content = memoryview(self.path(digest).read_bytes())
        except OSError:
            return False
        return _checksum(content[:-_CHECKSUM_BYTES]) == content[-_CHECKSUM_BYTES:]

    def arrays(self, digest: str) -> CachedArrays:
        return CachedArrays(self.path(digest))

    def write(self, digest: str, arrays: Mapping[str, Array]) -> None:
        index, offset = {}, 0
        for name, array in arrays.items():
            index[name] = dtype_to_descr(array.dtype), array.shape, offset
            offset += array.nbytes
        content = b"".join(
            [json.dumps(index).encode(), b"\n", *(array.tobytes() for array in arrays.values())]
        )
        with (
            writing_in(self.folder.parent, "--cache"),
            atomic(self.path(digest)) as draft,
            draft.open("wb") as file,
        ):
            file.writelines([content, _checksum(content)])

    def keep(self, digests: Sequence[str], *, grew: bool) -> None:
        """Note that these entries are in use and, if the cache `grew`, hold it to its limit."""
        for digest in digests:
            with suppress(OSError):  # an unreadable file has no entry, and a cache may be read-only
                os.utime(self.path(digest))
        if grew:
            _trim(self.folder.parent, cache_limit())

    def path(self, digest: str) -> Path:
        return self.folder / f"{digest[:2]}/{digest}.arrays"


@dataclass(frozen=True, eq=False)
class CachedArrays(Mapping[str, Array]):
    """One entry, whose arrays are read from disk at each look-up."""

    path: Path

    def __getitem__(self, name: str) -> Array:
        descr, shape, offset = self._index[name]
        array = np.empty(shape, descr_to_dtype(descr))
        with self._opened() as file:
            file.seek(offset)
            if file.readinto(array.reshape(-1).view(np.uint8).data) < array.nbytes:
                raise EOFError
        return array

    def __contains__(self, name: object) -> bool:
        return name in self._index

    def __iter__(self) -> Iterator[str]:
        return iter(self._index)

    def __len__(self) -> int:
        return len(self._index)

    @cached_property
    def _index(self) -> dict[str, tuple[Any, list[int], int]]:
        """Each array's type, shape and place in the file."""
        with self._opened() as file:
            index = json.loads(line := file.readline())
        return {name: (descr, shape, len(line) + at) for name, (descr, shape, at) in index.items()}

    @contextmanager
    def _opened(self) -> Iterator[BufferedReader]:
        try:
            with self.path.open("rb") as file:
                yield file
        except OSError, ValueError, EOFError:
            raise BagwiseError(
                f"{self.path.parents[1]} was changed during the run. Run it again."
            ) from None


def _checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)


def cache_limit() -> int:
    """In bytes."""
    text = os.environ.get(LIMIT_VARIABLE) or _DEFAULT_LIMIT_GB
    try:
        return round(float(text) * 1e9)
    except ValueError, OverflowError:
        raise BagwiseError(f"{LIMIT_VARIABLE} must be a number, not {text!r}.") from None


def cache_entries(root: Path) -> list[tuple[float, int, Path]]:
    """Each entry's time of last use, size and path."""
    entries = []
    for path in (path for folder in _own_folders(root) for path in folder.glob("??/[!.]*")):
        with suppress(OSError):  # another run removed it
            status = path.stat()
            entries.append((status.st_mtime, status.st_size, path))
    return entries


def clear_cache(root: Path) -> None:
    """Remove what bagwise put in `root`, and nothing else."""
    for folder in _own_folders(root):
        shutil.rmtree(folder)
    for memo in root.glob(f"digests/{'[0-9a-f]' * 16}.json"):
        memo.unlink()


def _own_folders(root: Path) -> list[Path]:
    return [folder for folder in root.glob("*/") if _OWN_FOLDER.fullmatch(folder.name)]


def _trim(root: Path, limit: int) -> None:
    """Remove the entries that have gone unused for longest, until the rest fit."""
    entries = sorted(cache_entries(root))
    excess = sum(size for _, size, _ in entries) - limit
    for used, size, path in entries:
        if excess <= 0 or used > time.time() - _IN_USE_SECONDS:
            return
        path.unlink(missing_ok=True)
        excess -= size


def content_digests(
    source: Path, names: Sequence[str], root: Path, *, workers: int
) -> list[str | OSError]:
    """Each file's digest, or why it has none. A file is read again only once it has changed."""
    folder_key = hashlib.sha256(os.fsencode(source.resolve())).hexdigest()[:16]
    memo = root / "digests" / f"{folder_key}.json"
    try:
        known = dict(json.loads(memo.read_bytes()))
    except OSError, ValueError, TypeError:
        known = {}
    current = {}

    def digest(name: str) -> str | OSError:
        try:
            status = (source / name).stat()
            stamp = f"{name}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
            is_settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
            found = known.get(stamp) or file_digest(source / name)
        except OSError as error:
            return error
        if is_settled:
            current[stamp] = found
        return found

    digests = list(parallel_map(digest, names, workers=workers, label="Checking"))
    if current != known:
        with writing_in(root, "--cache"), atomic(memo) as draft:
            draft.write_text(json.dumps(current))
    return digests
