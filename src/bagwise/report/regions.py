"""A figure of photos, each above its regions coloured by their predicted tags."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import ndimage

from bagwise.bags import Array
from bagwise.image.reading import read_image

_COLUMNS = 4
_PANE_INCHES = (2.6, 2.0)
_TINT = 0.6
_LEAST_NAMED_SHARE = 0.02  # of the photo; a name would hide a smaller patch


def draw_regions(
    photos: Sequence[Path],
    region_maps: Sequence[Array],
    best_tags: Sequence[Array],
    tag_names: Sequence[str],
    path: Path,
) -> None:
    """Save the figure. `best_tags` gives, for each photo, an index of `tag_names` a region."""
    columns = min(_COLUMNS, len(photos))
    rows = 2 * -(-len(photos) // columns)
    figure = Figure((_PANE_INCHES[0] * columns, _PANE_INCHES[1] * rows), layout="constrained")
    panes = figure.subplots(rows, columns, squeeze=False)
    for pane in panes.flat:
        pane.set_axis_off()
    colours = _colours(len(tag_names))
    for at, (photo, regions, best) in enumerate(zip(photos, region_maps, best_tags, strict=True)):
        row, column = divmod(at, columns)
        rgb, tags = read_image(photo) / 255, np.asarray(best)[regions]
        tinted = (1 - _TINT) * rgb.mean(axis=2, keepdims=True) + _TINT * colours[tags]
        tinted[ndimage.maximum_filter(regions, 2) != ndimage.minimum_filter(regions, 2)] = 1
        panes[2 * row, column].imshow(rgb)
        panes[2 * row + 1, column].imshow(tinted)
        _name_tags(panes[2 * row + 1, column], tags, tag_names)
    with mpl.rc_context({"svg.hashsalt": "bagwise"}):  # the same figure gives the same file
        figure.savefig(path, dpi=110, metadata={"Date": None})


def _colours(count: int) -> Array:
    """(count, 3), the strongest and most distinct first."""
    paired = np.array(mpl.colormaps["tab20"](range(20)))
    palette = np.vstack([paired[::2], paired[1::2], mpl.colormaps["tab20b"](range(20))])
    return palette[np.arange(count) % len(palette), :3]


def _name_tags(pane: Axes, tags: Array, tag_names: Sequence[str]) -> None:
    """Write each tag where it lies deepest, so that the figure needs no legend."""
    for tag in np.flatnonzero(np.bincount(tags.ravel()) >= _LEAST_NAMED_SHARE * tags.size).tolist():
        depth = ndimage.distance_transform_edt(np.pad(tags == tag, 1))[1:-1, 1:-1]
        y, x = divmod(int(depth.argmax()), tags.shape[1])
        label = {"boxstyle": "round,pad=0.2", "facecolor": "white", "alpha": 0.85, "linewidth": 0}
        pane.text(
            x, y, tag_names[tag], size=8, ha="center", va="center", bbox=label, parse_math=False
        )
