"""The words with which a run ends: what was read, and what was left out."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from bagwise.bags import Array
from bagwise.errors import ConstantTagWarning, printable
from bagwise.labels.inference import LIKELY, Labels
from bagwise.labels.matching import Match, Unmatched
from bagwise.media.collection import Collection
from bagwise.media.exports import UNLIKE
from bagwise.media.extract import Source
from bagwise.model.model import Model
from bagwise.model.scoring import Scores
from bagwise.model.training import Training

_EXAMPLES = 5


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def aligned(rows: Sequence[Sequence[str]], alignment: str) -> list[str]:
    """Rows as indented columns, each aligned as its `<` or `>` in `alignment` says."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [f"{side}{width}" for side, width in zip(alignment, widths, strict=False)]
    return [f"  {'  '.join(map(format, row, formats, strict=True))}".rstrip() for row in rows]


def of_reading(source: Source, collection: Collection) -> Iterator[str]:
    medium = collection.medium
    line = f"Read {count(len(collection.entries), medium.bag_noun)}: "
    line += count(collection.layout.n_instances, medium.instance_noun)
    if silent := np.count_nonzero(~collection.is_live):
        line += f", {silent:,} of them silent"
    if collection.digests:
        cached = len(collection.entries) - collection.decoded
        line += f". {collection.decoded:,} decoded, {cached:,} from the cache"
    yield f"{line}."
    yield from (f"  {note}" for note in source.notes)
    if others := source.passed_over:
        kinds = [f"{n:,} {suffix or 'with none'}" for suffix, n in others.most_common(_EXAMPLES)]
        more = ", and others" if len(others) > _EXAMPLES else ""
        yield f"Passed over {count(others.total(), 'file')} by suffix: {', '.join(kinds)}{more}."
    if collection.skipped:
        yield f"Skipped {count(len(collection.skipped), 'file')} (skipped.csv):"
        yield from _examples([f"{file}: {reason}" for file, reason in collection.skipped])


def of_tags(
    collection: Collection, training: Training, unmatched: Sequence[Unmatched]
) -> Iterator[str]:
    if unmatched:
        yield f"Left {count(len(unmatched), 'row')} unmatched (unmatched.csv):"
        yield from _examples([f"{row.place}: {reason}" for row, reason in unmatched])
    file = collection.medium.bag_noun
    line = f"Found {count(len(training.corpus.tags), 'tag')} for {count(len(training.files), file)}"
    others = len(collection.entries) - len(training.files)
    yield f"{line}, leaving {others:,} out of training." if others else f"{line}."


def of_gaps(matches: Sequence[Match], labels: Labels, completeness: Array) -> Iterator[str]:
    """How the tags that rows leave out were taken."""
    rows = {match.row for match in matches}
    if empty := sum(not (row.tags or row.absent or row.checked) for row in rows):
        yield (
            f"Took {count(empty, 'row')} with no tags as unlabelled. To state that a file holds "
            "none of the tags, write * in an 'absent' column."
        )
    if (partial := np.flatnonzero(completeness < 1)).size:
        added = int(np.sum((labels.inferred >= LIKELY) & (labels.files == 0)))
        filled = f"so {count(added, 'likely omission')} {'was' if added == 1 else 'were'} filled in"
        yield (
            f"The sheet seems to give {count(len(partial), 'tag')} only about "
            f"{np.median(completeness[partial]):.0%} of the time, "
            f"{filled if added else 'but no omission was likely enough to fill in'}. If it is "
            "complete, give --sheet complete."
        )


def of_unlike(scores: Scores) -> Iterator[str]:
    if len(unlike := np.flatnonzero(scores.is_unlike)):
        files = count(len(unlike), scores.collection.medium.bag_noun)
        yield f"Do not trust the scores of {files} {UNLIKE} (unlike.csv):"
        farthest = unlike[np.argsort(-scores.distances[unlike], kind="stable")]
        yield from _examples([scores.collection.names[file] for file in farthest])


def of_scoring(model: Model) -> str:
    line = f"Scored {count(len(model.tags), 'tag')}"
    guesses = sum(not trust.is_usable for trust in model.trust)
    return f"{line}, of which {guesses} cannot be trusted (trust.csv)." if guesses else f"{line}."


@contextmanager
def warnings_as_lines() -> Iterator[list[str]]:
    """Collect each distinct warning, to be shown as a sentence and not as a place in the code."""
    lines: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore", ConstantTagWarning)  # the trust table says so
        yield lines
    lines += _examples(sorted({f"Warning: {each.message}" for each in caught}), indent="")


def _examples(lines: Sequence[str], indent: str = "  ") -> list[str]:
    more = [f"and {len(lines) - _EXAMPLES:,} more"] if len(lines) > _EXAMPLES else []
    return [f"{indent}{line}" for line in (*lines[:_EXAMPLES], *more)]
