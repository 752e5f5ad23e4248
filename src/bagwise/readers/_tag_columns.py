"""Columns of labels, however they are coded, as tags that are present, absent or unknown."""

import re
from collections.abc import Iterable

import numpy as np

from bagwise.bags import Array
from bagwise.errors import BagwiseError
from bagwise.names import name_key
from bagwise.readers.feature_table import Grouping, factorised, id_text

MISSING = ("", "?", "NA", "N/A", "NaN", "nan", "null", "NULL", "None", "#N/A")
_MAX_TAGS = 10_000
_WORDS = {
    **dict.fromkeys(("true", "yes", "positive", "pos", "present", "t", "y"), 1.0),
    **dict.fromkeys(("false", "no", "negative", "neg", "absent", "f", "n"), 0.0),
    **dict.fromkeys((word.casefold() for word in MISSING), np.nan),
}


def as_numbers(values: Array) -> Array | None:
    """A column of numbers, or of words for yes and no, as floats; None for other text."""
    if values.dtype.kind in "biuf":
        return values.astype(float, copy=False)
    distinct, codes = factorised(values)
    try:
        numbers = [float(_WORDS.get(text.casefold(), text.replace(",", "."))) for text in distinct]
    except ValueError:
        return None
    return np.array(numbers)[codes]


def as_binary(values: Array) -> Array | None:
    """A column of 0/1, -1/+1 or yes/no as 1, 0 and NaN; None for any other column."""
    numbers = as_numbers(values)
    if numbers is None:
        return None
    unknown, present = np.isnan(numbers), numbers == 1
    if not any((unknown | present | (numbers == absent)).all() for absent in (0, -1)):
        return None
    return np.where(unknown, np.nan, present)


def bag_labels(
    columns: Iterable[tuple[str, Array]], grouping: Grouping, where: str
) -> tuple[list[str], Array]:
    """The tags of some named columns, and their (n_bags, n_tags) labels.

    A column of yes and no is one tag. Any other lists the tags of each row, and a bag that lists
    some tags lacks the rest.
    """
    spellings: dict[str, str] = {}
    labels: dict[str, Array] = {}
    listing = []

    def add(tag: str, values: Array) -> None:
        tag = spellings.setdefault(name_key(tag), tag)
        labels[tag] = np.fmax(labels.get(tag, np.nan), values)

    for name, values in columns:
        binary = as_binary(values)
        if binary is None or (np.isnan(binary).all() and values.dtype.kind != "f"):
            listing.append(_listed(values, f"{where}: {name!r}"))
        else:
            add(name, grouping.on_any_row(binary))

    holders: dict[str, list[int]] = {}
    for lists, codes in listing:
        pairs = zip(grouping.bags.bag_of.tolist(), codes[grouping.order].tolist(), strict=True)
        for bag, code in dict.fromkeys(pairs):
            for tag in lists[code]:
                holders.setdefault(tag, []).append(bag)
    if len(holders) > _MAX_TAGS:
        raise BagwiseError(f"{where} names {len(holders):,} tags; the limit is {_MAX_TAGS:,}.")
    absent = np.full(len(grouping.names), np.nan)
    absent[[bag for bags in holders.values() for bag in bags]] = 0
    for tag, bags in holders.items():
        present = absent.copy()
        present[bags] = 1
        add(tag, present)
    return list(labels), np.array([*labels.values()]).reshape(len(labels), len(absent)).T


def _listed(values: Array, where: str) -> tuple[list[list[str]], Array]:
    """The tags in each distinct cell, and which of those cells each row has."""
    if values.dtype.kind == "f":
        values = np.where(np.isnan(values), "", values.astype(object))
    distinct, codes = factorised(values)
    cells = [id_text(cell) for cell in distinct]
    if any(re.fullmatch(r"-?\d*\.\d*[1-9]\d*", cell) for cell in cells):
        raise BagwiseError(f"{where} holds fractions. Labels are 0/1, -1/+1 or names of tags.")
    cells = [re.sub(r"^(-?\d+)\.0*$", r"\1", cell) for cell in cells]
    if set(cells) - set(MISSING) == {"-1", "0", "1"}:
        raise BagwiseError(
            f"{where} mixes -1, 0 and 1. Write 1 for present and 0 for absent, and leave an "
            "unknown label empty; or give three classes names."
        )
    return [_split(cell) for cell in cells], codes


def _split(cell: str) -> list[str]:
    is_python_list = cell.startswith("[") and cell.endswith("]")  # as pandas writes one
    parts = re.split(r"[;,|]", cell[1:-1] if is_python_list else cell)
    tags = (part.strip().strip("'\"" if is_python_list else "") for part in parts)
    return [tag for tag in tags if tag not in ("", "?")]
