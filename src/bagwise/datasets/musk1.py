"""MUSK1, the first multiple-instance problem: molecules as bags of their shapes."""

from pathlib import Path

import numpy as np

from bagwise.datasets.corpus import Corpus
from bagwise.datasets.source import Source
from bagwise.datasets.tabular import corpus_of, github_files
from bagwise.readers.feature_table import Grouping
from bagwise.settings import Settings

KIND = "features"
ABOUT = (
    "92 molecules, of which 47 smell of musk, as bags of 476 conformations with 166 features "
    "(Dietterich, Lathrop and Lozano-Pérez, 1997). Neither paper used this set."
)
_FILE = "clean1.data"
SOURCE = Source(
    name="musk1",
    members=(_FILE,),
    digest="f024d5bdf88da3f2db44455b32e7edf4b74c996fe96f7bcc0e703a315003b6c3",
    downloads=github_files(
        "macarbonneau/MILSurvey", "c612d614d945f9f442d7454e288b34369e294e58", "Datasets/Musk", _FILE
    ),
)


class Options(Settings):
    """This set has none."""


def read(folder: Path, options: Options) -> Corpus:
    cells = np.loadtxt(folder / _FILE, delimiter=",", dtype=str)
    grouping = Grouping.by_id(cells[:, 0])
    features, is_musk = cells[:, 2:-1].astype(float), cells[:, -1:].astype(float)
    labels = grouping.on_any_row(is_musk)
    return corpus_of(grouping.table(grouping.sorted(features), ["musk"], labels))
