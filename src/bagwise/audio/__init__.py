"""From an audio file to one row of features a clip."""

from importlib import import_module
from typing import Any

# Imported on first use, so that reading the settings loads no compiler or decoder.
_HOMES = {
    "AudioSettings": "settings",
    "DescribedAudio": "describe",
    "clip_features": "describe",
    "describe_audio": "describe",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
