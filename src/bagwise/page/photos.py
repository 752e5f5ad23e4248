"""What the page needs of each photo: its region map, and a preview if it is large or unusual."""

import hashlib
import os
import shutil
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from bagwise.bags import Array
from bagwise.errors import BagwiseError
from bagwise.files import atomic
from bagwise.image.reading import read_image
from bagwise.page.content import PageContent
from bagwise.page.payload import packed
from bagwise.parallel import parallel_map

PREVIEWS = "page"

_SHOWN_BY_BROWSERS = {".bmp", ".gif", ".jpeg", ".jpg", ".png"}
_SMALL_FILE_BYTES = 300_000
_PREVIEW_PIXELS = 512 * 384
_MAP_SIDE = 160


def photo_lines(content: PageContent, folder: Path, out: Path, workers: int) -> str:
    """Write the previews, and return a line a photo, which the page unpacks only when shown.

    A line holds the region map's width and height, the map, and the preview's name if it has one.
    """
    with atomic(folder / PREVIEWS) as draft:
        draft.mkdir()
        line = partial(_line, content, draft, out / PREVIEWS)
        bags = range(len(content.names))
        label = "Writing the page"
        return "\n".join(parallel_map(line, bags, workers=workers, label=label))


def _line(content: PageContent, draft: Path, earlier: Path, bag: int) -> str:
    if content.regions is None:
        raise BagwiseError("A page of photos needs their regions.")
    regions = _reduced(content.regions(bag))
    preview = _preview(content.source / content.names[bag], draft, earlier)
    height, width = regions.shape
    return f"{width} {height} {packed([regions.tobytes()], level=4)} {preview}"


def _reduced(regions: Array) -> Array:
    image = Image.fromarray(regions.astype(np.uint8))
    image.thumbnail((_MAP_SIDE, _MAP_SIDE), Image.Resampling.NEAREST, reducing_gap=None)
    return np.asarray(image)


def _preview(photo: Path, draft: Path, earlier: Path) -> str:
    """The preview's file name, or nothing where the page should show the photo itself."""
    try:
        status = photo.stat()
    except OSError:
        return ""
    if photo.suffix.lower() in _SHOWN_BY_BROWSERS and status.st_size <= _SMALL_FILE_BYTES:
        return ""
    # The change time notices an edit that keeps the size and puts the modification time back.
    version = f"{photo.absolute()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    name = f"{hashlib.sha256(os.fsencode(version)).hexdigest()[:24]}.jpg"
    if (earlier / name).is_file():
        shutil.copyfile(earlier / name, draft / name)
        return name
    try:
        Image.fromarray(read_image(photo, _PREVIEW_PIXELS)).save(draft / name, quality=78)
    except BagwiseError:
        return ""
    return name
