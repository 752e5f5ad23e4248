"""MagnaTagATune: 29-second excerpts of Magnatune's catalogue, tagged by TagATune's players."""

import csv
import re
from pathlib import Path

from bagwise.datasets.recordings import Passage, Recording, Recordings
from bagwise.datasets.source import Download, Source
from bagwise.errors import BagwiseError
from bagwise.settings import Count, Settings

KIND = "audio"
ABOUT = """\
MagnaTagATune (Law, West, Mandel, Bay and Downie) has 25,863 excerpts of 29 seconds from the \
Magnatune label, tagged by the players of the TagATune game. It stands in for the paper's audio, \
which is not public. Its tags describe a whole excerpt, so both 10-second clips that remain after \
the last is dropped take them. Spellings of one tag are merged, and the audio stops at 8 kHz."""

_SITE = "https://mirg.city.ac.uk/datasets/magnatagatune/"
_ANNOTATIONS = "annotations_final.csv"
_SHA256 = {
    "mp3.zip.001": "f857fe185968773058cc71662c2ef5d8f2d4b7338e3c122cfd52f82dcb9760b9",
    "mp3.zip.002": "fc2e1ec441755556ed1398b1808f1b08b6034372f8bc27394510c0c58cdb52ce",
    "mp3.zip.003": "83a689824c17e82f6eb81cdbc4e4ca239a4cfc1fb41f1a5c80b861caec90450f",
    _ANNOTATIONS: "99b94e95825d4fa576386a5367b9c96e0ec636e9f9c240aceb492f4728f68c3c",
}
SOURCE = Source(
    name="magnatagatune",
    members=(_ANNOTATIONS, "[0-9a-f]/*.mp3"),
    digest=None,  # only the downloads' own digests are published
    downloads=tuple(Download(_SITE + name, name, sha256) for name, sha256 in _SHA256.items()),
)

_COMPILATIONS = (
    "dj_cary",
    "magnatune",
    "magnatune_com",
    "magnatune_compilation",
    "magnatune_remixed",
    "various_artists",
)
_FILE_NAME = re.compile(r"(?P<artist>[^-]+)-(?P<album>.+?)-(?P<title>\d+-.*)-(?P<start>\d+)-\d+")

# The paper merges variations in punctuation, spelling and suffix. These are this set's.
_SPELLINGS = {
    "beat": ("beats",),
    "choir": ("choral",),
    "classical": ("clasical", "classic"),
    "drum": ("drums",),
    "electronic": ("electro", "electronica"),
    "female": ("woman", "women"),
    "female vocal": (
        "female singer", "female singing", "female vocals", "female voice", "woman singing",
    ),
    "flute": ("flutes",),
    "guitar": ("guitars",),
    "harpsichord": ("harpsicord",),
    "horn": ("horns",),
    "indian": ("india",),
    "jazz": ("jazzy",),
    "male": ("man", "men"),
    "male vocal": ("male singer", "male vocals", "male voice", "man singing"),
    "no vocal": ("no singer", "no singing", "no vocals", "no voice", "no voices"),
    "opera": ("operatic",),
    "orchestra": ("orchestral",),
    "singing": ("singer",),
    "strings": ("string",),
    "synth": ("synthesizer",),
    "violin": ("violins",),
    "vocal": ("vocals", "voice", "voices"),
}  # fmt: skip
_MERGED = {spelling: tag for tag, spellings in _SPELLINGS.items() for spelling in spellings}


class Options(Settings):
    """`min_clips` counts 10-second clips, of which an excerpt gives two."""

    min_clips: Count = 800


def read(folder: Path, options: Options) -> Recordings:
    return read_excerpts(folder / _ANNOTATIONS, folder, options.min_clips)


def read_excerpts(annotations: Path, audio_folder: Path, min_clips: int) -> Recordings:
    """Read a tab-separated table with a 0/1 column a tag, between `clip_id` and `mp3_path`."""
    files = []
    with annotations.open(encoding="utf-8", newline="") as table:
        for line, row in enumerate(csv.DictReader(table, delimiter="\t"), start=2):
            path = audio_folder / (row.pop("mp3_path", None) or "")
            name = _FILE_NAME.fullmatch(path.stem)
            if not name or not path.is_file():
                raise BagwiseError(
                    f"{annotations}, line {line}: mp3_path names none of the set's excerpts. "
                    "Get the set again."
                )
            tags = {_MERGED.get(t, t) for t, mark in row.items() if mark == "1" and t != "clip_id"}
            # Three of the published files are empty.
            if tags and path.stat().st_size:
                track = name["artist"], name["album"], name["title"]
                files.append(
                    Recording(path, *track, [Passage(frozenset(tags))], float(name["start"]))
                )
    return Recordings(files, min_clips, _COMPILATIONS)
