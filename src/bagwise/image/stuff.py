"""Whether a tag names a thing, which stands out of its photos, or stuff, which lies around things.

A learner cannot say: where every cow stands on grass, it may score the grass highest. But the
salient cells alone predict a thing at least as well as the others do, and stuff far worse.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit

from bagwise.bags import Array, Bags
from bagwise.solvers.blocks import side_by_side
from bagwise.solvers.kernels import rbf
from bagwise.solvers.ridge import ridge_left_out
from bagwise.solvers.whitening import whitener

_LANDMARKS, _CELL_STEP, _CELLS_AT_ONCE = 512, 3, 4096
_SHARPNESS = 3  # the kernel is exp(-3) at the mean squared distance between cells
_STEEPNESS = 4  # of the step between salient cells and the others
_PENALTY = 0.3
_SHRINKAGE = 0.03  # of the two sides' weights, or of two good sides the better would take all
_PRIOR_WEIGHT = 0.05  # added to that of each side, so that a tag that neither predicts is a thing
_THING, _STUFF = 0.47, 0.32  # the salient side's shares between which a tag is partly both


def stuffness(
    inputs: Sequence[Array], salience: Sequence[Array], presence: Array, rng: np.random.Generator
) -> Array:
    """(n_tags,) from 0 for a thing to 1 for stuff.

    Args:
        inputs, salience: (n_cells, n_inputs) and (n_cells,) for each photo; salient is above 0.
        presence: (n_photos, n_tags) probabilities.
        rng: draws the kernel's landmarks.
    """
    tags = presence - presence.mean(axis=0)
    sides = _embeddings(inputs, salience, rng)
    left_out = np.stack([ridge_left_out(side, tags, _PENALTY)[1] for side in sides])
    shares = np.array([*map(_salient_share, left_out.T, tags.T, strict=True)])
    return ((_THING - shares) / (_THING - _STUFF)).clip(0, 1).astype(np.float32)


def _salient_share(predictions: Array, tag: Array) -> float:
    """Of the weight, in a non-negative regression of a tag on the two sides' predictions (n, 2)."""
    ridge = np.sqrt(_SHRINKAGE * tag @ tag) * np.eye(2)
    weights = _PRIOR_WEIGHT + nnls(np.vstack([predictions, ridge]), np.append(tag, [0, 0]))[0]
    return float(weights[0] / weights.sum())


def _embeddings(
    inputs: Sequence[Array], salience: Sequence[Array], rng: np.random.Generator
) -> Array:
    """(2, n_photos, n_landmarks) kernel means of each photo's salient cells, and of its others."""
    kept = [each[::_CELL_STEP] for each in inputs]
    points = np.concatenate(kept)
    is_salient = expit(_STEEPNESS * np.concatenate([each[::_CELL_STEP] for each in salience]))
    sides = np.column_stack([is_salient, 1 - is_salient])
    landmarks = points[rng.permutation(len(points))[:_LANDMARKS]]
    gamma = _SHARPNESS / (2 * landmarks.var(axis=0).sum() or 1)

    def sums(run: Bags) -> list[Array]:
        kernels = run.split(rbf(points[run.instances], landmarks, gamma, np.float32))
        weights = run.split(sides[run.instances])
        return [own.T @ kernel for own, kernel in zip(weights, kernels, strict=True)]

    photos = Bags.from_sizes(np.arange(len(points)), [*map(len, kept)])
    of_runs = side_by_side(sums, [run for _, run in photos.runs(_CELLS_AT_ONCE)])
    means = np.concatenate([*of_runs]).swapaxes(0, 1) @ whitener(rbf(landmarks, landmarks, gamma))
    means /= np.linalg.norm(means, axis=2, keepdims=True).clip(1e-30)
    return means - means.mean(axis=1, keepdims=True)
