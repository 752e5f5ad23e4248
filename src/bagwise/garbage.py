"""The garbage collector's settings, for a process that runs one job and ends."""

import atexit
import gc
import sys


def collect_less() -> None:
    """Collecting among the objects that imports make, and at exit, is a fifth of a small job."""
    gc.set_threshold(200_000)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # PyTorch loads it, and it would list its objects as leaks
        gc.freeze()
