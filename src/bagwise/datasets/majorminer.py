"""MajorMiner: clips tagged by the players of a game, described by Essentia."""

import csv
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from bagwise.bags import Array
from bagwise.datasets.corpus import Corpus
from bagwise.datasets.music import Clip, music_corpus
from bagwise.datasets.source import Download, Source
from bagwise.settings import Count, NonNegative, Settings

KIND = "features"
SOURCE = Source(
    name="majorminer",
    members=("metadata/majorminer.tsv", "features/majorminer/*.sig"),
    digest="d5671c626bbefee94772bf5257fcd91a99404b4f1edf940e69d2039a4822e2b1",
    downloads=(
        Download(
            "https://codeload.github.com/neomoha/music-autotagging-demo/tar.gz/"
            "6ef012802e675c1a231aa9ab33c2c0a672b49856",
            "majorminer.tar.gz",
        ),
    ),
)
ABOUT = """\
Real clip tags, by the players of Mandel and Ellis's MajorMiner game. The data differ from the
paper's in two ways. This release of the tags is another snapshot: the paper had 43 tags on about
2,200 clips. And no audio is public, so Essentia descriptors computed by Mohamed Sordo stand in for
the paper's 389 features, with short clips culled in place of silent and last ones."""

_SECTIONS = ("lowlevel", "rhythm", "sfx", "tonal")  # "highlevel" holds classifiers' outputs
_NUMBER_LIST = re.compile(r"^( +\w+): (\[[^'\n]*\])$", re.MULTILINE)


class Options(Settings):
    """A tag needs `min_players` on a clip, and `min_clips` before the short ones are culled."""

    min_players: Count = 2
    min_clips: Count = 35
    min_seconds: NonNegative = 9.0


def read(folder: Path, options: Options) -> Corpus:
    clips, descriptors = [], []
    for name, clip in _tagged_clips(folder / SOURCE.members[0], options).items():
        signature = _read_signature(folder / "features" / "majorminer" / f"{name}.sig")
        if float(signature["metadata"]["audio_properties"]["length"]) > options.min_seconds:
            clips.append(clip)
            descriptors.append(dict(_numbers({part: signature[part] for part in _SECTIONS})))
    return music_corpus(clips, _fixed_length_matrix(descriptors), min_clips=1)


def _tagged_clips(path: Path, options: Options) -> dict[str, Clip]:
    places, tags = {}, defaultdict(set)
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        rows = csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE, escapechar="\\")
        for name, title, artist, album, offset, tag, players in rows:
            minutes, seconds = offset.split(":")
            places[name] = (artist, album, title, 60.0 * int(minutes) + int(seconds))
            if int(players) >= options.min_players:
                tags[name].add(tag)
    counts = Counter(tag for held in tags.values() for tag in held)
    common = frozenset(tag for tag, count in counts.items() if count >= options.min_clips)
    return {name: Clip(*places[name], common & tags[name]) for name in sorted(places)}


def _read_signature(path: Path) -> dict[str, Any]:
    # Quoted, a long list is one YAML node and not hundreds, which reads several times faster.
    text = _NUMBER_LIST.sub(r"\1: '\2'", path.read_text(encoding="utf-8", errors="replace"))
    return yaml.load(text, yaml.CBaseLoader)


def _numbers(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Array]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _numbers(value, f"{prefix}{key}.")
        elif key != "icov":
            try:
                numbers = np.array(json.loads(value), dtype=float, ndmin=1)
            except ValueError:  # a name, such as the key or the chords
                continue
            yield f"{prefix}{key}", _unwrap(numbers) if key == "cov" else numbers


def _unwrap(covariance: Array) -> Array:
    """As the paper does: each entry once, with the log of the variances."""
    variances = np.log(np.maximum(np.diag(covariance), 1e-10))
    return np.concatenate([variances, covariance[np.triu_indices(len(covariance), 1)]])


def _fixed_length_matrix(descriptors: list[dict[str, Array]]) -> Array:
    """The descriptors that every clip has at one length, less the columns that never vary."""
    names = [
        name
        for name, first in sorted(descriptors[0].items())
        if all(name in clip and clip[name].shape == first.shape for clip in descriptors)
    ]
    matrix = np.array([np.concatenate([clip[name] for name in names]) for clip in descriptors])
    return matrix[:, np.ptp(matrix, axis=0) > 0]
