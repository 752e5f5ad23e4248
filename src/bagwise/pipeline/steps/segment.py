"""Cut photos into regions."""

from pathlib import Path
from typing import Any

import numpy as np

from bagwise.datasets import read_dataset
from bagwise.datasets.photos import segment_photos
from bagwise.image.settings import SegmentSettings


def run(
    output: Path,
    *,
    dataset: str,
    options: dict[str, Any],
    raw: Path,
    settings: SegmentSettings,
    workers: int,
) -> None:
    photos = read_dataset(dataset, raw, options)
    np.savez_compressed(output, *segment_photos(photos, settings, workers=workers))
