"""Knowing a file by its content, and writing one so that no part passes for the whole."""

import errno
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from bagwise.errors import BagwiseError

PARTIAL_PREFIX = ".partial-"
STATE = ".bagwise"
MANIFEST = f"{STATE}/written.json"

Manifest = dict[str, list[str]]
"""Each file's digest; and, while a run is moving it, the digest or the absence before it."""


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def relative_path(target: Path, start: Path) -> Path:
    """The way from `start` to `target`; or `target` itself, if it is on another Windows drive."""
    try:
        return Path(os.path.relpath(target, start))
    except ValueError:
        return target


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder to; it becomes `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=PARTIAL_PREFIX) as scratch:
        draft = Path(scratch, target.name)
        yield draft
        if draft.is_dir() and target.is_dir():
            shutil.move(target, Path(scratch, f"{target.name}.old"))
        draft.replace(target)


@contextmanager
def writing_in(folder: Path, option: str) -> Iterator[None]:
    """Name the folder in a failure to write, which a full disk's error does not."""
    try:
        yield
    except OSError as error:
        cure = "Make room" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Mend that"
        raise BagwiseError(
            f"{folder} cannot be written to: {error.strerror or error}. {cure}, or give another "
            f"folder with {option}."
        ) from None


def written_in(folder: Path) -> Manifest:
    """The files that bagwise wrote in a folder, by their paths within it."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        return {name: digests for name, digests in manifest.items() if _is_inside(name)}
    except OSError, ValueError, AttributeError:
        return {}


def _is_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return not path.is_absolute() and ".." not in path.parts
