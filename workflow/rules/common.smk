"""What all rules share.

Each output's name ends in a hash of its settings, code and inputs, so a result is up to date if it
exists. `bagwise.pipeline.plan` works the names out; a rule only says what resources its step needs.
"""

import shlex
import sys

from bagwise.errors import BagwiseError
from bagwise.pipeline.workspace import Workspace

STEP = f"{shlex.quote(sys.executable)} -m bagwise.pipeline {{output}} {{threads}}"
LOGGED_STEP = f"{STEP} 2> {{log}}"
# A target that has a command and no output runs every time, and so the reports are published.
ALWAYS = "true"


def or_exit(action):
    """Bad input, or a folder that cannot be written to, ends the run with one message."""
    try:
        return action()
    except BagwiseError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}. Mend that, and run again."
    print(f"bagwise: {message}", file=sys.stderr)
    sys.exit(2)


def finish():
    or_exit(lambda: workspace.finish(workspace.studies_named_by(workflow.dag_settings.targets)))


workspace = or_exit(Workspace)


def made_by(step):
    """A pattern for the results of one step."""
    results = [job.output for job in workspace.jobs.values() if job.step == step]
    return "|".join(result.removeprefix("data/").replace(".", r"\.") for result in results) or "$^"


def planned_inputs(wildcards):
    return [ancient(path) for path in workspace.jobs[f"data/{wildcards.result}"].inputs]


def megabytes(base, per_input_mb=0):
    """Memory from the inputs' size, doubled at each retry."""
    return lambda wildcards, input, attempt: int(
        (base + per_input_mb * input_mb(input)) * 2 ** (attempt - 1)
    )


def minutes(base, per_input_mb=0):
    return lambda wildcards, input, attempt: int((base + per_input_mb * input_mb(input)) * attempt)


def input_mb(paths):
    """Snakemake's own `size_mb` does not look inside a folder."""
    files = (file for path in map(Path, paths) for file in (path, *path.rglob("*")))
    return sum(file.stat().st_size for file in files if file.is_file()) / 2**20


onstart:
    or_exit(workspace.begin)


onsuccess:
    finish()


onerror:
    finish()
