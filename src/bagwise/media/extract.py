"""The one path from files to bags, through the cache, for the command and the pipeline alike."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bagwise.bags import Array, Bags
from bagwise.errors import BagwiseError
from bagwise.files import writing_in
from bagwise.media.cache import CachedArrays, FeatureCache, content_digests
from bagwise.media.catalogue import Entry
from bagwise.media.collection import Collection, Outline, Skipped, scratch_array
from bagwise.parallel import parallel_map, run_jobs

if TYPE_CHECKING:
    from bagwise.media.medium import Medium


@dataclass(frozen=True, eq=False)
class Source:
    """DATA, listed but not yet decoded.

    Attributes:
        path: the folder that `names` are relative to, or a feature file.
        names: the files to read, sorted.
        passed_over: how many files of each other suffix the folder holds.
        entries: the bags, once the medium has opened the listing.
        tags, labels: what the data itself says of its bags, as a feature file may.
        is_listed: which of those tags come from lists, so that their zeros are gaps.
        feature_names, columns: a feature file's features, and all its columns.
        notes: how the data was understood, for the summary.
    """

    medium: Medium
    path: Path
    names: Sequence[str]
    skipped: Sequence[Skipped] = ()
    passed_over: Counter[str] = field(default_factory=Counter)
    entries: Sequence[Entry] = ()
    tags: Sequence[str] = ()
    labels: Array | None = None
    is_listed: Array | None = None
    feature_names: Sequence[str] = ()
    columns: Sequence[str] = ()
    notes: Sequence[str] = ()

    @property
    def paths(self) -> list[Path]:
        return [self.path / name for name in self.names]

    @property
    def folder(self) -> Path | None:
        """Where the bags' names start from, if they are paths."""
        return self.path if self.names else None

    def with_entries(self, entries: Sequence[Entry]) -> Self:
        return replace(self, entries=entries)

    def load(self, settings: Any, *, cache: Path, workers: int) -> Collection:
        """Describe whatever the cache lacks. An unreadable file is skipped, with the reason."""
        features = FeatureCache.of(cache, self.medium, settings)
        digests = content_digests(self.path, self.names, cache, workers=workers)
        paths = {d: path for d, path in zip(digests, self.paths, strict=True) if isinstance(d, str)}
        is_cached = parallel_map(features.has, [*paths], workers=workers, label="Checking")
        found: dict[str, Outline | str] = {
            digest: self.medium.outline(features.arrays(digest))
            for digest in compress(paths, list(is_cached))
        }
        # A run that finds all in the cache never loads a decoder or an encoder.
        if missing := {digest: path for digest, path in paths.items() if digest not in found}:
            found |= self._read(missing, settings, features, workers)
        features.keep(list(paths), grew=bool(missing))

        skipped, kept = list(self.skipped), []
        for entry, digest in zip(self.entries, digests, strict=True):
            result = found[digest] if isinstance(digest, str) else f"{digest.strerror}."
            if isinstance(result, str):
                skipped.append(Skipped(entry.name, result))
            else:
                kept.append((entry, str(digest), result))
        if not kept:
            file, reason = skipped[0]
            raise BagwiseError(f"No file in {self.path} can be read. {file}: {reason}")
        entries, contents, outlines = zip(*kept, strict=True)
        is_live = [outline.is_live for outline in outlines]
        return Collection(
            medium=self.medium,
            source=self.path,
            entries=entries,
            layout=Bags.from_sizes(np.concatenate(is_live), [len(each) for each in is_live]),
            places={
                column: np.concatenate([outline.places[column] for outline in outlines])
                for column in outlines[0].places
            },
            store=_CacheStore(features, contents, outlines),
            settings=settings,
            digests=contents,
            decoded=len(set(missing).intersection(contents)),
            skipped=sorted(skipped),
        )

    def _read(
        self, paths: Mapping[str, Path], settings: Any, cache: FeatureCache, workers: int
    ) -> dict[str, Outline | str]:
        """Describe the file of each digest. An encoder is too large to load in every process."""
        work = partial(_describe, self.medium, self.medium.describer(settings), cache)
        seconds = 0.0
        if self.medium.reads_in_processes and not self.medium.weights(settings):
            seconds = sum(map(_seconds_to_read, paths.values()))
        jobs = (partial(work, digest, path) for digest, path in paths.items())
        results = run_jobs(jobs, len(paths), workers=workers, label="Reading", seconds=seconds)
        return dict(zip(paths, results, strict=True))


def _seconds_to_read(path: Path) -> float:
    """Roughly, for a photo or a recording of its size."""
    with suppress(OSError):  # reading it will give the reason
        return 0.03 + path.stat().st_size / 30e6
    return 0


def _describe(
    medium: Medium,
    describe: Callable[[Path], Mapping[str, Any]],
    cache: FeatureCache,
    digest: str,
    path: Path,
) -> Outline | str:
    try:
        described = describe(path)
    except BagwiseError as error:
        return str(error).removeprefix(f"{path}: ")
    arrays = {name: np.asarray(value) for name, value in described.items() if value is not None}
    cache.write(digest, arrays)
    return medium.outline(arrays)


@dataclass(frozen=True, eq=False)
class _CacheStore:
    cache: FeatureCache
    digests: Sequence[str]
    outlines: Sequence[Outline]

    def load(self, files: Array) -> Bags:
        outlines = [self.outlines[file] for file in files]
        sizes = [outline.is_live.sum() for outline in outlines]
        with writing_in(self.cache.folder.parent, "--cache"):
            instances = scratch_array(sum(sizes), outlines[0].n_features, self.cache.folder)
        bags = Bags.from_sizes(instances, sizes)
        pairs = []
        for file, outline, start in zip(files, outlines, bags.offsets, strict=False):
            features = self.arrays(file)["features"][outline.is_live]
            instances[start : start + len(features)] = features
            if outline.neighbours is not None:
                pairs.append(outline.neighbours + start)
        return Bags(instances, bags.offsets, np.concatenate(pairs) if pairs else None)

    def arrays(self, file: int) -> CachedArrays:
        return self.cache.arrays(self.digests[file])
