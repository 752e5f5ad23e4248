"""Small collections with chosen scores, which pass through their media's own page fields."""

import base64
import json
import re
import zlib
from types import SimpleNamespace

import numpy as np
from PIL import Image
from sounds import melody, written

from bagwise.audio import page as audio_page
from bagwise.files import file_digest
from bagwise.image import page as image_page
from bagwise.media.catalogue import Entry
from bagwise.media.exports import Found
from bagwise.page.content import Doubt, PageContent, Questions, Suspect, Trust

GOOD = Trust(12, 0.93, True, "good", "unchecked")
TRACKS = [
    Entry("Ann/Hits/One #1?.wav", "Ann", "Hits", "One"),
    Entry("Ann/Hits/Two 100%.wav", "Ann", "Hits", "Don't Stop"),
    Entry("Łódź/Hits/Thré.wav", "Łódź", "Hits", "Three"),
]


def catalogue(out):
    """What the page in a folder holds, but for its tables."""
    block = re.search(r'"data-catalogue">(.*?)<', (out / "index.html").read_text(encoding="utf-8"))
    return json.loads(zlib.decompress(base64.b64decode(block[1])))


def collection(source, entries, arrays, **fields):
    names = [entry.name for entry in entries]
    return SimpleNamespace(
        source=source,
        names=names,
        entries=entries,
        digests=[file_digest(source / name) for name in names],
        store=SimpleNamespace(arrays=lambda file: arrays),
        settings=None,
        medium=SimpleNamespace(version=1),
        **fields,
    )


def audio_fields(source, entries):
    """Files of three 2 s clips, whose spectrogram is bright from 3 s to 4 s in its low bands."""
    frames = np.full((60, 257), 200, np.uint8)
    frames[30:40, 1:17] = 0
    places = {
        "start": np.tile([0.0, 2, 4], len(entries)),
        "end": np.tile([2.0, 4, 6], len(entries)),
    }
    edges = np.arange(61) / 10
    described = collection(source, entries, {"frames": frames}, places=places)
    return audio_page.page_fields(described, lambda *_: (edges[:-1], edges[1:]))


def music(folder):
    """The drums of One are at 2.5 s to 3.5 s. The sheet misses the flute in the second track."""
    for track in TRACKS:
        written(folder / track.name, melody(6, 8_000), 8_000)
    drums = [0.1, 0.9, 0.2, 0.7, 0.5, 0.1, 0.05, 0.1, 0.0]
    flute = [0.6, 0.1, 0.1, 0.1, 0.1, 0.95, 0.1, 0.1, 0.1]
    scores = np.column_stack([drums, flute, np.full(9, 0.99)])
    stated = np.array([[1, 1, 1], [1, 0, 0], [1, 0, 0]], bool)
    refined = scores * stated.repeat(3, axis=0)
    cells = refined.repeat(20, axis=0).reshape(3, 60, 3)
    cells[0, :25, 0] = cells[0, 35:, 0] = 0
    return PageContent(
        source=folder,
        names=[track.name for track in TRACKS],
        offsets=np.array([0, 3, 6, 9]),
        tags=["drums", "flute", "kazoo"],
        scores=scores,
        bag_scores=np.array([[0.9, 0.6, 1], [0.7, 0.97, 1], [0.1, 0.1, 1]]),
        found=[Found.reaching(each, 0.5) for each in cells],
        refined=refined,
        presence=stated * 1.0,
        stated=stated,
        trust=[GOOD, Trust(9, 0.75, True, "fair"), Trust(1, None, False, "too little evidence")],
        questions=Questions(
            [Doubt(4, 0), Doubt(0, 0, 2.5, 3.5)],
            [Suspect(1, 1)],
            [Suspect(2, 0, {"artist": "Łódź", "album": "Hits"}, 5)],
        ),
        unlike=[2],
        skipped=[("bad.mp3", "the file is empty")],
        **audio_fields(folder, TRACKS),
    )


def photo_fields(source, names):
    """Two regions side by side, and cells that are their upper and lower halves."""
    regions = np.tile(np.arange(300) // 150, (200, 1)).astype(np.uint8)
    cells = regions + 2 * (np.arange(200) // 100)[:, None]
    described = collection(source, [*map(Entry, names)], {"regions": regions, "cells": cells})
    return image_page.page_fields(described)


def photos(folder):
    """White photos, one of which browsers cannot show. The cow's mask is the top right quarter."""
    names = ["farm/small.png", "farm/scan.tiff"]
    (folder / "farm").mkdir(parents=True)
    for name in names:
        Image.new("RGB", (600, 400), "white").save(folder / name)
    scores = np.array([[0.0, 0.9, 0], [1.0, 0.1, 0], [0.1, 0.3, 0], [0.6, 0.2, 0]])
    cells = np.array([[0, 0, 0], [0.8, 0, 0], [0, 0, 0], [0, 0, 0]])
    return PageContent(
        source=folder,
        names=names,
        offsets=np.array([0, 2, 4]),
        tags=["cow", "grass", "road"],
        scores=scores,
        refined=scores,
        bag_scores=np.array([[1, 0.9, 0.97], [0.6, 0.3, 0]]),
        presence=np.array([[1, 1, 0], [1, 0, 0]]),
        found=[Found.reaching(cells, 0.5)] * 2,
        questions=Questions([], [Suspect(0, 2)], []),
        **photo_fields(folder, names),
    )


def table(source, names, tags, size):
    scores = 0.98 * np.random.default_rng(0).random((len(names), size, len(tags)), np.float32) ** 4
    return PageContent(
        source=source,
        names=names,
        offsets=np.arange(len(names) + 1) * size,
        tags=tags,
        scores=scores.reshape(-1, len(tags)),
        bag_scores=scores[:, 0],
        found=[Found.reaching(each, 0.5) for each in scores],
        trust=[GOOD] * len(tags),
        questions=Questions([Doubt(0, 0)]),
    )
