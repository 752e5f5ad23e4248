"""Fitting the model, and measuring on held-out bags how far each of its tags can be trusted."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any

import numpy as np
from scipy.special import expit

from bagwise.bags import Array
from bagwise.collection.model import Model
from bagwise.collection.training import Training
from bagwise.collection.verdicts import TagTrust
from bagwise.datasets.corpus import Corpus
from bagwise.evaluation.bag_protocol import BagProtocol, draw_splits
from bagwise.evaluation.metrics import auc
from bagwise.learners.base import BagLearner
from bagwise.parallel import parallel_map

TRUST_FOLDS = 3
_SAMPLED_INSTANCES = 20_000  # about the most that are cross-validated
_SAMPLED_BAGS = 30  # of each class of each tag


@dataclass(frozen=True, eq=False)
class Fitted:
    """`held_out` has (n_files, n_tags) probabilities; NaN for a file that was never held out."""

    model: Model
    held_out: Array


def fit_with_trust(
    learner: BagLearner, training: Training, n_files: int, *, workers: int
) -> Fitted:
    """The folds are fitted beside the model, each on one thread, so `workers` changes nothing."""
    chosen, step = _sample(training)
    corpus = training.corpus(chosen, step)
    folds = min(TRUST_FOLDS, len(set(corpus.groups)))
    splits: Iterable[Array] = draw_splits(corpus, BagProtocol(folds=folds), "") if folds > 1 else []
    more = {"levels": training.levels, "groups": training.groups}
    fits: list[Callable[[], Any]] = [
        partial(Model.fit, learner, training.bags, training.labels, **more),
        *(partial(_score_held_out, learner, corpus, is_test) for is_test in splits),
    ]
    model, *of_folds = parallel_map(call, fits, workers=workers, label="Learning", prefer="threads")

    scores = np.full(corpus.labels.shape, np.nan)
    wins, pairs = np.zeros((2, len(training.tags)))
    for is_test, fold in zip(splits, of_folds, strict=True):
        scores[is_test] = fold
        labels = np.where(np.isnan(fold), np.nan, corpus.labels[is_test])
        compared = (labels == 1).sum(axis=0) * (labels == 0).sum(axis=0)
        wins += np.nan_to_num(auc(labels, fold)) * compared
        pairs += compared
    counts = [(training.evidence.labels == side).sum(axis=0) for side in (1, 0)]
    aucs = wins / np.where(pairs > 0, pairs, np.nan)
    trust = list(map(TagTrust.checked, training.granularities, *counts, aucs))

    held_out = np.full((n_files, len(training.tags)), np.nan, np.float32)
    is_file = training.is_one_bag(chosen, step)
    held_out[training.files[training.first_bags(chosen)[is_file]]] = expit(scores[is_file])
    return Fitted(replace(model, tags=training.tags, trust=trust), held_out)


def _score_held_out(learner: BagLearner, corpus: Corpus, is_test: Array) -> Array:
    """NaN for a tag that the other folds could not teach."""
    labels = corpus.labels[~is_test]
    is_learnable = (labels == 1).any(axis=0) & (labels == 0).any(axis=0)
    scores = np.full((is_test.sum(), len(is_learnable)), np.nan)
    if is_learnable.any():
        bags, groups = corpus.bags[~is_test], corpus.groups[~is_test]
        model = Model.fit(learner, bags, labels[:, is_learnable], groups=groups)
        scores[:, is_learnable] = model.decision_function(corpus.bags[is_test])
    return scores


def _sample(training: Training) -> tuple[Array, int]:
    """All the evidence; or, where that is large, a random part that leaves no tag short.

    If that is still large, as with whole artists for bags, the step at which to thin them too.
    """
    labels = training.evidence.labels
    order = np.random.default_rng(0).permutation(len(labels))
    sizes = np.array([len(rows) for rows in training.evidence.members])
    is_kept = np.cumsum(sizes[order]) <= _SAMPLED_INSTANCES
    for side in (1, 0):
        has = labels[order] == side
        is_kept |= (has & (has.cumsum(axis=0) <= _SAMPLED_BAGS)).any(axis=1)
    return np.sort(order[is_kept]), 1 + sizes[order[is_kept]].sum() // (3 * _SAMPLED_INSTANCES)
