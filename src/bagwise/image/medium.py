"""Photos as a medium: a photo is a bag of regions, and a tag is placed by a mask."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bagwise.bags import Array
from bagwise.image.masks import cell_map, write_masks
from bagwise.image.page import page_fields
from bagwise.image.reading import image_suffixes
from bagwise.image.settings import ImageSettings
from bagwise.image.truth import MaskTruth
from bagwise.media.collection import Collection, Outline
from bagwise.media.exports import Results
from bagwise.media.localiser import Localiser
from bagwise.media.medium import Arrays, Medium
from bagwise.media.options import chosen_features
from bagwise.media.xmp import export_xmp
from bagwise.readers.sheet import SheetRow
from bagwise.settings import merged
from bagwise.weights import weights_digest

_PRETRAINED_GAIN = (
    "--features pretrained gives better masks: on the MSRC photos, objects' masks overlap the true "
    "ones by about 80% in place of 65% (IoU). It needs the pretrained extra, and is slower."
)


class Images(Medium):
    name = "images"
    bag_noun, instance_noun = "image", "region"
    settings_type = ImageSettings
    options = ("features", "encoder", "localise")
    reads_in_processes = True
    formats = ("coco", "xmp")
    exported = ("masks", "coco.json", "xmp")

    def suffixes(self) -> frozenset[str]:
        return image_suffixes()

    def from_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        describe = chosen_features(options, self.name, "extended")
        return {"describe": describe, "cells": options.get("localise") is not False}

    def settings(self, block: Mapping[str, Any], paths: Sequence[Path]) -> ImageSettings:
        """Unless the block says otherwise, there are cells, and regions that suit the features."""
        features = ImageSettings.parse(block, where="image").describe.features
        defaults = ImageSettings.preset(features).model_dump() | {"cells": True}
        return ImageSettings.parse(merged(defaults, block), where="image")

    def describer(self, settings: ImageSettings) -> Callable[[Path], Mapping[str, Any]]:
        from bagwise.image.describe import describe_image, prepare

        prepare(settings)
        return lambda path: vars(describe_image(path, settings))

    def code(self) -> list[str]:
        return ["bagwise.image.describe"]

    def weights(self, settings: ImageSettings) -> str | None:
        describe = settings.describe
        return weights_digest(describe.model) if describe.features == "pretrained" else None

    def outline(self, arrays: Arrays) -> Outline:
        count, width = arrays["features"].shape
        places = {"region": np.arange(count)}
        return Outline(np.ones(count, bool), places, width, arrays["neighbours"])

    def pick(self, row: SheetRow, collection: Collection, file: int, present: bool) -> Array:
        if not row.is_point:
            return super().pick(row, collection, file, present)
        region = _under(row, collection.store.arrays(file)["regions"])
        return collection.places_in(file)["region"] == region

    def localiser(self, settings: ImageSettings) -> Localiser | None:
        if not settings.cells:
            return None
        from bagwise.image.localiser import MaskLocaliser

        return MaskLocaliser(pretrained=settings.describe.features == "pretrained")

    def pick_cells(self, row: SheetRow, collection: Collection, file: int) -> Array:
        cells = cell_map(collection.store.arrays(file))
        if row.is_point:
            return np.array([_under(row, cells)])
        is_picked = self.pick(row, collection, file, True)[collection.store.arrays(file)["regions"]]
        return np.unique(cells[is_picked])

    def truth(self, path: Path, collection: Collection, tags: Sequence[str]) -> MaskTruth:
        return MaskTruth.read(path, collection, tags)

    def export(self, folder: Path, results: Results, formats: Sequence[str], workers: int) -> None:
        write_masks(folder, results, workers)
        if "coco" in formats:
            from bagwise.image.coco import export_coco  # loads scipy.ndimage

            export_coco(folder, results)
        if "xmp" in formats:
            export_xmp(folder, results)

    def page_fields(self, collection: Collection) -> dict[str, Any]:
        return page_fields(collection)

    def advice(self, settings: ImageSettings) -> list[str]:
        return [] if settings.describe.features == "pretrained" else [_PRETRAINED_GAIN]


def _under(row: SheetRow, numbers: Array) -> int:
    """The number at the row's point, in a (height, width) map."""
    assert row.x is not None and row.y is not None
    height, width = numbers.shape
    return int(numbers[min(int(row.y * height), height - 1), min(int(row.x * width), width - 1)])


MEDIUM = Images()
