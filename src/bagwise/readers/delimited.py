"""Feature files with one row an instance and a bag column: CSV, TSV and .xlsx."""

import re
from array import array
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from bagwise.bags import Array
from bagwise.errors import BagwiseError
from bagwise.names import name_key
from bagwise.readers._cells import MISSING
from bagwise.readers._columns import Column, assemble
from bagwise.readers._roles import BAG_NAMES, Role, roles_of
from bagwise.readers.feature_table import FeatureTable, check_size
from bagwise.readers.table import Table, find_tables, layouts_of, open_text, worksheets_left
from bagwise.readers.vocabulary import Chosen, find

_SAMPLED_ROWS = 100
# Wider than what is read: a column of `(1.5)`, `45%` or `1,234.5` is refused, not dropped as text.
_NUMBER = re.compile(
    r"[-+\u2212($€£]*(\d+([.,'\s]\d{3})*[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s?[-)%€]?"
)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_BLOCK_BYTES = 1 << 22  # several times the longest row, or the quick parser gives way


def read_delimited(path: Path, chosen: Chosen) -> FeatureTable:
    layouts = layouts_of(path)
    named = _with_header(layouts, chosen)
    tables = [each for each in named if each.header == named[0].header]
    table = _joined(tables) if named else _without_header(path, layouts)
    chosen = chosen if named else Chosen()
    rows = [row.cells for row in islice(table.rows(), _SAMPLED_ROWS)]
    if rows and table.delimiter:
        cell_bytes = np.mean([len(",".join(cells)) / len(cells) for cells in rows])
        check_size(path, int(path.stat().st_size / cell_bytes))
    sample = [[cells[at] for cells in rows] for at in range(len(table.header))]
    roles = roles_of(table.header, str(path), chosen)
    is_number = [
        (role in (Role.FEATURE, Role.UNSAID) and _mostly_numbers(cells))
        or (role is Role.PLACE and all(map(_NUMBER.fullmatch, cells)))
        for role, cells in zip(roles, sample, strict=True)
    ]
    numbers = [cell for cells, yes in zip(sample, is_number, strict=True) if yes for cell in cells]
    point = _decimal_point(numbers, table.delimiter)
    values = _parsed_at_once(table, is_number, point) or _parsed_by_row(table, is_number, point)
    features = assemble(
        [Column(*each) for each in zip(table.header, roles, values, strict=True)],
        str(path),
        lambda row: f"line {next(islice(table.rows(), row, None)).line}",
        chosen,
    )
    if features.bags.sizes[-1] == 1 and name_key(features.names[-1]) in ("total", "grandtotal"):
        raise BagwiseError(f"{path} ends in a row of totals. Remove it, or rename that bag.")
    if named:
        return replace(features, notes=(*features.notes, *worksheets_left(layouts, tables)))
    tags = np.array(["label"]) if len(features.tags) == 1 else features.tags
    layout = f"The file has no header. Column {table.header.index('bag') + 1} names the bags."
    notes = (layout, *features.notes[1:])
    return replace(features, tags=tags, feature_names=np.array([], dtype=str), notes=notes)


def _with_header(layouts: list[Table], chosen: Chosen) -> list[Table]:
    def headed(*names: str) -> list[Table]:
        return find_tables(
            layouts, lambda keys: len(keys) > 1 and bool(chosen.find(keys)[0] or find(keys, *names))
        )

    return headed(BAG_NAMES[0]) or headed(*BAG_NAMES)


def _joined(tables: list[Table]) -> Table:
    """Worksheets with one header as one table, whose lines run on from one to the next."""
    below = [cells for table in tables[1:] for cells in table.cells[table.header_line :]]
    return replace(tables[0], cells=[*tables[0].cells, *below])


def _without_header(path: Path, layouts: list[Table]) -> Table:
    """The two layouts of the field's benchmark files: `bag, ..., label` and `label, bag, ...`."""
    found = next(iter(find_tables(layouts, lambda keys: len(keys) > 1)), None)
    if found is None:
        raise BagwiseError(
            f"{path} holds no table. Part its columns by commas, semicolons or tabs."
        )
    first = found.header
    names = [f"column {number}" for number in range(1, len(first) + 1)]
    table = replace(found, header=names, header_line=found.header_line - 1)
    rows = [row.cells for row in islice(table.rows(), _SAMPLED_ROWS)]
    starts_with_label = {cells[0] for cells in rows} <= {"0", "1", "-1", "+1"}
    bag_at = int(starts_with_label and _holds_runs([cells[1] for cells in rows]))
    ids, second = [cells[bag_at] for cells in rows], [cells[bag_at + 1 :][:1] for cells in rows]
    # Instance ids may come first: then none repeats, or they start again in each bag.
    is_unclear = len(set(ids)) == len(ids) > 2 or (
        not _holds_runs(ids) and _holds_runs([*map("".join, second)], shortest_mean=2)
    )
    # pandas numbers unnamed columns, after at most two named ones.
    is_default_header = any(first[at : at + 3] == ["0", "1", "2"] for at in range(3))
    has_fractions = any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", cells[bag_at]) for cells in rows)
    is_text = not _mostly_numbers(first[2:] or first[1:])
    if is_default_header or has_fractions or is_text:
        raise found.error(
            found.header_line,
            f"no column is named 'bag'; the first are {', '.join(map(repr, first[:4]))}. Give the "
            "file a header, and name the column of bag ids 'bag' or pick it with --bag-column.",
        )
    if is_unclear:
        raise found.error(
            found.header_line,
            f"there is no header, and column {bag_at + 1} seems to name instances rather than "
            "bags. Give the file a header, and name the column of bag ids 'bag'.",
        )
    return replace(table, header=[*["label", "bag"][1 - bag_at :], *names[bag_at + 1 :]])


def _holds_runs(cells: list[str], shortest_mean: float = 1) -> bool:
    """Whether equal cells are adjacent, as the ids of bags are, and none is a fraction."""
    runs = [value for value, _ in groupby(cells)]
    is_fraction = any(re.fullmatch(r"[-+]?\d*\.\d*", value) for value in runs)
    return len(set(runs)) == len(runs) <= len(cells) / shortest_mean and not is_fraction


def _mostly_numbers(cells: list[str]) -> bool:
    """A few stray words are faults in a column of numbers, and do not make it text."""
    given = [cell for cell in cells if cell not in MISSING]
    return bool(given) and 2 * sum(map(bool, map(_NUMBER.fullmatch, given))) >= len(given)


def _decimal_point(cells: list[str], delimiter: str | None) -> str:
    """A comma only where it cannot part thousands; any other comma is refused as no number."""
    with_comma = [cell for cell in cells if "," in cell]
    if len(with_comma) <= sum("." in cell for cell in cells):
        return "."
    return "," if delimiter == ";" or not all(map(_THOUSANDS.fullmatch, with_comma)) else "."


def _parsed_at_once(table: Table, is_number: list[bool], point: str) -> list[Array] | None:
    """The columns by Arrow's parser; None if any row needs the care of `Table.rows`."""
    if table.delimiter is None:
        return None
    types = {str(at): pa.float64() if yes else pa.string() for at, yes in enumerate(is_number)}
    with open_text(table.path) as file:
        encoding = file.encoding.removesuffix("-sig")  # Arrow skips UTF-8's mark itself
    try:
        columns = csv.read_csv(
            table.path,
            csv.ReadOptions(
                use_threads=False,
                block_size=_BLOCK_BYTES,
                skip_rows=table.header_line,
                column_names=list(types),
                encoding=encoding,
            ),
            csv.ParseOptions(delimiter=table.delimiter),
            csv.ConvertOptions(column_types=types, null_values=MISSING, decimal_point=point),
        ).columns
    except pa.ArrowInvalid, UnicodeError:
        return None
    values = []
    for at, yes in enumerate(is_number):
        column, columns[at] = columns[at], None  # frees each column once it is copied
        if yes:
            values.append(column.to_numpy())
            continue
        coded = column.combine_chunks().dictionary_encode()
        cells = [cell.strip() for cell in coded.dictionary.to_pylist()]
        if any(cell.startswith('"') or "\n" in cell or "\r" in cell for cell in cells):
            return None
        values.append(np.array(cells, dtype=object)[coded.indices.to_numpy()])
    pa.default_memory_pool().release_unused()
    is_empty = np.ones(len(values[0]), dtype=bool)
    for column, yes in zip(values, is_number, strict=True):
        is_empty &= np.isnan(column) if yes else column == ""
    return None if is_empty.any() else values


def _parsed_by_row(table: Table, is_number: list[bool], point: str) -> list[Array]:
    numeric = [at for at, yes in enumerate(is_number) if yes]
    texts: dict[int, list[str]] = {at: [] for at, yes in enumerate(is_number) if not yes}
    # Under a decimal comma, a full stop parts thousands or is a slip: it must not pass for a point.
    plain = str.maketrans({"\u2212": "-"} | ({",": ".", ".": "x"} if point == "," else {}))
    numbers, n_rows = array("d"), 0

    def number(line: int, at: int, cell: str) -> float:
        try:
            return np.nan if cell in MISSING else float(cell.translate(plain))
        except ValueError:
            raise table.error(
                line,
                f"{table.header[at]!r} is {cell[:40]!r}, but the column holds numbers. "
                f"Write it like 1234{point}5.",
            ) from None

    for line, cells in table.rows():
        if len(cells) > len(table.header):
            raise table.error(
                line,
                f"there are {len(cells)} cells under {len(table.header)} headings. Name every "
                f"column, and put a cell that holds {table.delimiter or ','!r} in quotes.",
            )
        numbers.extend([number(line, at, cells[at]) for at in numeric])
        for at, column in texts.items():
            column.append(cells[at])
        n_rows += 1
    by_column = iter(np.frombuffer(numbers).reshape(n_rows, len(numeric)).T)
    return [
        next(by_column) if yes else np.array(texts[at], dtype=object)
        for at, yes in enumerate(is_number)
    ]
