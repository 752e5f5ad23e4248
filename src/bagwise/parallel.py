"""Spreading independent pieces of work over cores."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], *, workers: int, label: str
) -> Iterator[Result]:
    """Yield `function(item)` in order, with a progress bar on a terminal.

    Workers are threads, so the work should release the GIL. Each gets one BLAS thread: results
    then do not depend on `workers`, and a job never runs more threads than it was given.
    """
    console = Console(stderr=True)
    run = Parallel(max(1, min(workers, len(items))), prefer="threads", return_as="generator")
    with threadpool_limits(1):
        yield from track(
            run(map(delayed(function), items)),
            label,
            total=len(items),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
