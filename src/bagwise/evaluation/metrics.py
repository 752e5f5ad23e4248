"""The figures that studies report. Each gives NaN where it is not defined."""

import numpy as np
from scipy.stats import rankdata

from bagwise.bags import Array, Bags


def auc(labels: Array, scores: Array) -> Array:
    """Area under the ROC curve of each column; ties count half, and NaN labels are left out."""
    ranks = rankdata(np.where(np.isnan(labels), np.inf, scores), axis=0)
    positives, negatives = (labels == 1).sum(axis=0), (labels == 0).sum(axis=0)
    wins = np.where(labels == 1, ranks, 0).sum(axis=0) - positives * (positives + 1) / 2
    return _ratio(wins, positives * negatives)


def balanced_accuracy(labels: Array, predicted: Array) -> Array:
    """Each column's expected accuracy on as many positives as negatives."""
    hits = _ratio(((labels == 1) & predicted).sum(axis=0), (labels == 1).sum(axis=0))
    rejections = _ratio(((labels == 0) & ~predicted).sum(axis=0), (labels == 0).sum(axis=0))
    return (hits + rejections) / 2


def within_bag_auc(bags: Bags, labels: Array, scores: Array) -> float:
    """For one tag, the mean AUC among the instances of each bag that holds both kinds."""
    positives, negatives = bags.sum((labels == 1) * 1), bags.sum((labels == 0) * 1)
    mixed = positives * negatives > 0
    if not mixed.any():
        return np.nan
    known = ~np.isnan(labels)
    bag_of, is_positive = bags.bag_of[known], labels[known] == 1
    # Ranking by (bag, score) ranks every bag at once; earlier bags' instances are then taken off.
    ranks = rankdata(bag_of * len(labels) + rankdata(scores[known], method="dense"))
    ranks -= np.searchsorted(bag_of, bag_of)
    wins = np.bincount(bag_of, ranks * is_positive, len(bags)) - positives * (positives + 1) / 2
    return float(np.mean(wins[mixed] / (positives * negatives)[mixed]))


def instance_accuracy(bags: Bags, bag_labels: Array, labels: Array, scores: Array) -> float:
    """Share of labelled instances whose best tag, among their bag's, is the true one."""
    best = np.where(bag_labels[bags.bag_of] == 1, scores, -np.inf).argmax(axis=1)
    is_right = labels[np.arange(len(best)), best] == 1
    return float(_ratio(is_right.sum(), (labels == 1).any(axis=1).sum()))


def pixel_accuracy(pixels: Array, scores: Array) -> float:
    """Share of non-void pixels whose region's best tag is the true one."""
    return float(_ratio(pixels[np.arange(len(pixels)), scores.argmax(axis=1)].sum(), pixels.sum()))


def reliability(labels: Array, probabilities: Array, bins: int = 10) -> Array:
    """(bins, 3): in each equal band of probability, the count, their sum and the positives."""
    known = ~np.isnan(labels)
    stated, truth = probabilities[known], labels[known]
    band = np.minimum((stated * bins).astype(int), bins - 1)
    return np.column_stack([np.bincount(band, each, bins) for each in (None, stated, truth)])


def calibration_error(bands: Array) -> float:
    """Expected calibration error of a `reliability` table."""
    return float(_ratio(np.abs(bands[:, 1] - bands[:, 2]).sum(), bands[:, 0].sum()))


def chance_calibration_error(bands: Array) -> float:
    """About what `calibration_error` true probabilities would show, on so few labels."""
    counts, stated, _ = bands.T
    variances = stated * (1 - stated / np.maximum(counts, 1))
    return float(_ratio(np.sqrt(2 / np.pi * variances).sum(), counts.sum()))


def _ratio(numerator: Array, denominator: Array) -> Array:
    return numerator / np.where(denominator > 0, denominator, np.nan)
