"""Where each tag applies in a photo: `masks/<file>/<tag>.png`."""

import struct
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from bagwise.bags import Array
from bagwise.image.reading import image_shape
from bagwise.image.resizing import sources
from bagwise.media.exports import Found, Results, export_path, file_name
from bagwise.parallel import run_jobs

_SECONDS_A_PHOTO = 0.002


def cell_map(arrays: Mapping[str, Array]) -> Array:
    """(height, width) the number of each pixel's cell in a described photo, at the working size."""
    return arrays["cells" if "cells" in arrays else "regions"]


def write_masks(folder: Path, results: Results, workers: int) -> None:
    """Each mask is white where its tag applies, at the upright photo's own size."""
    collection = results.collection

    def job(file: int) -> Callable[[], None]:
        photo, found = collection.names[file], results.found[file]
        names = {
            tag: f"{photo}/{file_name(results.label(file, tag))}.png" for tag in found.present()
        }
        arrays = collection.store.arrays(file)
        return partial(_write, folder / "masks", names, collection.source / photo, arrays, found)

    files = [file for file, found in enumerate(results.found) if len(found.tags)]
    jobs, seconds = map(job, files), _SECONDS_A_PHOTO * len(files)
    list(run_jobs(jobs, len(files), workers=workers, label="Writing masks", seconds=seconds))


def _write(
    folder: Path, names: Mapping[int, str], photo: Path, arrays: Mapping[str, Array], found: Found
) -> None:
    cells, shape = cell_map(arrays).astype(np.intp), image_shape(photo)
    for tag, name in names.items():
        export_path(folder, name).write_bytes(mask_png(found.cells(tag).take(cells), shape))


def mask_png(mask: Array, shape: tuple[int, int]) -> bytes:
    """A mask stretched to (height, width), as a PNG of one bit a pixel.

    Rows are packed before they are repeated. Pillow needs a byte for each pixel of the result, and
    takes longer over a large photo's mask than over reading and describing the photo.
    """
    rows, columns = map(sources, mask.shape, shape, strict=True)
    lines = np.zeros((len(mask), 1 + (len(columns) + 7) // 8), np.uint8)  # the first: no filter
    lines[:, 1:] = np.packbits(mask.take(columns, axis=1), axis=1)
    chunks = (
        b"IHDR" + struct.pack(">IIB4x", len(columns), len(rows), 1),
        b"IDAT" + zlib.compress(lines.take(rows, axis=0).data, 1),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks
    )
