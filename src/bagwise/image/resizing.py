"""Maps of regions, cells or masks at another size."""

import numpy as np

from bagwise.bags import Array


def sources(old: int, new: int) -> Array:
    """(new,) along one axis, the old pixel under each new one's centre."""
    return (2 * np.arange(new) + 1) * old // (2 * new)


def resize_regions(regions: Array, shape: tuple[int, ...]) -> Array:
    """The map at another (height, width): each pixel takes the region under its centre."""
    rows, columns = map(sources, regions.shape, shape[:2], strict=True)
    return regions.take(columns, axis=1).take(rows, axis=0)
