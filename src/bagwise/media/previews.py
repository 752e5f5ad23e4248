"""Files that the page needs beside it: previews, spectrograms and playable copies."""

import hashlib
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bagwise.errors import BagwiseError
from bagwise.media.exports import Found


@dataclass(frozen=True)
class Previews:
    """The `folder` that this run fills, and the `earlier` run's, whose files it reuses."""

    folder: Path
    earlier: Path

    def add(self, identity: str, suffix: str, write: Callable[[Path], object]) -> str | None:
        """Make a file unless it exists already, and return its name; None if its source is gone.

        Args:
            identity: all that the file's content depends on.
            suffix: its suffix, with the dot.
            write: writes it to a path.
        """
        name = hashlib.sha256(identity.encode()).hexdigest()[:24] + suffix
        try:
            (self.folder / name).touch(exist_ok=False)
        except FileExistsError:  # for a duplicate in the collection, perhaps by another worker
            return name
        if (self.earlier / name).is_file():
            shutil.copyfile(self.earlier / name, self.folder / name)
            return name
        try:
            write(self.folder / name)
        except BagwiseError:
            (self.folder / name).unlink()
            return None
        return name


Details = Callable[[Found, Previews], Mapping[str, Any]]
"""Makes one file's previews, and gives what the page needs to show it, as JSON values or bytes."""
