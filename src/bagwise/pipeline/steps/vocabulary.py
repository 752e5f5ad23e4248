"""Learn the textons from a fixed source, which holds none of any study's test images."""

from pathlib import Path

import numpy as np

from bagwise.image.settings import VocabularySettings
from bagwise.image.textons import learn_vocabulary


def run(output: Path, *, settings: VocabularySettings) -> None:
    np.save(output, learn_vocabulary(settings))
