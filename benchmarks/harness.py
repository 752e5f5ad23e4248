"""What a benchmark module is made of.

Each `bench_*.py` has a `comparisons()` that yields `Comparison`s, measured side by side.
"""

import time
import tracemalloc
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bagwise.datasets.download import fetch, identity


@dataclass(frozen=True)
class Comparison:
    """Ours beside a plain recipe, on the same input.

    `ours` and `theirs` are in `unit`; `agreement` is the measured evidence of equal answers.
    """

    task: str
    beside: str
    ours: float
    theirs: float
    agreement: str
    target: float | None = None
    unit: str = "s"


def cpu_seconds(work, repeats=1):
    """The least CPU time of `repeats` calls, and the last one's result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def peak_megabytes(work):
    """The most memory that Python and NumPy held at once during a call."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


@cache
def fetched(source):
    """A data set's verified folder, from `BAGWISE_MIRROR` or its URL."""
    folder = Path("data", "bench", f"{source.name}-{identity(source)[:16]}")
    if not folder.is_dir():
        fetch(source, folder)
    return folder
