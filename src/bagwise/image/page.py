"""What the page shows of photos: their regions, their masks, and previews that are upright."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from bagwise.bags import Array
from bagwise.image.masks import cell_map
from bagwise.image.reading import read_image
from bagwise.image.resizing import resize_regions
from bagwise.media.collection import Collection
from bagwise.media.exports import Found
from bagwise.media.previews import Details, Previews

_SHOWN_BY_BROWSERS = ("BMP", "GIF", "JPEG", "PNG", "WEBP")
_SMALL_FILE_BYTES = 300_000
_PREVIEW_PIXELS = 512 * 384
_STAND_IN_PIXELS = 1024 * 768  # for a preview that the large view shows too
_MAP_SIDE = 192


def page_fields(collection: Collection) -> dict[str, Any]:
    """The fields of the page's content that are particular to photos."""

    def details(file: int) -> Details:
        photo, digest = collection.source / collection.names[file], collection.digests[file]
        return partial(_details, photo, digest, collection.store.arrays(file))

    return {"kind": "images", "finds": _masks, "details": details}


def _details(
    photo: Path, digest: str, arrays: Mapping[str, Array], found: Found, previews: Previews
) -> dict[str, Any]:
    regions, masked = arrays["regions"], found.present()
    scale = min(1, _MAP_SIDE / max(regions.shape))
    height, width = (max(1, round(scale * side)) for side in regions.shape)
    cells = resize_regions(cell_map(arrays), (height, width)).astype(np.intp)
    return {
        "width": width,
        "height": height,
        "regions": resize_regions(regions, (height, width)).tobytes(),
        "masked": masked,
        "masks": b"".join(found.cells(tag).take(cells).tobytes() for tag in masked),
        **_picture(photo, digest, previews),
    }


def _masks(file: int, found: Found) -> list[tuple[int, float, float, float]]:
    """A photo has one mask for each tag, whose shape is among the photo's details."""
    return [(tag, 0, 0, found.peaks[found.tags == tag].max()) for tag in found.present()]


def _picture(photo: Path, digest: str, previews: Previews) -> dict[str, Any]:
    """Whether the page may show the photo itself, and its preview if it needs one."""
    is_shown = _is_shown_upright(photo)
    if is_shown and photo.stat().st_size <= _SMALL_FILE_BYTES:
        return {"original": True}
    pixels = _PREVIEW_PIXELS if is_shown else _STAND_IN_PIXELS

    def write(target: Path) -> None:
        Image.fromarray(read_image(photo, pixels)).save(target, quality=78)

    return {"original": is_shown, "preview": previews.add(f"{digest} {pixels}", ".jpg", write)}


def _is_shown_upright(photo: Path) -> bool:
    """Browsers agree on turning a JPEG by its EXIF, but not other formats, and never by XMP."""
    try:
        with Image.open(photo, formats=_SHOWN_BY_BROWSERS) as image:
            applied = Image.Exif()
            if image.format in ("JPEG", "MPO"):
                applied.load(image.info.get("exif", b""))
            tag = ExifTags.Base.Orientation
            return bool(applied.get(tag, 1) == image.getexif().get(tag, 1))
    except Exception:  # another format, or damaged metadata, for which Pillow raises many kinds
        return False
