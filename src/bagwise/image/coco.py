"""Masks and boxes in the JSON format of the COCO data set."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from bagwise.bags import Array
from bagwise.image.masks import cell_map
from bagwise.image.reading import image_shape
from bagwise.image.resizing import sources
from bagwise.media.exports import Results


class TagMask(NamedTuple):
    """Where one tag applies in a photo.

    Attributes:
        tag: Its position in the list of tags.
        mask: (height, width) bool, at any size. It is stretched to the photo's.
        score: The tag's highest probability in the photo.
        trust: The verdict on the tag.
    """

    tag: int
    mask: Array
    score: float
    trust: str


class Photo(NamedTuple):
    """A file's name, its upright (height, width), and its tags' masks."""

    name: str
    shape: tuple[int, int]
    masks: Iterable[TagMask]


def export_coco(folder: Path, results: Results) -> None:
    """`coco.json`, with every photo, and the same pixels as `masks/`."""
    collection = results.collection

    def masks(file: int) -> Iterator[TagMask]:
        found, cells = results.found[file], cell_map(collection.store.arrays(file))
        for tag in found.present():
            score = found.peaks[found.tags == tag].max()
            yield TagMask(tag, found.cells(tag)[cells], score, results.verdict(file, tag))

    photos = (
        Photo(name, image_shape(collection.source / name), masks(file))
        for file, name in enumerate(collection.names)
    )
    write_coco(folder / "coco.json", results.tags, photos)


def write_coco(path: Path, tags: Sequence[str], photos: Iterable[Photo]) -> None:
    """Write an annotation for each connected piece of each mask, holding one photo at a time.

    Images, categories and annotations are numbered from 1, in the order given.
    """
    images: list[dict[str, Any]] = []

    def annotations() -> Iterator[dict[str, Any]]:
        for image, (name, shape, masks) in enumerate(photos, 1):
            images.append({"id": image, "file_name": name, "height": shape[0], "width": shape[1]})
            for tag, mask, score, trust in masks:
                shared = {"image_id": image, "category_id": tag + 1, "iscrowd": 0}
                for piece in _pieces(mask, shape):
                    yield {**shared, **piece, "score": round(float(score), 4), "trust": trust}

    with path.open("w", encoding="ascii") as file:
        file.write('{"info": {"description": "Predicted by bagwise"}, "licenses": [],\n')
        file.write('"annotations": [')
        for number, annotation in enumerate(annotations(), 1):
            file.write(
                ("," if number > 1 else "") + "\n" + json.dumps({"id": number, **annotation})
            )
        categories = [{"id": n, "name": tag, "supercategory": ""} for n, tag in enumerate(tags, 1)]
        file.write(f'],\n"images": {json.dumps(images)},\n')
        file.write(f'"categories": {json.dumps(categories)}}}\n')


def _pieces(mask: Array, shape: tuple[int, int]) -> Iterator[dict[str, Any]]:
    """Each piece's box, area and run lengths at `shape`, found without enlarging the mask."""
    height, width = shape
    rows, columns = map(sources, mask.shape, shape, strict=True)
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    for label, (down, across) in enumerate(ndimage.find_objects(labels), 1):
        tops = np.searchsorted(rows, np.arange(down.start, down.stop + 1))
        left, right = np.searchsorted(columns, [across.start, across.stop]).tolist()
        piece = label == labels[down, columns[left:right]].T
        x, y = np.nonzero(np.diff(piece, prepend=False, append=False))
        # Runs go down the columns. One that ends where the next begins goes on.
        edges, repeats = np.unique((left + x) * height + tops[y], return_counts=True)
        counts = np.trim_zeros(np.diff([0, *edges[repeats % 2 == 1], height * width]), "b")
        if area := int(counts[1::2].sum()):
            yield {
                "bbox": [left, int(tops[0]), right - left, int(tops[-1] - tops[0])],
                "area": area,
                "segmentation": {"size": [height, width], "counts": _compressed(counts)},
            }


def _compressed(counts: Array) -> str:
    """COCO's text for run lengths.

    From the fourth on, each is stored less the one two before it, as a signed number in groups of
    five bits. The least significant group comes first, and a sixth bit says that more follow.
    """
    values = np.concatenate([counts[:3], counts[3:] - counts[1:-2]])
    shifted = values[:, None] >> np.arange(0, 35, 5)
    has_more = (shifted < -16) | (shifted >= 16)
    is_written = np.pad(has_more[:, :-1], ((0, 0), (1, 0)), constant_values=True)
    return (48 + (shifted & 31) + 32 * has_more)[is_written].astype(np.uint8).tobytes().decode()
