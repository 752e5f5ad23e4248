"""Zhou and Zhang's natural scenes."""

from pathlib import Path

from bagwise.datasets.corpus import Corpus
from bagwise.datasets.source import Source
from bagwise.datasets.tabular import corpus_of, github_files
from bagwise.readers.arff import read_arff
from bagwise.settings import Settings

KIND = "features"
ABOUT = (
    "2,000 natural scenes with 5 tags, each a bag of 9 instances of 15 features (Zhou and Zhang, "
    "NIPS 2006), as the KDIS group converted them. Neither paper used this set."
)
_FILES = ("miml_03_data.arff", "miml_03_data.xml")
SOURCE = Source(
    name="miml_scene",
    members=_FILES,
    digest="ca9c951f020823999cc1aec23f74c3fac865fce83171a1129316ab8bb3d4208e",
    downloads=github_files(
        "kdis-lab/MIML", "571061bc699421af30782bd205fda5c10edcd125", "data", *_FILES
    ),
)


class Options(Settings):
    """This set has none."""


def read(folder: Path, options: Options) -> Corpus:
    return corpus_of(read_arff(folder / _FILES[0]))
