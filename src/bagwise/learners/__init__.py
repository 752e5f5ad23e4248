"""The estimators, one a file, and the names that settings and the command know them by.

A learner's name is its file's name with hyphens, then an optional variant: `mi-svm` is the
estimator in `mi_svm.py`, and `dmiml-l1` is the one in `dmiml.py` with its `variants["l1"]`.
Another package's is `package.module:Class`, or its name in the entry points `bagwise.learners`.
"""

import pkgutil
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from types import ModuleType
from typing import TYPE_CHECKING, Any

from bagwise.errors import BagwiseError, suggestion

if TYPE_CHECKING:
    from bagwise.learners.base import BagLearner

_NOT_LEARNERS = {"base", "scaler", "wrappers"}


def learner_names() -> list[str]:
    """The names of bagwise's own learners, without variants. It imports none of them."""
    return sorted(name.replace("_", "-") for name in _modules() if not name.startswith("_"))


@cache
def _modules() -> set[str]:
    """Planning a study asks thousands of times."""
    return {module.name for module in pkgutil.iter_modules(__path__)} - _NOT_LEARNERS


def find_learner(name: str) -> tuple[type[BagLearner], str]:
    """The learner class that `name` begins with, and the suffix after it.

    It imports what `name` says, so a name read from a model file must go to `find_builtin`.
    """
    from bagwise.learners._adapter import adapted, import_class  # it imports scikit-learn

    if ":" in name:
        path, _, suffix = name.partition("-")
        return adapted(import_class(path)), suffix
    own = learner_names()
    stem = name if name in own else _stem(name, [*own, *_registered()])
    if stem in own:
        return find_builtin(name)
    return adapted(import_class(_registered()[stem])), name[len(stem) + 1 :]


def find_builtin(name: str) -> tuple[type[BagLearner], str]:
    """As `find_learner`, among bagwise's own learners only."""
    stem = _stem(name, learner_names())
    module = import_module(f"{__name__}.{stem.replace('-', '_')}")
    (estimator,) = (
        member
        for member in vars(module).values()
        if hasattr(member, "instance_scores") and member.__module__.startswith(module.__name__)
    )
    return estimator, name[len(stem) + 1 :]


def make_learner(name: str, **settings: Any) -> BagLearner:
    """The estimator called `name`, such as `refiner`, `dmiml-trace` or `package.module:Class`."""
    estimator, variant = find_learner(name)
    if variant and variant not in estimator.variants:
        stem = name.removesuffix(f"-{variant}")
        known = [stem, *(f"{stem}-{suffix}" for suffix in estimator.variants)]
        raise BagwiseError(f"There is no learner {name!r}. {suggestion(name, known)}")
    try:
        return estimator(**{**estimator.variants.get(variant, {}), **settings})
    except TypeError as error:  # a missing or an unknown setting
        raise BagwiseError(f"Cannot make the learner {name!r}: {error}.") from None


def source_module(name: str) -> ModuleType:
    """The module that defines the learner called `name`."""
    return import_module(find_learner(name)[0].__module__)


def _stem(name: str, known: Iterable[str]) -> str:
    stems = [stem for stem in known if f"{name}-".startswith(f"{stem}-")]
    if not stems:
        raise BagwiseError(f"There is no learner {name!r}. {suggestion(name, known)}")
    return max(stems, key=len)


@cache
def _registered() -> dict[str, str]:
    return {point.name: point.value for point in entry_points(group="bagwise.learners")}
