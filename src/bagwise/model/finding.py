"""From one scored file to what is exported of it. Worker processes import little else."""

import numpy as np

from bagwise.bags import Array
from bagwise.labels.posterior import LEAST
from bagwise.media.exports import Found
from bagwise.media.localiser import Doubted, Localiser, Located, ScoredFile

_STATED = 0.6  # what the best cell reaches at least, of a tag that is stated for a whole


def find(
    localiser: Localiser | None,
    threshold: float,
    scored: ScoredFile,
    is_stated: Array,
    is_placed: Array,
) -> tuple[Found, Array, Array, list[Doubted]]:
    """A file's exported cells, its own probabilities, its best cell for each gap, and doubts."""
    cells, bag = localiser.locate(scored) if localiser else Located(scored.instances, scored.bag)
    # A whole's tag must lie somewhere, and this file is where it most likely does.
    peaks = np.maximum(cells.max(axis=0), LEAST)
    cells = cells * (np.where(is_stated, np.maximum(1, _STATED / peaks), 1) * is_placed)
    doubts = localiser.doubts(scored, cells) if localiser else []
    bag = np.where(is_placed, bag, scored.bag)
    return Found.reaching(cells, threshold), bag, peaks * is_placed * scored.gaps, doubts
