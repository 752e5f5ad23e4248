"""The command as users run it, start-up included: a small job, and libraries of growing size.

`BAGWISE_BENCH_FILES` sets the largest library (2,000 files by default). Its files are generated:
excerpts and crops of the demo collections, each varied so that no two have the same content.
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
import soundfile
from harness import Comparison, fetched
from PIL import Image

from bagwise.datasets import demo_images, demo_music, miml_birds
from bagwise.readers import read_features

FILES = int(os.environ.get("BAGWISE_BENCH_FILES", 2000))
MEMORY_LIMIT = 2000  # MB
PER_FOLDER = 10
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
    seconds = min(_run("-m", "bagwise", "--help").cpu for _ in range(3))
    yield Comparison("`bagwise --help`", "its limit", seconds, 0.3, "", target=1)


def scaling():
    for noun, make, options in (
        ("generated 3 s audio files", _excerpts, ("--clip", 1)),
        ("generated 128 x 96 photos", _crops, ()),
    ):
        with tempfile.TemporaryDirectory() as scratch:
            yield from _library(Path(scratch), noun, make(Path(scratch, "demo")), options)


def _library(root, noun, write_file, options):
    rows = []

    def grow(count):
        for number in range(len(rows), count):
            folder = root / "library" / f"{number // PER_FOLDER:05}"
            folder.mkdir(parents=True, exist_ok=True)
            path, tags = write_file(folder / str(number), np.random.default_rng(number))
            rows.append((path.relative_to(root / "library"), tags))
        pd.DataFrame(rows, columns=["file", "tags"]).to_csv(root / "tags.csv", index=False)

    def refine(cache, cores=1):
        job = "refine", root / "library", "--tags", root / "tags.csv", "-o", root / f"{cache}-out"
        return _run("-m", "bagwise", *job, *options, "--cache", root / cache, "--cores", cores)

    grow(FILES // 10)
    refine("compiling")
    tenth = refine("tenth")
    grow(FILES)
    full, task = refine("full"), f"`refine` on {FILES:,} {noun}"
    linear = f"10 times its time on {FILES // 10:,}"
    yield Comparison(task, linear, full.cpu, 10 * tenth.cpu, "nothing cached", target=1)
    smaller = f"peak memory; {tenth.megabytes:.0f} MB on {FILES // 10:,}"
    yield Comparison(task, "its limit", full.megabytes, MEMORY_LIMIT, smaller, target=1, unit="MB")

    two = refine("two", cores=2)
    scores = [(root / f"{name}-out" / "scores.csv").read_bytes() for name in ("full", "two")]
    same = f"wall time; {'the same' if scores[0] == scores[1] else 'DIFFERENT'} scores"
    yield Comparison("The same on two cores", "one core", two.wall, full.wall, same, target=1.7)

    model = root / "full-out" / "model.bagwise"
    job = "predict", model, root / "library", "-o", root / "predicted", "--cache", root / "full"
    predicted = _run("-m", "bagwise", *job, "--cores", 1)
    yield Comparison(
        "`predict` on them",
        "`refine`",
        predicted.megabytes,
        full.megabytes,
        f"peak memory; {predicted.cpu:.1f} s with features cached",
        unit="MB",
    )

    grow(FILES + FILES // 100)
    more = refine("full")
    decoded = re.search(r"[\d,]+ decoded", more.printed)[0]
    yield Comparison("`refine` with 1% more files", "the first run", more.cpu, full.cpu, decoded)


def _run(*arguments):
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - start
    return Cost(cpu, wall, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), printed)


def _excerpts(demo):
    demo_music.generate(demo, demo_music.Options(artists=4))
    sections = pd.read_csv(demo / "truth.csv")

    def write(stem, random):
        file, start, end, tags = sections.iloc[random.integers(len(sections))]
        with soundfile.SoundFile(demo / "music" / file) as track:
            track.seek(int(random.uniform(start, end - 3) * track.samplerate))
            samples, rate = track.read(3 * track.samplerate), track.samplerate
        soundfile.write(stem.with_suffix(".wav"), samples * random.uniform(0.3, 1), rate)
        return stem.with_suffix(".wav"), tags

    return write


def _crops(demo):
    demo_images.generate(demo, demo_images.Options())
    scenes = pd.read_csv(demo / "tags.csv")

    def write(stem, random):
        file, tags = scenes.iloc[random.integers(len(scenes))]
        with Image.open(demo / "photos" / file) as scene:
            box = np.r_[0, 0, scene.size] + random.uniform(0, 12, 4) * [1, 1, -1, -1]
            scene.resize((128, 96), box=tuple(box)).save(stem.with_suffix(".jpg"), quality=90)
        return stem.with_suffix(".jpg"), tags

    return write
