"""From what sheets state to what is known of every file, larger whole and part.

1. A tag on a part counts for every whole that holds it.
2. A tag that the rows about a file or larger whole leave out is a gap, unless a whole that holds it
   is stated to have the tag. A row about part of a file asserts only what it names.
3. `absent` holds for all within the thing that it is said of.
4. Where statements conflict, the one about the smaller thing holds.
5. If there is no such gap, and few files are known to lack a tag, all unknown files are its gaps.

A gap counts as absent here. How far that holds is estimated when a model is fitted.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bagwise.bags import Array, Bags, Level
from bagwise.labels.statements import Statement, Statements
from bagwise.levels import level_within
from bagwise.media.localiser import Mark

LIKELY = 0.5  # the probability from which an inferred tag counts as present
_ENOUGH_NEGATIVES = 20  # files
_LEAST_FILES = 4  # with a tag, and of which nothing is said
_MOST_UNLISTED = 2000  # files


@dataclass(frozen=True, eq=False)
class Labels:
    """Each matrix has a column a tag: 1 present, 0 absent, NaN unknown.

    Attributes:
        files: (n_files, n_tags) what follows for each file.
        inherited: as `files`, but also 1 where only a whole that holds the file has the tag.
        gaps: (n_files, n_tags) where a 0 in `files` means only that the tag was not given.
        is_partial: (n_tags,) the tags whose gaps are known to hide true ones.
        inferred: (n_files, n_tags) estimated probabilities that overrule `files` in scoring, and
            NaN elsewhere.
        is_stated: (n_files,) the files that are spoken of themselves, or in part.
        wholes: stated wholes of several files. Their members are numbers of files.
        parts: stated parts of files. Their members are rows of instances.
        marks: what is stated of parts, by file, on the localiser's cells.
        granularities: for each, which of the files, then `wholes`, then `parts` it has.
    """

    tags: list[str]
    files: Array
    inherited: Array
    gaps: Array
    is_partial: Array
    inferred: Array
    is_stated: Array
    wholes: Level
    parts: Level
    marks: Mapping[int, Sequence[Mark]]
    granularities: dict[str, list[int]]

    @cached_property
    def certain(self) -> Array:
        """`files`, but unknown where an estimate overrules them."""
        return np.where(np.isnan(self.inferred), self.files, np.nan)

    @cached_property
    def open_gaps(self) -> Array:
        """The gaps that may hide their tags, as the sheet seems incomplete."""
        return self.gaps & ~np.isnan(self.inferred)

    def with_inferred(self, files: Array, probabilities: Array | None) -> Labels:
        """With these files' estimated probabilities, which are NaN where there is none."""
        if probabilities is None:
            return self
        inferred = np.array(self.inferred)
        inferred[files] = np.where(np.isnan(probabilities), inferred[files], probabilities)
        return replace(self, inferred=inferred)

    def within(self, is_kept: Array, layout: Bags) -> Labels:
        """What may be learnt from if only the files of this mask are known."""
        return replace(
            self,
            files=np.where(is_kept[:, None], self.files, np.nan),
            inherited=np.where(is_kept[:, None], self.inherited, np.nan),
            inferred=np.where(is_kept[:, None], self.inferred, np.nan),
            is_stated=self.is_stated & is_kept,
            wholes=level_within(self.wholes, is_kept),
            parts=level_within(self.parts, is_kept[layout.bag_of]),
            marks={file: marks for file, marks in self.marks.items() if is_kept[file]},
        )


def infer_labels(
    statements: Statements,
    layout: Bags,
    own: Array | None = None,
    *,
    own_lists: Array | None = None,
    completeness: str | None = None,
) -> Labels:
    """Apply the rules.

    Args:
        own: a feature file's labels, for the first of the tags.
        own_lists: which of those tags come from a list in a cell, so that their zeros are gaps.
        completeness: `complete` or `partial`, in place of the estimate.
    """
    n_files, n_tags = len(layout), len(statements.tags)
    singles = {files[0]: each for files, each in statements.wholes.items() if len(files) == 1}
    larger = dict(sorted(statements.wholes.items(), key=lambda item: (-len(item[0]), item[0])))
    larger = {files: each for files, each in larger.items() if len(files) > 1}
    members = [np.array(files) for files in larger]
    stated = _matrix(list(larger.values()), n_tags)
    parts = _settle_parts(statements.parts, n_tags)

    of_file = np.full((n_files, n_tags), np.nan, np.float32)
    is_omitted = np.zeros((n_files, n_tags), bool)
    if own is not None:
        of_file[:, : own.shape[1]] = own
        is_omitted[:, : own.shape[1]] = (own == 0) & (False if own_lists is None else own_lists)
    granularities = defaultdict(list, file=np.flatnonzero(is_known(of_file)).tolist())
    of_file[is_omitted] = np.nan
    _overlay(of_file, np.array(list(singles), int), _matrix(list(singles.values()), n_tags))
    _carry_parts_up(of_file, parts, layout)

    # What is stated of the smallest thing that is, or that holds, each file.
    nearest = np.full_like(of_file, np.nan)
    for files, labels in zip(members, stated, strict=True):
        _overlay(nearest, files, labels)
    _overlay(nearest, np.arange(n_files), of_file)

    is_present = _present_in_wholes(members, stated, of_file, nearest)
    is_omitted[[file for file, each in singles.items() if _lists_its_tags(each)]] = True
    for files, each, present in zip(members, larger.values(), is_present, strict=True):
        if _lists_its_tags(each):
            is_omitted[files] |= ~present
    is_omitted &= np.isnan(nearest)
    unlisted = _unlisted(nearest, is_omitted, completeness)
    gaps = is_omitted | unlisted
    inherited = np.where(gaps, np.float32(0), nearest)
    known = np.where((inherited == 1) & (of_file != 1), np.float32(np.nan), inherited)
    granularities["file"] += np.flatnonzero(unlisted.any(axis=1)).tolist()

    of_whole = np.where(is_present, np.float32(1), np.nan)
    for whole, files in enumerate(members):
        of_whole[whole, (known[files] == 0).all(axis=0)] = 0
    for scope, each in (*singles.items(), *enumerate(larger.values(), n_files)):
        for granularity in each.granularities:
            granularities[granularity].append(scope)
    granularities["part"] = (n_files + len(members) + np.arange(len(parts.members))).tolist()
    is_stated = is_known(of_file) | unlisted.any(axis=1)
    is_stated[[*granularities["file"], *singles, *statements.marks]] = True
    is_stated[layout.bag_of[[rows[0] for rows in parts.members]]] = True
    return Labels(
        tags=statements.tags,
        files=known,
        inherited=inherited,
        gaps=gaps & (completeness != "complete"),
        is_partial=np.logical_or(unlisted.any(axis=0), completeness == "partial"),
        inferred=np.broadcast_to(np.float32(np.nan), known.shape),
        is_stated=is_stated,
        wholes=Level(members, of_whole),
        parts=parts,
        marks=statements.marks,
        granularities={name: [*dict.fromkeys(scopes)] for name, scopes in granularities.items()},
    )


def _lists_its_tags(statement: Statement) -> bool:
    return statement.is_untagged or any(statement.present.values())


def _unlisted(nearest: Array, is_omitted: Array, completeness: str | None) -> Array:
    """(n_files, n_tags) the files of which nothing is known that serve as gaps, by rule 5.

    Of very many such files, a sample is enough to learn from.
    """
    is_unknown = np.isnan(nearest) & ~is_omitted
    positives, negatives = (nearest == 1).sum(axis=0), (nearest == 0).sum(axis=0)
    is_needed = (negatives < np.minimum(positives, _ENOUGH_NEGATIVES)) & ~is_omitted.any()
    is_needed &= (positives >= _LEAST_FILES) & (is_unknown.sum(axis=0) >= _LEAST_FILES)
    candidates = is_unknown & (is_needed | (completeness == "partial"))
    files = np.flatnonzero(candidates.any(axis=1) & ~is_known(nearest) & ~is_omitted.any(axis=1))
    most = max(_MOST_UNLISTED, len(nearest) - len(files))
    candidates[np.random.default_rng(0).permutation(files)[most:]] = False
    return candidates


def is_known(labels: Array) -> Array:
    """Which rows say anything of any tag."""
    return ~np.all(np.isnan(labels), axis=1)


def _matrix(statements: list[Statement], n_tags: int) -> Array:
    labels = np.full((len(statements), n_tags), np.nan, np.float32)
    for row, statement in zip(labels, statements, strict=True):
        row[:] = 0 if statement.is_checked else np.nan
        row[list(statement.present)] = list(statement.present.values())
    return labels


def _overlay(labels: Array, rows: Array, over: Array) -> None:
    labels[rows] = np.where(np.isnan(over), labels[rows], over)


def _settle_parts(stated: dict[tuple[int, ...], Statement], n_tags: int) -> Level:
    """Present tags stay on their parts; absent ones go to each instance that nothing finer has."""
    nearest: dict[tuple[int, int], bool] = {}
    for rows in sorted(stated, key=lambda rows: (-len(rows), rows)):
        for tag, present in stated[rows].present.items():
            nearest.update({(row, tag): present for row in rows})
    settled: dict[tuple[int, ...], Statement] = defaultdict(Statement)
    for (row, tag), present in nearest.items():
        if not present:
            settled[row,].present[tag] = False
    for rows, statement in stated.items():
        for tag, present in statement.present.items():
            if present and (possible := tuple(row for row in rows if nearest[row, tag])):
                settled[possible].present[tag] = True
    order = sorted(settled)
    return Level([np.array(rows) for rows in order], _matrix([settled[r] for r in order], n_tags))


def _carry_parts_up(of_file: Array, parts: Level, layout: Bags) -> None:
    """A file has the tags of its parts, and lacks one that all its instances but silence lack."""
    files = layout.bag_of[[rows[0] for rows in parts.members]]
    denials = np.zeros(of_file.shape, np.int32)
    np.add.at(denials, files, parts.labels == 0)
    of_file[(denials > 0) & (denials == layout.sum(layout.instances * 1)[:, None])] = 0
    part, tag = np.nonzero(parts.labels == 1)
    of_file[files[part], tag] = 1


def _present_in_wholes(
    members: list[Array], stated: Array, of_file: Array, nearest: Array
) -> Array:
    """(n_wholes, n_tags): stated of the whole, and not denied of all in it; or of a part of it."""
    is_present = np.zeros(stated.shape, bool)
    holders: dict[int, list[tuple[int, set[int]]]] = defaultdict(list)
    for whole, files in enumerate(members):  # the largest first, so its holders are known
        is_present[whole] = (stated[whole] == 1) & (nearest[files] != 0).any(axis=0)
        is_present[whole] |= (of_file[files] == 1).any(axis=0)
        inside = set(files.tolist())
        for holder, outside in holders[files[0]]:
            if inside <= outside:
                is_present[holder] |= is_present[whole]
        for file in inside:
            holders[file].append((whole, inside))
    return is_present
