"""The settings that a collection's own files decide.

They come from a few files, chosen by the hashes of their names, so that the survey is quick and
adding some files seldom changes it.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from zlib import crc32

import numpy as np

from bagwise.audio.clips import cut_clips
from bagwise.audio.decode import decode, probe
from bagwise.audio.foreground import DENSE, Foreground
from bagwise.audio.frames import BLOCK_SECONDS, FrameAnalysis
from bagwise.audio.settings import HIGHEST_RATE, LOWEST_RATE
from bagwise.errors import BagwiseError

_SURVEYED = 24


def analysis_rate(paths: Sequence[Path]) -> int:
    """The sample rate that keeps the whole band of three quarters of the files."""
    rates = [info.sample_rate for info in _surveyed(paths, probe)]
    return int(np.quantile(rates or [0], 0.75, method="higher").clip(LOWEST_RATE, HIGHEST_RATE))


def has_steady_background(paths: Sequence[Path], rate: int) -> bool:
    """Whether most files begin as field recordings do, and unlike music or speech."""
    analysis, size = FrameAnalysis(rate), BLOCK_SECONDS * rate

    def density(path: Path) -> float:
        blocks = cut_clips(decode(path, rate), size, size)
        return next((Foreground(analysis(block)).density for _, block in blocks), 0.0)

    return bool(np.median([*_surveyed(paths, density)] or [0]) <= DENSE)


def _surveyed[Measure](
    paths: Sequence[Path], measure: Callable[[Path], Measure]
) -> Iterator[Measure]:
    for path in sorted(paths, key=lambda path: crc32(bytes(Path(path.name))))[:_SURVEYED]:
        try:
            yield measure(path)
        except BagwiseError:  # it is reported when the collection is read
            continue
