import numpy as np
import pytest
from planted import planted_bags
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from bagwise import MILES, Bags, BagScaler, BagwiseError, MiSVM, NaiveSVM, WitnessSVM
from bagwise.evaluation.metrics import balanced_accuracy
from bagwise.evaluation.oracles import mi_svm_gap, miles_gap
from bagwise.readers.features import read_features
from bagwise.solvers.kernels import SharedGram

BAGS, LABELS, _ = planted_bags()
Y = LABELS[:, 0]
KERNEL_LEARNERS = [NaiveSVM, MiSVM, MILES, WitnessSVM]


def test_naive_is_libsvm_on_inherited_labels():
    theirs = SVC(C=2).fit(BAGS.instances, Y[BAGS.bag_of]).decision_function(BAGS.instances)
    model = NaiveSVM(C=2).fit(BAGS, Y)
    assert np.concatenate(model.instance_scores(BAGS)) == pytest.approx(theirs, abs=5e-3)
    assert model.decision_function(BAGS) == pytest.approx(BAGS.max(theirs), abs=5e-3)


def test_mi_svm_ends_where_a_loop_over_libsvm_does():
    inherited = Y[BAGS.bag_of] == 1
    previous, imputed = None, inherited
    while not np.array_equal(previous, imputed):
        margins = SVC().fit(BAGS.instances, imputed).decision_function(BAGS.instances)
        is_best = margins == BAGS.max(margins)[BAGS.bag_of]
        previous, imputed = imputed, inherited & ((margins > 0) | is_best)
    assert imputed.sum() < inherited.sum()
    assert np.array_equal(
        np.concatenate(MiSVM().fit(BAGS, Y).instance_scores(BAGS, Y)) > 0, imputed
    )


def test_both_objectives_match_cvxpy():
    assert mi_svm_gap(MiSVM(), BAGS, Y) < 1e-3
    assert miles_gap(MILES(mu=0.7), BAGS, Y) < 1e-5  # it trains on a single-precision kernel


def test_miless_rule_shares_out_the_bags_score():
    model = MILES(gamma=0.2, instance_rule="paper").fit(BAGS, Y)
    weights, bias = model.dual_coef_[:, 0], model.intercept_[0]
    for bag, total, scores in zip(
        BAGS, model.decision_function(BAGS), model.instance_scores(BAGS), strict=True
    ):
        similarities = rbf_kernel(bag, model.support_vectors_, gamma=0.2)
        nearest = similarities.argmax(axis=0)
        shares = np.bincount(nearest, weights * similarities.max(axis=0), len(bag))
        counted = np.isin(np.arange(len(bag)), nearest)
        assert shares.sum() + bias == pytest.approx(total)
        assert np.array_equal(scores > 0, counted & (shares > -bias / counted.sum()) & (total > 0))


def test_miless_default_threshold_suits_lone_instances():
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    truth = (rng.random((80, 12)) < 0.5) * y[:, None]
    instances = rng.normal(size=(80, 12, 30)) + 0.7 * truth[..., None]
    alone, labels = Bags.singletons(instances[40:].reshape(-1, 30)), truth[40:].ravel()

    def accuracy(model):
        scores = np.concatenate(model.fit(instances[:40], y[:40]).instance_scores(alone))
        return balanced_accuracy(labels, scores > 0)

    assert accuracy(MILES()) > max(0.8, accuracy(MILES(instance_rule="paper")) + 0.1)


@pytest.mark.parametrize("learner", KERNEL_LEARNERS)
def test_a_shared_gram_gives_the_same_model(learner):
    shared = SharedGram(rbf_kernel(BAGS.instances, gamma=0.2))
    rows = BAGS.with_instances(shared.row_numbers())
    expected = learner(gamma=0.2).fit(BAGS, LABELS).decision_function(BAGS)
    scores = learner(kernel=shared).fit(rows, LABELS).decision_function(rows)
    assert scores == pytest.approx(expected, abs=2e-2)


@pytest.mark.parametrize("learner", KERNEL_LEARNERS)
def test_too_many_instances_are_refused_at_once(learner):
    bags = Bags.from_sizes(np.arange(40_000.0)[:, None], [20_000, 20_000])
    with pytest.raises(BagwiseError, match=r"at most 30,000 instances.*Use Refiner"):
        learner().fit(bags, [0, 1])


@pytest.mark.parametrize("sizes", [[1] * 40, [1, 1, 3, 3] * 5])
def test_witness_svm_takes_a_lone_instance_for_its_bags_mean(sizes):
    y, rng = np.arange(len(sizes)) % 2, np.random.default_rng(0)
    points = rng.normal(size=(len(sizes), 2)) + y[:, None]
    bags = Bags.from_sizes(np.repeat(points, sizes, axis=0), sizes)
    expected = SVC(gamma=0.5).fit(points, y).decision_function(points)
    scores = WitnessSVM(gamma=0.5).fit(bags, y).decision_function(bags)
    assert scores == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("model", "least"),
    [(MiSVM(), 0.76), (MiSVM(C=10), 0.82), (MILES(), 0.78), (WitnessSVM(), 0.76)],
)
def test_musk1_gets_its_known_accuracy(mirror, model, least):
    table = read_features(mirror / "musk1" / "musk1norm_matlab.mat")
    y, folds = table.labels[:, 0], StratifiedKFold(10, shuffle=True, random_state=0)
    predicted = cross_val_predict(make_pipeline(BagScaler(), model), table.bags, y, cv=folds)
    assert (predicted == y).mean() >= least
