"""Tags that files already have: embedded genres, keywords, or the folders that they lie in."""

import re
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from bagwise.errors import BagwiseError, suggestion
from bagwise.readers._cells import SPLITS, split_genres, tidied
from bagwise.readers.sheet_row import Sheet, SheetRow

TAG_SOURCES = ("genre", "keywords", "folders")

_FOLD = re.compile(r"fold[\s_-]?\d+", re.IGNORECASE)
_SUBJECTS = ".//{http://purl.org/dc/elements/1.1/}subject//{*}li"
_HIERARCHIES = ".//{*}hierarchicalSubject//{*}li"
_IPTC_KEYWORDS, _IPTC_CHARACTER_SET, _IPTC_UTF_8 = (2, 25), (1, 90), b"\x1b%G"
_SAMPLED = 200  # files that are opened to see which sources a collection has


def read_own_tags(
    source: str, folder: Path, names: Sequence[str], roots: Sequence[str] = ()
) -> Sheet:
    """A row for each of the files in `folder` to which `source` gives a tag.

    Args:
        roots: beginnings of `names`, such as `new/`, that are collections rather than classes.
    """
    classes = _classes(names, roots)
    sources: dict[str, Callable[[str], tuple[str, ...]]] = {
        "genre": lambda name: _genres(folder / name),
        "keywords": lambda name: _keywords(folder / name),
        "folders": classes.__getitem__,
    }
    if source not in sources:
        raise BagwiseError(f"--tags-from cannot be {source!r}. {suggestion(source, sources)}")
    rows, faults = [], []
    for name in names:
        try:
            if tags := sources[source](name):
                rows.append(SheetRow(folder / name, 0, tags, file=name))
        except ElementTree.ParseError as error:
            faults.append(f"{name} ({error})")
    notes = [f"{len(rows):,} of {len(names):,} files have tags."]
    if faults:
        notes.append(f"The XMP of {len(faults):,} cannot be read, such as that of {faults[0]}.")
    return Sheet(rows, notes)


def sources_held(folder: Path, names: Sequence[str]) -> dict[str, list[str]]:
    """The sources that give tags to a sample of the files, each with some of its tags."""
    sample = names[:: len(names) // _SAMPLED + 1]
    sheets = {source: read_own_tags(source, folder, sample) for source in TAG_SOURCES}
    return {
        source: [*dict.fromkeys(tag for row in sheet for tag in row.tags)]
        for source, sheet in sheets.items()
        if sheet
    }


def _genres(path: Path) -> tuple[str, ...]:
    from tinytag import TinyTag, TinyTagException  # only audio needs it

    try:
        embedded = TinyTag.get(path, duration=False)
    except TinyTagException, OSError:
        return ()  # decoding will say what is wrong with the file, if anything is
    return split_genres([embedded.genre or "", *embedded.other.get("genre", ())])


def _keywords(path: Path) -> tuple[str, ...]:
    """The file's own keywords, and those of its sidecar: `a.jpg.xmp`, or else `a.xmp`."""
    sidecars = (
        Path(f"{stem}.{end}") for stem in (path, path.with_suffix("")) for end in ("xmp", "XMP")
    )
    sidecar = next((each for each in sidecars if each.is_file()), None)
    beside = _xmp_keywords(sidecar.read_bytes()) if sidecar else []
    return tuple(dict.fromkeys(tidied([*_embedded_keywords(path), *beside])))


def _embedded_keywords(path: Path) -> list[str]:
    """IPTC's keywords count only without XMP's, of which they are usually a shortened copy."""
    from PIL import Image, IptcImagePlugin

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            if keywords := _xmp_keywords(image.info.get("xmp") or b""):
                return keywords
            iptc: Any = IptcImagePlugin.getiptcinfo(image) or {}
    except ElementTree.ParseError:
        raise
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
        return []
    found = iptc.get(_IPTC_KEYWORDS) or []
    encoding = "utf-8" if iptc.get(_IPTC_CHARACTER_SET) == _IPTC_UTF_8 else "cp1252"
    words = [found] if isinstance(found, bytes) else found
    return [word.decode(encoding, errors="replace") for word in words if word]


def _xmp_keywords(packet: bytes | str) -> list[str]:
    packet = packet.encode() if isinstance(packet, str) else packet
    if not (packet := packet.strip(b"\0 \t\r\n")):
        return []
    root = ElementTree.fromstring(packet)
    # darktable files its own records, such as `darktable|format|jpg`, among the keywords.
    paths = [(item.text or "").split("|") for item in root.findall(_HIERARCHIES)]
    internal = {step for path in paths if path[0] == "darktable" for step in path}
    return [
        item.text for item in root.findall(_SUBJECTS) if item.text and item.text not in internal
    ]


def _classes(names: Sequence[str], roots: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """A file's class is its first folder that not all files share, but for `train` and the like."""
    folders = {}
    for name in names:
        root = next((root for root in roots if name.startswith(root)), "")
        steps = name.removeprefix(root).split("/")[:-1]
        folders[name] = [
            step for step in steps if step.lower() not in SPLITS and not _FOLD.fullmatch(step)
        ]
    sizes = [len(set(level)) for level in zip(*filter(None, folders.values()), strict=False)]
    depth = next((depth for depth, size in enumerate(sizes) if size > 1), max(len(sizes) - 1, 0))
    return {name: tidied(steps[depth : depth + 1]) for name, steps in folders.items()}
