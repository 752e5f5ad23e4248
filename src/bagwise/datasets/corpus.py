"""A data set, described and ready for a study."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from bagwise.bags import Array, Bags


@dataclass(frozen=True, eq=False)
class Corpus:
    """Tagged bags at the set's finest granularity (tracks, images), and the truth to score by.

    Attributes:
        names: (n_bags,) unique text, in an order that does not depend on the file system.
        tags: (n_tags,) text.
        labels: (n_bags, n_tags): 1 present, 0 absent, NaN unknown.
        groups: (n_bags,) text. Bags of one group, such as an artist, stay in one fold.
        instance_labels: (n_instances, n_tags) as `labels`. They score, and never train.
        pixels: (n_instances, n_tags) how many of a region's pixels truly show each tag.
        is_test: (n_bags,) the published split, where the set has one.
        artists, albums: (n_bags,) text; an empty artist marks a compilation.
        feature_weights: (n_features,) factors that the music paper applies after scaling.
    """

    bags: Bags
    names: Array
    tags: Array
    labels: Array
    groups: Array
    instance_labels: Array | None = None
    pixels: Array | None = None
    is_test: Array | None = None
    artists: Array | None = None
    albums: Array | None = None
    feature_weights: Array | None = None

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {
            field.name: getattr(owner, field.name)
            for owner in (self, self.bags)
            for field in fields(owner)
            if field.name != "bags" and getattr(owner, field.name) is not None
        }
        np.savez(path, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Corpus":
        with np.load(path) as archive:
            arrays = dict(archive)
        bags = Bags(arrays.pop("instances"), arrays.pop("offsets"), arrays.pop("neighbours", None))
        return cls(bags, **arrays)
