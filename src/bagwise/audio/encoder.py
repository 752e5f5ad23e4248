"""Clips as a pretrained audio encoder hears them."""

import numpy as np

from bagwise.bags import Array
from bagwise.errors import BagwiseError
from bagwise.pretrained import load_pretrained

_SHORTEST_SECONDS = 0.1  # a convolutional front end needs a few frames


class EncoderFeatures:
    """Describes a clip by the mean over time of the encoder's middle and last layers."""

    def __init__(self, name: str) -> None:
        self._prepare, model = load_pretrained(name, "AutoFeatureExtractor")
        if not hasattr(self._prepare, "sampling_rate"):
            raise BagwiseError(f"{name!r} is not a model of audio. Try openai/whisper-tiny.")
        self.sample_rate: int = self._prepare.sampling_rate
        self._encoder = model.get_encoder() if model.config.is_encoder_decoder else model
        # Whisper pads or cuts whatever it is given to this many samples.
        self._fixed_length: int | None = getattr(self._prepare, "n_samples", None)

    def __call__(self, samples: Array) -> Array:
        missing = max(0, round(_SHORTEST_SECONDS * self.sample_rate) - len(samples))
        samples = np.pad(samples, (0, missing))
        pieces = np.array_split(samples, -(-len(samples) // (self._fixed_length or len(samples))))
        return np.mean([self._pooled(piece) for piece in pieces], axis=0)

    def _pooled(self, samples: Array) -> Array:
        import torch

        inputs = self._prepare(samples, sampling_rate=self.sample_rate, return_tensors="pt")
        with torch.inference_mode():
            outputs = self._encoder(**inputs.to(self._encoder.device), output_hidden_states=True)
        layers = outputs.hidden_states
        tokens = torch.cat([layers[len(layers) // 2][0], layers[-1][0]], dim=1)
        heard = len(samples) / (self._fixed_length or len(samples))
        return tokens[: max(1, round(heard * len(tokens)))].mean(dim=0).cpu().numpy()
