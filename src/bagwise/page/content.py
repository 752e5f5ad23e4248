"""What a page shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bagwise.bags import Array


@dataclass(frozen=True)
class Trust:
    """A tag's positive bags and cross-validated AUC, whether they suffice, and a word for it."""

    bags: int
    auc: float | None
    enough: bool
    verdict: str


@dataclass(frozen=True, eq=False, kw_only=True)
class PageContent:
    """A scored collection. Probabilities are floats, or bytes that hold `round(255 * p)`.

    Attributes:
        source: the folder or feature file. Its name is the title, and media are linked from it.
        names: (n_bags,) each file relative to `source`, or each bag's id.
        offsets: (n_bags + 1,) the rows of `scores` that each bag holds.
        scores: (n_instances, n_tags) probabilities from the features alone.
        bag_scores: (n_bags, n_tags) likewise.
        trust: one for each tag.
        refined: as `scores`, given the sheet's tags.
        labels: (n_bags, n_tags) what the sheet says of each bag: 1, 0 or NaN.
        held_out: (n_bags, n_tags) cross-validated probabilities, NaN where there is none.
        starts, ends: (n_instances,) seconds, for audio.
        instance_names: (n_instances,) a feature file's ids; by default, places in the bag from 0.
        artists, albums, titles: (n_bags,) for audio; empty where unknown.
        regions: for images, gives a bag's (height, width) region numbers, at any size.
        skipped: each file that could not be read, with the reason.
    """

    kind: Literal["audio", "images", "features"]
    source: Path
    names: Sequence[str]
    offsets: Array
    tags: Sequence[str]
    scores: Array
    bag_scores: Array
    trust: Sequence[Trust] | None = None
    refined: Array | None = None
    labels: Array | None = None
    held_out: Array | None = None
    starts: Array | None = None
    ends: Array | None = None
    instance_names: Array | None = None
    artists: Sequence[str] | None = None
    albums: Sequence[str] | None = None
    titles: Sequence[str] | None = None
    regions: Callable[[int], Array] | None = None
    skipped: Sequence[tuple[str, str]] = ()
