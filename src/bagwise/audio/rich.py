"""The default features: statistics of timbre, rhythm and partials, with no model behind them."""

import numpy as np

from bagwise.audio.summaries import TINY
from bagwise.audio.texture import Texture
from bagwise.audio.tones import Tones
from bagwise.bags import Array

_SHORTEST_SECONDS = 0.25


class RichFeatures:
    """Only the last feature, the loudness, depends on the gain."""

    sample_rate = 22_050

    def __init__(self) -> None:
        self._texture, self._tones = Texture(self.sample_rate), Tones(self.sample_rate)

    def __call__(self, samples: Array) -> Array:
        # Recorders often add a constant, which would swamp a quiet clip's lowest bands.
        samples = samples - samples.mean()
        loudness = np.log(np.sqrt(np.vecdot(samples, samples) / len(samples)) + TINY)
        shortest = round(_SHORTEST_SECONDS * self.sample_rate)
        if len(samples) < shortest:
            samples = np.resize(samples, shortest)
        parts = [*self._texture(samples), *self._tones(samples), loudness]
        return np.concatenate(parts, axis=None)
