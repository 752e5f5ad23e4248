"""Read a data set that comes with its features."""

from pathlib import Path
from typing import Any

from bagwise.datasets import read_dataset


def run(output: Path, *, dataset: str, options: dict[str, Any], raw: Path) -> None:
    read_dataset(dataset, raw, options).save(output)
