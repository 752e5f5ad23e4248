"""Photos as bags: read, cut into regions, and described. Names are imported on first use."""

from importlib import import_module
from typing import Any

_HOMES = {
    "DescribedImage": "describe",
    "ImageSettings": "settings",
    "SegmentSettings": "settings",
    "describe_image": "describe",
    "read_image": "reading",
    "segment": "segmentation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
