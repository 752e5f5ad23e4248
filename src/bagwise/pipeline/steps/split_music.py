"""Draw the music protocol's folds."""

from pathlib import Path

import numpy as np

from bagwise.datasets.corpus import Corpus
from bagwise.evaluation.music_protocol import MusicProtocol, draw_splits


def run(output: Path, *, name: str, corpus: Path, protocol: MusicProtocol) -> None:
    np.save(output, draw_splits(Corpus.load(corpus), protocol, name))
