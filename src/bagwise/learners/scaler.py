"""Feature scaling for bags, to put before the papers' learners."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from bagwise.bags import Array, Bags, BagsLike, as_bags
from bagwise.errors import BagwiseError
from bagwise.learners.base import Scaling, estimator, settings_of


@estimator
class BagScaler(TransformerMixin, BaseEstimator):
    """Scale each feature across all instances of all bags.

    Args:
        method: `standard` gives zero mean and unit variance; `range` maps to [0, 1]; `unit` is
            the music paper's: standard, then `weights`, then each instance to unit length.
        weights: a factor for each feature, applied after scaling.
    """

    method: Scaling = "standard"
    weights: Any = None

    def fit(self, bags: BagsLike, y: Any = None) -> Self:
        settings_of(type(self)).parse(self.get_params(), where="BagScaler")
        instances = as_bags(bags).instances
        low, high = instances.min(axis=0), instances.max(axis=0)
        if self.method == "none":
            self.centre_, spread = np.zeros(len(low)), np.ones(len(low))
        elif self.method == "range":
            self.centre_, spread = low, high - low
        else:
            self.centre_ = instances.mean(axis=0, dtype=float)
            spread = instances.std(axis=0, dtype=float)
        weights = 1.0 if self.weights is None else np.asarray(self.weights)
        self.factor_: Array = weights / np.where(high > low, spread, 1)
        return self

    def transform(self, bags: BagsLike) -> Bags:
        check_is_fitted(self)
        bags = as_bags(bags)
        if bags.n_features != len(self.factor_):
            raise BagwiseError(
                f"Bag 0 has {bags.n_features} features, but the scaler was fitted on "
                f"{len(self.factor_)}."
            )
        if self.method == "none":
            return bags
        scaled = (bags.instances - self.centre_) * self.factor_
        if self.method == "unit":
            scaled = normalize(scaled, copy=False)
        return bags.with_instances(scaled.astype(bags.instances.dtype, copy=False))
