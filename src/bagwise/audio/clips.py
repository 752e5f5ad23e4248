"""Cutting a stream of samples into clips."""

from collections.abc import Iterable, Iterator

import numpy as np

from bagwise.bags import Array

_SHORTEST_REMAINDER = 0.1  # of a hop
_SPILL_SECONDS = 0.1


def cut_clips(blocks: Iterable[Array], length: int, hop: float) -> Iterator[tuple[int, Array]]:
    """Yield each clip's number and samples, holding little more than one clip in memory.

    Clip `k` starts at sample `round(k * hop)`. The last one ends with the audio, so it may be
    short, or a little long where the remainder is too brief to describe alone.
    """
    needed = length + max(1, round(hop * _SHORTEST_REMAINDER))
    waiting: list[Array] = []
    number = held = 0
    for block in blocks:
        waiting.append(block)
        held += len(block)
        if held < needed:
            continue
        samples = np.concatenate(waiting)
        while len(samples) >= needed:
            yield number, samples[:length]
            samples = samples[round((number + 1) * hop) - round(number * hop) :]
            number += 1
        waiting, held = [samples], len(samples)
    if held:
        yield number, np.concatenate(waiting)


def is_silent(samples: Array, sample_rate: int, silence_db: float) -> bool:
    """Whether the peak is below the level, but for what a codec spills in from the next clip."""
    spill = min(round(_SPILL_SECONDS * sample_rate), len(samples) // 10)
    return bool(np.ptp(samples[spill : len(samples) - spill]) / 2 < 10 ** (silence_db / 20))
