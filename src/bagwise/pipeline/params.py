"""Reading params.yaml into studies whose every setting is checked and filled in."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints
from ruamel.yaml import YAML, YAMLError

from bagwise.audio.settings import AudioSettings
from bagwise.datasets import find_dataset
from bagwise.errors import BagwiseError, suggestion
from bagwise.evaluation.bag_protocol import BagProtocol
from bagwise.evaluation.entry import CONTROLS, Entry
from bagwise.evaluation.music_protocol import MusicProtocol
from bagwise.evaluation.study import Collection, Study
from bagwise.image.settings import ImageSettings, VocabularySettings
from bagwise.settings import Settings

# YAML reads a key with nothing after it as null, and people mean "no changes" or "none".
_OR_EMPTY = BeforeValidator(lambda value: {} if value is None else value)
Block = Annotated[dict[str, Any], _OR_EMPTY]
Blocks = Annotated[dict[str, Block], _OR_EMPTY]
Names = Annotated[
    list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value or [])
]
StudyName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]

_MUSIC_ONLY = {"train_on", "recovery", "track_share"}


class ProtocolBlock(Settings):
    """A protocol's constants, and the rows that its studies have unless they say otherwise."""

    split: Block = Field(default_factory=dict)
    learners: Blocks = Field(default_factory=dict)


class StudyBlock(ProtocolBlock):
    """What one study changes. docs/settings.md describes each key."""

    protocol: Literal["music", "bags"] = "bags"
    dataset: str | None = None
    options: Block = Field(default_factory=dict)
    audio: Block = Field(default_factory=dict)
    image: Block = Field(default_factory=dict)
    only: Names | None = None
    leave_out: dict[str, str] = Field(default_factory=dict)
    solver_checks: Annotated[int, Field(ge=0)] = 0


class CollectionBlock(ProtocolBlock):
    """A user's own files as a study."""

    data: Path
    tags: Names = Field(default_factory=list)
    audio: Block = Field(default_factory=dict)
    image: Block = Field(default_factory=dict)
    only: Names = Field(default_factory=lambda: ["refiner", "pooled-forest"])


class Params(Settings):
    run: Names
    audio: Block = Field(default_factory=dict)
    image: Block = Field(default_factory=dict)
    vocabulary: VocabularySettings = VocabularySettings()
    music: ProtocolBlock = ProtocolBlock()
    bags: ProtocolBlock = ProtocolBlock()
    studies: dict[StudyName, Block] = Field(default_factory=dict)
    collections: Annotated[dict[StudyName, Block], _OR_EMPTY] = Field(default_factory=dict)


def read_params(path: Path) -> tuple[list[str], dict[str, Study]]:
    """The names under `run`, and every study."""
    try:
        values = YAML(typ="safe", pure=True).load(path)  # as DVC reads it
    except (OSError, YAMLError) as error:
        raise BagwiseError(f"{path} cannot be read: {error}") from None
    try:
        params = Params.parse(values or {}, where="")
        _check_shared_blocks(params)
        studies = {name: _study(name, block, params) for name, block in params.studies.items()}
        for name, block in params.collections.items():
            if name in studies:
                raise BagwiseError(f"collections.{name}: a study has this name. Choose another.")
            studies[name] = _collection(name, block, params)
        _check_known(params.run, studies, "run")
    except BagwiseError as error:
        raise BagwiseError(f"{path}: {str(error).lstrip('.: ')}") from None
    return params.run, studies


def _check_shared_blocks(params: Params) -> None:
    """Check these alone first, so that a fault is named where it was typed."""
    AudioSettings.parse(params.audio, where="audio")
    ImageSettings.parse(params.image, where="image")
    MusicProtocol.parse(params.music.split, where="music.split")
    BagProtocol.parse(params.bags.split, where="bags.split")
    for protocol in ("music", "bags"):
        _entries(getattr(params, protocol).learners, None, protocol, protocol)


def _study(name: str, values: dict[str, Any], params: Params) -> Study:
    where = f"studies.{name}"
    block = StudyBlock.parse(values, where=where)
    shared: ProtocolBlock = getattr(params, block.protocol)
    try:
        dataset = find_dataset(block.dataset or name)
    except BagwiseError as error:
        raise BagwiseError(f"{where}: {error} Your own files go under collections.") from None
    rows = _merged(shared.learners, block.learners)
    _check_known(list(block.leave_out), rows, f"{where}.leave_out")
    protocol = MusicProtocol if block.protocol == "music" else BagProtocol
    study = Study(
        name=name,
        dataset=block.dataset or name,
        kind=dataset.KIND,
        about=dataset.ABOUT,
        generated=hasattr(dataset, "generate"),
        options=dataset.Options.parse(block.options, where=f"{where}.options").model_dump(),
        audio=AudioSettings.parse(_merged(params.audio, block.audio), where=f"{where}.audio"),
        image=ImageSettings.parse(_merged(params.image, block.image), where=f"{where}.image"),
        vocabulary=params.vocabulary,
        protocol=block.protocol,
        split=protocol.parse(
            _merged(shared.split, block.split), where=f"{where}.split"
        ).model_dump(),
        entries=_entries(rows, block.only, block.protocol, where),
        left_out=block.leave_out,
        solver_checks=block.solver_checks,
    )
    if study.solver_checks and not {"mi-svm", "miles"} <= {entry.name for entry in study.fitted}:
        raise BagwiseError(
            f"{where}.solver_checks needs the learners mi-svm and miles. Set it to 0."
        )
    return study


def _collection(name: str, values: dict[str, Any], params: Params) -> Study:
    where = f"collections.{name}"
    block = CollectionBlock.parse(values, where=where)
    collection = Collection(data=block.data, sheets=[Path(sheet) for sheet in block.tags])
    for path in (collection.data, *collection.sheets):
        if not path.exists():
            raise BagwiseError(f"{where}: {path} does not exist. Paths start from this folder.")
    rows = _merged(params.bags.learners, block.learners)
    split = _merged(params.bags.split, block.split)
    return Study(
        name=name,
        dataset=name,
        kind="collection",
        about="A collection of your own, scored by its bags' tags alone.",
        collection=collection,
        audio=AudioSettings.parse(block.audio, where=f"{where}.audio"),
        image=ImageSettings.parse(block.image, where=f"{where}.image"),
        protocol="bags",
        split=BagProtocol.parse(split, where=f"{where}.split").model_dump(),
        entries=_entries(rows, block.only, "bags", where),
    )


def _entries(
    rows: dict[str, dict[str, Any]], only: list[str] | None, protocol: str, where: str
) -> list[Entry]:
    _check_known(only or [], rows, f"{where}.only")
    entries = []
    for name in rows if only is None else dict.fromkeys(only):
        place = f"{where}.learners.{name}"
        entries.append(Entry.from_row(name, rows[name], where=place).spelt_out())
        foreign = rows[name].keys() & ({"tune"} if protocol == "music" else _MUSIC_ONLY)
        if foreign or (name in CONTROLS and protocol != "music"):
            raise BagwiseError(f"{place}: the {protocol} protocol has no {min(foreign or {name})}.")
    return entries


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`base` with `changes`, block by block. A grid under `tune` is replaced whole."""
    merged = dict(base)
    for key, value in changes.items():
        is_block = isinstance(value, dict) and isinstance(base.get(key), dict) and key != "tune"
        merged[key] = _merged(base[key], value) if is_block else value
    return merged


def _check_known(names: list[str], known: Mapping[str, Any], where: str) -> None:
    for name in names:
        if name not in known:
            raise BagwiseError(f"{where}: {name!r} is not defined. {suggestion(name, known)}")
