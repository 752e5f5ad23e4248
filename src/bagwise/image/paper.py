"""The image paper's features: a histogram of textons and one of colours."""

import numpy as np

from bagwise.bags import Array
from bagwise.image.colour import COLOURS, colour_bins
from bagwise.image.regions import histograms, shares
from bagwise.image.textons import texton_map


def paper_features(lab: Array, regions: Array, vocabulary: Array, stride: int) -> Array:
    """(n_regions, textons + colours) square roots of shares."""
    textons = histograms(regions, texton_map(lab, vocabulary, stride), len(vocabulary), stride)
    colours = histograms(regions, colour_bins(lab), COLOURS)
    return np.hstack([shares(textons), shares(colours)])
