"""Declaring an estimator's parameters as annotated fields, and validating them by their types."""

import dataclasses
import inspect
from functools import cache
from typing import Any, dataclass_transform, get_type_hints

import numpy as np
from pydantic import create_model
from sklearn.base import BaseEstimator

from bagwise.errors import BagwiseError
from bagwise.settings import Seed, Settings

type RandomState = Seed | np.random.RandomState | None

_CONSTRAINED: dict[type, dict[str, Any]] = {}


@dataclass_transform()
def estimator[Estimator](cls: type[Estimator]) -> type[Estimator]:
    """Make a class's annotated fields its scikit-learn parameters, validated by their types."""
    # Constraints are moved out of the annotations, where `help` would print pydantic's internals.
    _CONSTRAINED[cls], plain = inspect.get_annotations(cls, eval_str=True), get_type_hints(cls)
    cls.__annotations__ = {name: plain[name] for name in _CONSTRAINED[cls]}
    return dataclasses.dataclass(repr=False, eq=False)(cls)


def settings_of(cls: type) -> type[Settings]:
    """The validator of an estimator's parameters."""
    return _validator(cls)


def check_settings(model: BaseEstimator) -> None:
    given, owner = model.get_params(deep=False), type(model).__name__
    parsed = settings_of(type(model)).parse(given, where=owner)
    for name, value in given.items():
        if isinstance(value, str) and getattr(parsed, name) != value:
            raise BagwiseError(f"{owner}.{name}: give {value} without quotes.")


def draw_seed(random_state: RandomState) -> int:
    """An integer as it is; otherwise a draw from the generator, or from NumPy's global one."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int((random_state or np.random).randint(1 << 31))


@cache
def _validator(cls: type) -> type[Settings]:
    types: dict[str, Any] = {}
    for each in reversed(cls.__mro__):
        types |= _CONSTRAINED.get(each, {})
    # A subclass that is not an `@estimator` has parameters of its own, which may be anything.
    parameters = inspect.signature(cls).parameters.values()
    fields: Any = {each.name: (types.get(each.name, Any), each.default) for each in parameters}
    return create_model(cls.__name__, __base__=Settings, **fields)
