"""Packing a page's data as compressed base64, in which no name can be taken for markup."""

import base64
import hashlib
import json
import os
import re
import shlex
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from bagwise.bags import Array
from bagwise.files import relative_path
from bagwise.page.content import PageContent

# A probability is kept as its whole number of half percents, which rounds to the right percent.
_STEPS = 200
_VALUES_AT_ONCE = 1 << 20
_CATALOGUE = re.compile(rb'id="data-catalogue">([^<]*)<')


def blocks(content: PageContent, out: Path) -> dict[str, str]:
    """The catalogue as JSON, the finds as rows of four integers, and tables of a byte a cell."""
    tables = {
        "scores": content.scores,
        "refined": content.refined,
        "bag-scores": content.bag_scores,
        "presence": content.presence,
        "stated": content.stated,
        "embedding": None if content.embedding is None else (content.embedding + 1) / 2,
    }
    finds = [_finds(content, bag) for bag in range(len(content.names))]
    catalogue = _catalogue(content, out) | {"findOffsets": np.cumsum([0, *map(len, finds)])}
    return {
        "catalogue": _packed([_json(catalogue).encode()]),
        "finds": _packed(rows.tobytes() for rows in finds),
        **{name: _packed(_bytes(table)) for name, table in tables.items() if table is not None},
    }


def details_line(details: Mapping[str, Any]) -> str:
    """One bag's details, which the page parses only when it shows the bag."""
    return _json(details).replace("<", r"\u003c")


def _json(value: Any) -> str:
    def plain(other: Any) -> Any:
        # Bytes are maps of regions or masks, which are made of runs.
        return _packed([other], zlib.Z_RLE) if isinstance(other, bytes) else other.tolist()

    return json.dumps(value, allow_nan=False, separators=(",", ":"), default=plain)


def _packed(chunks: Iterable[bytes], strategy: int = zlib.Z_DEFAULT_STRATEGY) -> str:
    compressor = zlib.compressobj(1, strategy=strategy)
    return base64.b64encode(
        b"".join([*map(compressor.compress, chunks), compressor.flush()])
    ).decode()


def _catalogue(content: PageContent, out: Path) -> dict[str, Any]:
    roots = _links(content.source, out)
    return {
        "kind": content.kind,
        "key": _marks_key(content, roots, out),
        "roots": roots,
        "title": content.source.resolve().name,
        "argument": shlex.quote(str(content.source)),
        "names": list(content.names),
        "links": content.details and [quote(os.fsencode(name)) for name in content.names],
        "tags": list(content.tags),
        "offsets": content.offsets,
        "partNames": content.instance_names,
        "trust": [trust._asdict() for trust in content.trust],
        "questions": content.questions._asdict(),
        "unlike": list(content.unlike),
        "skipped": list(content.skipped),
        **content.columns,
    }


def _links(target: Path, out: Path) -> list[str]:
    """URLs for `target` from a page in `out`, relative so that both can be moved together.

    A browser takes `..` literally. So where `out` lies behind a symbolic link, there is one URL
    for a page opened through the link and one for a page opened at its real place.
    """
    paths = dict.fromkeys(relative_path(target.resolve(), start) for start in (out, out.resolve()))
    return [p.as_uri() if p.is_absolute() else quote(os.fsencode(p.as_posix())) for p in paths]


def _marks_key(content: PageContent, roots: list[str], out: Path) -> str:
    """The name under which a browser keeps this collection's marks.

    It comes from the collection's path, unless the page that this one replaces links to the same
    files in the same way. The two were then at most moved together, and its key holds.
    """
    try:
        block = _CATALOGUE.findall((out / "index.html").read_bytes())[0]
        earlier = json.loads(zlib.decompress(base64.b64decode(block)))
        if {*roots} & {*earlier["roots"]} and {*content.names} & {*earlier["names"]}:
            return str(earlier["key"])
    except OSError, LookupError, ValueError, zlib.error:
        pass
    return hashlib.sha256(os.fsencode(content.source.resolve())).hexdigest()[:16]


def _finds(content: PageContent, bag: int) -> Array:
    """Tags, starts and ends in thousandths, and probabilities in steps."""
    rows = np.array(content.finds(bag, content.found[bag]), float).reshape(-1, 4)
    return np.column_stack([np.rint(rows[:, :3] * (1, 1000, 1000)), _steps(rows[:, 3])]).astype(
        "<u4"
    )


def _bytes(table: Array) -> Iterable[bytes]:
    step = max(1, _VALUES_AT_ONCE // table.shape[1])
    return (_steps(table[row : row + step]).tobytes() for row in range(0, len(table), step))


def _steps(probabilities: Array) -> Array:
    return (_STEPS * np.nan_to_num(probabilities)).astype(np.uint8)
