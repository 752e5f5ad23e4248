"""Public and generated data sets, one module each, named as its study with underscores.

A module has `KIND` (`features`, `audio` or `images`), `ABOUT` for the report, `Options`, either a
`SOURCE` or `generate(folder, options)`, and `read(folder, options)`.
"""

import pkgutil
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from bagwise.errors import BagwiseError, suggestion


def find_dataset(name: str) -> ModuleType:
    files = [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]
    if name not in files or not hasattr(_module(name), "KIND"):
        known = [file for file in files if hasattr(_module(file), "KIND")]
        raise BagwiseError(f"There is no data set {name!r}. {suggestion(name, known)}")
    return _module(name)


def read_dataset(name: str, folder: Path, options: dict[str, Any]) -> Any:
    """A `Corpus`, `Recordings` or `Photos`, by the set's `KIND`."""
    dataset = find_dataset(name)
    return dataset.read(folder, dataset.Options(**options))


def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name.replace('-', '_')}")
