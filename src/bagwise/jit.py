"""How inner loops are compiled.

Compiled code is cached beside the source, or in the user's cache where that is read-only. numba
notices edits only to a function's own file, so a compiled function calls none from another file.
"""

from numba import njit

# Not "nnan" or "ninf": labels use NaN for unknown, and searches start from infinity.
_REORDERED_ARITHMETIC = {"reassoc", "contract", "arcp", "nsz", "afn"}

compiled = njit(cache=True, nogil=True, error_model="numpy")
vectorised = njit(cache=True, nogil=True, error_model="numpy", fastmath=_REORDERED_ARITHMETIC)
