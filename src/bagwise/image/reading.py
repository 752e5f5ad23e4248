"""Image files as a viewer shows them: upright, in sRGB, and reduced to a working size."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError
from PIL.Image import Transpose

from bagwise.bags import Array
from bagwise.errors import BagwiseError
from bagwise.image.settings import WORKING_PIXELS

PIXEL_LIMIT = 250_000_000  # above the 200 megapixels of the largest phone sensors

# Pillow warns at half of the size that it refuses, and its own limit would refuse those phones.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, PIXEL_LIMIT)

# Documents and data that Pillow knows. It would hand PostScript to another program.
_NOT_PICTURES = {"BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "PALM", "PDF", "WMF"}
# Photos that Pillow does not decode, which are better skipped with a reason than passed over.
_UNDECODED = {".heic", ".heif", ".jxl", ".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf"}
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
        file.draft(None, _working_size(file.size, max_pixels))
        file.load()
        image = _in_srgb(_reduced(_in_eight_bits(file), max_pixels), file.info.get("icc_profile"))
        turn = _turn(file)
        return np.asarray(image if turn is None else image.transpose(turn))


def image_shape(path: Path | str) -> tuple[int, int]:
    """The upright image's full height and width."""
    with _opened(Path(path)) as file:
        return file.size if _turn(file) in _SIDEWAYS.values() else (file.height, file.width)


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
    image = Image.fromarray(_bytes(array[..., 0] if array.shape[2:] == (1,) else array, white))
    return np.asarray(_in_srgb(_reduced(image, max_pixels), None))


def _working_size(size: tuple[int, int], max_pixels: int) -> tuple[int, int]:
    """The largest size of the same proportions, up to `size`, within `max_pixels`."""
    scale = min(1.0, math.sqrt(max_pixels / math.prod(size)))
    first, second = (min(max_pixels, max(1, int(side * scale + 1e-6))) for side in size)
    return first, second


def _reduced(image: Image.Image, max_pixels: int) -> Image.Image:
    size = _working_size(image.size, max_pixels)
    return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    """The open file. Whatever goes wrong in decoding it becomes a BagwiseError."""
    Image.init()
    try:
        formats = [name for name in Image.OPEN if name not in _NOT_PICTURES]
        with Image.open(path, formats=formats) as file:
            if file.width * file.height > PIXEL_LIMIT:
                raise Image.DecompressionBombError
            yield file
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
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
    if path.suffix.lower() in _UNDECODED:
        return f"Pillow does not decode {path.suffix} photos. Export it as JPEG."
    return "it is not an image that Pillow can read."


def _turn(file: Image.Image) -> Transpose | None:
    if file.format == "TIFF":  # Pillow turns these itself
        return None
    try:
        return (_FLIPS | _SIDEWAYS).get(file.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Viewers show a photo whose EXIF is broken as if it had none.
        return None


def _in_eight_bits(image: Image.Image) -> Image.Image:
    """The image in a mode that can be resampled, with eight bits a channel."""
    if image.mode.startswith("I"):
        return Image.fromarray(_bytes(np.asarray(image), 65535))
    if image.mode == "F":
        values = np.nan_to_num(np.asarray(image), posinf=0, neginf=0)
        return Image.fromarray(_bytes(values, max(1.0, values.max())))
    modes = ("RGBA",) if image.has_transparency_data else ("RGB", "L", "CMYK")
    return image if image.mode in modes else image.convert(modes[0])


def _bytes(values: Array, white: float) -> Array:
    if values.dtype == np.uint8:
        return values
    scaled = np.multiply(values, 255 / white, dtype=np.float32)
    return np.rint(scaled, out=scaled).clip(0, 255, out=scaled).astype(np.uint8)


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
