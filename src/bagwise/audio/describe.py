"""From an audio file to the features and times of its clips."""

from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Protocol

import numpy as np

from bagwise.audio.clips import cut_clips, is_silent
from bagwise.audio.decode import decode
from bagwise.audio.encoder import EncoderFeatures
from bagwise.audio.paper import PaperFeatures
from bagwise.audio.rich import RichFeatures
from bagwise.audio.settings import AudioSettings
from bagwise.bags import Array
from bagwise.errors import BagwiseError


@dataclass(frozen=True, eq=False)
class DescribedAudio:
    """A file's clips, which together cover all of it.

    Attributes:
        features: (n_clips, n_features) float32, finite and not yet normalised.
        starts, ends: (n_clips,) seconds of decoded audio.
        silent: (n_clips,) clips that hold nothing to learn from or to tag.
    """

    features: Array
    starts: Array
    ends: Array
    silent: Array


class ClipFeatures(Protocol):
    """Turns one clip's mono samples, at its own rate, into a vector."""

    sample_rate: int

    def __call__(self, samples: Array) -> Array: ...


@cache
def prepare(settings: AudioSettings) -> ClipFeatures:
    """The features that `settings` name. Call it before a long run, to fail early on a model."""
    if settings.features == "pretrained":
        return EncoderFeatures(settings.model)
    if settings.features == "paper":
        return PaperFeatures(settings.paper, settings.clip_seconds)
    return RichFeatures()


def describe_audio(
    path: str | PathLike[str], settings: AudioSettings | None = None
) -> DescribedAudio:
    """Decode, cut and describe a file. Most of the work runs outside the GIL."""
    settings = settings or AudioSettings()
    describe = prepare(settings)
    rate, hop = describe.sample_rate, settings.hop_seconds or settings.clip_seconds
    clips = cut_clips(decode(Path(path), rate), round(settings.clip_seconds * rate), hop * rate)
    rows = [
        (
            describe(samples).astype(np.float32),
            round(number * hop, 3),
            round(number * hop + len(samples) / rate, 3),
            is_silent(samples, rate, settings.silence_db),
        )
        for number, samples in clips
    ]
    if not rows:
        raise BagwiseError(f"{path}: the file has a header but no audio. Copy or export it again.")
    return DescribedAudio(*map(np.array, zip(*rows, strict=True)))


def clip_features(
    path: str | PathLike[str], *, clip_seconds: float = 10.0, hop_seconds: float | None = None
) -> Array:
    """(n_clips, 389): the music paper's 189 spectral and 200 temporal features, not normalised."""
    values = {"features": "paper", "clip_seconds": clip_seconds, "hop_seconds": hop_seconds}
    return describe_audio(path, AudioSettings.parse(values, where="clip_features")).features
