"""The model file: a zip of `model.json` and NumPy arrays. Loading one runs none of its content.

The learner is named, and must be one of bagwise's. Its state is plain values and arrays, where
`{"array": name}`, `{"tuple": [...]}` and `{"dict": [[key, value], ...]}` say what JSON cannot.
"""

import json
import warnings
import zipfile
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from bagwise.bags import Array
from bagwise.errors import BagwiseError
from bagwise.files import atomic
from bagwise.learners import find_builtin, learner_names
from bagwise.learners._migration import upgrade
from bagwise.learners.base import BagLearner
from bagwise.learners.scaler import BagScaler
from bagwise.media.localiser import Localiser
from bagwise.media.medium import find_medium
from bagwise.model.feature_space import FeatureSpace
from bagwise.model.model import Model
from bagwise.model.verdicts import TagTrust

FORMAT = 3
_HEADER = "model.json"


class _NewerFormat(Exception):
    pass


def save_model(model: Any, path: str | PathLike[str], *, tags: Sequence[str] = ()) -> None:
    """Save a `Model`, a fitted learner, or a `Pipeline` of a `BagScaler` and a learner.

    Args:
        model: what to save. Its learner must be one of bagwise's.
        path: the file to write, by convention ending in `.bagwise`.
        tags: names for the columns of y. By default they are numbered.

    Example:
        >>> import bagwise, tempfile
        >>> learner = bagwise.DMIML().fit([[[0.0], [1.0]], [[0.0]]], [[1], [0]])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     bagwise.save_model(learner, f"{folder}/birds.bagwise", tags=["wren"])
        ...     bagwise.load_model(f"{folder}/birds.bagwise").tags
        ['wren']
    """
    model = _as_model(model)
    check_is_fitted(model.learner, "learnt_")
    n_tags = len(model.learner.learnt_)
    tags = [str(tag) for tag in (tags if len(tags) else model.tags or range(n_tags))]
    if len(tags) != n_tags:
        raise BagwiseError(f"The model has {n_tags} tags, but {len(tags)} are named.")
    learner = type(model.learner).__name__
    if not (name := builtin_name(model.learner)):
        raise BagwiseError(f"{learner} is not one of bagwise's learners.")
    if model.learner.keeps_training_data:
        message = f"{learner} keeps training instances, which can be read from {Path(path).name}."
        warnings.warn(message, stacklevel=2)

    arrays: dict[str, Array] = {}
    header = {
        "format": FORMAT,
        "kind": model.kind,
        "settings": model.settings and model.settings.model_dump(mode="json"),
        "fingerprint": dict(model.fingerprint),
        "feature_names": list(model.feature_names),
        "tags": tags,
        "trust": [each._asdict() for each in model.trust],
        "learner": {"name": name, **_dump(model.learner, arrays)},
        "scaler": model.scaler and _dump(model.scaler, arrays),
        "localiser": model.localiser and _dump(model.localiser, arrays),
        "space": model.space and _dump(model.space, arrays),
    }
    with atomic(Path(path)) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1))
        for key, array in arrays.items():
            with archive.open(key, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def builtin_name(learner: BagLearner) -> str | None:
    """The name by which a model file knows a learner, if it is one of bagwise's."""
    name = type(learner).__module__.rpartition(".")[2].replace("_", "-")
    return name if name in learner_names() and find_builtin(name)[0] is type(learner) else None


def load_model(path: str | PathLike[str]) -> Model:
    """Load a model that `save_model` or `bagwise refine` wrote. None of its content is run.

    Args:
        path: the model file.

    Returns:
        A model that scores bags as its learner does, and has `tags`, `learner`, `scaler`, `trust`
        and the `settings` that its files were described with.

    Raises:
        BagwiseError: if the file is damaged, or is of a newer format.

    Example:
        >>> import bagwise, tempfile
        >>> learner = bagwise.DMIML(alpha=0.01).fit([[[0.0], [1.0]], [[0.0]]], [1, 0])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     bagwise.save_model(learner, f"{folder}/birds.bagwise")
        ...     bagwise.load_model(f"{folder}/birds.bagwise").predict([[[1.0]], [[0.0]]])
        array([1, 0])
    """
    if not Path(path).is_file():
        raise BagwiseError(f"{path} is not a file. Give the model.bagwise that refine wrote.")
    try:
        with zipfile.ZipFile(path) as archive:
            model = _read(archive)
        scores = model.instance_proba([np.zeros((1, model.learner.n_features_in_))])[0]
        if scores.size != len(model.tags) or len(model.trust) not in (0, scores.size):
            raise ValueError("its tags do not fit its weights")
        if np.isnan(scores).any():
            raise ValueError("its weights are not numbers")
    except _NewerFormat as error:
        raise BagwiseError(
            f"{path} is in model format {error}, and this bagwise reads up to {FORMAT}. "
            "Upgrade bagwise."
        ) from None
    except Exception as error:  # a damaged file can fail in any of the learner's ways
        raise BagwiseError(
            f"{path} is damaged, or is not a bagwise model ({str(error).rstrip('.')}). Copy it "
            "again, or make it anew with refine."
        ) from None
    return model


def _as_model(model: Any) -> Model:
    if isinstance(model, Model):
        return model
    *before, last = [step for _, step in model.steps] if hasattr(model, "steps") else [model]
    if not isinstance(last, BagLearner) or [type(step) for step in before] not in ([], [BagScaler]):
        raise BagwiseError("A model file holds one learner, and at most a BagScaler before it.")
    names = getattr([*before, last][0], "feature_names_in_", ())
    return Model(last, before[0] if before else None, feature_names=[str(name) for name in names])


def _read(archive: zipfile.ZipFile) -> Model:
    if sum(member.file_size for member in archive.infolist()) > 100 * archive.start_dir:
        raise ValueError("it unpacks to over 100 times its size")
    header = json.loads(archive.read(_HEADER))
    if header["format"] > FORMAT:
        raise _NewerFormat(header["format"])
    name, learner = header["learner"]["name"], _parts(header["learner"], archive)
    if header["format"] == 2:
        learner = upgrade(name, *learner)
        header |= {"fingerprint": {"version": 1}, "localiser": None, "space": None}
    medium, settings = find_medium(header["kind"]), header["settings"]
    if settings is not None:
        settings = medium.settings_type.parse(settings, where="settings")

    def restored(key: str, cls: type) -> Any:
        return header[key] and _restore(cls, *_parts(header[key], archive))

    return Model(
        learner=_restore(find_builtin(name)[0], *learner),
        scaler=restored("scaler", BagScaler),
        tags=[str(tag) for tag in header["tags"]],
        kind=medium.name,
        settings=settings,
        fingerprint=dict(header["fingerprint"]),
        feature_names=[str(name) for name in header["feature_names"]],
        localiser=restored("localiser", type(medium.localiser(settings))),
        space=restored("space", FeatureSpace),
        trust=[TagTrust.checked(**each) for each in header["trust"]],
    )


def _is_state(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _dump(estimator: BaseEstimator | Localiser, arrays: dict[str, Array]) -> dict[str, Any]:
    state = {name: value for name, value in vars(estimator).items() if _is_state(name)}
    return {
        part: {name: _encode(value, arrays) for name, value in values.items()}
        for part, values in (("settings", estimator.get_params(deep=False)), ("state", state))
    }


def _parts(dumped: dict[str, Any], archive: zipfile.ZipFile) -> tuple[dict, dict]:
    """An estimator's parameters, and its fitted state."""
    settings, state = (
        {name: _decode(value, archive) for name, value in dumped[part].items()}
        for part in ("settings", "state")
    )
    return settings, state


def _restore(cls: type, settings: dict[str, Any], state: dict[str, Any]) -> Any:
    estimator = cls(**settings)
    for name in filter(_is_state, state):
        setattr(estimator, name, state[name])
    return estimator


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    match value:
        case np.ndarray() | np.generic():
            key = f"{len(arrays)}.npy"
            arrays[key] = np.array(value.tolist()) if value.dtype == object else np.asarray(value)
            return {"array": key}
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [_encode(each, arrays) for each in value]
        case tuple():
            return {"tuple": _encode(list(value), arrays)}
        case dict():
            return {"dict": _encode([list(pair) for pair in value.items()], arrays)}
    raise BagwiseError(f"A model file holds arrays and plain values, not {type(value).__name__}.")


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case {"array": key}:
            with archive.open(key) as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
                member.read()  # to its end, where the checksum is tested
            return array if array.ndim else array[()]
        case {"tuple": items}:
            return tuple(_decode(items, archive))
        case {"dict": pairs}:
            return dict(_decode(pairs, archive))
        case list():
            return [_decode(each, archive) for each in value]
    return value
