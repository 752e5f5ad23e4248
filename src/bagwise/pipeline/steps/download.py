"""Fetch and verify a public data set."""

from pathlib import Path

from bagwise.datasets import find_dataset
from bagwise.datasets.download import fetch


def run(output: Path, *, dataset: str) -> None:
    fetch(find_dataset(dataset).SOURCE, output)
