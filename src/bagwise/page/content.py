"""What a page shows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from bagwise.bags import Array
from bagwise.media.exports import Found
from bagwise.media.previews import Details


class Trust(NamedTuple):
    """A tag's positive bags and held-out AUC, whether it can be relied on, and its verdicts."""

    bags: int
    auc: float | None
    credible: bool
    verdict: str
    placement: str = ""


class Suspect(NamedTuple):
    """A tag on which the model and the sheets disagree.

    Attributes:
        bag: the file; or, of a larger whole, the file with the most sign of the tag.
        whole: the cells that pick a larger whole in a sheet, by column.
        size: the number of files in it.
    """

    bag: int
    tag: int
    whole: Mapping[str, str] | None = None
    size: int = 1


class Doubt(NamedTuple):
    """An instance's row and a tag; or, with times, a span of that instance's file."""

    row: int
    tag: int
    start: float | None = None
    end: float | None = None


class Questions(NamedTuple):
    """The lists of Review, each with its most useful question first.

    Attributes:
        missing, wrong: None where there are no sheets to doubt.
    """

    unsure: Sequence[Doubt] = ()
    missing: Sequence[Suspect] | None = None
    wrong: Sequence[Suspect] | None = None


def single_instances(file: int, found: Found) -> list[tuple[int, float, float, float]]:
    """The finds of a medium whose cells are its instances: one for each."""
    runs = (each.tolist() for each in (found.tags, found.starts, found.stops, found.peaks))
    return [
        (tag, at, at + 1, peak)
        for tag, start, stop, peak in zip(*runs, strict=True)
        for at in range(start, stop)
    ]


@dataclass(frozen=True, eq=False, kw_only=True)
class PageContent:
    """A scored collection. `Medium.page_fields` gives `kind` and the fields after it.

    Attributes:
        source: the folder or feature file. Its name is the title, and media are linked from it.
        names: (n_bags,) each file relative to `source`, or each bag's id.
        offsets: (n_bags + 1,) the rows of `scores` that each bag holds.
        scores: (n_instances, n_tags) probabilities from the features alone.
        bag_scores: (n_bags, n_tags) likewise, and held out of training where that is known.
        found: for each bag, what the exports hold.
        refined, presence: as `scores` and `bag_scores`, given the sheets.
        stated: (n_bags, n_tags) whether the sheets give the tag to the bag itself.
        trust: one for each tag.
        embedding: (n_instances, n_components) unit vectors, by which like instances are found.
        unlike: the bags that are unlike the training set.
        skipped: each file that could not be read, with the reason.
        kind: the script's view, `audio` or `images`. Any other is shown as a feature file is.
        instance_names: (n_instances,) the ids by which a sheet picks instances.
        columns: further values for each bag or instance, by the names that the view knows.
        finds: a bag's spans or masks, as rows of tag, start, end and probability.
        details: for a bag, what the view needs only once it is shown. It may be pickled.
    """

    source: Path
    names: Sequence[str]
    offsets: Array
    tags: Sequence[str]
    scores: Array
    bag_scores: Array
    found: Sequence[Found]
    refined: Array | None = None
    presence: Array | None = None
    stated: Array | None = None
    trust: Sequence[Trust] = ()
    questions: Questions = field(default_factory=Questions)
    embedding: Array | None = None
    unlike: Sequence[int] = ()
    skipped: Sequence[tuple[str, str]] = ()
    kind: str = "features"
    instance_names: Array | None = None
    columns: Mapping[str, Any] = field(default_factory=dict)
    finds: Callable[[int, Found], Sequence[tuple[int, float, float, float]]] = single_instances
    details: Callable[[int], Details] | None = None
