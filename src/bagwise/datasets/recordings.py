"""From tagged audio files to a corpus, culled as section 4 of the music paper culls its clips."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bagwise.audio.paper import feature_weights
from bagwise.datasets.corpus import Corpus
from bagwise.datasets.music import Clip, music_corpus
from bagwise.errors import BagwiseError
from bagwise.media.collection import Collection as Described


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

    @property
    def paths(self) -> list[Path]:
        return [file.path for file in self.files]

    def corpus(self, described: Described) -> Corpus:
        """The clips of the described `paths`, but for each file's last and the silent ones."""
        clips: list[Clip] = []
        features = []
        for number, file in enumerate(self.files):
            audio = described.store.arrays(number)
            kept = np.flatnonzero(~audio["silent"][:-1])
            clips += map(file.clip, audio["starts"][kept], audio["ends"][kept], strict=True)
            features.append(audio["features"][kept])
        if not clips:
            raise BagwiseError(
                "No clip is left once silent clips and each file's last are dropped. "
                "Lower clip_seconds."
            )
        settings = described.settings
        return music_corpus(
            clips,
            np.concatenate(features),
            min_clips=self.min_clips,
            compilations=self.compilations,
            feature_weights=feature_weights(settings.paper)
            if settings.features == "paper"
            else None,
        )
