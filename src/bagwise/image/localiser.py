"""Masks from photos' tags: self-training on superpixels, from the learner's scores of regions.

The classes are the tags and, last, a background that may be in any photo. `docs/masks.md` has the
equations, and the evidence for the constants.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit
from threadpoolctl import threadpool_limits

from bagwise.bags import Array
from bagwise.image.cells import BORDER, DEPTH, cell_features, projected_cells, random_walk
from bagwise.image.network import Network
from bagwise.image.relations import find_relations
from bagwise.image.sampling import Examples, photo_weights, sample_cells, sample_photos
from bagwise.image.stuff import stuffness
from bagwise.media.localiser import (
    LEAST_DOUBTED,
    SECONDS_AN_INSTANCE,
    Doubted,
    Localiser,
    Located,
    ScoredFile,
)
from bagwise.parallel import run_jobs
from bagwise.solvers.blocks import shared_among


class _Weights(NamedTuple):
    """The terms of a class's evidence.

    Attributes:
        excess: how much of a tag's score by chance is subtracted.
        lift: the power of a tag's share of the photos, by which its scores are divided.
        peak: the same for its best score in the photo.
        prior: the power of the learner's probabilities.
        background: the background's counterpart of those probabilities.
        backdrop: how much more that is, and that of stuff, for cells that are not salient.
    """

    excess: float
    lift: float
    peak: float
    prior: float
    background: float
    backdrop: float


# A pretrained token already reflects the whole photo, so the photo's tags add little to it.
_LOCAL = _Weights(excess=0.8, lift=0.9, peak=0.25, prior=1, background=0.1, backdrop=1.9)
_CONTEXTUAL = _Weights(excess=1, lift=0.3, peak=1, prior=0.75, background=0.2, backdrop=0.8)

_FOR_UNTAGGED = 1.2  # how `background` and `backdrop` grow with the share of untagged photos
_SALIENCE = 0.7, -0.4  # the weights of depth and of likeness to the border
_SALIENCE_RANGE = -2, 1
_OUTLYING = 8  # deviations of the layout, which may have hardly varied in training

_ROUNDS, _FOLDS = 4, 3
_COMPONENTS, _SURVEYED_PHOTOS = 64, 200
_CONTEXT_STEPS, _PRIOR_STEPS = 4, 2
_FEATURE_SCALE, _CONTEXT_SCALE, _LAYOUT_SCALE = 0.7, 1.25, 2
_LEAST_PRESENCE, _MOST_UNLIKELY = 0.01, 32  # bound the tags that a photo has columns for
_FLOOR = 0.01  # neither the learner nor the networks can rule a class out alone
_LEAST_KEPT = 0.25  # of a score, after that subtraction
_SHARPNESS = 2
_TEMPERATURE = 1.5
_LEAST_PEAK = 2  # the odds of a present tag's best cell
_MOST_SIZE, _MOST_SHRINKING = 2.5, 6  # multiples of a tag's usual size, and of its odds
_GAP_POWER = 2.5  # of the probability of a tag that the sheet left out, in its evidence
_POINT_SUPPORT = 20  # multiplies the odds in the region around a confirmed point
_MARK_WEIGHT = 25  # in cells: about a region's worth
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class _Photo:
    """What is used of one photo. Only the tags that it may have get a column.

    Attributes:
        inputs: (n_cells, n_inputs) for the networks.
        walk: (n_cells, n_cells) one step of smoothing.
        tags, presence: (n,) those tags, and the probability of each in the photo.
        scores: (n_cells, n) the learner's probabilities, given each tag.
        salience: (n_cells,) how each stands out, in about standard deviations over all photos.
        support: (n_cells, n) what marks multiply the odds by, from 0 to infinity.
        weights: (n_cells,) in training.
    """

    inputs: Array
    walk: csr_array
    tags: Array
    presence: Array
    scores: Array
    salience: Array
    support: Array
    weights: Array

    @property
    def classes(self) -> Array:
        return np.append(self.tags, -1)


class MaskLocaliser(Localiser):
    """Places tags on the superpixels of photos that were described with the setting `cells`.

    Args:
        pretrained: whether the features are a pretrained model's tokens.
        random_state: seeds the samples and the networks.

    Attributes:
        is_class_: (n_tags,) whether a tag competes for cells. Unions and constant tags do not.
        unions_, groups_: the tags' `Relations`.
        prevalence_: (n_tags + 1,) each class's share of the sampled photos.
        mean_, axes_: (n_features,) and (n_features, n_components) for the principal components.
        layout_: (2, 7) the mean and deviation of `cell_layout`.
        networks_: the parts of a `Network` for each fold.
        offsets_: (n_tags + 1,) added to their log-odds.
        stuffness_: (n_tags + 1,) from 0 for a thing to 1 for stuff, as the background is.
        untagged_: the share of the photos that have no tag.
        sizes_: (n_tags,) the median share of a photo's cells that each tag takes.
    """

    def __init__(self, pretrained: bool = False, random_state: int = 0) -> None:
        self.pretrained = pretrained
        self.random_state = random_state

    def fit(self, files: Sequence[ScoredFile], *, workers: int = 1) -> Self:
        """Learn from at most `MOST_PHOTOS` of the files."""
        rng = np.random.default_rng(self.random_state)
        presence = np.array([file.presence for file in files])
        self.is_class_ = np.ptp([file.bag for file in files], axis=0) > 0
        self.unions_, self.groups_ = find_relations((presence >= 0.5) & self.is_class_)
        self.is_class_[self.unions_[:, 0]] = False

        self.untagged_ = float(np.mean(presence.max(axis=1) < 0.5))
        chosen = sample_photos(presence, np.array([bool(file.marks) for file in files]), rng)
        files, presence = [files[at] for at in chosen], presence[chosen]
        self.prevalence_ = np.append(presence.mean(axis=0), 1).clip(_TINY).astype(np.float32)
        with threadpool_limits(1):
            self._fit_inputs(files[:_SURVEYED_PHOTOS])
        jobs = (partial(self._photo, file) for file in files)
        seconds = SECONDS_AN_INSTANCE * sum(len(file.instances) for file in files)
        photos = [*run_jobs(jobs, len(files), workers=workers, label="Reading", seconds=seconds)]
        width = self.axes_.shape[1]
        contexts = [photo.inputs[:, width : 2 * width] for photo in photos]
        with shared_among(workers):
            of_tags = stuffness(contexts, [photo.salience for photo in photos], presence, rng)
            self.stuffness_ = np.append(of_tags, np.float32(1))
            self._self_train(photos, photo_weights(presence), rng, workers)
        return self

    def locate(self, file: ScoredFile) -> Located:
        """The probabilities (n_cells, n_tags) of a file's cells, and the file's own, unchanged."""
        photo = self._photo(file)
        evidence = self._evidence(photo, [Network(*parts) for parts in self.networks_])
        cells = np.zeros((len(evidence), len(file.presence)), np.float32)
        is_gap = np.broadcast_to(file.gaps, file.presence.shape)[photo.tags]
        odds = _shrunk(_odds(photo, evidence, is_gap), self.sizes_[photo.tags])
        cells[:, photo.tags] = _probabilities(photo, odds ** (1 / _TEMPERATURE), is_gap)
        unions = np.unique(self.unions_[:, 0])
        if len(unions := unions[file.presence[unions] >= _LEAST_PRESENCE]):
            cells[:, unions] = self._of_unions(file, cells, unions)
        return Located(cells, file.bag)

    def doubts(self, file: ScoredFile, cells: Array) -> list[Doubted]:
        tags = np.flatnonzero(cells.max(axis=0) >= LEAST_DOUBTED)
        is_within = file.arrays["cell_regions"] == np.arange(len(file.instances))[:, None]
        errors = is_within @ np.minimum(cells[:, tags], 1 - cells[:, tags])
        return [
            *map(
                Doubted,
                tags.tolist(),
                errors.max(0).tolist(),
                errors.argmax(0).tolist(),
                strict=True,
            )
        ]

    def _of_unions(self, file: ScoredFile, cells: Array, unions: Array) -> Array:
        """Their members' sums; or the learner's best regions, for one whose members have none."""
        regions, (wholes, members) = file.arrays["cell_regions"], self.unions_.T
        sums = np.column_stack([cells[:, members[wholes == tag]].sum(axis=1) for tag in unions])
        scores = _given_present(file)[:, unions][regions]
        chances = np.where(sums.max(axis=0) >= 0.5, sums, scores / (scores.max(axis=0) + _TINY))
        support = _marked(file, regions)[0][:, unions]
        chances = np.where(support == np.inf, 1, chances * (support > 0))
        return np.minimum(chances, file.presence[unions])

    @property
    def _weights(self) -> _Weights:
        return _CONTEXTUAL if self.pretrained else _LOCAL

    def _fit_inputs(self, files: Sequence[ScoredFile]) -> None:
        """Principal components, half whitened: each is divided by the root of its deviation."""
        features = np.concatenate([cell_features(file.arrays)[::4] for file in files])
        self.mean_ = features.mean(axis=0)
        features -= self.mean_
        variances, axes = np.linalg.eigh((features.T @ features).astype(float) / len(features))
        deviations = np.sqrt(variances[-_COMPONENTS:].clip(_TINY))
        scales = _FEATURE_SCALE / np.sqrt(deviations * deviations.mean())
        self.axes_ = (axes[:, -_COMPONENTS:] * scales).astype(np.float32)
        layout = np.concatenate([file.arrays["cell_layout"] for file in files])
        self.layout_ = np.array([layout.mean(axis=0), layout.std(axis=0) + _TINY])

    def _self_train(
        self, photos: Sequence[_Photo], weights: Array, rng: np.random.Generator, workers: int
    ) -> None:
        """Each round's targets for a photo come from the network that was not trained on it."""
        n_inputs, n_classes = photos[0].inputs.shape[1], len(self.prevalence_)
        networks = [Network.random(n_inputs, n_classes, rng) for _ in range(_FOLDS)]

        def odds(is_first: bool, at: int) -> Array:
            photo, own = photos[at], [networks[at % _FOLDS]]
            evidence = self._prior(photo) ** _SHARPNESS if is_first else self._evidence(photo, own)
            return _odds(photo, evidence + _TINY**2)

        def examples(photo: _Photo, odds: Array, weight: float) -> Examples:
            tags = _probabilities(photo, _shrunk(odds, self.sizes_[photo.tags]))
            targets = np.column_stack([tags, np.maximum(1 - tags.sum(axis=1), 0)])
            return Examples(photo.inputs, photo.classes, targets, weight * photo.weights)

        for done in range(_ROUNDS):
            found = [odds(not done, at) for at in range(len(photos))]  # too brief for threads
            self.sizes_ = _usual_sizes(photos, found, n_classes - 1)
            labelled = list(map(examples, photos, found, weights, strict=True))
            rows, seeds = sample_cells(labelled, n_classes, rng), rng.spawn(_FOLDS)
            jobs = [
                partial(
                    network.trained, rows.inputs, rows.targets, _outside(fold, rows.photos), seed
                )
                for fold, (network, seed) in enumerate(zip(networks, seeds, strict=True))
            ]
            networks = [*run_jobs(jobs, _FOLDS, workers=workers, label="Learning masks")]
            self.offsets_ = rows.offsets
        self.networks_ = [list(network) for network in networks]

    def _photo(self, file: ScoredFile) -> _Photo:
        own = projected_cells(file.arrays, self.mean_, self.axes_)
        walk, regions = random_walk(file.arrays, len(own)), file.arrays["cell_regions"]
        context = _CONTEXT_SCALE * _smoothed(own, walk, _CONTEXT_STEPS)
        layout = (file.arrays["cell_layout"] - self.layout_[0]) / self.layout_[1]
        layout = layout.clip(-_OUTLYING, _OUTLYING)
        inputs = np.hstack([own, context, _LAYOUT_SCALE * layout], dtype=np.float32)

        least = np.clip(np.sort(file.presence)[-_MOST_UNLIKELY:][0], _LEAST_PRESENCE, 0.5)
        tags = np.flatnonzero((file.presence >= least) & self.is_class_)
        # The learner has too few photos to share out a group's regions, so each tag gets them all.
        is_grouped = self.groups_[:, None] == self.groups_[tags]
        scores = np.minimum(_given_present(file) @ is_grouped, 1)[regions]
        scores = _smoothed(scores, walk, _PRIOR_STEPS).astype(np.float32)
        salience = walk @ (layout[:, [DEPTH, BORDER]] @ _SALIENCE).astype(np.float32)
        support, weights = _marked(file, regions)
        presence = file.presence[tags].astype(np.float32)
        return _Photo(inputs, walk, tags, presence, scores, salience, support[:, tags], weights)

    def _prior(self, photo: _Photo) -> Array:
        """(n_cells, n + 1) the learner's probabilities, and the background's counterpart."""
        # A sheet that names few things leaves their surroundings unnamed, such as a cow's grass.
        sparsity, weights = 1 + _FOR_UNTAGGED * self.untagged_, self._weights
        slopes = -sparsity * weights.backdrop * self.stuffness_[photo.classes]
        prior = np.exp(np.outer(photo.salience.clip(*_SALIENCE_RANGE), slopes))
        prior[:, :-1] *= photo.scores
        prior[:, -1] *= sparsity * weights.background
        return prior

    def _evidence(self, photo: _Photo, networks: Sequence[Network]) -> Array:
        """(n_cells, n + 1) positive weights of the photo's classes."""
        classes, weights = photo.classes, self._weights
        log_odds = np.mean([each.log_odds(photo.inputs, classes) for each in networks], axis=0)
        chances, shares = expit(log_odds + self.offsets_[classes]), self.prevalence_[photo.tags]
        # Were a tag to take all the background of its own photos, it would score this much there.
        by_chance = chances[:, -1:] * shares / (1 + _FLOOR - shares)
        own = chances[:, :-1]
        chances[:, :-1] = np.maximum(own - weights.excess * by_chance, _LEAST_KEPT * own)
        scores = photo.walk @ np.log(chances + _FLOOR)
        scores[:, :-1] -= weights.peak * scores[:, :-1].max(axis=0)
        scores -= weights.lift * np.log(self.prevalence_[classes])
        return np.exp(_SHARPNESS * scores) * (self._prior(photo) + _FLOOR) ** weights.prior


def _outside(fold: int, photos: Array) -> Array:
    """The rows that are not from the fold's photos; all, where that leaves none."""
    rows = np.flatnonzero(photos % _FOLDS != fold)
    return rows if len(rows) else np.arange(len(photos))


def _given_present(file: ScoredFile) -> Array:
    """(n_regions, n_tags) the noisy-or posterior of the regions, for the tags that may be there."""
    alone = np.asarray(file.alone, float)
    somewhere = -np.expm1(np.log1p(-np.minimum(alone, 1 - _TINY)).sum(axis=0))
    return alone / np.maximum(somewhere, np.finfo(float).tiny) * (file.presence >= _LEAST_PRESENCE)


def _marked(file: ScoredFile, regions: Array) -> tuple[Array, Array]:
    """What the sheets multiply the odds (n_cells, n_tags) by, and the cells' weights (n_cells,)."""
    support = (file.instances > 0).astype(np.float32)[regions]  # 0 in a region that is ruled out
    weights = np.ones(len(regions))
    for cells, tag, present in file.marks:
        weights[cells] = np.maximum(weights[cells], _MARK_WEIGHT / len(cells))
        if present and len(cells) == 1:
            around = regions == regions[cells[0]]
            support[around, tag] = np.maximum(support[around, tag], _POINT_SUPPORT)
    for cells, tag, present in sorted(file.marks, key=lambda mark: -len(mark.cells)):
        support[cells, tag] = np.inf if present else 0
    return support, weights


def _odds(photo: _Photo, evidence: Array, is_gap: Array | bool = False) -> Array:
    """(n_cells, n) each tag's evidence over that of the other classes.

    A tag that the sheet left out has no least peak: it wins the cells that no given tag explains.
    """
    own = evidence[:, :-1] * (photo.support > 0)
    own *= np.where(is_gap, photo.presence**_GAP_POWER, photo.presence)
    odds = own / (own @ (1 - np.eye(len(photo.tags), dtype=np.float32)) + evidence[:, -1:])
    odds *= np.maximum(np.where(is_gap, 0, _LEAST_PEAK) / odds.max(axis=0).clip(_TINY**4), 1)
    return odds


def _usual_sizes(photos: Sequence[_Photo], odds: Sequence[Array], n_tags: int) -> Array:
    """(n_tags,) medians over the photos that likely have each tag; 1 where there is none."""
    tags = np.concatenate([np.where(photo.presence >= 0.5, photo.tags, -1) for photo in photos])
    shares = np.concatenate([(each >= 1).mean(axis=0) for each in odds])
    of_tags = (shares[tags == tag] for tag in range(n_tags))
    return np.array([np.median(each) if len(each) else 1 for each in of_tags], np.float32)


def _shrunk(odds: Array, sizes: Array) -> Array:
    """Lower the odds of a tag that takes far more cells than usual, unless they are high.

    Where a small thing is not recognised, its tag would else spread over what looks most like it.
    """
    most = np.ceil(_MOST_SIZE * sizes * len(odds)).clip(1, len(odds)).astype(int)
    ordered = np.sort(np.vstack([odds, np.zeros_like(odds[:1])]), axis=0)
    first_excess = ordered[-1 - most, np.arange(len(sizes))]
    return odds / first_excess.clip(1, _MOST_SHRINKING)


def _probabilities(photo: _Photo, odds: Array, is_gap: Array | bool = False) -> Array:
    """(n_cells, n) each at most its tag's in the photo, unless the sheet left the tag out.

    Confirming marks apply last, so they lower nothing.
    """
    odds = np.where(photo.support < np.inf, odds, 1) * photo.support
    return np.minimum(1 - 1 / (1 + odds), np.maximum(photo.presence, is_gap))


def _smoothed(values: Array, walk: csr_array, steps: int) -> Array:
    for _ in range(steps):
        values = walk @ values
    return values
