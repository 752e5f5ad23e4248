"""Run one job: `python -m bagwise.pipeline OUTPUT THREADS`, as every rule does."""

import inspect
import sys
import time
from importlib import import_module
from pathlib import Path

from pydantic import validate_call

from bagwise.errors import BagwiseError
from bagwise.files import atomic
from bagwise.garbage import collect_less
from bagwise.keys import source_digest
from bagwise.pipeline.job import Job


def run_job(job: Job, threads: int) -> None:
    step = import_module(f"bagwise.pipeline.steps.{job.step}").run
    for module in job.modules:
        import_module(module)
    if source_digest(job.modules) != job.source:
        raise BagwiseError("The source was edited after this run began. Run it again.")
    if job.encoder:
        from bagwise.pipeline.fingerprint import encoder_identity  # most jobs need none of it

        if encoder_identity(job.encoder["model"], download=True).items() - job.encoder.items():
            raise BagwiseError(
                "The encoder is not the one that this run planned for. Run it again."
            )
    workers = {"workers": threads} if "workers" in inspect.signature(step).parameters else {}
    with atomic(Path(job.output)) as draft:
        validate_call(step)(draft, **job.arguments, **workers)


if __name__ == "__main__":
    collect_less()
    output, started = Path(sys.argv[1]), time.monotonic()
    try:
        run_job(Job.posted(*Job.address(sys.argv[1])), int(sys.argv[2]))
    except (BagwiseError, OSError) as error:
        print(f"bagwise: {error}", file=sys.stderr)
        sys.exit(2)
    made = output.name.rpartition("-")[0]
    print(f"{output.parent.name}: {made} ({time.monotonic() - started:.0f} s)")
