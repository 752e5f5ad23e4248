"""Choosing what Review asks: tags that the sheets may have wrong, and parts that are in doubt.

The limits on suspects are those of confident learning (Northcutt, Jiang and Chuang, 2021): a label
is doubted when the thing scores as those with the other label do on average.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from heapq import nlargest
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from bagwise.bags import Array, Bags
from bagwise.media.exports import Found
from bagwise.media.localiser import Doubted
from bagwise.page.content import Doubt, Suspect

LONGEST = 1000

_EVEN = 0.5
_LEAST_MISSING = 0.25  # however low the things with a tag score
_SHARE_OF_TYPICAL = 0.2  # of their mean score, under which one of them is doubted in any case
_LEAST_DOUBT = 0.125  # a probability this far from 0 and 1
_LEAST_CELLS = 300  # a photo or 30 s, added to those of each tag


class Whole(NamedTuple):
    """Several files to which rows give tags together.

    Attributes:
        cells: what picks it in a sheet, by column.
        granularity: such as `album`. Wholes are compared with their like.
        has: (n_tags,) the tags that it is given.
        is_open: (n_tags,) those of them that nothing has settled since.
    """

    cells: Mapping[str, str]
    granularity: str
    files: Array
    has: Array
    is_open: Array


def likely_missing(scores: Array, labels: Array, is_open: Array) -> list[Suspect]:
    """Files that score like those with a tag, but are not given it, alone or in a larger whole.

    Args:
        scores: (n_files, n_tags) probabilities from the features alone.
        labels: likewise 1, 0 or NaN.
        is_open: the pairs that may be asked about.
    """
    limits = _mean(scores, labels == 1).clip(_LEAST_MISSING, _EVEN)
    files, tags = np.nonzero((labels != 1) & is_open & (scores >= limits))
    order = np.argsort(-scores[files, tags], kind="stable")[:LONGEST]
    return [*map(Suspect, files[order].tolist(), tags[order].tolist(), strict=True)]


def likely_wrong(
    scores: Array, labels: Array, is_open: Array, wholes: Sequence[Whole] = ()
) -> list[Suspect]:
    """Files and larger wholes that are given a tag, but score like those without it.

    A tag on a whole need hold for only one of its files, so a whole scores as its best file.
    The arguments are those of `likely_missing`, with 1 only for a tag on the file itself.
    """
    doubted = [
        (ratio, Suspect(file, tag))
        for ratio, file, tag in _doubted(scores, labels == 1, labels == 0, is_open)
    ]
    for granularity in dict.fromkeys(whole.granularity for whole in wholes):
        alike = [whole for whole in wholes if whole.granularity == granularity]
        best = np.array([scores[whole.files].max(axis=0) for whole in alike])
        has, is_open = np.array([(whole.has, whole.is_open) for whole in alike]).swapaxes(0, 1)
        for ratio, at, tag in _doubted(best, has, ~has, is_open):
            files = alike[at].files
            file = int(files[scores[files, tag].argmax()])
            doubted.append((ratio, Suspect(file, tag, alike[at].cells, len(files))))
    return [suspect for _, suspect in sorted(doubted, key=itemgetter(0))[:LONGEST]]


def least_sure(scores: Array, layout: Bags, answered: Mapping[int, Sequence[int]]) -> list[Doubt]:
    """The instances whose probabilities are nearest to a half, where there is no localiser.

    Answers on like things teach little more than one does. So a file is asked about a tag once,
    and the tags take turns.

    Args:
        scores: (n_instances, n_tags) probabilities given the sheets.
        layout: which instances each file has.
        answered: by tag, the rows that have a mark already.
    """
    asked = []
    for tag in range(scores.shape[1]):
        doubts = np.minimum(scores[:, tag], 1 - scores[:, tag])
        doubts[list(answered.get(tag, ()))] = 0
        rows = _most_doubted(doubts, layout).tolist()
        asked += [(turn, -doubts[row], Doubt(row, tag)) for turn, row in enumerate(rows)]
    return [doubt for *_, doubt in sorted(asked, key=itemgetter(0, 1))[:LONGEST]]


def least_sure_parts(
    doubts: Sequence[Sequence[Doubted]],
    found: Sequence[Found],
    layout: Bags,
    answered: Mapping[int, Sequence[int]],
) -> list[Doubt]:
    """The parts in which an answer is expected to mend the most of a tag's spans or masks.

    The same error counts for more in a tag that has few cells, by the root of their number. A
    tag's nth question is divided by the root of n, so that one hard tag does not fill the list.

    Args:
        doubts, found: for each file.
        layout: which instances each file has.
        answered: by tag, the rows that have a mark already.
    """
    sizes: dict[int, int] = defaultdict(lambda: _LEAST_CELLS)
    for runs in found:
        for tag in runs.present():
            sizes[tag] += (runs.stops - runs.starts)[runs.tags == tag].sum()
    marked = {Doubt(row, tag) for tag, rows in answered.items() for row in rows}
    of_tags = defaultdict(list)
    for first, of_file in zip(layout.offsets.tolist(), doubts, strict=False):
        for tag, errors, instance, start, end in of_file:
            if (doubt := Doubt(first + instance, tag, start, end)) not in marked:
                of_tags[tag].append((errors / sizes[tag] ** 0.5, doubt))
    worths = {
        doubt: worth / turn**0.5
        for candidates in of_tags.values()
        for turn, (worth, doubt) in enumerate(nlargest(LONGEST, candidates, itemgetter(0)), 1)
    }
    return nlargest(LONGEST, worths, worths.__getitem__)


def _most_doubted(doubts: Array, layout: Bags) -> Array:
    """The row of each file's most doubted instance, from the most doubted."""
    rows = np.flatnonzero(doubts >= _LEAST_DOUBT)
    rows = rows[np.argsort(-doubts[rows], kind="stable")]
    return rows[np.sort(np.unique(layout.bag_of[rows], return_index=True)[1])][:LONGEST]


def _doubted(
    scores: Array, has: Array, lacks: Array, is_open: Array
) -> list[tuple[float, int, int]]:
    """Each suspect's score as a share of the tag's typical one, its row and its tag."""
    typical = _mean(scores, has)
    limits = np.maximum(_mean(scores, lacks), _SHARE_OF_TYPICAL * typical)
    rows, tags = np.nonzero(has & is_open & (scores < np.minimum(limits, _EVEN)))
    ratios = scores[rows, tags] / np.maximum(typical[tags], 1e-9)
    return list(zip(ratios.tolist(), rows.tolist(), tags.tolist(), strict=True))


def _mean(scores: Array, where: Array) -> Array:
    """Of each column; 0 where nothing is chosen."""
    return scores.sum(axis=0, where=where) / np.maximum(where.sum(axis=0), 1)
