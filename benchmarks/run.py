"""Run the benchmarks, and write their tables into docs/benchmarks.md.

    python benchmarks/run.py [AREA...] [--only comparisons|scaling]

Each table is measured in a process of its own, on one thread, and replaces only itself.
"""

import argparse
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from bagwise.report.markdown import table

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
KINDS = ("comparisons", "scaling")
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


def row(comparison):
    ratio = comparison.theirs / comparison.ours
    target = ""
    if comparison.target is not None:
        target = f"{comparison.target:g}x" + ("" if ratio >= comparison.target else " **missed**")
    ours, theirs = (f"{figure(x)} {comparison.unit}" for x in (comparison.ours, comparison.theirs))
    words = [comparison.task, comparison.beside, comparison.agreement]
    return [*words, ours, theirs, f"**{figure(ratio)}x**", target]


def figure(number):
    return (
        f"{number:,.0f}" if number >= 100 else f"{number:.3g}" if number >= 1 else f"{number:.2g}"
    )


def measure(area, kind):
    """Measure one table in this process, and put it between its marks on the page."""
    comparisons = getattr(import_module(f"bench_{area}"), kind, None)
    if comparisons is None:
        return
    rows = []
    for comparison in comparisons():
        rows.append(row(comparison))
        print(" | ".join(rows[-1]), flush=True)
    header = ["Task", "Beside", "Answers and notes", "Ours", "Theirs", "Ratio", "Target"]
    mark = f"<!-- {area} {kind} -->"
    block = f"{mark}\n{table(header, rows, labels=3)}\n<!-- end -->"
    page, found = re.subn(f"(?s){mark}.*?<!-- end -->", lambda _: block, PAGE.read_text())
    PAGE.write_text(page if found else f"{page}\n{block}\n")


def main():
    known = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("areas", nargs="*", default=known, help=", ".join(known))
    parser.add_argument("--only", choices=KINDS)
    options = parser.parse_args()
    failed = [
        f"{area} {kind}"
        for kind in ([options.only] if options.only else KINDS)
        for area in options.areas
        if subprocess.call(
            [sys.executable, "-c", f"import run; run.measure({area!r}, {kind!r})"],
            env={**os.environ, **ONE_THREAD, "PYTHONPATH": os.pathsep.join(sys.path)},
        )
    ]
    return f"Failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
