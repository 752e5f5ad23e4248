"""What a protocol measures of one learner on one fold."""

import math
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, Field, TypeAdapter

ALL_TAGS = ""
"""Stands for the tag of a metric that is taken over all tags at once."""


class Predictions(BaseModel):
    """Held-out bags' labels (None where unknown) and scores, with a row a bag and a column a tag.

    A score is positive where the tag is predicted.
    """

    names: list[str]
    tags: list[str]
    labels: list[list[int | None]]
    scores: list[list[float]]


class Outcome(BaseModel):
    """One learner on one fold at one granularity.

    Attributes:
        values: metric -> tag -> value, where that is defined.
        seconds: CPU time in `fit`, tuning included.
        tuning: each point of the grid, with its `validation_auc`.
        chosen: the point that was refitted.
        reliability: `metrics.reliability` of held-out bags, for a learner with probabilities.
        predictions: the scores of held-out bags, from which further metrics need no refit.
        references: outcomes that were derived from this fit, such as `copy`'s. They are not saved.
        best_tags: each held-out instance's best tag, where regions can be drawn.
    """

    learner: str
    granularity: str
    fold: int
    values: dict[str, dict[str, float]] = Field(default_factory=dict)
    seconds: float = 0.0
    tuning: list[dict[str, float | str | bool | None]] = Field(default_factory=list)
    chosen: dict[str, float | str | bool | None] = Field(default_factory=dict)
    reliability: list[list[float]] = Field(default_factory=list)
    predictions: Predictions | None = None
    references: list[Outcome] = Field(default_factory=list, exclude=True)
    best_tags: list[int] = Field(default_factory=list)

    def reference(self, learner: str) -> Outcome:
        """A new outcome for the same fold, kept among the `references`."""
        self.references.append(
            Outcome(learner=learner, granularity=self.granularity, fold=self.fold)
        )
        return self.references[-1]

    def record(self, metric: str, tags: Iterable[str], values: Iterable[float] | float) -> None:
        """Keep a value for each tag, or a single one for all tags at once."""
        pairs = (
            zip(tags, values, strict=True) if isinstance(values, Iterable) else [(ALL_TAGS, values)]
        )
        for tag, value in pairs:
            if not math.isnan(value):
                self.values.setdefault(metric, {})[str(tag)] = float(value)


_OUTCOMES = TypeAdapter(list[Outcome])


def save_outcomes(outcomes: list[Outcome], path: Path) -> None:
    path.write_bytes(_OUTCOMES.dump_json(outcomes))


def load_outcomes(path: Path) -> list[Outcome]:
    return _OUTCOMES.validate_json(path.read_bytes())
