"""Image files as a viewer shows them: upright, in sRGB, and reduced to a working size."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, ImageCms, ImageFile, UnidentifiedImageError
from PIL.Image import Transpose

from bagwise.bags import Array
from bagwise.errors import BagwiseError
from bagwise.image.depth import as_bytes, in_eight_bits
from bagwise.image.settings import WORKING_PIXELS

PIXEL_LIMIT = 250_000_000  # above the 200 megapixels of the largest phone sensors

# Pillow warns at half of the size that it refuses, and its own limit would refuse those phones.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, PIXEL_LIMIT)

# Documents and data that Pillow knows. It would hand PostScript to another program.
_NOT_PICTURES = {"BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "PALM", "PDF", "WMF"}
# These count as images even if they cannot be read, so that they are skipped with a reason.
_HEIF = {".heic", ".heif", ".hif"}
_RAW = {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".gpr", ".iiq"}
_RAW |= {".kdc", ".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl"}
_RAW |= {".sr2", ".srf", ".srw", ".x3f"}
_UNDECODED = _HEIF | _RAW | {".jxl"}
_IS_RAW = "it is a camera's raw file. Export it as JPEG or TIFF."
_CANON_RAW_MARK = b"CR\x02"  # after a TIFF header
_JPEG_END = b"\xff\xd9"
# What sets a photo of each EXIF orientation upright.
_FLIPS = {2: Transpose.FLIP_LEFT_RIGHT, 3: Transpose.ROTATE_180, 4: Transpose.FLIP_TOP_BOTTOM}
_SIDEWAYS = {
    5: Transpose.TRANSPOSE,
    6: Transpose.ROTATE_270,
    7: Transpose.TRANSVERSE,
    8: Transpose.ROTATE_90,
}


@cache
def image_suffixes() -> frozenset[str]:
    """The lower-case suffixes, dot included, of the files that count as images."""
    known = Image.registered_extensions()
    return frozenset(suffix for suffix in known if known[suffix] not in _NOT_PICTURES) | _UNDECODED


def read_image(path: Path | str, max_pixels: int = WORKING_PIXELS) -> Array:
    """(height, width, 3) uint8 of at most `max_pixels`. Transparent parts lie on white."""
    with _opened(Path(path)) as file:
        try:
            return _pixels(file, Path(path), max_pixels)
        except OSError:
            if file.format == "JPEG" and (rgb := _unterminated_jpeg(Path(path), max_pixels)).size:
                return rgb
            raise


def image_shape(path: Path | str) -> tuple[int, int]:
    """The upright image's full height and width."""
    with _opened(Path(path)) as file:
        # Pillow allows for a TIFF's orientation in its size.
        is_sideways = file.format != "TIFF" and _orientation(file) in _SIDEWAYS
        return file.size if is_sideways else (file.height, file.width)


def as_rgb(pixels: ArrayLike, max_pixels: int = WORKING_PIXELS) -> Array:
    """`read_image` for an array: grey, RGB or RGBA, of 8 or 16 bits or of floats in [0, 1]."""
    array = np.asarray(pixels)
    if array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)) or not array.size:
        raise BagwiseError(
            f"An image has shape (height, width) or (height, width, 3 or 4), not {array.shape}."
        )
    white = 1 if array.dtype.kind in "bf" else 65535 if array.dtype == np.uint16 else 255
    if not -0.5 <= array.min() * (255 / white) <= array.max() * (255 / white) < 255.5:
        raise BagwiseError(
            f"An image of {array.dtype} has values from 0 to {white}, but these run from "
            f"{array.min()} to {array.max()}. Scale them first."
        )
    image = Image.fromarray(as_bytes(array[..., 0] if array.shape[2:] == (1,) else array, white))
    return np.asarray(_in_srgb(_reduced(image, max_pixels), None))


def _working_size(size: tuple[int, int], max_pixels: int) -> tuple[int, int]:
    """The largest size of the same proportions, up to `size`, within `max_pixels`."""
    scale = min(1.0, math.sqrt(max_pixels / math.prod(size)))
    first, second = (min(max_pixels, max(1, int(side * scale + 1e-6))) for side in size)
    return first, second


def _reduced(image: Image.Image, max_pixels: int) -> Image.Image:
    size = _working_size(image.size, max_pixels)
    return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)


def _pixels(file: ImageFile.ImageFile, path: Path, max_pixels: int) -> Array:
    file.draft(None, _working_size(file.size, max_pixels))
    image = _reduced(in_eight_bits(file, lambda: _open(path)), max_pixels)
    image = _in_srgb(image, file.info.get("icc_profile"))
    # Pillow turns a TIFF as it loads it.
    turn = None if file.format == "TIFF" else (_FLIPS | _SIDEWAYS).get(_orientation(file))
    return np.asarray(image if turn is None else image.transpose(turn))


def _unterminated_jpeg(path: Path, max_pixels: int) -> Array:
    """The pixels of a JPEG that lacks only its end marker, or an empty array.

    Given a marker, the decoder makes up whatever is missing before it. So the picture is whole only
    if other bytes in front of the marker change nothing.
    """
    content = path.read_bytes().removesuffix(_JPEG_END[:1])
    plain, filled = (
        _pixels(Image.open(io.BytesIO(content + filler + _JPEG_END)), path, max_pixels)
        for filler in (b"", b"\x55" * 256)
    )
    return plain if np.array_equal(plain, filled) else plain[:0]


@cache
def _reads_heif() -> bool:
    try:
        import pillow_heif
    except ImportError:
        return False
    pillow_heif.register_heif_opener(thumbnails=False, decode_threads=1)
    return True


def _open(path: Path) -> ImageFile.ImageFile:
    Image.init()
    _reads_heif()
    formats = [name for name in Image.OPEN if name not in _NOT_PICTURES]
    return Image.open(path, formats=["JPEG", "PNG", *formats])  # they are tried in this order


def _is_raw_tiff(file: ImageFile.ImageFile, path: Path) -> bool:
    """Most raw files are TIFFs whose first picture is a thumbnail, which Pillow would read."""
    if (tags := getattr(file, "tag_v2", None)) is None:
        return False
    is_thumbnail = tags.get(ExifTags.Base.NewSubfileType, 0) & 1 and ExifTags.Base.SubIFDs in tags
    with path.open("rb") as content:
        is_canon = content.read(11)[8:] == _CANON_RAW_MARK
    return is_thumbnail or is_canon or ExifTags.Base.DNGVersion in tags


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    """The open file. Whatever goes wrong in decoding it becomes a BagwiseError."""
    if path.suffix.lower() in _RAW:
        raise BagwiseError(f"{path}: {_IS_RAW}")
    try:
        with _open(path) as file:
            if _is_raw_tiff(file, path):
                raise BagwiseError(f"{path}: {_IS_RAW}")
            if file.width * file.height > PIXEL_LIMIT:
                raise Image.DecompressionBombError
            yield file
    except BagwiseError:
        raise
    except Image.DecompressionBombError, Image.DecompressionBombWarning:
        raise BagwiseError(
            f"{path}: it has more than {PIXEL_LIMIT:,} pixels. Save a smaller copy."
        ) from None
    except UnidentifiedImageError:
        raise BagwiseError(f"{path}: {_why_unidentified(path)}") from None
    except MemoryError:
        raise BagwiseError(f"{path}: it does not fit in memory. Save a smaller copy.") from None
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file.
        reason = getattr(error, "strerror", None) or f"the image is damaged ({error})"
        raise BagwiseError(f"{path}: {reason}.") from None


def _why_unidentified(path: Path) -> str:
    if not path.stat().st_size:
        return "the file is empty."
    if path.suffix.lower() in _HEIF and not _reads_heif():
        return 'HEIC photos need an extra. In bagwise\'s folder, run: pip install ".[heic]"'
    if path.suffix.lower() == ".jxl":
        return f"Pillow does not decode {path.suffix} photos. Export it as JPEG."
    return "it is not an image that Pillow can read."


def _orientation(file: Image.Image) -> int:
    """From EXIF, or else from XMP. Viewers show a photo whose EXIF is broken as if it had none."""
    with suppress(Exception):
        return int(file.getexif().get(ExifTags.Base.Orientation, 1))
    return 1


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    if profile:
        try:
            return ImageCms.applyTransform(image, _to_srgb(profile, image.mode)) or image
        except ImageCms.PyCMSError:
            pass  # As with broken EXIF.
    return image.convert("RGB")


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform:
    """Kept, as a collection has few profiles. Without its pixel cache, threads can share it."""
    srgb = ImageCms.createProfile("sRGB")
    return ImageCms.buildTransform(
        io.BytesIO(profile), srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE
    )
