"""A study: one data set, its features, a protocol, and the learners to compare."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from bagwise.audio.settings import AudioSettings
from bagwise.evaluation.entry import Entry
from bagwise.image.settings import ImageSettings, VocabularySettings
from bagwise.settings import Settings

_MUSIC_METRICS = ("recovery_accuracy", "test_accuracy", "test_auc", "within_bag_auc")


class Collection(Settings):
    """A user's folder or feature file, and its tag sheets."""

    data: Path
    sheets: list[Path]


class Study(Settings):
    """A block of params.yaml with every default filled in."""

    name: str
    dataset: str
    kind: Literal["features", "audio", "images", "collection"]
    about: str
    generated: bool = False
    collection: Collection | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    audio: AudioSettings
    image: ImageSettings
    vocabulary: VocabularySettings = VocabularySettings()
    protocol: Literal["music", "bags"]
    split: dict[str, Any]
    entries: list[Entry]
    left_out: dict[str, str] = Field(default_factory=dict)
    solver_checks: int = 0

    @property
    def fitted(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.name not in self.left_out]

    @property
    def granularities(self) -> list[str]:
        return list(self.split.get("granularities", ["bag"]))

    @property
    def expected_rows(self) -> list[tuple[str, str, str]]:
        """The rows that results.csv has, run or not."""
        metrics = _MUSIC_METRICS if self.protocol == "music" else ("bag_auc",)
        return [
            (entry.name, granularity, metric)
            for entry in self.entries
            for granularity in self.granularities
            for metric in metrics
        ]

    def settings_in_force(self) -> dict[str, Any]:
        """What decided the results, for the report to name."""
        blocks = {
            "features": {"options"},
            "audio": {"options", "audio"},
            "images": {"options", "image", "vocabulary"},
            "collection": {"audio", "image"},
        }[self.kind]
        learners = {
            entry.name: entry.model_dump(exclude={"name", "jobs"}, exclude_defaults=True)
            for entry in self.fitted
        }
        return {**self.model_dump(mode="json", include={*blocks, "split"}), "learners": learners}
