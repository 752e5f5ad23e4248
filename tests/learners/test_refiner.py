from functools import cache

import numpy as np
import pytest
from planted import planted_bags
from scipy.special import expit, logit
from sklearn.linear_model import Ridge

from bagwise import Bags, Level, Refiner
from bagwise.evaluation.metrics import auc, balanced_accuracy, calibration_error, reliability
from bagwise.learners import make_learner
from bagwise.learners._refiner import witnesses
from bagwise.learners._refiner.claims import learn_claims, shared_out
from bagwise.learners._refiner.lessons import Lessons, find_families, kinship, surprises
from bagwise.learners._refiner.ridge import learn_ridge
from bagwise.solvers.blocks import shared_among

BAGS, LABELS, TRUTH = planted_bags(120)
NEW_BAGS, NEW_LABELS, NEW_TRUTH = planted_bags(120, seed=1)


@cache
def fitted():
    return Refiner().fit(BAGS, LABELS)


def shifted_bags(sizes, n_features, shift, seed):
    """Unit noise, in which one instance of every other bag is shifted along the first feature."""
    rng = np.random.default_rng(seed)
    bags = Bags.from_sizes(rng.normal(size=(sum(sizes), n_features)), sizes)
    truth = np.zeros(bags.n_instances)
    truth[bags.offsets[:-1:2]] = 1
    bags.instances[:, 0] += shift * truth
    return bags, bags.max(truth), truth


def instance_auc(model, bags, truth):
    return auc(truth, np.concatenate(model.instance_scores(bags))).mean()


def test_units_offsets_and_constant_columns_change_nothing():
    def unscaled(bags):
        instances = (bags.instances + 1000) * np.geomspace(3e-4, 3e3, 6)
        return bags.with_instances(np.column_stack([instances, np.full(len(instances), 7.0)]))

    chances = Refiner().fit(unscaled(BAGS), LABELS).predict_proba(unscaled(NEW_BAGS))
    assert np.abs(chances - fitted().predict_proba(NEW_BAGS)).mean() < 0.005


def test_a_fit_repeats_exactly_and_ignores_the_order_of_its_input():
    expected, rng = fitted().predict_proba(NEW_BAGS), np.random.default_rng(0)
    assert np.array_equal(Refiner().fit(BAGS, LABELS).predict_proba(NEW_BAGS), expected)
    order = rng.permutation(len(BAGS))
    shuffled = Refiner().fit([rng.permutation(BAGS[i]) for i in order], LABELS[order, ::-1])
    assert shuffled.predict_proba(NEW_BAGS)[:, ::-1] == pytest.approx(expected, abs=0.01)


def test_bag_probabilities_are_calibrated():
    train = shifted_bags([2, 2, 6, 6] * 400, 4, 2, seed=0)
    bags, labels, _ = shifted_bags([2, 2, 6, 6] * 4000, 4, 2, seed=1)  # few bags would add noise
    chances = Refiner(n_landmarks=128).fit(*train[:2]).predict_proba(bags)[:, 1]
    assert calibration_error(reliability(labels, chances)) < 0.03


def test_held_out_figures_find_nothing_in_noise():
    bags, labels, _ = shifted_bags([4] * 200, 200, 0, seed=0)
    model = Refiner().fit(bags, labels)
    assert auc(labels[model.held_out_rows_], model.held_out_[:, 0]) < 0.6


def test_groups_keep_twins_out_of_each_others_folds():
    bags, labels, _ = shifted_bags([3] * 60, 20, 0, seed=0)
    twice, labels = bags[np.tile(np.arange(60), 2)], np.tile(labels, 2)
    twice.instances[:] += np.random.default_rng(0).normal(scale=0.01, size=(360, 20))
    leaky, apart = (Refiner().fit(twice, labels, groups=g) for g in (None, np.arange(120) % 60))
    aucs = [auc(labels[m.held_out_rows_], m.held_out_[:, 0]) for m in (leaky, apart)]
    assert aucs[0] > 0.85
    assert aucs[1] < 0.68


def test_one_relevant_feature_is_found_among_many():
    train, (bags, _, truth) = (shifted_bags([5] * 120, 100, 3.5, seed) for seed in (0, 1))
    weighed, plain = (Refiner(relevance=on).fit(*train[:2]) for on in (True, False))
    assert instance_auc(weighed, bags, truth) > max(0.97, instance_auc(plain, bags, truth) + 0.01)


def test_one_witness_is_found_in_a_huge_bag():
    train, (bags, labels, truth) = (shifted_bags([400] * 40, 5, 7, seed) for seed in (0, 1))
    model = Refiner(n_landmarks=128).fit(*train[:2])
    refined = np.concatenate(model.instance_scores(bags, labels))
    assert refined[truth == 1].min() > 0.5
    assert refined[truth == 0].mean() < 0.001


def test_a_long_bag_does_not_dilute_its_instances():
    bag = NEW_BAGS[0]
    long, longer = fitted().instance_scores([np.tile(bag, (n, 1)) for n in (3, 300)])
    assert (longer[: len(bag)] >= long[: len(bag)] - 1e-4).all()


def test_an_instance_is_never_likelier_than_its_bag_and_alone_is_its_bag():
    best = NEW_BAGS.max(np.vstack(fitted().instance_scores(NEW_BAGS)))
    assert (best <= fitted().predict_proba(NEW_BAGS) + 1e-9).all()
    alone = Bags.singletons(NEW_BAGS.instances)
    chances = np.vstack(fitted().instance_scores(alone))
    assert chances == pytest.approx(fitted().predict_proba(alone))
    assert balanced_accuracy(NEW_TRUTH, chances > fitted().prevalence_).min() > 0.9


def test_a_present_tag_has_a_likely_instance_and_an_unknown_one_changes_nothing():
    told = np.tile([1, 0, np.nan], (len(NEW_BAGS), 1))
    refined = np.vstack(fitted().instance_scores(NEW_BAGS, told))
    assert NEW_BAGS.max(refined[:, 0]).min() >= 0.5
    assert not refined[:, 1].any()
    assert refined[:, 2] == pytest.approx(np.vstack(fitted().instance_scores(NEW_BAGS))[:, 2])


def test_tags_compete_only_where_they_have_different_witnesses():
    assert fitted().n_witnesses_ == 2
    same = Refiner().fit(BAGS, LABELS[:, [0, 0, 0]])
    assert same.n_witnesses_ == 1
    assert np.vstack(same.instance_scores(NEW_BAGS))[NEW_TRUTH[:, 0] == 1].mean() > 0.9


def test_a_few_marked_instances_part_two_tags_that_always_come_together():
    both = LABELS[:, 0] == LABELS[:, 1]
    bags, labels, truth = BAGS[both], LABELS[both, :2], TRUTH[BAGS.rows(both), :2]
    marked = np.flatnonzero(truth.any(axis=1))[:8]
    model = Refiner().fit(bags, labels, levels=[Level(list(marked[:, None]), truth[marked])])
    scores, witness = np.vstack(model.instance_scores(NEW_BAGS)), NEW_TRUTH[:, :2].any(axis=1)
    assert np.mean(scores[witness].argmax(axis=1) == NEW_TRUTH[witness].argmax(axis=1)) > 0.95


def test_a_tag_that_fills_its_bags_wins_back_instances_from_its_companion():
    odds = np.tile([[2.0, -3], [0.0, -0.5], [-0.5, 0.0], [0.1, -0.1]], (20, 1))
    both = np.ones(odds.shape, bool)
    claims = learn_claims(odds - 1, both)
    assert claims[1] > claims[0]
    assert shared_out(odds - 1, claims, both)[:4].argmax(axis=1).tolist() == [0, 1, 1, 1]


def test_sharing_out_with_equal_claims_is_the_softmaxs_posterior():
    weights = np.random.default_rng(0).lognormal(size=(50, 4))  # the last is that of no tag
    odds = logit(weights[:, :3] / weights.sum(axis=1, keepdims=True))
    posterior = expit(shared_out(odds, np.ones(3), np.array([True, False, True])))
    left = weights * [1, 0, 1, 1]
    assert posterior == pytest.approx(left[:, :3] / left.sum(axis=1, keepdims=True))


def test_neither_bag_size_nor_a_few_bags_make_tags_kin():
    def strongest(labels, sizes):
        return kinship(Lessons(labels * 1.0, np.arange(len(labels))), sizes)[0].max()

    rng, sizes = np.random.default_rng(0), np.tile([1, 30], 500)
    by_size = rng.random((1000, 6)) < 1 - 0.95 ** sizes[:, None]
    assert strongest(by_size, sizes) < 1.3 < 4 < strongest(by_size, np.ones(1000))
    assert strongest(rng.random((8, 6)) < 0.5, np.ones(8)) < 2


def test_threads_change_no_bit_of_a_fit():
    bags, labels, _ = planted_bags(700)
    scores = []
    for workers in (1, 3):
        with shared_among(workers):
            scores.append(Refiner(n_landmarks=64).fit(bags, labels).decision_function(bags))
    assert np.array_equal(*scores)


def test_ample_evidence_chooses_the_penalty_on_one_fold_and_still_holds_all_out(monkeypatch):
    monkeypatch.setattr(witnesses, "_AMPLE_EVIDENCE", 0)
    model = Refiner(context=False, competition=False).fit(BAGS, LABELS)
    assert auc(LABELS[model.held_out_rows_], model.held_out_).min() > 0.97


def test_touching_instances_inform_each_other():
    pair = BAGS.instances[[TRUTH[:, 0].argmax(), TRUTH.any(axis=1).argmin()]]
    apart, touching = (Bags.from_sizes(pair, [2], each) for each in (None, np.array([[0, 1]])))
    assert fitted().instance_scores(touching)[0][1, 0] > fitted().instance_scores(apart)[0][1, 0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("groups", [None, [0, 0], [0, 1]])
def test_two_bags_are_enough(groups):
    bags = [np.ones((2, 3)), np.zeros((1, 3))]
    assert Refiner().fit(bags, [1, 0], groups=groups).predict(bags).tolist() == [1, 0]


@pytest.mark.parametrize("variant", Refiner.variants)
def test_each_ablation_changes_the_model_and_still_learns(variant):
    model = make_learner(f"refiner-{variant}").fit(BAGS, LABELS)
    assert instance_auc(model, NEW_BAGS, NEW_TRUTH) > 0.95
    assert not np.allclose(model.decision_function(BAGS), fitted().decision_function(BAGS))


def test_wholes_that_share_a_bag_or_a_group_are_one_family():
    bags = Bags.singletons(np.zeros((6, 1)))
    rows = Bags.from_sizes(np.array([0, 1, 2, 3, 4, 5, 0, 1]), [1] * 6 + [2])
    families = find_families(rows, bags, np.array(list("abbcde")))
    assert families.tolist() == [0, 0, 0, 1, 2, 3, 0]


@pytest.mark.parametrize("n_families", [40, 2], ids=["small folds", "folds past the anchors"])
def test_the_ridges_held_out_opinions_equal_those_of_refits(n_families):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(40, 3)).astype(np.float32)
    lessons = Lessons((points[:, :1] > rng.normal(size=(40, 1))) * 1.0, np.arange(40) % n_families)
    ridge, opinions = learn_ridge(points, lessons, (np.ones(1), np.eye(1)), n_anchors=10)
    features, targets = ridge._near(points) @ ridge.axes, surprises(lessons.labels, lessons.rates)
    for held in lessons.folds(12):
        refit = Ridge(ridge.penalties[0]).fit(features[~held], targets[~held, 0])
        expected = refit.predict(features[held])[:, None] - targets[~held].mean()
        assert opinions[held] == pytest.approx(ridge._as_opinions(expected), abs=0.01)
