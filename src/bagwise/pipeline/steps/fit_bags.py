"""Tune, fit and score one learner on its share of the bag protocol's folds."""

from pathlib import Path

import numpy as np

from bagwise.datasets.corpus import Corpus
from bagwise.evaluation.bag_protocol import BagProtocol, run_fold
from bagwise.evaluation.entry import Entry
from bagwise.evaluation.outcome import save_outcomes


def run(
    output: Path,
    *,
    corpus: Path,
    splits: Path,
    protocol: BagProtocol,
    entry: Entry,
    share: tuple[int, int],
) -> None:
    data, (part, parts) = Corpus.load(corpus), share
    folds = list(enumerate(np.load(splits)))
    save_outcomes([run_fold(data, entry, protocol, *fold) for fold in folds[part::parts]], output)
