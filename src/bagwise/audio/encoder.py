"""Clips as a pretrained audio encoder hears them."""

import math

import numpy as np
import soxr

from bagwise.audio.rich import RichFeatures
from bagwise.bags import Array
from bagwise.errors import BagwiseError
from bagwise.pretrained import load_pretrained

_SHORTEST_SECONDS = 0.1  # a convolutional front end needs a few frames


class EncoderFeatures:
    """The mean over time of the encoder's middle and last layers, then the rich features.

    The two do better together than either alone, and the latter add little time.
    """

    sample_rate = RichFeatures.sample_rate

    def __init__(self, name: str) -> None:
        self._prepare, model = load_pretrained(name, "AutoFeatureExtractor")
        self._rich = RichFeatures()
        self._encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        # Whisper pads or cuts whatever it is given to this many samples.
        self._fixed_length: int | None = getattr(self._prepare, "n_samples", None)
        try:
            self(np.zeros(1, np.float32))
        except (AttributeError, TypeError, ValueError, RuntimeError) as error:
            raise BagwiseError(
                f"{name!r} gives no sequence of states for audio alone ({error}). "
                "Try openai/whisper-tiny."
            ) from None

    def __call__(self, samples: Array) -> Array:
        rate = self._prepare.sampling_rate
        heard = soxr.resample(samples, self.sample_rate, rate)
        heard = np.pad(heard, (0, max(0, round(_SHORTEST_SECONDS * rate) - len(heard))))
        pieces = np.array_split(heard, math.ceil(len(heard) / (self._fixed_length or len(heard))))
        pooled = np.mean([self._pooled(piece, rate) for piece in pieces], axis=0)
        return np.concatenate([pooled, self._rich(samples)])

    def _pooled(self, samples: Array, rate: int) -> Array:
        import torch

        inputs = self._prepare(samples, sampling_rate=rate, return_tensors="pt")
        with torch.inference_mode():
            outputs = self._encoder(**inputs.to(self._encoder.device), output_hidden_states=True)
        layers = outputs.hidden_states
        tokens = torch.cat([layers[len(layers) // 2][0], layers[-1][0]], dim=1)
        filled = len(samples) / (self._fixed_length or len(samples))
        return tokens[: max(1, round(filled * len(tokens)))].mean(dim=0).cpu().numpy()
