"""The segmented and annotated IAPR TC-12 photographs, whole."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from bagwise.datasets.corpus import Corpus
from bagwise.datasets.source import Source
from bagwise.datasets.tabular import corpus_of, github_files, numbered_names, numbers
from bagwise.errors import BagwiseError
from bagwise.readers.feature_table import Grouping
from bagwise.settings import Settings

KIND = "features"
ABOUT = (
    "Grubinger's 20,000 IAPR TC-12 photographs, with the regions that Escalante and others at "
    "INAOE segmented, labelled and described by 27 features. An image's tags are its regions' "
    "labels. This is the image paper's set."
)
WORD_LIST = github_files(
    "kordjamshidi/saul", "7efc733d890ab798f529396160188256400550c6", "mSprl", "wlist.txt"
)
_FEATURES = "[0-4][0-9]/features.txt"
SOURCE = Source(
    name="iapr_tc12",
    members=(_FEATURES, "wlist.txt"),
    digest=None,
    by_hand=(
        "Unpack the three RAR parts from http://www.imageclef.org/SIAPRdata to get the folders 00 "
        f"to 40, and put {WORD_LIST[0].url} beside them."
    ),
)
_COLUMNS = 30  # image, region, 27 features, label


class Options(Settings):
    """This set has none."""


def read(folder: Path, options: Options) -> Corpus:
    return read_regions(sorted(folder.glob(_FEATURES)), folder / "wlist.txt")


def read_regions(paths: Iterable[Path], word_list: Path) -> Corpus:
    """Images as bags of regions. A region whose label has no name counts as unlabelled."""
    tables = {path: numbers(path) for path in paths}
    for path, table in tables.items():
        if table.shape[1] != _COLUMNS:
            raise BagwiseError(f"{path} has {table.shape[1]} columns; IAPR's have {_COLUMNS}.")
    regions = np.concatenate(list(tables.values()))
    regions = regions[np.lexsort((regions[:, 1], regions[:, 0]))]
    grouping = Grouping.by_id(regions[:, 0])

    words = numbered_names(word_list)
    ids = [each for each in np.unique(regions[:, -1]).astype(int).tolist() if words.get(each)]
    truth = (regions[:, -1:] == ids).astype(np.float32)
    labels = grouping.on_any_row(truth).astype(float)
    truth[~truth.any(axis=1)] = np.nan
    features = np.ascontiguousarray(regions[:, 2:-1])
    return corpus_of(grouping.table(features, [words[each] for each in ids], labels), truth)
