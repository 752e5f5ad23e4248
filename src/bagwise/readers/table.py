"""A CSV, TSV or .xlsx file, as people and spreadsheets save it, read as rows of text."""

import csv
import datetime
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from bagwise.errors import BagwiseError
from bagwise.names import name_key

_DELIMITERS = ",;\t|"
_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_HEADER_WITHIN = 30  # rows that are not empty


class Row(NamedTuple):
    """A row's stripped cells, and the line on which an editor or a spreadsheet shows it."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """Where a table lies in a file. Its rows are read when asked for, one at a time.

    Attributes:
        header: the columns' names as typed, stripped.
        header_line: 0 where the file has no header.
        delimiter: None for a workbook, where `sheet` names the worksheet.
    """

    path: Path
    header: list[str]
    header_line: int
    delimiter: str | None = None
    sheet: str | None = None

    @property
    def keys(self) -> list[str]:
        """The header without case, spaces or underscores."""
        return _keys(self.header)

    def rows(self) -> Iterator[Row]:
        """The rows below the header, but for empty ones and repeats of the header.

        A short row is padded with empty cells. A long one keeps its surplus, for the caller to
        refuse or to use.
        """
        for line, cells in _rows(self.path, self.delimiter, self.sheet, self.header_line):
            if cells != self.header:
                yield Row(line, cells + [""] * (len(self.header) - len(cells)))

    def error(self, line: int, message: str) -> BagwiseError:
        return BagwiseError(f"{self.path}, line {line}: {message}")


def find_table(path: Path, is_header: Callable[[list[str]], bool]) -> Table | None:
    """The table under the first row whose `name_key`s satisfy `is_header`, if there is one.

    The header settles the delimiter, or the worksheet; whatever stands above it is a title.
    """
    found = []
    for delimiter, sheet in _layouts(path):
        rows = islice(_rows(path, delimiter, sheet, strict=False), _HEADER_WITHIN)
        if row := next((row for row in rows if is_header(_keys(row.cells))), None):
            found.append(Table(path, row.cells, row.line, delimiter, sheet))
            if sheet is not None:
                break
    return max(found, key=lambda table: len(table.header), default=None)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a UTF-8 file; a failure to open or decode it names the file and the cure."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise BagwiseError(
            f"{path} is not UTF-8 text. Save it again as UTF-8 ('CSV UTF-8' in Excel)."
        ) from None
    except OSError as error:
        raise BagwiseError(f"{path} cannot be read: {error.strerror}.") from None


def _keys(cells: list[str]) -> list[str]:
    return [name_key(cell) for cell in cells]


def _layouts(path: Path) -> list[tuple[str | None, str | None]]:
    """Each (delimiter, worksheet) that the file might be read with."""
    if path.suffix.lower() in _OTHER_WORKBOOKS:
        raise BagwiseError(f"{path}: this kind of workbook is not read. Save it as .xlsx or CSV.")
    if path.suffix.lower() in _WORKBOOKS:
        with _workbook(path) as book:
            return [(None, sheet.title) for sheet in book.worksheets]
    return [(delimiter, None) for delimiter in _DELIMITERS]


def _rows(
    path: Path, delimiter: str | None, sheet: str | None, after: int = 0, *, strict: bool = True
) -> Iterator[Row]:
    rows = _text_rows(path, delimiter, after, strict) if delimiter else _cells(path, sheet, after)
    for line, cells in rows:
        stripped = [cell.strip() for cell in cells]
        while stripped and not stripped[-1]:
            stripped.pop()
        if stripped:
            yield Row(line, stripped)


def _text_rows(path: Path, delimiter: str, after: int, strict: bool) -> Iterator[Row]:
    with open_text(path) as file:
        lines = islice(file, after, None)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        line = after + 1
        try:
            for cells in reader:
                yield Row(line, cells)
                line = after + reader.line_num + 1
        except csv.Error:
            if strict:
                raise BagwiseError(
                    f"{path}, line {line}: a quotation mark opens a cell but does not end it. "
                    'Put the whole cell in quotes, and write a quotation mark inside it as "".'
                ) from None


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    from openpyxl import load_workbook  # slow to import, and seldom needed

    try:
        with path.open("rb") as file:
            yield load_workbook(file, read_only=True, data_only=True)
    except (OSError, zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise BagwiseError(
            f"{path} cannot be read as a workbook ({error}). Save it again as .xlsx or CSV."
        ) from None


def _cells(path: Path, sheet: str | None, after: int) -> Iterator[Row]:
    with _workbook(path) as book:
        book[sheet].reset_dimensions()  # some programs write a wrong size, which would cut rows off
        for line, cells in enumerate(book[sheet].iter_rows(min_row=after + 1), after + 1):
            yield Row(line, [_as_typed(cell.value, cell.number_format) for cell in cells])


def _as_typed(value: Any, number_format: str | None) -> str:
    """Undo a spreadsheet's retyping: `1:20` became a time of day, and `007` a padded number."""
    shown = (number_format or "").lower()
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        hours_and_minutes = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        return f"{hours_and_minutes}:{seconds:02g}" if "s" in shown else hours_and_minutes
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and set(shown) == {"0"}:
        return str(value).zfill(len(shown))
    return "" if value is None else str(value)
