"""A folder that holds params.yaml: its plans, and what is done before and after their jobs."""

import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock, Timeout

from bagwise.errors import BagwiseError
from bagwise.files import PARTIAL_PREFIX
from bagwise.pipeline.params import read_params
from bagwise.pipeline.plan import Plan
from bagwise.report.publish import publish

_PHASES = ("raw", "features", "results")
_TARGETS = ("all", "demo", "prune")


class Workspace:
    """The current folder, as the Snakefile sees it."""

    def __init__(self) -> None:
        # Snakemake would meet these later, and with a traceback.
        written = map(Path, (".", ".snakemake", "logs", "reports", "data"))
        for folder in (*written, *Path("data").glob("*/")):
            if folder.exists() and not os.access(folder, os.W_OK):
                raise BagwiseError(f"{folder.resolve()} is read-only. Mend that, or run a copy.")
        self.default, studies = read_params(Path("params.yaml"))
        self.plans = {name: Plan(study) for name, study in studies.items()}
        self.jobs = {job.output: job for plan in self.plans.values() for job in plan.jobs}
        self.demos = [name for name, study in studies.items() if study.generated]
        steps = {path.stem for path in Path(__file__).with_name("steps").glob("*.py")}
        for name in studies.keys() & {*_TARGETS, *steps}:
            raise BagwiseError(f"params.yaml: a rule is called {name!r}. Rename that study.")
        # The system frees this lock when its holder dies; Snakemake's own would stay.
        self._lock = FileLock(".snakemake/bagwise.lock", blocking=False, thread_local=False)

    def results(self, studies: Iterable[str]) -> list[str]:
        return [job.output for name in studies for job in self.plans[name].jobs]

    def begin(self) -> None:
        """Claim the folder, clear away what a killed run left, and post the jobs."""
        try:
            self._lock.acquire()
        except Timeout:
            raise BagwiseError("Another run is using this folder. Wait for it to end.") from None
        for phase in _PHASES:
            Path("data", phase).mkdir(parents=True, exist_ok=True)
        for pattern in ("data/*/*/", "reports/", "reports/*/"):
            for partial in Path().glob(f"{pattern}{PARTIAL_PREFIX}*"):
                shutil.rmtree(partial, ignore_errors=True)
        for job in self.jobs.values():
            job.post()

    def finish(self, wanted: Iterable[str]) -> None:
        """Publish every current report, and say where the wanted ones are."""
        if not self._lock.is_locked:
            return
        reports = [(plan.study, Path(plan.report.output)) for plan in self.plans.values()]
        publish(reports, Path("reports"))
        for name in wanted:
            is_done = Path(self.plans[name].report.output).exists()
            where = Path("reports", name, "README.md") if is_done else "not finished; see above"
            print(f"{name}: {where}", file=sys.stderr)
        print(f"The report is at {Path('reports', 'index.html').resolve()}", file=sys.stderr)

    def prune(self) -> None:
        """Delete the results that no study in params.yaml leads to."""
        for phase in _PHASES:
            for path in Path("data", phase).glob("*/*"):
                if path.as_posix() not in self.jobs:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()

    def studies_named_by(self, targets: Iterable[str]) -> list[str]:
        groups = {"all": self.default, "demo": self.demos, **{name: [name] for name in self.plans}}
        return [name for target in list(targets) or ["all"] for name in groups.get(target, [])]
