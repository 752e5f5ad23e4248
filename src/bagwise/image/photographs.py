"""The photographs that are installed with scikit-image and scikit-learn, and need no download."""

from importlib.resources import files
from pathlib import Path

_FOLDERS = {"skimage": "data", "sklearn": "datasets/images"}


def bundled(name: str) -> Path:
    """The file of a photograph such as "skimage/coffee.png"."""
    package, file = name.split("/")
    return Path(str(files(package)), _FOLDERS[package], file)
