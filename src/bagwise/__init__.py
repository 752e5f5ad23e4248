"""Learn which parts a tag applies to from tags on wholes.

Public names are imported on first use, so that the command and small jobs start quickly.
"""

from importlib import import_module
from typing import Any

_SUBPACKAGES = ("audio", "image", "readers")
_HOMES = {
    "Bags": "bags",
    "Level": "bags",
    "BagwiseError": "errors",
    "BagScaler": "learners.scaler",
    "DMIML": "learners.dmiml",
    "JointMIML": "learners.joint_miml",
    "MIKernelSVM": "learners.mi_kernel",
    "MILES": "learners.miles",
    "MIMatFact": "learners.mi_matfact",
    "MIMLBoost": "learners.mimlboost",
    "MIMLSVM": "learners.mimlsvm",
    "MiSVM": "learners.mi_svm",
    "NaiveSVM": "learners.naive",
    "PooledForest": "learners.pooled_forest",
    "Refiner": "learners.refiner",
    "WitnessSVM": "learners.witness_svm",
    "load_model": "collection.model_file",
    "save_model": "collection.model_file",
}
__all__ = [*_HOMES, *_SUBPACKAGES]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
