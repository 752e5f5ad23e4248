"""Cutting a stream of samples into clips."""

from collections.abc import Iterable, Iterator

import numpy as np

from bagwise.bags import Array

_SHORTEST_REMAINDER = 0.1  # of a hop
_SPILL_SECONDS = 0.1


def cut_clips(blocks: Iterable[Array], length: int, hop: float) -> Iterator[tuple[int, Array]]:
    """Yield each clip's number and samples, in a buffer that the next clip overwrites.

    Clip `k` starts at sample `round(k * hop)`. The last one ends with the audio, so it may be
    short, or a little long where the remainder is too brief to describe alone.
    """
    needed = length + max(1, round(hop * _SHORTEST_REMAINDER))
    buffer = np.empty(needed, np.float32)
    number = held = 0
    for block in blocks:
        while len(block):
            taken = min(len(block), needed - held)
            buffer[held : held + taken] = block[:taken]
            block, held = block[taken:], held + taken
            if held == needed:
                yield number, buffer[:length]
                step = round((number + 1) * hop) - round(number * hop)
                number, held = number + 1, held - step
                buffer[:held] = buffer[step:]
    if held:
        yield number, buffer[:held]


def is_silent(samples: Array, sample_rate: int, silence_db: float) -> bool:
    """Whether the peak is below the level, but for what a codec spills in from the next clip."""
    spill = min(round(_SPILL_SECONDS * sample_rate), len(samples) // 10)
    return bool(np.ptp(samples[spill : len(samples) - spill]) / 2 < 10 ** (silence_db / 20))
