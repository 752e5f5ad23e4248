"""How the commands and the pipeline grow with ten times the files, start-up included."""

import tempfile
from contextlib import chdir
from pathlib import Path

import pandas as pd
from harness import Growth, run_python
from libraries import Library, excerpt_writer, photo_writer

STUDY = """
run: [mine]
collections:
  mine: {data: ../library, tags: ../tags.csv, only: [refiner], split: {folds: 2}}
"""


def growth():
    for noun, writer, count, formats in (
        ("photos", photo_writer, 60, ("coco", "xmp")),
        ("MP3s", excerpt_writer, 30, ("raven", "xmp")),
    ):
        with tempfile.TemporaryDirectory() as scratch:
            library = Library(Path(scratch), writer())
            small, large = (_seconds(library, size, formats) for size in (count, 10 * count))
        for task in small:
            yield Growth(f"{task}, {count} and {10 * count} {noun}", small[task], large[task])


def _seconds(library, count, formats):
    """What `refine` exported stands in for the truth, and for a sheet of marks."""
    library.grow(count)
    out, other = library.root / f"refined-{count}", library.root / f"other-{count}"
    tagged = library.folder, "--tags", library.sheet
    options = "--cache", library.root / "cache", "--cores", 1
    run_python("-m", "bagwise", "refine", *tagged, "-o", out, *options)
    truth, marks = out / "masks", library.root / "marks.csv"
    if truth.exists():
        regions = pd.read_csv(out / "refined.csv").melt(["file", "region"], var_name="tags")
        best = regions.loc[regions.groupby("file").value.idxmax()]
        best[["file", "region", "tags"]].to_csv(marks, index=False)
    else:
        spans, truth = pd.read_csv(out / "spans.csv"), marks
        spans.assign(tags=spans.tag)[["file", "start", "end", "tags"]].to_csv(marks, index=False)
    exports = [word for name in formats for word in ("--export", name)]
    refine = "refine", *tagged, "-o", other / "refined", *options
    predict = "predict", out / "model.bagwise", library.folder, "-o", other / "predicted"
    evaluate = "evaluate", *tagged, "-o", other / "evaluated"
    jobs = {
        "`refine`": refine,
        "`refine` with marks in every file, and `--sheet partial`": (
            *refine,
            "--tags",
            marks,
            "--sheet",
            "partial",
        ),
        "`predict` with every export": (*predict, *exports, *options),
        "`search --like`": ("search", out, "--like", library.rows[0][0]),
        "`evaluate --truth --folds 2`": (*evaluate, "--truth", truth, "--folds", 2, *options),
    }
    seconds = {task: run_python("-m", "bagwise", *job).cpu for task, job in jobs.items()}
    (other / "params.yaml").write_text(STUDY)
    with chdir(other):
        run = run_python("-m", "bagwise", "run", "--cores", 1, "--quiet", "all")
    return seconds | {"`run` with two folds, and nothing cached": run.cpu}
