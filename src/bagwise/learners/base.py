"""What every learner shares: checking input once, the public methods and their shapes."""

import dataclasses
from collections.abc import Sequence
from functools import cache
from typing import (
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Self,
    TypeVar,
    dataclass_transform,
    get_type_hints,
)

import numpy as np
from numpy.typing import ArrayLike
from pydantic import create_model
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bagwise.bags import Array, Bags, BagsLike, Level, as_bags
from bagwise.errors import BagwiseError
from bagwise.learners._labels import encode, find_classes, learnable_tags
from bagwise.settings import Settings

Scaling = Literal["standard", "range", "unit", "none"]
Learner = TypeVar("Learner")

_CERTAIN = 20.0  # the score, in log-odds, of a tag that the training bags never or always had
_JUST_POSITIVE = 1e-6


@dataclass_transform()
def estimator(cls: type[Learner]) -> type[Learner]:
    """Make a class's annotated fields its scikit-learn parameters, validated by their types."""
    return dataclasses.dataclass(repr=False, eq=False)(cls)


def settings_of(cls: type) -> type[Settings]:
    """The validator of an estimator's parameters."""
    return _validator(cls)


@cache
def _validator(cls: type) -> type[Settings]:
    types = get_type_hints(cls, include_extras=True)
    fields: Any = {each.name: (types[each.name], each.default) for each in dataclasses.fields(cls)}
    return create_model(cls.__name__, __base__=Settings, **fields)


class Assessment(NamedTuple):
    """Probabilities with a column for each tag, and a row for each bag or each instance."""

    bags: Array
    instances: Array
    refined: Array


class BagLearner(ClassifierMixin, BaseEstimator):
    """A learner of tags on bags.

    A subclass implements `_fit` and `_score_instances`. It sees checked `Bags` and an
    (n_bags, n_tags) matrix of 1, 0 and NaN in which every tag has both classes. Its scores are
    margins or log-odds: positive means present. It keeps what it learnt in attributes that end in
    an underscore and hold arrays or plain values, so that a model can be saved without pickle.
    """

    variants: ClassVar[dict[str, dict[str, Any]]] = {}
    """Named presets: `dmiml-l1` is DMIML with `variants["l1"]`."""
    scaling: ClassVar[Scaling] = "standard"
    """The `BagScaler` that the command and the pipeline put before this learner."""
    probabilistic: ClassVar[bool] = False
    """Whether scores are log-odds, which `instance_scores` then gives as probabilities."""

    def fit(
        self,
        bags: BagsLike,
        y: ArrayLike,
        *,
        levels: Sequence[Level] = (),
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn from tagged bags.

        Args:
            bags: a `Bags`, or a list of (n_instances, n_features) arrays.
            y: one label a bag, or an (n_bags, n_tags) 0/1 matrix. NaN means unknown.
            levels: tags on larger wholes or smaller parts of the same instances.
            groups: one name a bag. A learner that tunes itself never splits a group.
        """
        bags, labels, levels = self._begin_fit(bags, y, levels)
        if groups is not None and np.shape(groups) != (len(bags),):
            raise BagwiseError(f"groups must hold one name for each of the {len(bags)} bags.")
        self._fit_levels(bags, labels, levels, None if groups is None else np.asarray(groups))
        return self

    def decision_function(self, bags: BagsLike) -> Array:
        """Each bag's score, positive for present: (n_bags, n_tags), or (n_bags,) for a 1-D y."""
        return self._as_y(self._all_tags(self._score_bags(self._checked(bags))))

    def predict(self, bags: BagsLike) -> Array:
        """Each bag's labels, in the shape of the y that was fitted."""
        present = (self.decision_function(bags) > 0).astype(int)
        return self.classes_[present] if self.single_tag_ else present

    def predict_proba(self, bags: BagsLike) -> Array:
        """(n_bags, n_tags) probabilities; for a 1-D y, a column for each of `classes_`.

        A margin learner's are its margins through the logistic function, and not calibrated.
        """
        present = expit(self.decision_function(bags))
        return np.column_stack([1 - present, present]) if self.single_tag_ else present

    def instance_scores(self, bags: BagsLike, y: ArrayLike | None = None) -> list[Array]:
        """For each bag, (n_instances, n_tags) scores; (n_instances,) for a 1-D y.

        They are probabilities if the learner is `probabilistic`, and margins otherwise. Given the
        bags' tags `y`, they are refined: no instance is positive for an absent tag, and at least
        one is for a present tag.
        """
        if self.probabilistic:
            return self.instance_proba(bags, y)
        bags = self._checked(bags)
        labels = self._encode(y, len(bags))
        scores = self._refined(bags, self._score_knowing(bags, labels[:, self.learnt_]), labels)
        scores = np.where((labels == 0)[bags.bag_of], np.minimum(scores, -1), scores)
        return bags.split(self._as_y(scores))

    def instance_proba(self, bags: BagsLike, y: ArrayLike | None = None) -> list[Array]:
        """As `instance_scores`, but between 0 and 1 for every learner, and 0 for an absent tag."""
        bags = self._checked(bags)
        labels = self._encode(y, len(bags))
        scores = self._score_knowing(bags, labels[:, self.learnt_])
        return bags.split(self._as_y(self._posterior(bags, scores, labels)))

    def assess(self, bags: BagsLike, y: ArrayLike | None = None) -> Assessment:
        """The probabilities of bags and of instances, without and with `y`, in one pass."""
        bags = self._checked(bags)
        labels = self._encode(y, len(bags))
        of_bags, alone, informed = self._score_together(bags, labels[:, self.learnt_])
        return Assessment(
            expit(self._all_tags(of_bags)),
            expit(self._all_tags(alone)),
            self._posterior(bags, informed, labels),
        )

    def _fit(self, bags: Bags, labels: Array) -> None:
        raise NotImplementedError

    def _score_instances(self, bags: Bags) -> Array:
        """(n_instances, n_learnt_tags)."""
        raise NotImplementedError

    def _score_bags(self, bags: Bags) -> Array:
        """(n_bags, n_learnt_tags). By default a bag scores as its best instance."""
        return bags.max(self._score_instances(bags))

    def _score_knowing(self, bags: Bags, labels: Array) -> Array:
        """`_score_instances`, for a learner in which one known tag bears on another's scores."""
        return self._score_instances(bags)

    def _score_together(self, bags: Bags, labels: Array) -> tuple[Array, ...]:
        """The scores of bags, instances and `_score_knowing`, whose work may be shared."""
        scores = self._score_instances(bags)
        return self._score_bags(bags), scores, scores

    def _refined(self, bags: Bags, learnt_scores: Array, labels: Array) -> Array:
        scores, present = self._all_tags(learnt_scores), labels == 1
        return self._given_present(bags, scores, present) if present.any() else scores

    def _posterior(self, bags: Bags, learnt_scores: Array, labels: Array) -> Array:
        return expit(self._refined(bags, learnt_scores, labels)) * (labels != 0)[bags.bag_of]

    def _given_present(self, bags: Bags, scores: Array, present: Array) -> Array:
        """Instance scores, knowing which tags are `present` (n_bags, n_tags) on their bags."""
        is_witness = (scores == bags.max(scores)[bags.bag_of]) & present[bags.bag_of]
        return np.where(is_witness & (scores <= 0), _JUST_POSITIVE * expit(scores), scores)

    def _fit_levels(
        self, bags: Bags, labels: Array, levels: Sequence[Level], groups: Array | None
    ) -> None:
        """By default, every tagged whole or part is one more bag."""
        if levels:
            parts = [bags, *(level.gather(bags) for level in levels)]
            instances = np.concatenate([part.instances for part in parts])
            sizes = np.concatenate([part.sizes for part in parts])
            bags = Bags.from_sizes(instances, sizes, bags.neighbours)
            labels = np.concatenate([labels, *(level.labels for level in levels)])
        tagged = ~np.isnan(labels).all(axis=1)
        self._fit(bags if tagged.all() else bags[tagged], labels[tagged])

    def _begin_fit(
        self, bags: BagsLike, y: Any, levels: Sequence[Level] = ()
    ) -> tuple[Bags, Array, list[Level]]:
        """Check a fit's input and note its shape; return it with only the learnable tags."""
        self._check_settings()
        bags = as_bags(bags)
        self.n_features_in_ = bags.n_features
        self.single_tag_ = np.ndim(y) == 1
        if self.single_tag_:
            self.classes_ = np.array([0, 1]) if levels else find_classes(y)
        labels = encode(y, len(bags), self.classes_ if self.single_tag_ else None)
        if not self.single_tag_:
            # scikit-learn's scorers take two classes to mean one binary tag, and would keep only
            # one column of a matrix; a row of classes for each tag tells them otherwise.
            self.classes_ = np.tile([0, 1], (labels.shape[1], 1))
        levels = [_checked_level(level, bags, labels.shape[1]) for level in levels]
        known = np.concatenate([labels, *(level.labels for level in levels)]) if levels else labels
        self.learnt_ = learnable_tags(known, getattr(y, "columns", range(labels.shape[1])))
        self.constant_scores_ = np.where((known == 1).any(axis=0), _CERTAIN, -_CERTAIN)
        levels = [Level(level.members, level.labels[:, self.learnt_]) for level in levels]
        return bags, labels if self.learnt_.all() else labels[:, self.learnt_], levels

    def _check_settings(self) -> None:
        given = self.get_params(deep=False)
        parsed = settings_of(type(self)).parse(given, where=type(self).__name__)
        for name, value in given.items():
            if isinstance(value, str) and getattr(parsed, name) != value:
                raise BagwiseError(f"{type(self).__name__}.{name}: give {value} without quotes.")

    def _refuse_above(self, limit: int, count: int, what: str) -> None:
        if count > limit:
            raise BagwiseError(
                f"{type(self).__name__} takes at most {limit:,} {what}, and was given {count:,}. "
                "Use Refiner or DMIML, whose cost grows only in proportion to the instances."
            )

    def _checked(self, bags: BagsLike) -> Bags:
        check_is_fitted(self, "learnt_")
        bags = as_bags(bags)
        if bags.n_features != self.n_features_in_:
            raise BagwiseError(
                f"Bag 0 has {bags.n_features} features, but the model was fitted on "
                f"{self.n_features_in_}."
            )
        return bags

    def _encode(self, y: ArrayLike | None, n_bags: int) -> Array:
        if y is None:
            return np.broadcast_to(np.nan, (n_bags, len(self.learnt_)))
        labels = encode(y, n_bags, self.classes_ if self.single_tag_ else None)
        if labels.shape[1] != len(self.learnt_):
            raise BagwiseError(f"y has {labels.shape[1]} tags; the model has {len(self.learnt_)}.")
        return labels

    def _all_tags(self, learnt_scores: Array) -> Array:
        scores = np.tile(self.constant_scores_, (len(learnt_scores), 1))
        scores[:, self.learnt_] = learnt_scores
        return scores

    def _as_y(self, scores: Array) -> Array:
        return scores[:, 0] if self.single_tag_ else scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.multi_label = True
        return tags


def _checked_level(level: Level, bags: Bags, n_tags: int) -> Level:
    members = [np.asarray(rows, dtype=np.int64) for rows in level.members]
    for index, rows in enumerate(members):
        if not rows.size or rows.min() < 0 or rows.max() >= bags.n_instances:
            raise BagwiseError(
                f"Member {index} of a level must list rows from 0 to {bags.n_instances - 1}."
            )
    labels = encode(level.labels, len(members), None)
    if labels.shape[1] != n_tags:
        raise BagwiseError(f"A level has {labels.shape[1]} tags, but y has {n_tags}.")
    return Level(members, labels)
