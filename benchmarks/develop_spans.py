"""The sets and splits on which the audio localiser was designed, and its figures on them.

    python benchmarks/develop_spans.py nips4b-part rain spliced music --folder scratch

nips4b-part is learnt from the tags of all its files, and scored on two seeded halves: designs were
chosen on the first alone. The other sets are generated: designs were chosen with `--seed 1`, and
the default seed is for the reported figures. nips4b-part and spliced need BAGWISE_MIRROR.
"""

import argparse
import os
import warnings
from collections.abc import Callable
from itertools import chain, repeat
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal
from sklearn.metrics import average_precision_score

from bagwise import Refiner
from bagwise.bags import Array
from bagwise.commands.opening import Tagging, open_tagged
from bagwise.commands.study import Experiment
from bagwise.datasets import demo_music
from bagwise.datasets._flac import write_flac
from bagwise.datasets._splicing import SAMPLE_RATE, SpliceOptions, _rain, _unit, splice
from bagwise.errors import ConstantTagWarning
from bagwise.evaluation.splits import group_folds
from bagwise.model.fitting import fit_model
from bagwise.model.scoring import Scores, locate, score_collection, with_localiser

FOLDS = 5
Random = np.random.Generator


def voiced(hertz: Array, formant: float) -> Array:
    phases, harmonics = 2 * np.pi * np.cumsum(hertz) / SAMPLE_RATE, np.arange(1, 14)
    weights = np.exp(-2 * np.log(harmonics * hertz.mean() / formant) ** 2)
    return _unit(weights @ np.sin(np.outer(harmonics, phases)))


def breath(length: int, band: tuple[float, float], random: Random) -> Array:
    band_pass = signal.butter(2, band, "bandpass", fs=SAMPLE_RATE, output="sos")
    return _unit(signal.sosfilt(band_pass, random.standard_normal(length)))


def progress(shortest: float, longest: float, random: Random) -> Array:
    return np.linspace(0, 1, round(SAMPLE_RATE * random.uniform(shortest, longest)))


def burst(time: Array) -> Array:
    return np.minimum(15 * time, 1) * np.exp(-2.5 * time)


def bark(random: Random) -> Array:
    pitch, formant, parts = random.uniform(250, 650), random.uniform(600, 1_500), []
    for _ in range(random.integers(1, 4)):
        time = progress(0.15, 0.3, random)
        voice = voiced(pitch * (1 + 0.3 * np.sin(np.pi * time)), formant)
        parts += [(voice + breath(len(time), (400, 2_500), random) / 2) * burst(time)]
        parts += [np.zeros(SAMPLE_RATE // 10)]
    return np.concatenate(parts[:-1])


def crow(random: Random) -> Array:
    time = progress(1.2, 2.4, random)
    tune = np.interp(time, np.linspace(0, 1, 7), random.normal(1, 0.08, 7))
    swell = np.interp(time, np.linspace(0, 1, 12), np.pad(random.uniform(0.3, 1, 10), 1))
    return voiced(random.uniform(450, 750) * tune, random.uniform(1_300, 2_500)) * swell


def sneeze(random: Random) -> Array:
    time = progress(0.3, 0.8, random)
    hiss = breath(len(time), (random.uniform(800, 3_000), random.uniform(4_000, 9_000)), random)
    voice = voiced(random.uniform(200, 450) * (1.2 - 0.4 * time), 700) * (time > 0.4)
    return (hiss + random.random() * voice) * burst(time)


def write_rain(folder: Path, seed: int) -> None:
    """24 files of two minutes, with synthetic sounds at 0 to 10 dB. Every file has a tag."""
    random, sounds, rows, events = np.random.default_rng(seed), (bark, crow, sneeze), [], []
    (folder / "audio").mkdir(parents=True)
    for number in range(24):
        name, mix = f"{number}.flac", _unit(_rain(120 * SAMPLE_RATE, random))
        held = [each for at, each in enumerate(sounds) if at == number % 3 or random.random() < 0.2]
        counts = random.integers(1, 5, len(held))
        for sound in chain.from_iterable(map(repeat, held, counts, strict=True)):
            call = _unit(sound(random)) * 10 ** (random.uniform(0, 10) / 20)
            at = random.integers(len(mix) - len(call))
            mix[at : at + len(call)] += call
            events.append((name, at / SAMPLE_RATE, (at + len(call)) / SAMPLE_RATE, sound.__name__))
        write_flac(folder / "audio" / name, mix / 100, SAMPLE_RATE)
        rows.append((name, ";".join(sound.__name__ for sound in held)))
    pd.DataFrame(rows, columns=["file", "tags"]).to_csv(folder / "tags.csv", index=False)
    table = pd.DataFrame(events, columns=["file", "start", "end", "tag"])
    table.to_csv(folder / "events.csv", index=False)


def nips4b() -> Path:
    return Path(os.environ["BAGWISE_MIRROR"]) / "nips4b_part"


WRITERS: dict[str, Callable[[Path, int], None]] = {
    "rain": write_rain,
    "spliced": lambda folder, seed: splice(nips4b(), folder, SpliceOptions(seed=seed)),
    "music": lambda folder, seed: demo_music.generate(folder, demo_music.Options(seed=seed)),
}


def placed(experiment: Experiment, is_train: Array) -> Scores:
    """All files, after learning from the tags of some."""
    placement = experiment.placement
    collection, train = placement.collection, placement.files[is_train]
    is_known = np.isin(np.arange(len(collection.names)), train)
    with warnings.catch_warnings(action="ignore", category=ConstantTagWarning):
        model, _, inferred, _ = fit_model(Refiner(), experiment.training.corpus.subset(is_train))
    labels = placement.labels.within(is_known, collection.layout).with_inferred(train, inferred)
    scores = score_collection(model, collection, labels, scratch=placement.scratch, workers=1)
    return locate(with_localiser(model, scores, train, workers=1), scores, 0.5, workers=1)


def figures(name: str, folder: Path, options: argparse.Namespace) -> list[dict[str, object]]:
    audio, truth = ("music", "truth.csv") if name == "music" else ("audio", "events.csv")
    opened = open_tagged(folder / audio, Tagging([folder / "tags.csv"]))
    medium = opened.source.medium
    settings = medium.settings(
        medium.from_options({"localise": options.localise}), opened.source.paths
    )
    cache = options.folder / "cache"
    experiment = Experiment.of(opened, settings, folder / truth, cache=cache, workers=1)
    files, known = experiment.placement.files, experiment.placement.truth
    assert known is not None
    folds = group_folds(files if options.by_file else experiment.training.corpus.groups, FOLDS, 0)
    given = placed(experiment, folds >= 0)
    by_fold = [placed(experiment, folds != fold) for fold in range(FOLDS)]
    held_out = dict(zip(files.tolist(), (by_fold[fold] for fold in folds), strict=True))

    parts = {"all": files}
    if name == "nips4b-part":
        is_first = np.isin(files, np.random.default_rng(0).permutation(len(given.files))[:250])
        parts = {"development half": files[is_first], "other half": files[~is_first], **parts}

    def bag_map(files: Array) -> float:
        has = np.array([known.cells(file).any(axis=0) for file in files])
        scores = np.array([held_out[file].files[file] for file in files])
        return average_precision_score(*(each[:, has.any(axis=0)] for each in (has, scores)))

    return [
        {
            "set": name,
            "files": part,
            **known.score({file: given.found[file] for file in chosen}),
            "held-out frame_f1": known.score({f: held_out[f].found[f] for f in chosen})["frame_f1"],
            "pooled bag_map": bag_map(chosen),
            "bag_map": np.mean([bag_map(files[folds == n]) for n in range(FOLDS)])
            if part == "all"
            else np.nan,
        }
        for part, chosen in parts.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=["nips4b-part", *WRITERS])
    parser.add_argument("--folder", type=Path, required=True, help="for audio and the cache")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--localise", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--by-file", action="store_true", help="let folds part near copies")
    options = parser.parse_args()
    for name in options.sets:
        folder = options.folder / f"{name}-{options.seed}" if name in WRITERS else nips4b()
        if not folder.exists():
            WRITERS[name](folder, options.seed)
        rows = figures(name, folder, options)
        print(pd.DataFrame(rows).round(3).to_string(index=False), flush=True)


if __name__ == "__main__":
    main()
