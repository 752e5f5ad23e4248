"""Birdsong from the H. J. Andrews forest: recordings, their segments, and some true species."""

from pathlib import Path

import numpy as np

from bagwise.datasets.corpus import Corpus
from bagwise.datasets.source import Source
from bagwise.datasets.tabular import corpus_of, github_files, indicators, numbered_names, numbers
from bagwise.readers.feature_table import Grouping
from bagwise.settings import Settings

KIND = "features"
ABOUT = (
    "548 ten-second recordings of 13 bird species, cut into 10,232 segments of 38 features by "
    "Briggs, Fern and Raich (KDD 2012). 4,998 segments have a true species, which scores the "
    "learners and never trains them. Neither paper used this set."
)
_FILES = _FEATURES, _BAG_LABELS, _INSTANCE_LABELS, _SPECIES = tuple(
    f"hja_birdsong_{part}.txt"
    for part in ("features", "bag_labels", "instance_labels", "class_names")
)
SOURCE = Source(
    name="birdsong",
    members=_FILES,
    digest="5dc954c43371faf6d083b750db933c8e2688a3c2df2fe2fb45d5fa4e8f34a5e5",
    downloads=github_files(
        "macarbonneau/MILSurvey",
        "c612d614d945f9f442d7454e288b34369e294e58",
        "Datasets/Birds",
        *_FILES,
    ),
)


class Options(Settings):
    """This set has none."""


def read(folder: Path, options: Options) -> Corpus:
    species = numbered_names(folder / _SPECIES)
    segments = numbers(folder / _FEATURES, delimiter=",", header_lines=1)
    grouping = Grouping.by_id(segments[:, 0])
    lines = (folder / _BAG_LABELS).read_text(encoding="utf-8").splitlines()[1:]
    heard = {recording: ids for recording, *ids in (line.split(",") for line in lines)}
    labels = indicators((map(int, heard[name]) for name in grouping.names), list(species))

    true_ids = numbers(folder / _INSTANCE_LABELS, delimiter=",", header_lines=1)[:, 1:]
    truth = indicators(grouping.sorted(true_ids), list(species))
    truth[~truth.any(axis=1)] = np.nan
    tags = [name.split(" - ")[1] for name in species.values()]
    return corpus_of(grouping.table(grouping.sorted(segments[:, 1:]), tags, labels), truth)
