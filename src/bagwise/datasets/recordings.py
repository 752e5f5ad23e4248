"""From tagged audio files to a corpus, culled as section 4 of the music paper culls its clips."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from bagwise.audio.describe import describe_audio, prepare
from bagwise.audio.paper import feature_weights
from bagwise.audio.settings import AudioSettings
from bagwise.datasets.corpus import Corpus
from bagwise.datasets.music import Clip, music_corpus
from bagwise.errors import BagwiseError
from bagwise.parallel import parallel_map


@dataclass(frozen=True)
class Passage:
    """Tags that hold from `start` to `end`, in seconds into the file."""

    tags: frozenset[str]
    start: float = 0
    end: float = np.inf


@dataclass(frozen=True)
class Recording:
    """A file that holds a track, or the excerpt of it that begins `offset` seconds in."""

    path: Path
    artist: str
    album: str
    title: str
    passages: Sequence[Passage]
    offset: float = 0

    def clip(self, start: float, end: float) -> Clip:
        """The clip between two times, with the tags of the passages that hold its middle."""
        middle = (start + end) / 2
        tags = (tag for p in self.passages if p.start <= middle < p.end for tag in p.tags)
        return Clip(self.artist, self.album, self.title, self.offset + start, frozenset(tags))


@dataclass(frozen=True)
class Recordings:
    """An audio data set. `min_clips` and `compilations` are as in `music_corpus`."""

    files: Sequence[Recording]
    min_clips: int
    compilations: Collection[str] = ()


def describe_recordings(recordings: Recordings, settings: AudioSettings, *, workers: int) -> Corpus:
    """Describe every file's clips, but for its last one and the silent ones."""
    prepare(settings)
    described = parallel_map(
        partial(describe_audio, settings=settings),
        [file.path for file in recordings.files],
        workers=workers,
        label="Describing audio",
    )
    clips, features = [], []
    for file, audio in zip(recordings.files, described, strict=True):
        for kept in np.flatnonzero(~audio.silent[:-1]):
            clips.append(file.clip(audio.starts[kept], audio.ends[kept]))
            features.append(audio.features[kept])
    if not clips:
        raise BagwiseError(
            "No clip is left once silent clips and each file's last are dropped. "
            "Lower clip_seconds."
        )
    return music_corpus(
        clips,
        np.array(features),
        min_clips=recordings.min_clips,
        compilations=recordings.compilations,
        feature_weights=feature_weights(settings.paper) if settings.features == "paper" else None,
    )
