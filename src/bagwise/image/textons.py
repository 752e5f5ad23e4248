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
from bagwise.jit import compiled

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
_PIXELS_AT_ONCE = 256  # their products with every texton stay in the processor's cache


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
    colour, contrasts = responses[:3], responses[3:]
    responses[3:9] = responses[:6] - responses[3:9]
    colour *= _COLOUR_WEIGHTS
    np.copysign(np.log(1 + np.abs(contrasts) / _FAINT), contrasts, out=contrasts)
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
    half_norms = (centres**2).sum(axis=1) / 2
    found, best = np.zeros(points.shape[1], np.int32), np.full(points.shape[1], -np.inf, np.float32)
    for start in range(0, points.shape[1], _PIXELS_AT_ONCE):
        block = slice(start, start + _PIXELS_AT_ONCE)
        _keep_best(centres @ points[:, block], half_norms, best[block], found[block])
    return found


@compiled
def _keep_best(products: Array, half_norms: Array, best: Array, found: Array) -> None:
    for centre in range(len(products)):
        half_norm = half_norms[centre]
        for at in range(len(best)):
            score = products[centre, at] - half_norm
            found[at] = np.int32(centre) if score > best[at] else found[at]
            best[at] = max(score, best[at])
