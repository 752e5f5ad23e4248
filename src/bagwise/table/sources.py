"""A feature file, or a folder with a file for each bag, as a source of a collection."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bagwise.bags import Array, Bags
from bagwise.errors import BagwiseError
from bagwise.files import writing_in
from bagwise.media.catalogue import Entry
from bagwise.media.collection import Collection, Skipped, Store, scratch_array
from bagwise.media.extract import Source
from bagwise.names import name_key
from bagwise.readers.bag_folder import BagFolder, open_bag_folder
from bagwise.readers.features import open_features
from bagwise.readers.vocabulary import Chosen


@dataclass(frozen=True, eq=False, kw_only=True)
class TableSource(Source):
    """A feature file, which is held in memory.

    Attributes:
        places: `instance`, and the columns that say where each instance lies.
    """

    bags: Bags
    places: dict[str, Array]

    @classmethod
    def open(cls, listed: Source, chosen: Chosen) -> TableSource:
        table = open_features(listed.path, chosen)
        groups = {column: values.tolist() for column, values in table.groups.items()}
        splits = [""] * len(table.names) if table.splits is None else table.splits.tolist()
        entries = [
            Entry(
                name,
                split=splits[bag],
                group={column: of[bag] for column, of in groups.items() if of[bag]},
            )
            for bag, name in enumerate(table.names.tolist())
        ]
        return cls(
            listed.medium,
            listed.path,
            [],
            entries=entries,
            tags=table.tags.tolist(),
            labels=table.labels,
            feature_names=table.feature_names.tolist(),
            is_listed=table.is_listed,
            columns=table.columns,
            notes=table.notes,
            bags=table.bags,
            places={"instance": table.instance_names, **table.places},
        )

    @classmethod
    def joined(cls, listed: Source, paths: Mapping[str, Path], chosen: Chosen) -> TableSource:
        """Several files with the first's features. Each bag's id gets its file's key before it."""
        parts: list[TableSource] = []
        for path in paths.values():
            parts.append(cls.open(replace(listed, path=path), chosen))
            chosen = replace(chosen, features=parts[0].feature_names)
            if (width := parts[-1].bags.n_features) != parts[0].bags.n_features:
                raise BagwiseError(
                    f"{path} has {width} features, but {listed.path} has "
                    f"{parts[0].bags.n_features}. Give it the same columns."
                )
        tags: dict[str, str] = {}
        for tag in (tag for part in parts for tag in part.tags):
            tags.setdefault(name_key(tag), tag)
        entries, notes, labels, is_listed = [], [], [], np.zeros(len(tags), bool)
        for root, part in zip(paths, parts, strict=True):
            entries += [replace(entry, name=root + entry.name) for entry in part.entries]
            notes += [f"{part.path.name}: {note}" for note in part.notes]
            columns = [[*tags].index(name_key(tag)) for tag in part.tags]
            labels.append(np.full((len(part.entries), len(tags)), np.nan))
            labels[-1][:, columns] = part.labels
            is_listed[columns] |= False if part.is_listed is None else part.is_listed
        places = {
            name: np.concatenate([
                part.places.get(name, np.full(part.bags.n_instances, np.nan)) for part in parts
            ])
            for name in dict.fromkeys(name for part in parts for name in part.places)
        }  # fmt: skip
        instances = np.concatenate([part.bags.instances for part in parts])
        return replace(
            parts[0],
            entries=entries,
            tags=[*tags.values()],
            labels=np.concatenate(labels),
            is_listed=is_listed,
            columns=[column for part in parts for column in part.columns],
            notes=notes,
            bags=Bags.from_sizes(instances, np.concatenate([part.bags.sizes for part in parts])),
            places=places,
        )

    def load(self, settings: Any, *, cache: Path, workers: int) -> Collection:
        return _collection(self, self.bags.sizes, self.places, _TableStore(self.bags))


@dataclass(frozen=True, eq=False, kw_only=True)
class FolderSource(Source):
    """A folder of .h5 or .npy files, each of which is read when its features are needed."""

    files: BagFolder

    @classmethod
    def open(cls, listed: Source) -> FolderSource:
        files = open_bag_folder(listed.path, listed.names)
        return cls(
            listed.medium,
            listed.path,
            listed.names,
            sorted([*listed.skipped, *(Skipped(*each) for each in files.skipped)]),
            listed.passed_over,
            entries=[*map(Entry, files.names)],
            files=files,
        )

    def load(self, settings: Any, *, cache: Path, workers: int) -> Collection:
        numbers = np.concatenate([np.arange(size) for size in self.files.sizes])
        places = {"instance": numbers, **self.files.places}
        return _collection(self, self.files.sizes, places, _FolderStore(self.files, cache))


def _collection(source: Source, sizes: Array, places: dict[str, Array], store: Store) -> Collection:
    return Collection(
        medium=source.medium,
        source=source.path,
        entries=source.entries,
        layout=Bags.from_sizes(np.ones(sizes.sum(), bool), sizes),
        places=places,
        store=store,
        skipped=source.skipped,
    )


@dataclass(frozen=True, eq=False)
class _TableStore:
    bags: Bags

    def load(self, files: Array) -> Bags:
        return self.bags if len(files) == len(self.bags) else self.bags[files]

    def arrays(self, file: int) -> Mapping[str, Array]:
        return {"features": self.bags[file]}


@dataclass(frozen=True, eq=False)
class _FolderStore:
    """More features than fit in memory are mapped from a temporary file in `scratch`."""

    files: BagFolder
    scratch: Path

    def load(self, files: Array) -> Bags:
        n_instances = int(self.files.sizes[files].sum())
        with writing_in(self.scratch, "--cache"):
            instances = scratch_array(n_instances, self.files.n_features, self.scratch)
        return self.files.load(files, instances)

    def arrays(self, file: int) -> Mapping[str, Array]:
        return {"features": self.files.load([file]).instances}
