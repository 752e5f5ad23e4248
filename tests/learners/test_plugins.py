"""Other packages' estimators, as learners and inside the two wrappers."""

import pickle
import sys

import numpy as np
import pytest
from planted import planted_bags
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from bagwise import (
    BagwiseError,
    InstanceClassifier,
    MiSVM,
    PooledClassifier,
    auc_scorer,
    learners,
    save_model,
)
from bagwise.learners import find_builtin, make_learner, source_module
from bagwise.learners.base import settings_of

BAGS, LABELS, _ = planted_bags()
NEW_BAGS, NEW_LABELS, NEW_TRUTH = planted_bags(seed=1)
SOURCE = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression, RidgeClassifier

def maxima(X):
    assert type(X) is list
    return [bag.max(axis=0) for bag in X]

class Maxima(ClassifierMixin, BaseEstimator):
    def __init__(self, C=1.0):
        self.C = C
    def fit(self, X, y):
        self.model_ = LogisticRegression(alpha=1 / self.C).fit(maxima(X), y)
        return self
    def predict_proba(self, X):
        return self.model_.predict_proba(maxima(X))

class Instances(Maxima):
    def instance_scores(self, X):
        return [self.model_.predict_proba(bag)[:, 1] for bag in X]

class Joint(ClassifierMixin, BaseEstimator):
    def __init__(self, alpha, sizes=[1]):
        self.alpha, self.sizes = alpha, sizes
    def fit(self, X, y, sample_weight=None):
        self.model_ = RidgeClassifier(self.alpha).fit(maxima(X), y, sample_weight)
        return self
    def decision_function(self, X):
        return self.model_.decision_function(maxima(X))
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
"""


@pytest.fixture(scope="module", autouse=True)
def their_package(tmp_path_factory):
    """A module in the working folder, with an entry point that registers one of its classes."""
    folder = tmp_path_factory.mktemp("plugin")
    (folder / "their_mil.py").write_text(SOURCE)
    (info := folder / "their_mil-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: their-mil\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[bagwise.learners]\nrefiner-pro = their_mil:Instances\n"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(sys, "path", [each for each in sys.path if each])
        make_learner("their_mil:Maxima")
        learners._registered.cache_clear()
        yield
    learners._registered.cache_clear()


def test_an_estimator_of_one_tag_is_fitted_for_each_on_its_known_bags():
    y = np.where(np.eye(*LABELS.shape), np.nan, LABELS)
    model = clone(make_learner("their_mil:Maxima", C=0.5)).fit(BAGS, y)
    own = LogisticRegression(alpha=2).fit(BAGS.max(BAGS.instances)[1:], LABELS[1:, 0])
    expected = own.predict_proba(NEW_BAGS.max(NEW_BAGS.instances))[:, 1]
    assert pickle.loads(pickle.dumps(model)).predict_proba(NEW_BAGS)[:, 0] == pytest.approx(
        expected
    )
    assert not model.scores_instances
    with pytest.raises(BagwiseError, match="Maxima scores only bags"):
        model.instance_scores(NEW_BAGS)
    with pytest.raises(BagwiseError, match="'c' is not a setting"):
        settings_of(type(model)).parse({"c": 1}, where="row")


def test_a_multi_label_estimator_is_fitted_once_and_its_margins_are_calibrated():
    model = make_learner("their_mil:Joint", alpha=1.0).fit(BAGS, LABELS, 1 + LABELS[:, 0])
    assert len(model.estimators_) == 1
    assert np.abs(model.predict_proba(NEW_BAGS) - NEW_LABELS).mean() < 0.15


def test_an_entry_point_names_a_learner_that_scores_instances():
    model = make_learner("refiner-pro").fit(BAGS, LABELS, sample_weight=1 + LABELS[:, 0])
    refined = model.assess(NEW_BAGS, NEW_LABELS).refined
    assert ((refined >= 0.5) == NEW_TRUTH).mean() > 0.98
    assert source_module("refiner-pro").__name__ == "their_mil"


def test_a_model_file_neither_holds_nor_imports_one(tmp_path):
    with pytest.raises(BagwiseError):
        save_model(make_learner("their_mil:Instances").fit(BAGS, LABELS), tmp_path / "model")
    with pytest.raises(BagwiseError, match="There is no learner"):
        find_builtin("their_mil:Instances")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nowhere.at_all:Thing", "Cannot import"),
        ("their_mil:Missing", "Cannot import"),
        ("their_mil:maxima", "not a scikit-learn estimator"),
        ("their_mil:Joint", "missing .* 'alpha'"),
    ],
)
def test_a_bad_name_is_explained(name, message):
    with pytest.raises(BagwiseError, match=message):
        make_learner(name)


@pytest.mark.parametrize("wrapper", [InstanceClassifier, PooledClassifier])
@pytest.mark.parametrize("classifier", [None, GaussianNB(), "sklearn.svm:SVC"])
def test_a_wrapped_classifier_finds_planted_tags(wrapper, classifier):
    y = np.where(np.eye(*LABELS.shape), np.nan, LABELS)
    model = wrapper(classifier).fit(BAGS, y)
    assert auc_scorer(model, NEW_BAGS, NEW_LABELS) > 0.9
    assert np.vstack(model.instance_scores(NEW_BAGS)).shape == NEW_TRUTH.shape


def test_relabelling_round_an_svc_is_mi_svm():
    wrapped = InstanceClassifier(SVC(), n_rounds=200, calibrate=False)
    scores = wrapped.set_params(estimator__gamma=0.2).fit(BAGS, LABELS).decision_function(NEW_BAGS)
    expected = MiSVM(gamma=0.2).fit(BAGS, LABELS).decision_function(NEW_BAGS)
    assert scores == pytest.approx(expected, abs=0.02)
