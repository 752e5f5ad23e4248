"""Spreading independent pieces of work over cores.

Each worker gets one BLAS thread: results then do not depend on the number of workers, and a run
never has more threads than it was given.
"""

import gc
import operator
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import TypeVar

import numpy as np
from joblib import Parallel, delayed, parallel_config
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from bagwise.errors import BagwiseError

Item = TypeVar("Item")
Result = TypeVar("Result")

# glibc returns freed memory to the system at once, unless it has seen a larger block freed. Each
# file's temporary arrays would then be faulted in anew, under a lock that the threads share.
_LARGEST_REUSED = 30_000_000  # bytes
_SECONDS_A_PROCESS = 2  # the least work that repays a process's imports
_MOST_PROCESSES = 16  # each holds about 250 MB of libraries


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], *, workers: int, label: str
) -> Iterator[Result]:
    """Yield `function(item)` in order, from threads, with a progress bar on a terminal."""
    jobs = (partial(function, item) for item in items)
    return run_jobs(jobs, len(items), workers=workers, label=label)


def run_jobs(
    jobs: Iterable[Callable[[], Result]],
    count: int,
    *,
    workers: int,
    label: str,
    seconds: float = 0,
) -> Iterator[Result]:
    """Yield the results of `count` jobs in order, with a progress bar on a terminal.

    Threads gain little on work that is made of many short calls, as they wait for the GIL. So if
    there is enough of it, the jobs are pickled and run in processes. Each should then hold only
    its own file's data, and change nothing in memory.

    Args:
        seconds: about how long all the jobs take on one core; 0 keeps them in this process.
    """
    workers = max(1, min(workers, count))
    if (n_processes := min(workers, _MOST_PROCESSES, int(seconds / _SECONDS_A_PROCESS))) > 1:
        with parallel_config(
            "loky", inner_max_num_threads=1, initializer=_start_process, initargs=(os.getpid(),)
        ):
            run = Parallel(n_processes, max_nbytes=None, return_as="generator")
    else:
        np.empty(_LARGEST_REUSED, np.uint8)
        run = Parallel(workers, prefer="threads", return_as="generator")
    console = Console(stderr=True)
    try:
        with threadpool_limits(1):
            yield from track(
                run(map(delayed(operator.call), jobs)),
                label,
                total=count,
                console=console,
                transient=True,
                disable=not console.is_terminal,
            )
    except BrokenProcessPool:
        raise BagwiseError(
            "The system stopped a worker, probably for lack of memory. Try fewer --cores."
        ) from None


def _start_process(parent: int) -> None:
    """Leave Ctrl-C to the parent, which stops its workers, and end if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    gc.set_threshold(200_000)
    np.empty(_LARGEST_REUSED, np.uint8)
