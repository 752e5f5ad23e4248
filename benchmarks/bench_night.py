"""Eight hours of 48 kHz recordings, and a tenth of that. It needs 6 GB in the temporary folder."""

import tempfile
from pathlib import Path

from harness import Growth, run_python
from libraries import Library, recording_writer

FILES = 48


def growth():
    short, night = map(_used, (1, 10))
    for task in short:
        megabytes = f"{short[task].megabytes:,.0f} and {night[task].megabytes:,.0f} MB"
        yield Growth(f"{task}: {megabytes}", short[task].cpu, night[task].cpu)


def _used(minutes):
    with tempfile.TemporaryDirectory() as scratch:
        many, one = (
            Library(Path(scratch, str(count)), recording_writer(minutes * FILES // count))
            for count in (FILES, 1)
        )
        many.grow(FILES)
        one.grow(1)
        out, options = Path(scratch, "out"), ("--cache", Path(scratch, "cache"), "--cores", 1)
        refine = "refine", many.folder, "--tags", many.sheet, "-o", out
        predict = "predict", out / "model.bagwise", one.folder, "-o", Path(scratch, "found")
        jobs = {
            f"`refine` on {FILES} files of 1 and of 10 minutes": refine,
            "`predict --export raven` on one file of 48 minutes and of 8 hours": (
                *predict,
                "--export",
                "raven",
            ),
        }
        return {task: run_python("-m", "bagwise", *job, *options) for task, job in jobs.items()}
