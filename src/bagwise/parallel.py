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
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed, parallel_config
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from bagwise.errors import BagwiseError

# glibc returns freed memory to the system at once, unless it has seen a larger block freed. Each
# file's temporary arrays would then be faulted in anew, under a lock that the threads share.
_LARGEST_REUSED = 30_000_000  # bytes
_SECONDS_A_PROCESS = 2  # the least work that repays a process's imports
_MOST_PROCESSES = 16  # each holds about 250 MB of libraries
_SAFE_PATH = "PYTHONSAFEPATH"


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], *, workers: int, label: str
) -> Iterator[Result]:
    """Yield `function(item)` in order, from threads, with a progress bar on a terminal."""
    jobs = (partial(function, item) for item in items)
    return run_jobs(jobs, len(items), workers=workers, label=label)


def run_jobs[Result](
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
    workers, console = max(1, min(workers, count)), Console(stderr=True)
    n_processes = min(workers, _MOST_PROCESSES, int(seconds / _SECONDS_A_PROCESS))
    with (
        threadpool_limits(1),
        _processes(n_processes) if n_processes > 1 else _threads(workers) as run,
    ):
        yield from track(
            run(map(delayed(operator.call), jobs)),
            label,
            total=count,
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )


@contextmanager
def _threads(count: int) -> Iterator[Parallel]:
    np.empty(_LARGEST_REUSED, np.uint8)
    yield Parallel(count, prefer="threads", return_as="generator")


@contextmanager
def _processes(count: int) -> Iterator[Parallel]:
    """joblib keeps them for the next call with the same arguments."""
    start = {"initializer": _start_process, "initargs": (os.getpid(), Path.cwd())}
    with parallel_config("loky", inner_max_num_threads=1, **start):
        run = Parallel(count, max_nbytes=None, return_as="generator")
    # Or a `random.py` in the user's folder would be imported in place of Python's.
    before, os.environ[_SAFE_PATH] = os.environ.get(_SAFE_PATH, ""), "1"
    try:
        yield run
    except BrokenProcessPool as error:
        raise BagwiseError(
            "A worker process was stopped, probably for lack of memory. Try fewer --cores."
        ) from error
    finally:
        os.environ[_SAFE_PATH] = before


def _start_process(parent: int, folder: Path) -> None:
    """Leave Ctrl-C to the parent, which stops its workers, and end if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    os.chdir(folder)
    gc.set_threshold(200_000)  # as in the command itself
    np.empty(_LARGEST_REUSED, np.uint8)
