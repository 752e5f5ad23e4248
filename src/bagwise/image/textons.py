"""Textons: the commonest patterns of filter responses, and which of them each pixel shows.

The vocabulary is learnt from a fixed set of photographs, so it has seen no image that is scored,
and a photo's features do not depend on the collection that holds it.
"""

from functools import cache
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from bagwise.bags import Array
from bagwise.image.colour import to_lab
from bagwise.image.filters import filter_bank
from bagwise.image.photographs import bundled
from bagwise.image.reading import read_image
from bagwise.image.settings import VocabularySettings

SHIPPED = Path(__file__).with_name("vocabulary.npy")

_SOURCES = (
    *("skimage/astronaut.png", "skimage/chelsea.png", "skimage/coffee.png", "skimage/rocket.jpg"),
    *("skimage/brick.png", "skimage/camera.png", "skimage/grass.png", "skimage/gravel.png"),
    *("skimage/motorcycle_left.png", "sklearn/china.jpg", "sklearn/flower.jpg"),
)
_TINTS = 4  # copies of each photograph, so that hues which none of them shows get textons too
_ROUNDS = 20
# Colour has a histogram of its own; at full weight it would take most of the vocabulary.
_COLOUR_WEIGHTS = np.array([0.02, 0.045, 0.045], np.float32)[:, None, None]
_FAINT = np.float32(0.7)  # Lab units; stronger responses count by their logarithm
_PIXELS_AT_ONCE = 192  # their distances to every texton stay in the processor's cache


def learn_vocabulary(settings: VocabularySettings) -> Array:
    """(size, 17) float32 textons: k-means on responses from the bundled photographs."""
    from sklearn.cluster import KMeans  # slow to import, and describing photos does not need it

    rng = np.random.default_rng(settings.seed)
    photos = [to_lab(read_image(bundled(name))) for name in _SOURCES]
    each = -(-settings.samples // (_TINTS * len(photos)))
    samples = [
        rng.choice(_columns(balance(filter_bank(_tinted(lab, rng), stride=2))).T, each)
        for lab in photos * _TINTS
    ]
    kmeans = KMeans(settings.size, init="random", n_init=1, max_iter=_ROUNDS)
    with threadpool_limits(1):
        kmeans.set_params(random_state=settings.seed).fit(np.concatenate(samples))
    return kmeans.cluster_centers_


@cache
def shipped_vocabulary() -> Array:
    """What `learn_vocabulary` gives at its default settings, kept so that nobody waits for it."""
    return np.load(SHIPPED)


def balance(responses: Array) -> Array:
    """Put the filter bank's responses, in place, on the scales at which textons compare them.

    The wider Gaussians become differences from the next narrower, and all but colour is compressed:
    else a few strong edges would outweigh the faint grain that tells water from road.
    """
    for wider in range(8, 2, -1):
        np.subtract(responses[wider - 3], responses[wider], out=responses[wider])
    responses[:3] *= _COLOUR_WEIGHTS
    for plane in responses[3:]:  # one at a time, so that the steps stay in the processor's cache
        plane[:] = np.log(1 + np.abs(plane) / _FAINT) * np.sign(plane)
    return responses


def texton_map(lab: Array, vocabulary: Array, stride: int) -> Array:
    """The nearest texton at every `stride`th pixel each way."""
    responses = balance(filter_bank(lab, stride))
    return _nearest(_columns(responses), vocabulary.astype(np.float32)).reshape(responses.shape[1:])


def _columns(responses: Array) -> Array:
    return responses.reshape(len(responses), -1)


def _tinted(lab: Array, rng: np.random.Generator) -> Array:
    """The photograph with its hues turned, dulled and shifted at random."""
    turn = rng.uniform(0.2, 1) * np.exp(2j * np.pi * rng.random())
    chroma = (lab[1] + 1j * lab[2]) * turn + complex(*rng.normal(0, 8, 2))
    return np.stack([lab[0], chroma.real, chroma.imag], dtype=np.float32)


def _nearest(points: Array, centres: Array) -> Array:
    """The nearest of (k, d) centres to each column of (d, n) points."""
    # One more coordinate makes a product the squared distance, less what all centres share.
    weights = np.vstack([-2 * centres.T, (centres**2).sum(axis=1)])
    block = np.ones((len(weights), _PIXELS_AT_ONCE), np.float32)
    distances = np.empty((_PIXELS_AT_ONCE, len(centres)), np.float32)
    found = np.empty(points.shape[1], np.int32)
    for start in range(0, len(found), _PIXELS_AT_ONCE):
        count = min(_PIXELS_AT_ONCE, len(found) - start)
        block[:-1, :count] = points[:, start : start + count]
        found[start : start + count] = np.matmul(block.T, weights, out=distances)[:count].argmin(1)
    return found
