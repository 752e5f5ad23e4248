"""A tag sheet: rows that say which files, larger wholes or parts of a file have which tags."""

import re
import unicodedata
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from bagwise.errors import BagwiseError
from bagwise.names import from_cell, name_key
from bagwise.readers.table import Table, find_table

SELECTORS = ("file", "folder", "artist", "album", "title")

_SECONDS = r"(time)?([(\[]?(s|secs?|seconds|m?m:ss)[)\]]?)?"
_COLUMNS = {
    "tags": r"tags?\d*",
    "absent": r"absent(tags?)?",
    "file": r"(file|bag)(name|id|path)?|path",
    "folder": r"folder(name|path)?|directory",
    "artist": r"artist(name)?",
    "album": r"album(name|title)?",
    "title": r"(track|song)?title",
    "start": f"start{_SECONDS}",
    "end": f"end{_SECONDS}",
    "region": r"(region|instance)(id|number)?",
}
_LISTS = ("tags", "absent")
_NUMBER = r"(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][+-]?\d\d?)?"
_TIME = re.compile(rf"(?:(?:(\d+):)?(\d+):)?({_NUMBER})\s*(?:s|secs?|seconds)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class SheetRow:
    """What one row says. Its selectors are empty, and its times None, where it gives none.

    Attributes:
        file: a file's path, or a bag's id in a feature file.
        start, end: seconds.
        region: a region's number, or an instance's id in a feature file.
    """

    sheet: Path
    line: int
    tags: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()
    file: str = ""
    folder: str = ""
    artist: str = ""
    album: str = ""
    title: str = ""
    start: float | None = None
    end: float | None = None
    region: str = ""

    @property
    def place(self) -> str:
        return f"{self.sheet}, line {self.line}"

    @property
    def is_part(self) -> bool:
        return self.start is not None or self.end is not None or bool(self.region)


def read_sheet(path: str | PathLike[str]) -> list[SheetRow]:
    """Read a CSV, TSV or .xlsx tag sheet. Columns that a sheet does not need are ignored."""
    path = Path(path)
    table = find_table(path, _is_header)
    if table is None:
        raise BagwiseError(
            f"{path} has no header row with a 'tags' column and one of {', '.join(SELECTORS)}. "
            "Start it with a line such as: file,tags"
        )
    columns = _find_columns(table)
    return [_read_row(table, columns, line, cells) for line, cells in table.rows()]


def _meaning(key: str) -> str | None:
    return next((name for name, pattern in _COLUMNS.items() if re.fullmatch(pattern, key)), None)


def _is_header(keys: list[str]) -> bool:
    meanings = {_meaning(key) for key in keys}
    return not meanings.isdisjoint(_LISTS) and not meanings.isdisjoint(SELECTORS)


def _find_columns(table: Table) -> dict[str, list[int]]:
    """Where each column is. Only lists of tags may spread over several."""
    columns: dict[str, list[int]] = {name: [] for name in _COLUMNS}
    keys = table.keys
    for at, key in enumerate(keys):
        if meaning := _meaning(key):
            columns[meaning].append(at)
    for name, found in columns.items():
        if name not in _LISTS and len(found) > 1:
            columns[name] = [at for at in found if keys[at] == name]
            if len(columns[name]) != 1:
                both = " and ".join(repr(table.header[at]) for at in found)
                raise table.error(
                    table.header_line, f"{both} could each be the {name}. Name just one {name!r}."
                )
    for name in ("start", "end"):
        alike = [typed for typed in table.header if re.match(rf"{name}[\s_(\[]", typed, re.I)]
        if alike and not columns[name]:
            raise table.error(
                table.header_line,
                f"if {alike[0]!r} is a time within the file, give it in seconds or m:ss and name "
                f"it {name!r}. If not, give it a name that does not begin with {name!r}.",
            )
    return columns


def _read_row(table: Table, columns: dict[str, list[int]], line: int, cells: list[str]) -> SheetRow:
    last = len(table.header) - 1
    if len(cells) > last + 1 and last not in columns["tags"]:
        raise table.error(
            line,
            f"there are {len(cells)} cells under {last + 1} headers. Separate tags with | or put "
            "the cell in quotes.",
        )
    cells = [from_cell(cell) for cell in cells]
    cells[last:] = [";".join(cells[last:])]  # tags typed with commas and no quotes
    text = {name: ";".join(cells[at] for at in found) for name, found in columns.items()}
    try:
        row = SheetRow(
            table.path,
            line,
            _split_tags(text["tags"]),
            _split_tags(text["absent"]),
            start=_seconds(text["start"]),
            end=_seconds(text["end"]),
            **{name: text[name] for name in (*SELECTORS, "region")},
        )
        _check(row)
    except BagwiseError as error:
        raise table.error(line, str(error)) from None
    return row


def _split_tags(cell: str) -> tuple[str, ...]:
    pieces = re.split(r"[;,|\n]", unicodedata.normalize("NFC", cell))
    return tuple(" ".join(piece.split()) for piece in pieces if piece.strip())


def _seconds(cell: str) -> float | None:
    if not cell:
        return None
    if _THOUSANDS.fullmatch(cell):
        either = f"{cell.replace(',', '')} or {cell.replace(',', '.')}"
        raise BagwiseError(f"{cell!r} could be {either} seconds. Write one of those.")
    if match := _TIME.fullmatch(unicodedata.normalize("NFKC", cell)):
        hours, minutes, seconds = (float(each.replace(",", ".")) for each in match.groups("0"))
        if match[2] is None or seconds < 60:
            return 3600 * hours + 60 * minutes + seconds
    raise BagwiseError(f"{cell!r} is not a time. Write seconds (80.5), m:ss (1:20) or h:mm:ss.")


def _check(row: SheetRow) -> None:
    if row.end is not None and row.end < (row.start or 0):
        raise BagwiseError(f"the end, {row.end:g} s, is before the start, {row.start:g} s.")
    if row.is_part and not (row.file or row.title):
        raise BagwiseError("start, end and region pick part of one file. Give its file or title.")
    present = {name_key(tag) for tag in row.tags}
    if both := [tag for tag in row.absent if name_key(tag) in present]:
        raise BagwiseError(f"{both[0]!r} is under both tags and absent. Remove one.")
