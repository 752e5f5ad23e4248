"""Tagged folders of any size, made by varying real recordings and photos so that no two match."""

import re
from functools import cache

import numpy as np
import pandas as pd
import soundfile
from harness import fetched
from PIL import Image

from bagwise.audio.decode import decode
from bagwise.datasets import magnatagatune_sample, msrc, nips4b_part

PER_FOLDER = 10
_RATE = 48_000


class Library:
    """`write(stem, random)` saves a file, and returns its path and tags."""

    def __init__(self, root, write):
        self.root, self.folder, self.sheet = root, root / "library", root / "tags.csv"
        self.write, self.rows = write, []

    def grow(self, count):
        for number in range(len(self.rows), count):
            folder = self.folder / f"{number // PER_FOLDER:05}"
            folder.mkdir(parents=True, exist_ok=True)
            path, tags = self.write(folder / str(number), np.random.default_rng(number))
            self.rows.append((path.relative_to(self.folder), ";".join(sorted(tags))))
        pd.DataFrame(self.rows, columns=["file", "tags"]).to_csv(self.sheet, index=False)


def excerpt_writer():
    """About 20 seconds of an excerpt, cut between MP3 frames, since encoding would take hours."""
    folder = fetched(magnatagatune_sample.SOURCE)
    excerpts = magnatagatune_sample.read(folder, magnatagatune_sample.Options()).files

    def write(stem, random):
        excerpt, path = excerpts[random.integers(len(excerpts))], stem.with_suffix(".mp3")
        content = excerpt.path.read_bytes()
        frames = [found.start() for found in re.finditer(rb"\xff\xf3[\x60\x62]\xc4", content)]
        first = random.integers(2, len(frames) // 4)
        last = first + int(len(frames) * random.uniform(0.62, 0.74))
        path.write_bytes(content[frames[first] : frames[last]])
        return path, excerpt.passages[0].tags

    return write


def photo_writer():
    """A photo less up to 20 pixels on each side, at its former size."""
    photos = msrc.read(fetched(msrc.SOURCE), msrc.Options())

    def write(stem, random):
        chosen, path = random.integers(len(photos.paths)), stem.with_suffix(".jpg")
        with Image.open(photos.paths[chosen]) as photo:
            box = np.r_[0, 0, photo.size] + random.uniform(0, 20, 4) * [1, 1, -1, -1]
            photo.resize(photo.size, Image.Resampling.BILINEAR, tuple(box)).save(path, quality=90)
        return path, photos.tags[photos.labels[chosen] == 1]

    return write


def recording_writer(minutes):
    """A 48 kHz WAV of NIPS4B's recordings without calls, and one in ten of three with calls."""
    folder = fetched(nips4b_part.SOURCE)
    tags = pd.read_csv(folder / "tags.csv", index_col="file", keep_default_na=False).tags
    quiet, calling = tags.index[tags == ""], tags.index[tags != ""][:20]

    @cache
    def samples(name):
        return np.concatenate([*decode(folder / "audio" / name, _RATE)])

    def write(stem, random):
        chosen, path, heard = random.choice(calling, 3), stem.with_suffix(".wav"), set()
        with soundfile.SoundFile(path, "w", _RATE, 1, "PCM_16") as file:
            while file.frames < 60 * minutes * _RATE:
                name = random.choice(chosen if random.random() < 0.1 else quiet)
                file.write(samples(name) * random.uniform(0.5, 1))
                heard.update(filter(None, tags[name].split(";")))
        return path, heard

    return write
