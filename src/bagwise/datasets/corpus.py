"""A data set, described and ready for a study."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bagwise.bags import Array, Bags, Level
from bagwise.levels import level_within


class HeldOut(NamedTuple):
    """Held-out wholes or parts, each as a bag.

    Attributes:
        firsts: the corpus's bag in which each begins.
        is_bag: whether it is exactly that bag.
    """

    bags: Bags
    labels: Array
    firsts: Array
    is_bag: Array


@dataclass(frozen=True, eq=False)
class Corpus:
    """Tagged bags at the set's finest granularity (tracks, images), and the truth to score by.

    Attributes:
        names: (n_bags,) unique text, in an order that does not depend on the file system.
        tags: (n_tags,) text.
        labels: (n_bags, n_tags): 1 present, 0 absent, NaN unknown.
        groups: (n_bags,) text. Bags of one group, such as an artist, stay in one fold.
        instance_labels: (n_instances, n_tags) as `labels`. They score, and never train.
        pixels: (n_instances, n_tags) how many of a region's pixels truly show each tag.
        is_test: (n_bags,) the published split, where the set has one.
        artists, albums: (n_bags,) text; an empty artist marks a compilation.
        feature_weights: (n_features,) factors that the music paper applies after scaling.
        levels: tags on larger wholes or smaller parts, which train beside `labels`.
        evidence: the wholes or parts to test on, where those are not the bags themselves. Each
            lies within one group.
        gaps: (n_bags, n_tags) where a 0 means only that the tag was not given.
        is_partial: (n_tags,) the tags whose gaps are known to hide true ones.
    """

    bags: Bags
    names: Array
    tags: Array
    labels: Array
    groups: Array
    instance_labels: Array | None = None
    pixels: Array | None = None
    is_test: Array | None = None
    artists: Array | None = None
    albums: Array | None = None
    feature_weights: Array | None = None
    levels: Sequence[Level] = ()
    evidence: Level | None = None
    gaps: Array | None = None
    is_partial: Array | None = None

    def subset(self, is_kept: Array) -> Corpus:
        """The bags of this mask, with all that may be learnt from them and no truth."""
        is_row_kept = is_kept[self.bags.bag_of]

        def renumbered(level: Level) -> Level:
            level, new_rows = level_within(level, is_row_kept), is_row_kept.cumsum() - 1
            return Level([new_rows[rows] for rows in level.members], level.labels)

        return Corpus(
            bags=self.bags[is_kept],
            names=self.names[is_kept],
            tags=self.tags,
            labels=self.labels[is_kept],
            groups=self.groups[is_kept],
            levels=[level for level in map(renumbered, self.levels) if level.members],
            evidence=self.evidence and renumbered(self.evidence),
            gaps=None if self.gaps is None else self.gaps[is_kept],
            is_partial=self.is_partial,
        )

    def held_out(self, is_test: Array) -> HeldOut:
        """What a model is tested on when the bags of this mask are held out."""
        if self.evidence is None:
            firsts = np.flatnonzero(is_test)
            return HeldOut(self.bags[firsts], self.labels[firsts], firsts, is_test[firsts])
        firsts = self.bags.bag_of[[rows[0] for rows in self.evidence.members]]
        chosen = np.flatnonzero(is_test[firsts]).tolist()
        level = Level([self.evidence.members[at] for at in chosen], self.evidence.labels[chosen])
        firsts, sizes = firsts[chosen], [len(rows) for rows in level.members]
        lasts = self.bags.bag_of[[rows[-1] for rows in level.members]]
        is_bag = (firsts == lasts) & (self.bags.sizes[firsts] == sizes)
        bags = self.bags[firsts] if is_bag.all() else level.gather(self.bags)
        return HeldOut(bags, level.labels.astype(float), firsts, is_bag)

    def known_labels(self) -> Array:
        """The labels of the bags, and then of each level's members."""
        return np.concatenate([self.labels, *(level.labels for level in self.levels)])

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {
            name: value
            for owner in (self, self.bags)
            for name in (field.name for field in fields(owner))
            if isinstance(value := getattr(owner, name), np.ndarray)
        }
        levels = {f"level {at}": level for at, level in enumerate(self.levels)}
        for name, level in (
            levels | ({"evidence": self.evidence} if self.evidence else {})
        ).items():
            sizes = [len(rows) for rows in level.members]
            arrays[f"{name}/labels"], arrays[f"{name}/ends"] = level.labels, np.cumsum(sizes)
            arrays[f"{name}/rows"] = np.concatenate(level.members)
        np.savez(path, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path) -> Corpus:
        with np.load(path) as archive:
            arrays = dict(archive)
        bags = Bags(arrays.pop("instances"), arrays.pop("offsets"), arrays.pop("neighbours", None))
        levels = {}
        for name in [key.removesuffix("/rows") for key in arrays if key.endswith("/rows")]:
            rows, ends, labels = (arrays.pop(f"{name}/{key}") for key in ("rows", "ends", "labels"))
            levels[name] = Level(np.split(rows, ends[:-1]), labels)
        evidence = levels.pop("evidence", None)
        return cls(bags, **arrays, levels=list(levels.values()), evidence=evidence)
