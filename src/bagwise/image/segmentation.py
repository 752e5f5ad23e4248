"""Regions by normalized cuts (Shi and Malik 2000) of a graph of superpixels.

The cut is minimised by merging, and not through its spectral relaxation. On photos that reaches
as low a cut, and needs neither a seed nor an eigensolver, whose results vary with the threads.
"""

import numpy as np
from numpy.typing import ArrayLike

from bagwise.bags import Array
from bagwise.image.colour import to_lab
from bagwise.image.reading import as_rgb
from bagwise.image.regions import border_lengths, resize_regions
from bagwise.image.settings import SegmentSettings
from bagwise.image.superpixels import cores, superpixels
from bagwise.jit import compiled

# Light and shade vary within one thing more than its hue and its grain do.
_CHROMA_WEIGHT = 2.5
_GRAIN_WEIGHT = 15.0
_SMOOTHEST_GRAIN = 0.5  # Lab units; below this, grain is the camera's noise
# A superpixel's rim is mixed with what lies beyond it, so it counts only where there is no core.
_RIM, _RIM_WEIGHT = 2, 1e-3
_LEAST_AFFINITY = 1e-6  # keeps a superpixel that is like no other in the graph


def segment(rgb: ArrayLike, settings: SegmentSettings | None = None) -> Array:
    """(height, width) uint8 numbers of connected regions, counted from 0.

    `rgb` is grey, RGB or RGBA, of 8 or 16 bits or of floats in [0, 1]. A large image is cut at
    the working size, and its regions are enlarged again.
    """
    regions = segment_lab(to_lab(as_rgb(rgb)), settings or SegmentSettings())
    return resize_regions(regions, np.shape(rgb))


def segment_lab(lab: Array, settings: SegmentSettings) -> Array:
    """`segment` for an image that is in Lab and at the working size."""
    patches = superpixels(lab, settings.superpixels, settings.compactness)
    looks, areas = _looks(lab, patches, cores(patches, _RIM))
    affinity = _affinity(looks, border_lengths(patches))
    owners = merge(affinity, looks, areas, settings.regions, settings.least_contrast)
    return np.unique(owners, return_inverse=True)[1].astype(np.uint8).take(patches)


def _affinity(looks: Array, borders: Array) -> Array:
    """Border length times likeness, on the scale of this photo's usual difference."""
    first, second = np.nonzero(borders)
    gaps = np.linalg.norm(looks[first] - looks[second], axis=1)
    if gaps.any():
        borders[first, second] *= np.exp(-2 * gaps / gaps.mean()) + _LEAST_AFFINITY
    return borders


@compiled
def _looks(lab: Array, patches: Array, is_core: Array) -> tuple[Array, Array]:
    """Each superpixel's weighted mean colour and grain, and the area that they were taken from."""
    looks, areas = np.zeros((patches.max() + 1, 4)), np.zeros(patches.max() + 1)
    for y in range(patches.shape[0]):
        for x in range(patches.shape[1]):
            patch, above, left = patches[y, x], max(y - 1, 0), max(x - 1, 0)
            weight = 1.0 if is_core[y, x] else _RIM_WEIGHT
            areas[patch] += weight
            for channel in range(3):
                looks[patch, channel] += weight * lab[channel, y, x]
            if is_core[y, x]:
                down = abs(lab[0, y, x] - lab[0, above, x]) * is_core[above, x]
                across = abs(lab[0, y, x] - lab[0, y, left]) * is_core[y, left]
                looks[patch, 3] += (down + across) / 2
    for patch, area in enumerate(areas):
        looks[patch, 0] /= area
        looks[patch, 1] *= _CHROMA_WEIGHT / area
        looks[patch, 2] *= _CHROMA_WEIGHT / area
        looks[patch, 3] = _GRAIN_WEIGHT * np.log(looks[patch, 3] / area + _SMOOTHEST_GRAIN)
    return looks, areas


@compiled
def merge(affinity: Array, looks: Array, areas: Array, most: int, least_contrast: float) -> Array:
    """Each node's group, named by its first node, once at most `most` groups are left.

    Each step joins the two neighbours whose union lowers the normalized cut most. Neighbours whose
    mean `looks` differ by less than `least_contrast` go first, and join however few are left.
    """
    links, looks, areas = affinity.copy(), looks.copy(), areas.copy()
    degrees, owners = links.sum(axis=1), np.arange(len(links))
    pairs = np.argwhere(np.triu(links, 1))
    worth, n_pairs = np.full(len(pairs), np.nan), len(pairs)
    for n_groups in range(len(links), 1, -1):
        for pair in range(n_pairs):
            if np.isnan(worth[pair]):
                worth[pair] = _worth(links, degrees, looks, pairs[pair], least_contrast)
        best = worth[:n_pairs].argmax()
        if n_groups <= most and worth[best] < 2:
            break
        kept, gone = pairs[best]

        # The pairs of `gone` pass to `kept`, unless it has them already.
        remaining = 0
        for pair in range(n_pairs):
            first, second = pairs[pair, 0], pairs[pair, 1]
            if gone == first or gone == second:
                other = first + second - gone
                if other == kept or links[kept, other] > 0:
                    continue
                first, second = min(kept, other), max(kept, other)
            pairs[remaining, 0], pairs[remaining, 1] = first, second
            worth[remaining] = np.nan if kept == first or kept == second else worth[pair]
            remaining += 1
        n_pairs = remaining

        within = links[kept, kept] + links[gone, gone] + 2 * links[kept, gone]
        for node in range(len(links)):
            links[kept, node] += links[gone, node]
            links[node, kept] = links[kept, node]
            if owners[node] == gone:
                owners[node] = kept
        links[kept, kept] = within
        degrees[kept] += degrees[gone]
        areas[kept] += areas[gone]
        for trait in range(looks.shape[1]):
            looks[kept, trait] += (looks[gone, trait] - looks[kept, trait]) * (
                areas[gone] / areas[kept]
            )
    return owners


@compiled
def _worth(links: Array, degrees: Array, looks: Array, pair: Array, least_contrast: float) -> float:
    """From 2 up for a pair that looks alike; else the gain in normalized association, at most 1."""
    a, b = pair[0], pair[1]
    squares = 0.0
    for trait in range(looks.shape[1]):
        squares += (looks[a, trait] - looks[b, trait]) ** 2
    if np.sqrt(squares) < least_contrast:
        return 2 + least_contrast - np.sqrt(squares)
    joined = (links[a, a] + links[b, b] + 2 * links[a, b]) / (degrees[a] + degrees[b])
    return joined - links[a, a] / degrees[a] - links[b, b] / degrees[b]
