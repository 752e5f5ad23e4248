"""The image paper's rivals and the pooled forest, each against an independent computation."""

from itertools import combinations, product

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from planted import planted_bags
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist, directed_hausdorff
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from bagwise import (
    MIMLSVM,
    Bags,
    BagScaler,
    BagwiseError,
    JointMIML,
    MIKernelSVM,
    MIMatFact,
    MIMLBoost,
    PooledForest,
)
from bagwise.learners import _medoid_distances
from bagwise.readers import read_features
from bagwise.solvers import bag_pairs, kernels
from bagwise.solvers.binning import binned
from bagwise.solvers.hidden_crf import Chain, Couplings
from bagwise.solvers.medoids import k_medoids

BAGS, LABELS, _ = planted_bags(50)
HELD_OUT, HELD_OUT_LABELS, _ = planted_bags(40, seed=1)


def plain_hausdorff(a, b):
    return np.array(
        [[max(directed_hausdorff(x, y)[0], directed_hausdorff(y, x)[0]) for y in b] for x in a]
    )


def plain_sums(a, b, gamma):
    return np.array([[np.exp(-gamma * cdist(x, y, "sqeuclidean")).sum() for y in b] for x in a])


def plain_vectors(model, bags):
    medoids = Bags(model.medoid_instances_, model.medoid_offsets_)
    return plain_hausdorff(bags, medoids) / plain_hausdorff(BAGS, medoids).max(axis=0)


@given(sizes=st.lists(st.sampled_from([1, 2, 5, 70]), min_size=1, max_size=6))
def test_bag_comparisons_hold_across_tiles_and_blocks(sizes):
    a = Bags.from_sizes(np.random.default_rng(0).normal(1000, size=(sum(sizes), 3)), sizes)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bag_pairs, "_TILE", 8)
        patch.setattr(kernels, "_BLOCK", 1)
        for b in (a, a[::-1]):
            assert_allclose(bag_pairs.hausdorff(a, b), plain_hausdorff(a, b), atol=1e-6)
            assert_allclose(bag_pairs.summed_kernel(a, b, 0.3), plain_sums(a, b, 0.3), rtol=1e-5)
        rests = [np.delete(x, i, 0) if len(x) > 1 else x for x in a for i in range(len(x))]
        without = bag_pairs.hausdorff_without_each(a, a[:2])
        assert_allclose(without, plain_hausdorff(rests, a[:2]), atol=1e-6)
        assert_allclose(bag_pairs.own_summed_kernel(a, 0.3), plain_sums(a, a, 0.3).diagonal())


def test_medoids_are_the_best_for_clear_clusters_and_never_repeat():
    points = np.random.default_rng(0).normal(size=(15, 2)) + 20 * (np.arange(15) % 3)[:, None]
    distances = cdist(points, points)
    best = min(combinations(range(15), 3), key=lambda some: distances[list(some)].min(0).sum())
    assert sorted(k_medoids(distances, 3)) == list(best)
    assert len(k_medoids(np.kron(1 - np.eye(2), np.ones((3, 3))), 4)) == 2


@pytest.mark.parametrize("clustered", [5000, 20])
def test_mimlsvm_is_libsvm_on_scaled_distances(monkeypatch, clustered):
    monkeypatch.setattr(_medoid_distances, "_CLUSTERED", clustered)
    model = MIMLSVM(C=3, gamma=0.2).fit(BAGS, LABELS)
    assert len(model.medoid_offsets_) == 11
    train, test = plain_vectors(model, BAGS), plain_vectors(model, HELD_OUT)
    expected = [SVC(C=3, gamma=0.2).fit(train, y).decision_function(test) for y in LABELS.T]
    assert_allclose(model.decision_function(HELD_OUT).T, expected, atol=5e-3)


def test_mimlsvm_names_the_best_tag_where_every_bag_has_one():
    one_each = np.eye(3)[np.arange(len(BAGS)) % 3]
    model = MIMLSVM(C=0.01).fit(BAGS, one_each)
    scores = model.decision_function(HELD_OUT)
    assert scores.max() < 0
    assert_array_equal(model.predict(HELD_OUT), np.eye(3)[scores.argmax(axis=1)])


def test_mi_matfact_reaches_cvxpys_objective_along_a_path():
    labels = np.where(np.random.default_rng(0).random(LABELS.shape) < 0.1, np.nan, LABELS)
    known, signs = ~np.isnan(labels), np.nan_to_num(2 * labels - 1)
    model = MIMatFact(warm_start=True)
    for alpha in (8, 1, 0.1):
        vectors = plain_vectors(model.set_params(alpha=alpha).fit(BAGS, labels), BAGS)
        weights, biases = cp.Variable(model.coef_.shape), cp.Variable((1, 3))
        scores = vectors @ weights.T + np.ones((len(BAGS), 1)) @ biases
        objective = cp.sum(cp.pos(known - cp.multiply(signs, scores))) + alpha * cp.normNuc(weights)
        least = cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
        weights.value, biases.value = model.coef_, model.intercept_[None]
        assert objective.value == pytest.approx(least, rel=1e-3)
    with pytest.warns(ConvergenceWarning):
        MIMatFact(max_iter=3).fit(BAGS, labels)


@pytest.mark.parametrize("pair_share", [0, 0.5, 1])
def test_mi_kernel_is_the_mean_of_libsvms_machines(pair_share):
    norms, test_norms = (np.sqrt(plain_sums(b, b, 0.2).diagonal()) for b in (BAGS, HELD_OUT))
    gram = plain_sums(BAGS, BAGS, 0.2) / np.outer(norms, norms)
    test = plain_sums(HELD_OUT, BAGS, 0.2) / np.outer(test_norms, norms)

    def margins(y, rows):
        machine = SVC(C=10, kernel="precomputed").fit(gram[rows][:, rows], y[rows])
        return machine.decision_function(test[:, rows])

    y = LABELS[:, 1]
    pairs = np.mean([margins(y, y != LABELS[:, rival]) for rival in (0, 2)], axis=0)
    expected = pair_share * pairs + (1 - pair_share) * margins(y, y >= 0)
    model = MIKernelSVM(gamma=0.2, pair_share=pair_share).fit(BAGS, LABELS)
    assert_allclose(model.decision_function(HELD_OUT)[:, 1], expected, atol=5e-3)


@pytest.mark.parametrize(
    ("learner", "change"),
    [(MIMLSVM, {"gamma": 3.0}), (MIMLSVM, {"medoid_share": 0.5}), (MIKernelSVM, {"gamma": 3.0})],
)
def test_a_warm_start_keeps_nothing_stale(learner, change):
    model = learner(warm_start=True).fit(BAGS, LABELS).set_params(**change)
    for data in ((BAGS, LABELS), (HELD_OUT, HELD_OUT_LABELS)):
        cold = learner(**change).fit(*data)
        assert_array_equal(model.fit(*data).decision_function(BAGS), cold.decision_function(BAGS))


def test_mimlboost_follows_the_published_rounds():
    """Few enough values that no bin merges two, so every threshold can be tried by hand."""
    bags, signs = BAGS.with_instances(np.round(BAGS.instances * 4) / 4), 2 * LABELS - 1
    stumps = np.array(
        [
            np.where(x > cut, s, -s)
            for x in bags.instances.T
            for cut in (-9, *set(x))
            for s in (1, -1)
        ]
    )
    weights, total = np.ones(signs.shape), 0
    for _ in range(4):
        pulls = (weights * signs / bags.sizes[:, None])[bags.bag_of]
        said = stumps[(stumps @ pulls).argmax(axis=0)].T
        excess = 2 * bags.mean((said != signs[bags.bag_of]) * 1.0) - 1
        vote = minimize_scalar(lambda c, w=weights, e=excess: (w * np.exp(e * c)).sum()).x
        weights, total = weights * np.exp(excess * vote), total + vote * said
    model = MIMLBoost(n_rounds=4).fit(bags, LABELS)
    assert_allclose(model.decision_function(bags), bags.mean(total), atol=1e-5)


def test_mimlboost_keeps_a_perfect_first_round_and_ignores_bag_size():
    model = MIMLBoost().fit([[[0.0]], [[1.0], [2.0]]], [0, 1])
    assert len(model.votes_) == 1
    assert model.decision_function([[[0.0]], [[2.0]], [[2.0]] * 9]).tolist() == [-10, 10, 10]


@pytest.mark.parametrize("labels", [[np.nan, np.nan], [1, 0], [np.nan, 1]])
def test_gibbs_marginals_match_enumeration(labels):
    rng = np.random.default_rng(0)
    scores, touching = rng.normal(size=(2, 3, 3))
    terms = Couplings(touching + touching.T, rng.normal(size=2), 1.3 * (1 - np.eye(2)), 1.5)
    total, hidden, tags, touches, together = 0, np.zeros((3, 3)), 0, np.zeros((3, 3)), 0
    for h, y in product(product(range(3), repeat=3), np.array([*product((0, 1), repeat=2)])):
        if (np.abs(y - labels) > 0).any():
            continue
        chance = np.exp(
            scores[range(3), h].sum()
            + terms.touching[h[0], h[1]]
            - terms.agreement * (y != np.isin([0, 1], h)).sum()
            + y @ terms.prior
            + y[0] * y[1] * terms.together[0, 1]
        )
        total, tags, together = total + chance, tags + chance * y, together + chance * y.prod()
        hidden[range(3), h] += chance
        touches[h[0], h[1]] += chance

    chain = Chain.start(Bags.from_sizes(scores, [3], np.array([[0, 1]])), n_tags=2, seed=0)
    sampled = chain.run(scores, terms, np.array([labels], dtype=float), 100, 200_000)
    assert_allclose(sampled.hidden, hidden / total, atol=0.01)
    assert_allclose(sampled.tags[0], tags / total, atol=0.01)
    assert_allclose(sampled.touching, (touches + touches.T) / total, atol=0.02)
    assert sampled.together[0, 1] == pytest.approx(together / total, abs=0.01)


def test_joint_miml_learns_tag_pairs_and_has_no_spatial_term_without_neighbours():
    labels = np.column_stack([LABELS, LABELS[:, 0]])
    model = JointMIML().fit(BAGS, labels)
    assert model.together_[0, 3] == model.together_.max() > 1
    assert not model.touching_.any()
    pairs = BAGS.offsets[:-1, None] + [0, 1]
    assert JointMIML().fit(Bags(BAGS.instances, BAGS.offsets, pairs), labels).touching_.any()


@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=1), st.sampled_from([2, 5, 256]))
def test_bins_agree_with_their_edges(values, n_bins):
    (codes,), (edges,) = binned(np.array(values, np.float32)[:, None], n_bins)
    assert_array_equal(codes, (np.array(values)[:, None] > edges).sum(axis=1))
    assert len(set(codes)) == len(set(values)) or len(set(values)) > n_bins > codes.max()


def test_pooled_forest_votes_as_scikit_learns():
    train, test = (
        [np.concatenate([bag.min(0), bag.mean(0), bag.max(0)]) for bag in bags]
        for bags in (BAGS, HELD_OUT)
    )
    plain = RandomForestRegressor(500, max_features="sqrt", random_state=0).fit(train, LABELS)
    ours = PooledForest(2000).fit(BAGS, LABELS).predict_proba(HELD_OUT)
    assert np.abs(ours - plain.predict(test)).mean() < 0.025


def test_pooled_forest_does_not_take_unknown_for_absent():
    bags, labels, _ = planted_bags(300)
    hidden = np.where(np.random.default_rng(0).random(labels.shape) < 0.6, np.nan, labels)
    chances = PooledForest().fit(bags, hidden).predict_proba(HELD_OUT)
    assert chances[HELD_OUT_LABELS == 1].mean() > 0.75
    assert roc_auc_score(HELD_OUT_LABELS, chances) > 0.98


@pytest.mark.parametrize(
    ("learner", "n_bags", "n_features"),
    [
        (MIMLSVM, 20_001, 1),
        (MIMatFact, 20_001, 1),
        (MIKernelSVM, 20_001, 1),
        (MIMLBoost, 200_001, 1),
        (PooledForest, 100_001, 1),
        (JointMIML, 2, 5001),
    ],
)
def test_past_its_limit_a_learner_names_another(learner, n_bags, n_features):
    with pytest.raises(BagwiseError, match=f"{learner.__name__} takes at most .* Use Refiner"):
        learner().fit(Bags.singletons(np.zeros((n_bags, n_features))), np.arange(n_bags) % 2)


@pytest.mark.parametrize(
    "learner", [MIMLSVM, MIMatFact, MIKernelSVM, MIMLBoost, PooledForest, JointMIML]
)
def test_defaults_predict_both_classes_on_musk1(mirror, learner):
    musk = read_features(mirror / "musk1" / "clean1.data")
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    model = make_pipeline(BagScaler(), learner())
    assert cross_val_score(model, musk.bags, musk.labels[:, 0], cv=folds).mean() > 0.72
