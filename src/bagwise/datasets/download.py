"""Fetching a public data set from its URLs or a mirror, verified before it gets its name."""

import hashlib
import logging
import os
import shutil
import sys
import tarfile
import zipfile
from itertools import product
from pathlib import Path

import pooch
import requests

from bagwise.datasets.source import Download, Source, content_digest, member_files
from bagwise.errors import BagwiseError
from bagwise.files import atomic, file_digest

MIRROR = "BAGWISE_MIRROR"
_ARCHIVES = ("*.zip", "*.tar.gz", "*.tar.xz")
_RETRIES = 2


def mirrored(source: Source) -> Path | None:
    """The mirror's folder for this set, if there is one."""
    mirror = os.environ.get(MIRROR)
    return Path(mirror, source.name) if mirror and Path(mirror, source.name).is_dir() else None


def identity(source: Source) -> str:
    """A digest of the set's content: the published one or, failing that, of the mirror's copy."""
    published = [download.sha256 or "" for download in source.downloads]
    if source.digest or (published and all(published)):
        return source.digest or hashlib.sha256("".join(published).encode()).hexdigest()
    folder = mirrored(source)
    patterns = [*_ARCHIVES, *(f"**/{pattern}" for pattern in source.members)]
    return content_digest(folder, patterns) if folder else "unknown"


def fetch(source: Source, target: Path, *, stall_seconds: float = 30) -> None:
    """Put the set's member files in the folder `target`, or raise and leave nothing there."""
    with atomic(target) as draft:
        folder = mirrored(source) or _download(source, draft.with_name("parts"), stall_seconds)
        origin = mirrored(source) or ", ".join(download.url for download in source.downloads)
        for download in source.downloads if mirrored(source) else ():
            copy = folder / download.name
            if copy.is_file() and download.sha256 not in (None, file_digest(copy)):
                raise _unavailable(source, f"{copy} differs from the published file")
        unpacked = draft.with_name("unpacked")
        try:
            _unpack(folder, unpacked)
        except (tarfile.TarError, zipfile.BadZipFile, EOFError, OSError, ValueError) as error:
            raise _unavailable(source, f"the archive from {origin} is unusable: {error}") from None

        draft.mkdir()
        groups = [source.members] if source.one_root else [(each,) for each in source.members]
        for place, members in product((unpacked, folder), groups):
            root = _root(place, members)
            for path in member_files(root, members):
                copy = draft / path.relative_to(root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                (shutil.move if root.is_relative_to(draft.parent) else shutil.copyfile)(path, copy)
        missing = [pattern for pattern in source.members if not any(draft.glob(pattern))]
        if missing:
            raise _unavailable(source, f"{origin} has no {missing[0]}")
        if source.digest not in (None, content_digest(draft, source.members)):
            raise _unavailable(source, f"the files from {origin} differ from the published ones")


def _download(source: Source, folder: Path, stall_seconds: float) -> Path:
    if not source.downloads:
        raise _unavailable(source, "it has no download")
    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=stall_seconds)
    for download in source.downloads:
        print(f"Downloading {download.url}", file=sys.stderr)
        try:
            _retrieve(download, folder, downloader)
        except (requests.RequestException, ValueError) as error:
            cause = "its digest is wrong" if type(error) is ValueError else type(error).__name__
            raise _unavailable(source, f"{download.url} failed ({cause})") from None
    return folder


def _retrieve(download: Download, folder: Path, downloader: pooch.HTTPDownloader) -> None:
    pooch.Pooch(
        folder,
        base_url="",
        registry={download.name: download.sha256},
        urls={download.name: download.url},
        retry_if_failed=_RETRIES,
    ).fetch(download.name, downloader=downloader)


def _unpack(folder: Path, unpacked: Path) -> None:
    """Unpack the folder's archives, refusing entries that point outside."""
    unpacked.mkdir()
    archives = member_files(folder, _ARCHIVES)
    for first in folder.glob("*.001"):
        archives.append(unpacked.with_name(first.stem))
        with archives[-1].open("wb") as whole:
            for part in sorted(folder.glob(f"{first.stem}.[0-9][0-9][0-9]")):
                with part.open("rb") as file:
                    shutil.copyfileobj(file, whole)
    for archive in archives:
        if archive.suffix == ".zip":
            with zipfile.ZipFile(archive) as packed:
                for name in packed.namelist():
                    _inside(unpacked, name)
                packed.extractall(unpacked)
        else:
            with tarfile.open(archive) as packed:
                packed.extractall(unpacked, filter="data")


def _inside(folder: Path, name: str) -> Path:
    if not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"{name!r} points outside its folder")
    return folder / name


def _root(place: Path, members: tuple[str, ...]) -> Path:
    """The shallowest folder under `place` that holds members."""
    roots = (
        match.parents[pattern.count("/")] for pattern in members for match in place.rglob(pattern)
    )
    return min(roots, key=lambda root: len(root.parts), default=place)


def _unavailable(source: Source, reason: str) -> BagwiseError:
    by_hand = f" {source.by_hand}" if source.by_hand else ""
    return BagwiseError(
        f"Could not get {source.name}: {reason}.{by_hand} Set {MIRROR} to a folder whose "
        f"{source.name}/ holds the files. The demo needs no download: run `make demo` or "
        "`bagwise run demo`."
    )
