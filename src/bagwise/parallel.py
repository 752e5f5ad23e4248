"""Spreading independent pieces of work over cores."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, TypeVar

from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    workers: int,
    label: str,
    prefer: Literal["processes", "threads"] = "processes",
) -> Iterator[Result]:
    """Yield `function(item)` in order, with a progress bar on a terminal.

    Each worker gets one BLAS thread, so results do not depend on `workers` and a job never runs
    more threads than it was given. Prefer threads where the work releases the GIL.
    """

    def on_one_thread(item: Item) -> Result:
        with threadpool_limits(1):
            return function(item)

    console = Console(stderr=True)
    workers = max(1, min(workers, len(items)))
    in_processes = prefer == "processes" and workers > 1
    task = delayed(on_one_thread if in_processes else function)
    with threadpool_limits(1):
        results = Parallel(workers, prefer=prefer, return_as="generator")(map(task, items))
        yield from track(
            results,
            label,
            total=len(items),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
