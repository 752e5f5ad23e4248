"""Scoring masks against true ones, by `mask_iou`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote

import numpy as np
from PIL import Image

from bagwise.bags import Array
from bagwise.errors import BagwiseError
from bagwise.image.masks import cell_map
from bagwise.image.reading import image_shape
from bagwise.image.resizing import resize_regions
from bagwise.media.collection import Collection
from bagwise.media.exports import Found
from bagwise.names import name_key

_VOID = "void"
_DOUBT = re.compile(r" \([^()]*\)$")  # as exported masks of untrusted tags have


class _Pixels(NamedTuple):
    """For one photo: the scored pixels in each cell, and for each true tag those that have it."""

    areas: Array
    of_tags: dict[int, Array]


@dataclass(frozen=True, eq=False)
class MaskTruth:
    """The true masks of the photos that have a folder of them."""

    photos: Mapping[int, _Pixels]
    n_tags: int

    @classmethod
    def read(cls, path: Path, collection: Collection, tags: Sequence[str]) -> Self:
        """Masks of other tags are ignored. White pixels of `void.png` are not scored."""
        columns = {name_key(tag): column for column, tag in enumerate(tags)}
        photos = {}
        for file, name in enumerate(collection.names):
            folders = path / name, (path / name).with_suffix("")
            if folder := next(filter(Path.is_dir, folders), None):
                shape = image_shape(collection.source / name)
                cells = cell_map(collection.store.arrays(file))
                photos[file] = _count(folder, cells, shape, columns)
        if not any(photo.of_tags for photo in photos.values()):
            raise BagwiseError(
                f"{path} holds no mask of these photos' tags. --truth needs a folder with files "
                f"such as {collection.names[0]}/{tags[0]}.png."
            )
        return cls(photos, len(tags))

    def covers(self, file: int) -> bool:
        return file in self.photos

    def cells(self, file: int) -> Array:
        areas, of_tags = self.photos[file]
        truth = np.zeros((len(areas), self.n_tags), np.float32)
        for tag, pixels in of_tags.items():
            truth[:, tag] = 2 * pixels > areas
        truth[areas == 0] = np.nan
        return truth

    def score(self, found: Mapping[int, Found]) -> dict[str, Array | float]:
        shared, ours, true = np.zeros((3, self.n_tags))
        for file, runs in found.items():
            areas, of_tags = self.photos[file]
            for tag in runs.present():
                ours[tag] += areas[runs.cells(tag)].sum()
            for tag, pixels in of_tags.items():
                shared[tag] += pixels[runs.cells(tag)].sum()
                true[tag] += pixels.sum()
        return {"mask_iou": shared / np.where(true > 0, ours + true - shared, np.nan)}


def _count(folder: Path, cells: Array, shape: tuple[int, int], columns: dict[str, int]) -> _Pixels:
    """Counted at the photo's own size, at which masks are exported."""
    n_cells, cells = int(cells.max()) + 1, resize_regions(cells, shape)
    is_scored, masks = np.ones(shape, bool), {}
    for path in sorted(folder.glob("*.[pP][nN][gG]")):
        keys = [name_key(name) for name in (unquote(path.stem), _DOUBT.sub("", unquote(path.stem)))]
        if key := next(filter(columns.__contains__, keys), None):
            masks[columns[key]] = _read_mask(path, shape)
        elif keys[0] == _VOID:
            is_scored = ~_read_mask(path, shape)
    return _Pixels(
        np.bincount(cells[is_scored], minlength=n_cells),
        {tag: np.bincount(cells[is_scored & m], minlength=n_cells) for tag, m in masks.items()},
    )


def _read_mask(path: Path, shape: tuple[int, int]) -> Array:
    try:
        with Image.open(path) as image:
            levels = np.asarray(image.convert("L"))
    except (OSError, Image.DecompressionBombError) as error:
        raise BagwiseError(f"{path} cannot be read as a mask: {error}.") from None
    if levels.shape != shape:
        raise BagwiseError(
            f"{path} is {levels.shape[1]} x {levels.shape[0]}, but its upright photo is "
            f"{shape[1]} x {shape[0]}. Save the mask at that size."
        )
    return levels > levels.max() // 2  # masks come as 0 and 1 as well as black and white
