"""The command as users run it, start-up included: a small job, and libraries of growing size.

`BAGWISE_BENCH_FILES` sets the largest library (20,000 files by default).
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from harness import Comparison, fetched
from libraries import Library, excerpt_writer, photo_writer

from bagwise.datasets import miml_birds
from bagwise.readers import read_features

FILES = int(os.environ.get("BAGWISE_BENCH_FILES", 20_000))
MEMORY_LIMIT = 2000  # MB
FOREST = """
import sys
import numpy as np
from sklearn.ensemble import RandomForestClassifier
bags = np.load(sys.argv[1])
RandomForestClassifier(random_state=0).fit(bags["pooled"], bags["labels"])
"""


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    printed: str


def comparisons():
    arff = fetched(miml_birds.SOURCE) / "miml_birds.arff"
    table = read_features(arff)
    pooled = np.array([np.r_[bag.min(axis=0), bag.max(axis=0)] for bag in table.bags])
    with tempfile.TemporaryDirectory() as scratch:
        np.savez(Path(scratch, "bags.npz"), pooled=pooled, labels=table.labels)
        refine = "-m", "bagwise", "refine", arff, "-o", scratch, "--cores", 1
        pairs = [(_run(*refine), _run("-c", FOREST, Path(scratch, "bags.npz"))) for _ in range(4)]
        cold = _run(*refine, NUMBA_CACHE_DIR=str(Path(scratch, "compiled")))
        auc = pd.read_csv(Path(scratch, "trust.csv")).auc.mean()
    ours, theirs = (min(cost.cpu for cost in side) for side in zip(*pairs, strict=True))
    yield Comparison(
        "A warm `refine` on `miml_birds.arff`",
        "importing scikit-learn and fitting one forest on the pooled bags",
        ours,
        theirs,
        f"ours also reads the file, cross-validates (AUC {auc:.3f}), scores and writes the page",
        target=0.5,
    )
    yield Comparison(
        "The first `refine` after installing", "a warm one", cold.cpu, ours, "it compiles"
    )
    seconds = min(_run("-m", "bagwise", "--help").cpu for _ in range(3))
    yield Comparison("`bagwise --help`", "its limit", seconds, 0.3, "", target=1)


def scaling():
    for noun, writer in (
        ("MP3s cut from the MagnaTagATune sample", excerpt_writer),
        ("JPEGs cropped from MSRC", photo_writer),
    ):
        with tempfile.TemporaryDirectory() as scratch:
            yield from _growing(Library(Path(scratch), writer()), noun)


def _growing(library, noun):
    root, grow = library.root, library.grow

    def refine(cache, cores=2):
        job = "refine", library.folder, "--tags", library.sheet, "-o", root / f"{cache}-out"
        return _run("-m", "bagwise", *job, "--cache", root / cache, "--cores", cores)

    grow(100)
    refine("compiling")
    grow(FILES // 4)
    one, two = refine("one", cores=1), refine("two")
    scores = [(root / f"{name}-out" / "scores.csv").read_bytes() for name in ("one", "two")]
    same = f"wall time; {'the same' if scores[0] == scores[1] else 'DIFFERENT'} scores"
    task = f"`refine` on {FILES // 4:,} {noun}, two cores"
    yield Comparison(task, "one core", two.wall, one.wall, same, target=1.7)

    grow(FILES)
    full, task = refine("full"), f"`refine` on {FILES:,} of them, two cores"
    linear = f"4 x its own time on {FILES // 4:,}"
    yield Comparison(task, linear, full.wall, 4 * two.wall, "wall time; nothing cached", target=1)
    smaller = f"peak memory, mapped files included; {two.megabytes:,.0f} MB on {FILES // 4:,}"
    yield Comparison(task, "its limit", full.megabytes, MEMORY_LIMIT, smaller, target=1, unit="MB")

    model = root / "full-out" / "model.bagwise"
    job = "predict", model, library.folder, "-o", root / "predicted", "--cache", root / "full"
    predicted = _run("-m", "bagwise", *job, "--cores", 2)
    note = f"peak memory; {predicted.wall:.0f} s with features cached"
    yield Comparison(
        "`predict` on them", "`refine`", predicted.megabytes, full.megabytes, note, unit="MB"
    )

    grow(FILES + FILES // 100)
    more = refine("full")
    note = "wall time; " + re.search(r"[\d,]+ decoded", more.printed)[0]
    yield Comparison("`refine` with 1% more files", "the first run", more.wall, full.wall, note)


def _run(*arguments, **environment):
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    ) as child:
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - start
    return Cost(cpu, wall, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), printed)
