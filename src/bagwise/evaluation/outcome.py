"""What a protocol measures of one learner on one fold."""

import math
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, Field, TypeAdapter

ALL_TAGS = ""
"""Stands for the tag of a metric that is taken over all tags at once."""


class Outcome(BaseModel):
    """One learner on one fold at one granularity.

    Attributes:
        values: metric -> tag -> value, where that is defined.
        seconds: CPU time in `fit`, tuning included.
        tuning: each point of the grid, with its `validation_auc`.
        chosen: the point that was refitted.
        reliability: `metrics.reliability` of held-out bags, for a learner with probabilities.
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
    best_tags: list[int] = Field(default_factory=list)

    def record(self, metric: str, tags: Iterable[str], values: Iterable[float]) -> None:
        for tag, value in zip(tags, values, strict=True):
            if not math.isnan(value):
                self.values.setdefault(metric, {})[str(tag)] = float(value)


_OUTCOMES = TypeAdapter(list[Outcome])


def save_outcomes(outcomes: list[Outcome], path: Path) -> None:
    path.write_bytes(_OUTCOMES.dump_json(outcomes))


def load_outcomes(path: Path) -> list[Outcome]:
    return _OUTCOMES.validate_json(path.read_bytes())
