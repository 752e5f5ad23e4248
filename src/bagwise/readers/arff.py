"""Weka's ARFF: relational, where a row holds a bag, and flat or sparse, where it holds a set."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from bagwise.bags import Array, Bags
from bagwise.errors import BagwiseError, suggestion
from bagwise.names import title_key
from bagwise.readers._cells import QUOTED, WORDS
from bagwise.readers._columns import Column, assemble
from bagwise.readers._roles import BAG_NAMES, Role, places_among, roles_of, schema_columns
from bagwise.readers._tag_columns import bag_labels
from bagwise.readers._values import as_places, bag_values
from bagwise.readers.feature_table import FeatureTable, Grouping, check_finite, check_size
from bagwise.readers.table import open_text
from bagwise.readers.vocabulary import BAG, GROUP, Chosen, find, listed, notes_on

_ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_CELL = re.compile(rf"\s*((?:\d+\s+)?(?:{QUOTED})|[^,]*?)\s*(?:,|$|%.*)")
_TOKEN = re.compile(rf"{QUOTED}|[^\s,]+")
_ROW_WEIGHT = re.compile(r",\s*\{[\d.\s]+\}")
_NUMBER = re.compile(r"[-+]?[\d.]+([eE][-+]?\d+)?")
_PARSED_AT_ONCE = 1 << 21  # characters

Lines = Iterator[tuple[int, str]]


@dataclass
class _Attribute:
    name: str
    kind: str
    nominal: list[str]
    members: list[_Attribute] = field(default_factory=list)

    @property
    def is_numeric(self) -> bool:
        if self.nominal:
            return all(map(_NUMBER.fullmatch, self.nominal))
        return self.kind.startswith(("numeric", "real", "integer"))

    @property
    def is_category(self) -> bool:
        """Whether the values are names, each of which becomes a feature of 0 and 1."""
        return bool(self.nominal) and not self.is_numeric

    @property
    def feature_names(self) -> list[str]:
        return (
            [f"{self.name}={value}" for value in self.nominal] if self.is_category else [self.name]
        )

    def features(self, numbers: Array) -> Array:
        """(n, n_features) for values that `_number` read: a category's are one-hot."""
        if not self.is_category:
            return numbers[:, None]
        one_hot = numbers[:, None] == np.arange(len(self.nominal))
        return np.where(np.isnan(numbers[:, None]), np.nan, one_hot)

    @property
    def default(self) -> str:
        """What a sparse row means by leaving this attribute out."""
        return self.nominal[0] if self.nominal else "0"


def read_arff(path: Path, chosen: Chosen | None = None) -> FeatureTable:
    chosen = chosen or Chosen()
    with open_text(path) as file:
        stripped = enumerate(map(str.strip, file), 1)
        lines = ((number, text) for number, text in stripped if text and text[0] != "%")
        relation, attributes = _header(path, lines)
        if (first := next(lines, None)) is None:
            raise BagwiseError(f"{path} has no rows after @data.")
        names = [attribute.name for attribute in attributes]
        labels = [names[at] for at in chosen.find([*map(title_key, names)])[1]]
        declared = labels or _declared_tags(path, relation, names)
        read = _relational if any(each.members for each in attributes) else _flat
        table = read(path, attributes, declared, chain([first], lines), chosen)
    return replace(table, columns=tuple(names))


def _header(path: Path, lines: Lines) -> tuple[str, list[_Attribute]]:
    relation, attributes = "", list[_Attribute]()
    within = attributes
    for number, text in lines:
        keyword = text.split()[0].lower()
        if keyword == "@data" and attributes:
            return relation, attributes
        if keyword == "@relation":
            relation = text
        elif keyword == "@end":
            within = attributes
        elif match := _ATTRIBUTE.fullmatch(text):
            braces = re.match(r"\{(.*)\}", match[2])
            nominal = [_unquoted(cell) for cell in _cells(braces[1])] if braces else []
            within.append(_Attribute(_unquoted(match[1]), match[2].lower(), nominal))
            if within[-1].kind.startswith("relational"):
                within = within[-1].members
        else:
            raise BagwiseError(
                f"{path}, line {number}: expected '@attribute NAME TYPE' or '@data', "
                f"not {text[:40]!r}."
            )
    raise BagwiseError(f"{path} has no @data line. Is it a whole ARFF file?")


def _declared_tags(path: Path, relation: str, names: list[str]) -> list[str] | None:
    """The attributes that Mulan's XML beside the file, or MEKA's `-C`, says are tags."""
    beside = [xml for xml in path.parent.glob("*.[xX][mM][lL]") if _goes_with(xml, path)]
    if beside:
        xml = max(beside, key=lambda each: len(each.stem))
        try:
            labels = ElementTree.parse(xml).findall(".//{*}label")
        except (ElementTree.ParseError, OSError) as error:
            raise BagwiseError(f"{xml} cannot be read ({error}). Mend or remove it.") from None
        tags = [label.get("name", "") for label in labels]
        for tag in sorted(set(tags) - set(names)):
            raise BagwiseError(
                f"{xml} names the tag {tag!r}, which {path.name} lacks. {suggestion(tag, names)}"
            )
        if tags:
            return tags
    if meka := re.search(r"\s-C\s+(-?\d+)", relation):
        count = int(meka[1])
        return names[:count] if count > 0 else names[count:]
    return None


def _goes_with(xml: Path, arff: Path) -> bool:
    """`birds.xml` serves `birds.arff` and `birds-train.arff`."""
    return bool(re.match(rf"{re.escape(xml.stem)}($|[-_. ])", arff.stem, re.IGNORECASE))


def _relational(
    path: Path,
    attributes: list[_Attribute],
    declared: list[str] | None,
    lines: Lines,
    chosen: Chosen,
) -> FeatureTable:
    at = next(at for at, attribute in enumerate(attributes) if attribute.members)
    members, numbers, rows, bags = attributes[at].members, [], [], []
    unparsed, n_characters = list[tuple[str, str]](), 0
    for number, text in lines:
        where = f"{path}, line {number}"
        cells = _row(text, attributes, where)
        if len(cells) == len(attributes) + len(members) - 1:  # one instance, not in quotes
            cells[at : at + len(members)] = [",".join(cells[at : at + len(members)])]
        _check_width(cells, attributes, where)
        unparsed.append((where, cells[at]))
        n_characters += len(cells[at])
        if n_characters > _PARSED_AT_ONCE:
            bags += _many_bags(unparsed, members)
            unparsed, n_characters = [], 0
        cells[at] = ""
        rows.append([_unquoted(cell) for cell in cells])
        numbers.append(number)
    bags += [_instances(cell, members, where) for where, cell in unparsed]

    sizes, cells_of = [len(bag) for bag in bags], np.array(rows, dtype=object).T
    row_of = np.repeat(np.arange(len(bags)), sizes)
    instances = np.concatenate(bags)
    check_finite(
        instances, lambda row, f: f"{path}, line {numbers[row_of[row]]}: {members[f].name!r}"
    )
    names = [attribute.name for attribute in attributes]
    keys = [title_key(name) for name in names]
    bag, _, groups = chosen.find(keys)
    tagging = [names.index(tag) for tag in declared] if declared else range(at + 1, len(names))
    bag = bag or ([0] if at > 0 and 0 not in tagging else [])
    groups += [each for each in find(keys, GROUP) if each not in (*bag, *tagging, *groups, at)]
    tagging = sorted({*tagging} - {*bag, *groups})
    ids = cells_of[bag[0]] if bag else np.arange(len(bags))
    by_row, grouping = Grouping.by_id(ids), Grouping.by_id(ids[row_of])
    columns = [(names[tag], cells_of[tag]) for tag in tagging]
    tags, labels, is_listed = bag_labels(columns, by_row, str(path), apart=True)
    features, feature_names, places = _members(grouping.sorted(instances), members, chosen)
    unused = [name for each, name in enumerate(names) if each not in (*bag, *groups, *tagging, at)]
    values = {names[each]: bag_values(cells_of[each], by_row) for each in groups}
    return grouping.table(
        features,
        tags,
        labels,
        feature_names=feature_names,
        notes=notes_on({"Not used": unused}),
        is_listed=is_listed,
        groups={name: each for name, each in values.items() if each is not None},
        places=places,
    )


def _members(
    instances: Array, members: list[_Attribute], chosen: Chosen
) -> tuple[Array, list[str], dict[str, Array]]:
    """The features, their names and the places among the attributes within a bag."""
    names = [member.name for member in members]
    wanted = schema_columns(names, chosen.features)
    places = places_among(["" if at in wanted else title_key(n) for at, n in enumerate(names)])
    places = places if len(places) < len(members) else {}
    located = as_places({place: instances[:, at] for place, at in places.items()})
    kept = [at for at in range(len(members)) if at not in places.values()]
    if places or any(member.is_category for member in members):
        instances = np.hstack([members[at].features(instances[:, at]) for at in kept])
    return instances, [name for at in kept for name in members[at].feature_names], located


def _many_bags(cells: list[tuple[str, str]], members: list[_Attribute]) -> list[Array]:
    """Megabytes of bags by Arrow's parser, which is quicker than NumPy's but slow to import."""
    import pyarrow as pa
    from pyarrow import csv

    texts = [
        cell.strip("'\"").removesuffix("\\n").encode().replace(b"\\n", b"\n") for _, cell in cells
    ]
    sizes = [text.count(b"\n") + 1 for text in texts]
    types = dict.fromkeys(map(str, range(len(members))), pa.float64())
    with suppress(pa.ArrowInvalid):
        table = csv.read_csv(
            pa.py_buffer(b"\n".join(texts)),
            csv.ReadOptions(use_threads=False, column_names=list(types)),
            convert_options=csv.ConvertOptions(column_types=types),
        )
        if len(table) == sum(sizes) and not any(each.is_category for each in members):
            instances = np.column_stack([column.to_numpy() for column in table.columns])
            return Bags.from_sizes(instances, sizes).split(instances)
    return [_instances(cell, members, where) for where, cell in cells]


def _instances(cell: str, members: list[_Attribute], where: str) -> Array:
    rows = [row for row in cell.strip("'\"").replace("\\r", "").split("\\n") if row.strip()]
    if rows in ([], ["?"]):
        raise BagwiseError(f"{where}: the bag is empty. Remove the row.")
    with suppress(ValueError):  # reading value by value then either copes or finds the fault
        instances = np.loadtxt(rows, delimiter=",", ndmin=2, comments=None)
        if instances.shape[1] == len(members) and not any(each.is_category for each in members):
            return instances
    parsed = []
    for index, row in enumerate(rows, 1):
        place = f"{where}, instance {index}"
        cells = _row(row.strip(), members, place)
        _check_width(cells, members, place)
        parsed.append([_number(*each, place) for each in zip(cells, members, strict=True)])
    return np.array(parsed)


def _flat(
    path: Path,
    attributes: list[_Attribute],
    declared: list[str] | None,
    lines: Lines,
    chosen: Chosen,
) -> FeatureTable:
    rows = list(lines)
    check_size(path, len(rows) * len(attributes))
    roles = _flat_roles(path, attributes, declared, chosen)
    is_text = [
        role in (Role.BAG, Role.GROUP) or not (each.is_numeric or _is_one_hot(each, role))
        for each, role in zip(attributes, roles, strict=True)
    ]
    values = [
        np.full(len(rows), each.default, dtype=object)
        if text
        else np.full(len(rows), _number(each.default, each, ""))
        for each, text in zip(attributes, is_text, strict=True)
    ]
    for row, (number, text) in enumerate(rows):
        where = f"{path}, line {number}"
        for at, cell in _given(text, attributes, where):
            values[at][row] = (
                _unquoted(cell) if is_text[at] else _number(cell, attributes[at], where)
            )
    columns = []
    for each, role, column in zip(attributes, roles, values, strict=True):
        if _is_one_hot(each, role):
            parts = zip(each.feature_names, each.features(column).T, strict=True)
            columns += [Column(name, role, part) for name, part in parts]
        else:
            columns.append(Column(each.name, role, column))
    if Role.BAG not in roles:
        columns.append(Column("row", Role.BAG, np.arange(len(rows))))
    table = assemble(
        columns, str(path), lambda row: f"line {rows[row][0]}", chosen, labels_apart=True
    )
    is_sparse = rows[0][1].startswith("{")
    return _as_sets(path, table) if is_sparse and Role.BAG not in roles else table


def _is_one_hot(attribute: _Attribute, role: Role) -> bool:
    """Words for yes and no make one feature, as in a CSV."""
    is_words = all(value.casefold() in WORDS for value in attribute.nominal)
    return role is Role.FEATURE and attribute.is_category and not is_words


def _flat_roles(
    path: Path, attributes: list[_Attribute], declared: list[str] | None, chosen: Chosen
) -> list[Role]:
    names, tags = [attribute.name for attribute in attributes], set(declared or ())
    keys = ["" if name in tags else title_key(name) for name in names]
    first = attributes[0]
    # Where the tags are declared, a first attribute such as `sex {m,f}` is a feature.
    is_first_bag = not first.is_numeric and first.name not in tags
    is_first_bag &= not (tags and first.nominal) or bool(find(keys[:1], *BAG_NAMES))
    is_named = any(len(attributes[at].nominal) != 2 for at in find(keys, BAG))
    if is_first_bag or is_named or chosen.find(keys)[0]:
        roles = roles_of(names, str(path), chosen)
        if Role.BAG not in roles:
            roles[0] = Role.BAG
    else:  # attributes may be words of a text, so a name such as "image" or "id" says nothing
        groups = chosen.find(keys)[2]
        roles = [Role.GROUP if at in groups else Role.FEATURE for at in range(len(names))]
        tags = tags or {names[at] for at in find(keys, "class|label")}
        if not tags and not chosen.features:
            raise BagwiseError(
                f"{path} does not say which attributes are tags. Put Mulan's XML list of them "
                f"beside it as {path.stem}.xml, or pick them with --label-column."
            )
    return [Role.LABEL if name in tags else role for name, role in zip(names, roles, strict=True)]


def _as_sets(path: Path, table: FeatureTable) -> FeatureTable:
    """Make each attribute that a sparse row sets an instance; an empty row gets one of zeros."""
    rows = table.bags.instances
    is_member = rows != 0
    is_member[~is_member.any(axis=1), 0] = True
    row, attribute = np.nonzero(is_member)
    check_size(path, len(row) * rows.shape[1])
    instances = np.zeros((len(row), rows.shape[1]), np.float32)
    instances[np.arange(len(row)), attribute] = rows[row, attribute]
    return replace(
        table,
        bags=Bags.from_sizes(instances, is_member.sum(axis=1)),
        instance_names=np.where(rows[row, attribute] != 0, table.feature_names[attribute], ""),
        notes=("Each row is a bag, and each attribute that it sets is an instance.",),
    )


def _given(text: str, attributes: list[_Attribute], where: str) -> list[tuple[int, str]]:
    """The (attribute, cell) pairs that a row states."""
    if not text.startswith("{"):
        cells = _row(text, attributes, where)
        _check_width(cells, attributes, where)
        return list(enumerate(cells))
    inner, closed, _ = _ROW_WEIGHT.sub("", text)[1:].rpartition("}")
    pairs = [cell.split(maxsplit=1) for cell in _cells(inner)]
    if closed and all(
        len(p) == 2 and p[0].isdigit() and int(p[0]) < len(attributes) for p in pairs
    ):
        return [(int(at), cell) for at, cell in pairs]
    raise BagwiseError(
        f"{where}: a sparse row must read {{index value, ...}}, with indices from 0 to "
        f"{len(attributes) - 1}."
    )


def _row(text: str, attributes: list[_Attribute], where: str) -> list[str]:
    if not text.startswith("{"):
        cells = _cells(_ROW_WEIGHT.sub("", text) if text.endswith("}") else text)
        if len(cells) < len(attributes):  # Weka also parts values at spaces and tabs
            tokens = [token for cell in cells for token in _TOKEN.findall(cell)]
            return tokens if len(tokens) == len(attributes) else cells
        return cells
    given = dict(_given(text, attributes, where))
    return [given.get(at, attribute.default) for at, attribute in enumerate(attributes)]


def _cells(text: str) -> list[str]:
    """Split at the commas outside quotes; a trailing comma or comment adds no cell."""
    if text.count('"') == 2 and not any(mark in text for mark in ("'", "%", '\\"')):
        before, quoted, after = text.split('"')  # the usual relational row, without a long match
        cells = [cell.strip() for cell in f'{before}"{after}'.split(",")]
        cells[before.count(",")] = cells[before.count(",")].replace('"', f'"{quoted}"')
    elif "'" in text or '"' in text or "%" in text:
        cells = _CELL.findall(text)
    else:
        cells = [cell.strip() for cell in text.split(",")]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _unquoted(cell: str) -> str:
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if cell.startswith(("'", '"')) else cell


def _number(cell: str, attribute: _Attribute, where: str) -> float:
    """A number, or a category's place among the attribute's values."""
    if cell in ("?", ""):
        return np.nan
    text = cell.strip("'\"\\")
    try:
        return attribute.nominal.index(text) if attribute.is_category else float(text)
    except ValueError:
        wanted = f"one of {listed(attribute.nominal)}" if attribute.is_category else "a number"
        raise BagwiseError(
            f"{where}: {attribute.name!r} is {cell[:40]!r}. It must be {wanted}."
        ) from None


def _check_width(cells: list[str], attributes: list[_Attribute], where: str) -> None:
    if len(cells) != len(attributes):
        raise BagwiseError(
            f"{where}: there are {len(cells)} values for {len(attributes)} attributes. Look for "
            "a missing comma or quotation mark, or a file that was cut short."
        )
