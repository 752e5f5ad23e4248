"""The bird recordings of the MLSP 2013 challenge."""

from pathlib import Path

from bagwise.datasets.corpus import Corpus
from bagwise.datasets.source import Source
from bagwise.datasets.tabular import corpus_of, github_files
from bagwise.readers.arff import read_arff
from bagwise.settings import Settings

KIND = "features"
ABOUT = (
    "257 recordings of 19 bird species from the MLSP 2013 challenge (Briggs and others), as the "
    "KDIS group converted them. Segments have 38 unscaled features. Neither paper used this set."
)
_FILES = ("miml_birds.arff", "miml_birds.xml")
SOURCE = Source(
    name="miml_birds",
    members=_FILES,
    digest="d94707852558a182c425ffad34b36d6f79189fa8dd0c574a9b4cab99cba90bf2",
    downloads=github_files(
        "kdis-lab/MIML", "f0e7525becd11e7d3c3d9f5893f06ab11e2063d5", "dist/data", *_FILES
    ),
)


class Options(Settings):
    """This set has none."""


def read(folder: Path, options: Options) -> Corpus:
    return corpus_of(read_arff(folder / _FILES[0]))
