"""From an image file to its bag of regions."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bagwise.bags import Array
from bagwise.image.colour import to_lab
from bagwise.image.encoder import encoder_features, load_encoder
from bagwise.image.extended import extended_features
from bagwise.image.paper import paper_features
from bagwise.image.reading import read_image
from bagwise.image.regions import neighbours
from bagwise.image.segmentation import segment_lab
from bagwise.image.settings import DescribeSettings, ImageSettings
from bagwise.image.textons import shipped_vocabulary


@dataclass(frozen=True, eq=False)
class DescribedImage:
    """One photo's regions.

    Attributes:
        features: (n_regions, n_features) float32.
        regions: (height, width) uint8 rows of `features`, upright and at the working size.
        neighbours: (n_pairs, 2) regions that touch, each pair once.
    """

    features: Array
    regions: Array
    neighbours: Array


def prepare(settings: ImageSettings) -> None:
    """Load what the settings need, so that its absence is one error and not one a file."""
    if settings.describe.features == "pretrained":
        load_encoder(settings.describe.model)


def describe_image(path: Path | str, settings: ImageSettings | None = None) -> DescribedImage:
    """Read, segment and describe a file. The result depends on it and the settings alone."""
    settings = settings or ImageSettings()
    rgb = read_image(path)
    lab = to_lab(rgb)
    regions = segment_lab(lab, settings.segment)
    features = region_features(rgb, lab, regions, settings.describe)
    return DescribedImage(features, regions, neighbours(regions))


def region_features(
    rgb: Array,
    lab: Array,
    regions: Array,
    settings: DescribeSettings,
    vocabulary: Array | None = None,
) -> Array:
    """(n_regions, n_features) float32. `vocabulary` takes the place of the shipped textons."""
    if settings.features == "pretrained":
        features = encoder_features(rgb, regions, settings.model)
    elif settings.features == "paper":
        textons = shipped_vocabulary() if vocabulary is None else vocabulary
        features = paper_features(lab, regions, textons, settings.stride)
    else:
        features = extended_features(lab, regions, settings.stride)
    return features.astype(np.float32)
