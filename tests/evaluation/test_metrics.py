import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import f
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from bagwise import Bags
from bagwise.evaluation import metrics
from bagwise.evaluation.outcome import Outcome
from bagwise.evaluation.results import per_tag_table, results_table, write_table
from bagwise.evaluation.significance import combined_f_test


def labelled(seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice([0, 1, np.nan], 60, p=[0.5, 0.4, 0.1])
    return labels, rng.integers(0, 5, 60).astype(float), ~np.isnan(labels)


@given(st.integers(0, 1000))
def test_auc_and_accuracy_match_scikit_learn(seed):
    labels, scores, known = labelled(seed)
    assert metrics.auc(labels, scores) == pytest.approx(roc_auc_score(labels[known], scores[known]))
    assert metrics.balanced_accuracy(labels, scores > 2) == pytest.approx(
        balanced_accuracy_score(labels[known], scores[known] > 2)
    )


@given(st.integers(0, 1000))
def test_within_bag_auc_averages_the_mixed_bags(seed):
    labels, scores, known = labelled(seed)
    bags = Bags.from_sizes(scores[:, None], [1, 2, 3, 4] * 6)
    expected = [
        roc_auc_score(y[is_known], s[is_known])
        for y, s, is_known in zip(*map(bags.split, (labels, scores, known)), strict=True)
        if len(set(y[is_known])) == 2
    ]
    assert metrics.within_bag_auc(bags, labels, scores) == pytest.approx(np.mean(expected))


def test_one_class_has_no_auc():
    assert np.isnan(metrics.auc(np.ones(3), np.arange(3)))


def test_instance_accuracy_chooses_among_the_bags_tags():
    bags = Bags.from_sizes(np.zeros((3, 1)), [3])
    truth = np.array([[1, 0, 0], [0, 1, 0], [np.nan] * 3])
    scores = np.array([[2, 1, 9], [2, 1, 9], [1, 2, 9]])
    assert metrics.instance_accuracy(bags, np.array([[1, 1, 0]]), truth, scores) == 0.5


def test_pixel_accuracy_weighs_regions_by_their_pixels():
    assert metrics.pixel_accuracy(np.array([[6, 2], [2, 0]]), np.eye(2)) == 0.6


def test_calibration_error_weighs_bands_by_their_bags():
    bands = metrics.reliability(np.array([0, 0, 0, 1, 1]), np.array([0.25] * 4 + [0.5]))
    assert metrics.calibration_error(bands) == pytest.approx(0.1)


@pytest.mark.parametrize("count", [90, 3000])
def test_the_error_expected_by_chance_is_that_of_true_probabilities(count):
    rng = np.random.default_rng(0)
    chances = rng.random(count)
    tables = [metrics.reliability(rng.random(count) < chances, chances) for _ in range(200)]
    observed = np.mean([metrics.calibration_error(bands) for bands in tables])
    assert metrics.chance_calibration_error(tables[0]) == pytest.approx(observed, rel=0.07)


def test_the_f_test_follows_alpaydins_formula_and_keeps_its_level():
    gaps = np.random.default_rng(0).normal(size=(5, 2, 4000))
    variances = ((gaps - gaps.mean(axis=1, keepdims=True)) ** 2).sum(axis=1)
    statistic = (gaps**2).sum(axis=(0, 1)) / (2 * variances.sum(axis=0))
    assert combined_f_test(gaps) == pytest.approx(f.sf(statistic, 10, 5))
    assert (combined_f_test(gaps) < 0.05).mean() <= 0.05
    assert (combined_f_test(gaps + 4) < 0.05).mean() > 0.9
    gaps[0, 1] = np.nan
    assert combined_f_test(gaps) == pytest.approx(combined_f_test(gaps[1:]))


def test_results_average_tags_then_folds_and_leave_the_rest_empty(tmp_path):
    values = [{"a": 1.0, "=1+1": 0.0}, {"a": 0.7}]
    outcomes = [
        Outcome(learner="x", granularity="bag", fold=fold, values={"bag_auc": tags})
        for fold, tags in enumerate(values)
    ]
    write_table(results_table(per_tag_table(outcomes), [("y", "bag", "bag_auc")]), tmp_path / "r")
    assert (tmp_path / "r").read_text().splitlines() == [
        "learner,granularity,metric,value,sd",
        "y,bag,bag_auc,,",
        "x,bag,bag_auc,0.6000,0.1414",
    ]
    write_table(per_tag_table(outcomes), tmp_path / "t")
    assert ",'=1+1," in (tmp_path / "t").read_text()
