"""From tagged clips to a corpus of tracks, as section 4 of the music paper prepares them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from bagwise.bags import Array, Bags
from bagwise.datasets.corpus import Corpus
from bagwise.errors import BagwiseError
from bagwise.names import artist_key, credited_artists, is_compilation, name_key


@dataclass(frozen=True)
class Clip:
    """One clip: where it is from, and the tags that were verified on it."""

    artist: str
    album: str
    title: str
    start: float
    tags: frozenset[str]


def music_corpus(
    clips: Sequence[Clip],
    features: Array,
    *,
    min_clips: int,
    compilations: Collection[str] = (),
    feature_weights: Array | None = None,
) -> Corpus:
    """Group clips into tracks, keeping the tags that are on at least `min_clips` of them.

    A clip with other tags but not this one is a negative; a clip with no tag at all is dropped.
    `compilations` names artists that stand for many, beyond the usual "Various Artists".
    """
    spellings = {name_key(tag): tag for tag in sorted({t for clip in clips for t in clip.tags})}
    keys = [{name_key(tag) for tag in clip.tags} for clip in clips]
    labels = np.array([[key in held for key in spellings] for held in keys], dtype=float)
    common = labels.sum(axis=0) >= min_clips
    if not common.any():
        raise BagwiseError(f"No tag is on {min_clips} clips. Lower min_clips.")

    tracks = [(artist_key(c.artist), name_key(c.album), name_key(c.title)) for c in clips]
    tagged = [index for index, held in enumerate(keys) if held]
    order = sorted(tagged, key=lambda index: (tracks[index], clips[index].start))
    firsts = [i for at, i in enumerate(order) if not at or tracks[i] != tracks[order[at - 1]]]
    offsets = np.append(np.flatnonzero(np.isin(order, firsts)), len(order))
    bags = Bags(features[order], offsets)

    many = {artist_key(name) for name in compilations}
    artists = np.array([tracks[index][0] for index in firsts])
    is_many = [is_compilation(clips[index].artist) or tracks[index][0] in many for index in firsts]
    instance_labels = labels[order][:, common]
    return Corpus(
        bags=bags,
        names=np.array(["/".join(tracks[index]) for index in firsts]),
        tags=np.array(list(spellings.values()))[common],
        labels=bags.max(instance_labels),
        groups=_circles([clips[index].artist for index in firsts]),
        instance_labels=instance_labels,
        artists=np.where(is_many, "", artists),
        albums=np.array(["/".join(tracks[index][:2]) for index in firsts]),
        feature_weights=feature_weights,
    )


def _circles(credits: Sequence[str]) -> Array:
    """For each credit, one name shared by all who record together, so that no fold parts them."""
    bands = [credited_artists(credit) for credit in credits]
    circles = DisjointSet(artist for band in bands for artist in band)
    for band in bands:
        for artist in band:
            circles.merge(band[0], artist)
    return np.array([min(circles.subset(band[0])) for band in bands])
