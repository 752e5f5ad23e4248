"""One call of one step, filed under a hash of all that determines its result."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bagwise.files import atomic

_ORDERS = Path(".snakemake", "bagwise")


@dataclass(frozen=True)
class Job:
    """A result is up to date if its `output` exists.

    Attributes:
        step: a module of `pipeline.steps`, and the rule that runs it.
        arguments: for the step's `run`, as JSON holds them.
        modules, source: the code that the result depends on, and its digest when it was planned.
        libraries: the versions of the numerical libraries in that code.
    """

    step: str
    output: str
    inputs: list[str]
    arguments: dict[str, Any]
    modules: list[str]
    source: str
    libraries: dict[str, str]

    def post(self) -> None:
        """Leave the job where the process that is to make its output will look."""
        with atomic(_order_for(self.output)) as draft:
            draft.write_text(json.dumps(asdict(self), indent=1))

    @classmethod
    def posted_for(cls, output: str) -> "Job":
        return cls(**json.loads(_order_for(output).read_text()))


def _order_for(output: str) -> Path:
    return _ORDERS / f"{output}.job"
