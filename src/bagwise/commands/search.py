"""`bagwise search`: the best clips, regions or instances for some tags, or like a given one."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from bagwise.bags import Array
from bagwise.errors import BagwiseError, suggestion
from bagwise.media.exports import UNLIKE
from bagwise.model.verdicts import GOOD, TRUSTED
from bagwise.names import from_cell, name_key
from bagwise.outputs.folder import check_finished
from bagwise.outputs.playlist import write_playlist
from bagwise.outputs.search_index import read_index
from bagwise.readers._cells import seconds

_BLOCK_BYTES = 1 << 22


@dataclass(frozen=True)
class Query:
    """`like` is a file's name, with `@` and a time, region or instance to pick a part of it."""

    tags: Sequence[str] = ()
    without: Sequence[str] = ()
    like: str | None = None


@dataclass(frozen=True, eq=False)
class _Table:
    """The rows of a table of scores: their files, their places and the wanted tags' columns."""

    name_column: str
    names: list[str]
    file_of: Array
    place_names: list[str]
    places: list[pa.ChunkedArray]
    scores: dict[str, Array]

    @property
    def is_timed(self) -> bool:
        return self.place_names == ["start", "end"]

    def times(self, row: int) -> tuple[float, float]:
        return float(self.places[0][row].as_py()), float(self.places[1][row].as_py())

    def place(self, row: int) -> str:
        if self.is_timed:
            return "-".join(map(_clock, self.times(row)))
        return f"{self.place_names[0]} {from_cell(self.places[0][row].as_py())}"


def search(out: Path, query: Query, *, top: int, refined: bool, playlist: Path | None) -> list[str]:
    """A line for each of the `top` best: its score, its place and its file.

    The score is the product of each tag's probability, one less that of each tag `without`, and
    the likeness to the example.
    """
    if not (query.tags or query.without or query.like):
        raise BagwiseError("Give a tag to search for, or a file with --like.")
    path = out / ("refined.csv" if refined else "scores.csv")
    if not path.is_file():
        commands = "refine" if refined else "refine or predict"
        raise BagwiseError(f"{path} does not exist. Give the folder that {commands} wrote.")
    check_finished(out)
    table, spellings = _read(path, [*query.tags, *query.without])
    scores = np.ones(len(table.file_of))
    for tag in query.tags:
        scores *= table.scores[tag]
    for tag in query.without:
        scores *= 1 - table.scores[tag]
    if query.like:
        scores = _with_likeness(scores, out, table, query.like)
    best = np.argsort(-scores, kind="stable")[:top]
    best = best[scores[best] >= 0].tolist()

    files = [table.names[table.file_of[row]] for row in best]
    places, unlike = (
        [table.place(row) for row in best],
        _column(out / "unlike.csv", table.name_column),
    )
    width = max(map(len, places), default=0)
    lines = [
        f"{scores[row]:.3f}  {place:<{width}}  {file}" + f" ({UNLIKE})" * (file in unlike)
        for row, place, file in zip(best, places, files, strict=True)
    ]
    verdicts = dict(
        zip(*(_column(out / "trust.csv", key) for key in ("tag", "trust")), strict=True)
    )
    for tag in spellings:
        if verdicts.get(tag, GOOD) not in TRUSTED:
            lines.append(f"These are guesses. For {tag!r}: {verdicts[tag]}.")
    if playlist:
        if not table.is_timed:
            raise BagwiseError(f"{out} holds no scores of audio, so there is nothing to play.")
        data = read_index(out).data
        clips = [(data / file, *table.times(row)) for file, row in zip(files, best, strict=True)]
        write_playlist(playlist, clips)
        lines.append(f"Wrote {playlist}")
    return lines


def _read(path: Path, tags: Sequence[str]) -> tuple[_Table, list[str]]:
    """The table with just these tags' columns, and the tags as it spells them."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header = next(csv.reader(file), [])
        n_keys = _count_keys(header, path.with_name("bags.csv"))
        known = [from_cell(cell).removesuffix(" (tag)") for cell in header]
        columns = {name_key(known[at]): str(at) for at in range(n_keys, len(header))}
        for tag in (tag for tag in tags if name_key(tag) not in columns):
            raise BagwiseError(f"{path} has no tag {tag!r}. {suggestion(tag, known[n_keys:])}")
        wanted = {tag: columns[name_key(tag)] for tag in tags}
        types = {str(at): pa.string() for at in range(n_keys)}
        types |= dict.fromkeys(wanted.values(), pa.float64())
        names = [str(at) for at in range(len(header))]
        table = pa.csv.read_csv(
            path,
            pa.csv.ReadOptions(
                skip_rows_after_names=1, column_names=names, block_size=_BLOCK_BYTES
            ),
            pa.csv.ParseOptions(newlines_in_values=True),
            pa.csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[]),
        )
    except pa.ArrowException, UnicodeDecodeError, csv.Error:
        raise BagwiseError(f"{path} is damaged. Write it anew with refine or predict.") from None
    files = table["0"].combine_chunks().dictionary_encode()
    return _Table(
        name_column=header[0],
        names=[from_cell(name) for name in files.dictionary.to_pylist()],
        file_of=np.from_dlpack(files.indices),
        place_names=header[1:n_keys],
        places=table.columns[1:n_keys],
        scores={tag: np.from_dlpack(table[at].combine_chunks()) for tag, at in wanted.items()},
    ), [known[int(at)] for at in dict.fromkeys(wanted.values())]


def _count_keys(header: list[str], bags: Path) -> int:
    """A feature file's places follow its instance ids. Unlike tags, they are not in `bags.csv`."""
    if header[1:3] == ["start", "end"]:
        return 3
    if header[1:2] != ["instance"] or not bags.is_file():
        return 2
    with bags.open(encoding="utf-8-sig", newline="") as file:
        first_tag = from_cell("".join(next(csv.reader(file), [])[1:2]))
    names = [from_cell(cell) for cell in header]
    spelt = (name for name in (f"{first_tag} (tag)", first_tag) if name in names[2:])
    return next((names.index(name, 2) for name in spelt), 2)


def _with_likeness(scores: Array, out: Path, table: _Table, like: str) -> Array:
    """Scores times the cosine to the example. The example's own file scores -1, and is left out."""
    embedding = read_index(out).embedding.astype(np.float32)
    if embedding.shape[0] != len(scores) or not embedding.shape[1]:
        raise BagwiseError(f"--like needs results from a newer model. Run refine again for {out}.")
    name, _, part = like.rpartition("@")
    if not name or _files_named(table, like):  # an @ may be part of the file's name
        name, part = like, ""
    files = _files_named(table, name)
    if not files:
        raise BagwiseError(f"--like: {out} has no file {name!r}. Its first is {table.names[0]!r}.")
    if len(files) > 1:
        both = " and ".join(repr(table.names[file]) for file in files[:2])
        raise BagwiseError(f"--like: {name!r} fits both {both}. Give its whole path.")
    rows = own = np.flatnonzero(table.file_of == files[0]).tolist()
    if part and table.is_timed:
        moment = seconds(part) or 0
        rows = [row for row in own if table.times(row)[0] <= moment < table.times(row)[1]]
    elif part:
        rows = [row for row in own if from_cell(table.places[0][row].as_py()) == part]
    if not rows:
        raise BagwiseError(f"--like: {name!r} has no {part}. Its last is {table.place(own[-1])}.")
    example = embedding[rows].sum(axis=0)
    scores = scores * np.maximum(embedding @ example / np.maximum(np.linalg.norm(example), 1e-9), 0)
    scores[own] = -1
    return scores


def _files_named(table: _Table, name: str) -> list[int]:
    """By the name in the tables; or else by its end, or by a longer path that ends in it."""
    name = name.replace("\\", "/")
    if name in table.names:
        return [table.names.index(name)]
    typed = f"/{name}".casefold()
    paths = enumerate(f"/{each}".casefold() for each in table.names)
    return [file for file, path in paths if path.endswith(typed) or typed.endswith(path)]


def _column(path: Path, name: str) -> list[str]:
    if not path.is_file():
        return []
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return [from_cell(row.get(name) or "") for row in csv.DictReader(file)]


def _clock(seconds: float) -> str:
    """`1:20`, with tenths only where there are any."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}".removesuffix(".0")
