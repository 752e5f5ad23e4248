"""Cut recordings into clips, and describe each."""

from pathlib import Path
from typing import Any

from bagwise.audio.settings import AudioSettings
from bagwise.datasets import read_dataset
from bagwise.datasets.recordings import describe_recordings


def run(
    output: Path,
    *,
    dataset: str,
    options: dict[str, Any],
    raw: Path,
    settings: AudioSettings,
    workers: int,
) -> None:
    describe_recordings(read_dataset(dataset, raw, options), settings, workers=workers).save(output)
