"""Users' tag sheets and feature files."""

from importlib import import_module
from typing import Any

_HOMES = {"FeatureTable": "feature_table", "read_features": "features", "read_sheet": "sheet"}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
