"""One call of one step, filed under a hash of all that determines its result."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from bagwise.files import atomic

_POSTED = Path(".snakemake", "bagwise")


@dataclass(frozen=True)
class Job:
    """A result is up to date if its `output` exists.

    Attributes:
        step: a module of `pipeline.steps`.
        arguments: for the step's `run`, as JSON holds them.
        modules, source: the code that the result depends on, and its digest when it was planned.
        libraries: the versions of the numerical libraries in that code.
        encoder: the identity of the pretrained encoder that it runs, if any.
    """

    step: str
    output: str
    inputs: list[str]
    arguments: dict[str, Any]
    modules: list[str]
    source: str
    libraries: dict[str, str]
    encoder: dict[str, str] = field(default_factory=dict)

    def post(self) -> None:
        """Leave the job where the process that is to make its output will look."""
        with atomic(_POSTED.joinpath(*self.address(self.output))) as draft:
            draft.write_text(json.dumps(asdict(self), indent=1))

    @classmethod
    def posted(cls, owner: str, key: str) -> Job:
        return cls(**json.loads((_POSTED / owner / key).read_text()))

    @staticmethod
    def address(output: str) -> tuple[str, str]:
        """The data set or study that an output is filed under, and its key."""
        path = Path(output)
        return path.parent.name, path.stem.rpartition("-")[2]
