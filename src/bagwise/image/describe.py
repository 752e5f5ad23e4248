"""From an image file to its bag of regions."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from bagwise.bags import Array
from bagwise.image.cells import describe_cells
from bagwise.image.colour import to_lab
from bagwise.image.encoder import load_encoder, patch_tokens, pool_tokens
from bagwise.image.extended import extended_pooling
from bagwise.image.formats import image_format, thumbnail
from bagwise.image.paper import paper_pooling
from bagwise.image.reading import read_image
from bagwise.image.regions import Pooling, neighbours
from bagwise.image.segmentation import segmentation
from bagwise.image.settings import DescribeSettings, ImageSettings, VocabularySettings
from bagwise.image.textons import learn_vocabulary, shipped_vocabulary


@dataclass(frozen=True, eq=False)
class DescribedImage:
    """One photo's regions and, with the setting `cells`, the superpixels that make them up.

    Attributes:
        features: (n_regions, n_features) float32.
        regions: (height, width) uint8 rows of `features`, upright and at the working size.
        neighbours: (n_pairs, 2) regions that touch, each pair once.
        format, thumbnail: how the file was saved, and its (192,) coarse colours, for verdicts.
        cells: (height, width) uint16 numbers of superpixels. Like all below, None without `cells`.
        cell_regions: (n_cells,) the region that each lies in.
        cell_levels: (n_cells, n_features) uint8, the cells' features in 255 steps.
        cell_scale: (2, n_features) each feature's least value, and the size of its steps.
        cell_layout: (n_cells, 7) where each lies, and how it stands out in its photo.
        cell_links: (n_links, 2) cells that touch, each pair once.
        cell_affinities: (n_links,) their border's length times their likeness, with a mean of 1.

    Example:
        >>> from bagwise.image.photographs import bundled
        >>> described = describe_image(bundled("skimage/coffee.png"), ImageSettings(cells=True))
        >>> bool((described.cell_regions[described.cells] == described.regions).all())
        True
    """

    features: Array
    regions: Array
    neighbours: Array
    format: Array | None = None
    thumbnail: Array | None = None
    cells: Array | None = None
    cell_regions: Array | None = None
    cell_levels: Array | None = None
    cell_scale: Array | None = None
    cell_layout: Array | None = None
    cell_links: Array | None = None
    cell_affinities: Array | None = None


def prepare(settings: ImageSettings) -> None:
    """Load what the settings need, so that its absence is one error and not one a file."""
    if settings.describe.features == "pretrained":
        load_encoder(settings.describe.model)
    elif settings.describe.features == "paper":
        _vocabulary(settings.describe.vocabulary)


def describe_image(path: Path | str, settings: ImageSettings | None = None) -> DescribedImage:
    """Read, segment and describe a file. The result depends on it and the settings alone.

    Args:
        path: a photo in any format that `read_image` takes.
        settings: by default, extended features on 12 regions.

    Returns:
        The regions with their features, and the cells if the settings ask for them.

    Raises:
        BagwiseError: if the file cannot be read, or a pretrained model cannot be loaded.

    Example:
        >>> from bagwise.image.photographs import bundled
        >>> describe_image(bundled("skimage/coffee.png")).features.shape
        (12, 637)
    """
    settings = settings or ImageSettings()
    rgb = read_image(path)
    lab = to_lab(rgb)
    cut, pool = segmentation(lab, settings.segment), _pooling(rgb, lab, settings.describe)
    cells = describe_cells(cut, pool(cut.superpixels)) if settings.cells else {}
    regions = cut.regions
    return DescribedImage(
        features=pool(regions).astype(np.float32),
        regions=regions,
        neighbours=neighbours(regions),
        format=image_format(Path(path)),
        thumbnail=thumbnail(rgb),
        **cells,
    )


def _pooling(rgb: Array, lab: Array, settings: DescribeSettings) -> Pooling:
    if settings.features == "pretrained":
        return partial(pool_tokens, patch_tokens(rgb, settings.model, bfloat16=settings.bfloat16))
    if settings.features == "paper":
        return paper_pooling(lab, _vocabulary(settings.vocabulary), settings.stride)
    return extended_pooling(lab, settings.stride)


@cache
def _vocabulary(settings: VocabularySettings) -> Array:
    return shipped_vocabulary() if settings == VocabularySettings() else learn_vocabulary(settings)
