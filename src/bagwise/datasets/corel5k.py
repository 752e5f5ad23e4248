"""Corel 5K with the region features of Duygulu and others, and their split."""

from pathlib import Path

import numpy as np

from bagwise.bags import Array, Bags
from bagwise.datasets.corpus import Corpus
from bagwise.datasets.source import Download, Source
from bagwise.datasets.tabular import indicators, numbers
from bagwise.errors import BagwiseError
from bagwise.settings import Settings

KIND = "features"
ABOUT = (
    "Corel 5K as Duygulu, Barnard, de Freitas and Forsyth published it (ECCV 2002): 4,500 training "
    "and 500 test images, whose regions have 36 features. This is the image paper's set. The tags "
    "are the 260 words that occur in both parts."
)
_PREFIXES = ("", "test_1_")
_PARTS = ("blobs", "blob_counts", "document_words")
SOURCE = Source(
    name="corel5k",
    members=(*(prefix + part for prefix in _PREFIXES for part in _PARTS), "words"),
    digest=None,
    downloads=(
        Download(
            "http://kobus.ca/research/data/eccv_2002/ECCV_2002_data.tar.gz", "ECCV_2002_data.tar.gz"
        ),
    ),
    by_hand="The training regions, `blobs`, are in the authors' ECCV_2002_data.tar.gz.",
)


class Options(Settings):
    """This set has none."""


def read(folder: Path, options: Options) -> Corpus:
    words = np.array((folder / "words").read_text(encoding="utf-8").split())
    train, test = (read_part(folder, prefix, len(words)) for prefix in _PREFIXES)
    return published_split(train, test, words)


def read_part(folder: Path, prefix: str, n_words: int) -> tuple[Bags, Array]:
    """The training or the test images, and their labels."""
    regions, counts, word_ids = (numbers(folder / f"{prefix}{part}") for part in _PARTS)
    if counts.sum() != len(regions) or len(counts) != len(word_ids):
        raise BagwiseError(
            f"{folder / f'{prefix}blobs'} has {len(regions):,} regions for {len(word_ids):,} "
            f"images, but blob_counts says {counts.sum():,.0f} for {len(counts):,}. Get it again."
        )
    return Bags.from_sizes(regions, counts[:, 0]), indicators(word_ids, range(1, n_words + 1))


def published_split(train: tuple[Bags, Array], test: tuple[Bags, Array], words: Array) -> Corpus:
    """Both parts as one corpus, with the words that can be both learnt and scored."""
    bags, labels = (train[0], test[0]), (train[1], test[1])
    shared = labels[0].any(axis=0) & labels[1].any(axis=0)
    is_test = np.repeat([False, True], [len(part) for part in bags])
    names = np.array([f"{number:04}" for number in range(1, len(is_test) + 1)])
    return Corpus(
        bags=Bags.from_sizes(
            np.concatenate([part.instances for part in bags]),
            np.concatenate([part.sizes for part in bags]),
        ),
        names=names,
        tags=words[shared],
        labels=np.concatenate(labels)[:, shared],
        groups=names,
        is_test=is_test,
    )
