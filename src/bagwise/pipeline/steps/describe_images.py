"""Describe each region of each photo."""

from pathlib import Path
from typing import Any

import numpy as np

from bagwise.datasets import read_dataset
from bagwise.datasets.photos import describe_photos
from bagwise.image.settings import DescribeSettings


def run(
    output: Path,
    *,
    dataset: str,
    options: dict[str, Any],
    raw: Path,
    regions: Path,
    vocabulary: Path,
    settings: DescribeSettings,
    workers: int,
) -> None:
    photos, maps = read_dataset(dataset, raw, options), list(np.load(regions).values())
    describe_photos(photos, maps, settings, np.load(vocabulary), workers=workers).save(output)
