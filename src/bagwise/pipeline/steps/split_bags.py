"""Draw the bag protocol's folds."""

from pathlib import Path

import numpy as np

from bagwise.datasets.corpus import Corpus
from bagwise.evaluation.bag_protocol import BagProtocol, draw_splits


def run(output: Path, *, name: str, corpus: Path, protocol: BagProtocol) -> None:
    np.save(output, draw_splits(Corpus.load(corpus), protocol, name))
