"""Packing a page's data as compressed base64, in which no name can be taken for markup."""

import base64
import hashlib
import json
import os
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from bagwise.bags import Array
from bagwise.page.content import PageContent, Trust

_VALUES_AT_ONCE = 1 << 20
_ABSENT, _PRESENT, _UNKNOWN = range(3)


def packed(chunks: Iterable[bytes], *, level: int = 1) -> str:
    compressor = zlib.compressobj(level)
    return base64.b64encode(
        b"".join([*map(compressor.compress, chunks), compressor.flush()])
    ).decode()


def _links(target: Path, out: Path) -> list[str]:
    """URLs for `target` from a page in `out`, relative so that both can be moved together.

    A browser takes `..` literally. So where `out` lies behind a symbolic link, there is one URL
    for a page opened through the link and one for a page opened at its real place.
    """
    try:
        paths = [os.path.relpath(target.resolve(), start) for start in (out, out.resolve())]
    except ValueError:  # on another Windows drive
        return [target.resolve().as_uri()]
    return [quote(os.fsencode(Path(path).as_posix())) for path in dict.fromkeys(paths)]


def blocks(content: PageContent, out: Path) -> dict[str, str]:
    """The catalogue as JSON, and each table as one byte a cell, row after row."""
    tables = {
        "scores": content.scores,
        "refined": content.refined,
        "bag-scores": content.bag_scores,
        "opinions": _opinions(content),
        "labels": _label_codes(content.labels),
    }
    return {
        "catalogue": packed([json.dumps(_catalogue(content, out), allow_nan=False).encode()]),
        **{name: packed(_bytes(table)) for name, table in tables.items() if table is not None},
    }


def _catalogue(content: PageContent, out: Path) -> dict[str, Any]:
    has_media = content.kind != "features"
    listed = ("names", "tags", "offsets", "starts", "ends", "artists", "albums", "titles")
    return {
        "kind": content.kind,
        "key": hashlib.sha256(os.fsencode(content.source.resolve())).hexdigest()[:16],
        "roots": _links(content.source, out),
        "links": [quote(os.fsencode(name)) for name in content.names] if has_media else None,
        "trust": content.trust and [_plain(trust) for trust in content.trust],
        "partNames": _listed(content.instance_names),
        "skipped": list(content.skipped),
        **{name: _listed(getattr(content, name)) for name in listed},
    }


def _listed(values: Any) -> list[Any] | None:
    if values is None:
        return None
    return values.tolist() if isinstance(values, np.ndarray) else list(values)


def _plain(trust: Trust) -> dict[str, Any]:
    return {
        "bags": int(trust.bags),
        "auc": None if trust.auc is None or np.isnan(trust.auc) else float(trust.auc),
        "credible": bool(trust.enough),
        "verdict": trust.verdict,
    }


def _opinions(content: PageContent) -> Array | None:
    """Scores to set against the sheet: held-out ones, as a model repeats the mistakes it learnt."""
    if content.held_out is None:
        return None
    held_out, fitted = _quantised(np.nan_to_num(content.held_out)), _quantised(content.bag_scores)
    return np.where(np.isnan(content.held_out), fitted, held_out)


def _label_codes(labels: Array | None) -> Array | None:
    if labels is None:
        return None
    return np.select([labels == 1, labels == 0], [_PRESENT, _ABSENT], _UNKNOWN).astype(np.uint8)


def _bytes(table: Array) -> Iterable[bytes]:
    step = max(1, _VALUES_AT_ONCE // table.shape[1])
    return (_quantised(table[row : row + step]).tobytes() for row in range(0, len(table), step))


def _quantised(probabilities: Array) -> Array:
    if probabilities.dtype == np.uint8:
        return probabilities
    return np.rint(255 * np.nan_to_num(probabilities)).astype(np.uint8)
