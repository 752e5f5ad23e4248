"""Section 5.2 of the image paper: tune on validation bags, refit, and score held-out bags.

It needs only tags on bags. Instance labels and masks, where a set has them, score and never train.
"""

import time
import warnings

import numpy as np

from bagwise.bags import Array, Bags, has_both_classes
from bagwise.datasets.corpus import Corpus
from bagwise.errors import ConstantTagWarning
from bagwise.evaluation import metrics
from bagwise.evaluation.entry import Entry
from bagwise.evaluation.outcome import ALL_TAGS, Outcome
from bagwise.evaluation.splits import group_folds, group_share, seed_of
from bagwise.learners.base import BagLearner
from bagwise.learners.scaler import BagScaler
from bagwise.settings import Folds, Fraction, Seed, Settings


class BagProtocol(Settings):
    """How bags are split. A set's published test bags come before either kind of split.

    Attributes:
        test_share: hold this share out once, in place of `folds`.
        validation_share: tune on this share of the training bags, in place of `inner_folds`.
    """

    seed: Seed = 0
    folds: Folds = 5
    test_share: Fraction | None = None
    inner_folds: Folds = 2
    validation_share: Fraction | None = None


def draw_splits(corpus: Corpus, protocol: BagProtocol, study: str) -> Array:
    """(n_folds, n_bags): which bags each fold holds out."""
    if corpus.is_test is not None:
        return corpus.is_test[None]
    seed = seed_of(protocol.seed, study)
    return _held_out(corpus.groups, protocol.folds, protocol.test_share, seed)


def run_fold(
    corpus: Corpus, entry: Entry, protocol: BagProtocol, fold: int, is_test: Array
) -> Outcome:
    """Fit on the fold's training bags and score what the corpus has the truth for."""
    outcome = Outcome(learner=entry.name, granularity="bag", fold=fold)
    labels, groups = corpus.labels[~is_test], corpus.groups[~is_test]
    if not has_both_classes(labels).any() or not is_test.any():
        return outcome

    start = time.process_time()
    train, test = _scaled(entry, corpus.bags, is_test)
    chosen = {}
    if entry.tune:
        seed = seed_of(protocol.seed, fold)
        inner = _held_out(groups, protocol.inner_folds, protocol.validation_share, seed)
        aucs = _validation_aucs(entry, corpus.bags[~is_test], labels, groups, inner)
        outcome.chosen = chosen = entry.grid[int(np.argmax(aucs))]
        outcome.tuning = [
            {**point, "validation_auc": float(auc)}
            for point, auc in zip(entry.grid, aucs, strict=True)
        ]
    model = _fit(entry.build(**chosen), train, labels, groups)
    outcome.seconds = time.process_time() - start

    held_out = corpus.labels[is_test]
    outcome.record("bag_auc", corpus.tags, metrics.auc(held_out, model.decision_function(test)))
    if model.probabilistic:
        outcome.reliability = metrics.reliability(held_out, model.predict_proba(test)).tolist()
    if corpus.instance_labels is not None:
        truth = corpus.instance_labels[corpus.bags.rows(~is_test)]
        refined = np.vstack(model.instance_scores(train, labels))
        accuracy = metrics.instance_accuracy(train, labels, truth, refined)
        outcome.record("instance_accuracy", [ALL_TAGS], [accuracy])
    if corpus.pixels is not None:
        scores = np.vstack(model.instance_scores(test))
        accuracy = metrics.pixel_accuracy(corpus.pixels[corpus.bags.rows(is_test)], scores)
        outcome.record("pixel_accuracy", [ALL_TAGS], [accuracy])
        outcome.best_tags = scores.argmax(axis=1).tolist()
    return outcome


def _held_out(groups: Array, n_folds: int, share: float | None, seed: int) -> Array:
    if share is not None:
        return group_share(groups, share, seed)[None]
    return group_folds(groups, n_folds, seed) == np.arange(n_folds)[:, None]


def _scaled(entry: Entry, bags: Bags, is_test: Array) -> tuple[Bags, Bags]:
    """The training and the held-out bags, scaled by what the training ones hold."""
    train = bags[~is_test]
    scaler = BagScaler(entry.scaling or entry.estimator.scaling).fit(train)
    return scaler.transform(train), scaler.transform(bags[is_test])


def _validation_aucs(entry: Entry, bags: Bags, labels: Array, groups: Array, inner: Array) -> Array:
    """The mean validation AUC at each point of the grid, which is walked with warm starts."""
    totals, count = np.zeros(len(entry.grid)), 0
    for is_held in inner:
        if not all(has_both_classes(labels[side]).any() for side in (~is_held, is_held)):
            continue
        train, validation = _scaled(entry, bags, is_held)
        model = entry.build(**({"warm_start": True} if entry.takes("warm_start") else {}))
        for index, point in enumerate(entry.grid):
            _fit(model.set_params(**point), train, labels[~is_held], groups[~is_held])
            totals[index] += np.nanmean(
                metrics.auc(labels[is_held], model.decision_function(validation))
            )
        count += 1
    return totals / max(count, 1)


def _fit(model: BagLearner, bags: Bags, labels: Array, groups: Array) -> BagLearner:
    # A rare tag is often on none of a fold's bags.
    with warnings.catch_warnings(action="ignore", category=ConstantTagWarning):
        return model.fit(bags, labels, groups=groups)
