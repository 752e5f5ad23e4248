"""What every learner must do. A new file in `learners/` is tested here without being named."""

import pickle
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import planted_bags
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

from bagwise import Bags, BagScaler, BagwiseError, ConstantTagWarning, Level, NaiveSVM, learners
from bagwise.bags import distinct_rows
from bagwise.evaluation.metrics import auc
from bagwise.learners import learner_names

every_learner = pytest.mark.parametrize("name", learner_names())
BAGS, LABELS, _ = planted_bags()
NEW_BAGS, NEW_LABELS, NEW_TRUTH = planted_bags(seed=1)


SMALL = {
    "attention": {"n_hidden": 8, "max_iter": 30},
    "joint-miml": {"n_sweeps": 100, "n_steps": 50},
    "mimlboost": {"n_rounds": 40},
    "mimlfast": {"n_components": 16, "n_epochs": 6, "learning_rate": 0.03},
    "pooled-forest": {"n_estimators": 60},
}


def make_learner(name, *, calibrate=False):
    """Small, and calibrated only where a test needs it, which keeps the contract quick."""
    model = learners.make_learner(name, **SMALL.get(name, {}))
    return model.set_params(calibrate=calibrate) if hasattr(model, "calibrate") else model


@cache
def fitted(name):
    return make_learner(name, calibrate=True).fit(list(BAGS), LABELS)


@every_learner
def test_it_finds_planted_tags_in_new_bags(name):
    scores = fitted(name).decision_function(NEW_BAGS)
    assert scores.shape == NEW_LABELS.shape
    assert auc(NEW_LABELS, scores).mean() > 0.8
    assert (fitted(name).predict(NEW_BAGS) == NEW_LABELS).mean() > 0.6


@every_learner
def test_each_tag_picks_its_own_witness(name):
    scores = fitted(name).instance_scores(NEW_BAGS)
    assert [bag.shape for bag in scores] == [(size, 3) for size in NEW_BAGS.sizes]
    assert auc(NEW_TRUTH, np.vstack(scores)).mean() > 0.8


@every_learner
def test_known_tags_refine_the_scores(name):
    best = NEW_BAGS.max(np.vstack(fitted(name).instance_proba(NEW_BAGS, NEW_LABELS)))
    assert (best[NEW_LABELS == 0] == 0).all()
    assert (best >= 0.999 / NEW_BAGS.sizes[:, None])[NEW_LABELS == 1].all()
    assert best.max() <= 1


@every_learner
def test_one_assessment_holds_what_three_calls_give(name):
    model, told = fitted(name), np.where(np.eye(*NEW_LABELS.shape), np.nan, NEW_LABELS)
    bags, instances, refined = model.assess(NEW_BAGS, told)
    assert bags == pytest.approx(model.predict_proba(NEW_BAGS))
    assert instances == pytest.approx(np.vstack(model.instance_proba(NEW_BAGS)))
    assert refined == pytest.approx(np.vstack(model.instance_proba(NEW_BAGS, told)))


@every_learner
def test_a_bag_scores_the_same_alone_and_beside_larger_ones(name):
    model, large = fitted(name), np.random.default_rng(0).normal(size=(5000, 6))
    bags = [NEW_BAGS[0], large, NEW_BAGS[1][:1]]
    together = model.decision_function(bags)
    assert np.isfinite(together).all()
    assert model.decision_function(bags[:1])[0] == pytest.approx(together[0], abs=1e-4)
    assert model.instance_scores(bags[:1])[0] == pytest.approx(
        model.instance_scores(bags)[0], abs=1e-4
    )


@every_learner
def test_every_coding_of_one_tag_gives_the_same_model(name):
    y = LABELS[:, 0]
    expected = make_learner(name).fit(BAGS, y).decision_function(NEW_BAGS)
    assert expected.shape == (len(NEW_BAGS),)
    for coded in (2 * y - 1, y.astype(bool), np.where(y, "yes", "no").tolist()):
        model = make_learner(name).fit(BAGS, coded)
        assert model.decision_function(NEW_BAGS) == pytest.approx(expected)
        assert set(model.predict(NEW_BAGS)) <= set(coded)
        assert model.instance_scores(BAGS, coded)[0].shape == (BAGS.sizes[0],)


@every_learner
def test_a_tag_with_one_class_is_named_and_constant(name):
    labels = np.column_stack([np.zeros(len(BAGS)), LABELS, np.ones(len(BAGS))])
    with pytest.warns(ConstantTagWarning, match="tag 0, tag 4"):
        scores = make_learner(name).fit(BAGS, labels).decision_function(NEW_BAGS)
    assert np.ptp(scores[:, [0, 4]], axis=0).tolist() == [0, 0]
    assert scores[:, 1:4] == pytest.approx(fitted(name).decision_function(NEW_BAGS))


@every_learner
def test_unknown_is_not_absent(name):
    hidden = (np.arange(len(BAGS)) % 2 == 0)[:, None] & (LABELS == 1)
    unknown, absent = (
        make_learner(name).fit(BAGS, np.where(hidden, x, LABELS)) for x in (np.nan, 0)
    )
    positive = NEW_LABELS == 1
    assert (
        unknown.decision_function(NEW_BAGS)[positive].mean()
        > absent.decision_function(NEW_BAGS)[positive].mean()
    )


@every_learner
def test_heavy_bags_outweigh_light_ones_with_the_opposite_labels(name):
    other, labels, _ = planted_bags(seed=2)
    weights = np.repeat([0.7, 0.001], len(BAGS))
    model = make_learner(name).fit([*BAGS, *other], np.vstack([LABELS, 1 - labels]), weights)
    assert auc(NEW_LABELS, model.decision_function(NEW_BAGS)).mean() > 0.75


@every_learner
def test_it_learns_from_wholes_alone(name):
    owners = np.arange(len(BAGS))
    model = make_learner(name).fit(
        BAGS, np.full(LABELS.shape, np.nan), levels=[Level.above(BAGS, owners, LABELS)]
    )
    assert auc(NEW_LABELS, model.decision_function(NEW_BAGS)).mean() > 0.8


@every_learner
@pytest.mark.filterwarnings("error")
def test_contradictions_duplicates_and_constant_columns_fit(name):
    bags = [np.column_stack([bag, np.ones(len(bag))]) for bag in BAGS[:12]]
    model = make_learner(name, calibrate=True).fit(
        bags + bags, np.vstack([LABELS[:12], 1 - LABELS[:12]])
    )
    assert np.isfinite(model.decision_function(bags)).all()


@every_learner
@settings(max_examples=2)
@given(seed=st.integers(1, 1000))
def test_the_order_of_bags_instances_and_tags_does_not_matter(name, seed):
    rng = np.random.default_rng(seed)
    bags, tags = rng.permutation(len(BAGS)), rng.permutation(3)
    model = make_learner(name).fit([rng.permutation(BAGS[i]) for i in bags], LABELS[bags][:, tags])
    scores, expected = (m.decision_function(NEW_BAGS) for m in (model, fitted(name)))
    if "random_state" in model.get_params():  # the order decides what a seed draws
        assert np.corrcoef(scores.ravel(), expected[:, tags].ravel())[0, 1] > 0.9
    else:
        assert scores == pytest.approx(expected[:, tags], abs=0.02 * np.abs(expected).max())


@every_learner
@pytest.mark.parametrize("y", [LABELS[:, 0], LABELS[:, :2]], ids=["one tag", "two tags"])
def test_it_works_in_scikit_learns_tools(name, y):
    pipeline = make_pipeline(BagScaler(), make_learner(name))
    grid = {"bagscaler__method": ["standard"]}
    search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=GroupKFold(2), error_score="raise")
    assert search.fit(BAGS, y, groups=np.arange(len(BAGS)) // 3).best_score_ > 0.55


@every_learner
def test_its_state_is_plain_and_clones_drop_it(name):
    model = fitted(name)
    for key, value in vars(model).items():
        assert key in model.get_params() or np.asarray(value).dtype != object, key
    copy = pickle.loads(pickle.dumps(model))
    assert copy.decision_function(BAGS) == pytest.approx(model.decision_function(BAGS))
    with pytest.raises(NotFittedError):
        clone(model).predict(BAGS)


@pytest.mark.parametrize(
    ("bag", "message"),
    [
        (np.empty((0, 6)), "Bag 2 is empty"),
        (np.full((2, 6), np.nan), "Bag 2 holds NaN or infinity"),
        (np.full((2, 6), np.inf), "Bag 2 holds NaN or infinity"),
        (np.ones((2, 5)), "Bag 2 has 5 features"),
        (np.ones(6), "Bag 2 has shape"),
        ([[1, 2], [3]], "Bag 2 is not a table"),
    ],
)
def test_a_bad_bag_is_named(bag, message):
    with pytest.raises(BagwiseError, match=message):
        NaiveSVM().fit([BAGS[0], BAGS[1], bag], [0, 1, 1])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 1], "3 bags but 2 labels"),
        ([1, 1, 1], "on no bag or on every bag"),
        ([0.5, 0.25, 2], "continuous"),
        ([[0, 1], [1, 0], [2, 0]], "Bag 2 has the label 2"),
    ],
)
def test_bad_labels_are_explained(y, message):
    with pytest.raises(BagwiseError, match=message):
        NaiveSVM().fit(BAGS[:3], y)


@pytest.mark.parametrize("bad", [{"C": -1}, {"gamma": "auto"}, {"C": "1"}])
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(BagwiseError, match=f"NaiveSVM.{next(iter(bad))}"):
        NaiveSVM(**bad).fit(BAGS, LABELS)


def test_choosing_bags_keeps_their_neighbours():
    pairs = np.array([[3, 4], [0, 1], [2, 4]])
    chosen = Bags.from_sizes(np.arange(5.0)[:, None], [2, 3], pairs)[[1, 0, 1]]
    touching = chosen.instances[chosen.neighbours, 0].tolist()
    assert touching == [[3, 4], [2, 4], [0, 1], [3, 4], [2, 4]]


@given(sizes=st.lists(st.integers(1, 6), min_size=1), most=st.integers(1, 12))
def test_runs_are_the_bags_in_order_with_their_neighbours(sizes, most):
    bags = Bags.from_sizes(np.arange(sum(sizes))[:, None], sizes)
    ends = np.column_stack([bags.offsets[1:] - 1, bags.offsets[:-1]])[::-1]
    runs = [run for _, run in Bags(bags.instances, bags.offsets, ends).runs(most)]
    assert [size for run in runs for size in run.sizes] == sizes
    assert all(run.n_instances <= most or len(run) == 1 for run in runs)
    assert np.array_equal(np.vstack([run.instances[run.neighbours, 0] for run in runs]), ends[::-1])


@given(seed=st.integers(0, 999), kind=st.sampled_from(["f4", "f8"]), order=st.sampled_from("CF"))
def test_distinct_rows_are_the_first_of_each_kind(seed, kind, order):
    """Rows of a few small numbers often have equal checksums."""
    table = np.random.default_rng(seed).integers(3, size=(60, 4)).astype(kind, order=order)
    distinct, place_of = distinct_rows(table)
    firsts = np.sort(np.unique(table, axis=0, return_index=True)[1])
    np.testing.assert_array_equal(distinct, table[firsts])
    np.testing.assert_array_equal(distinct[place_of], table)
