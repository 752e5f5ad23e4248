"""Raff and Holt's (2023) algorithmic unit tests, whose training bags offer a forbidden rule."""

from pathlib import Path
from typing import Literal

import numpy as np

from bagwise.bags import Array, Bags
from bagwise.datasets.corpus import Corpus
from bagwise.settings import Count, Seed, Settings

KIND = "features"
ABOUT = """\
**Generated bags,** a reconstruction of the algorithmic unit tests of Raff and Holt (NeurIPS 2023) \
with fewer bags. The training bags can also be told apart by a rule that multiple-instance \
learning forbids, and the held-out bags reverse that rule. A learner fails if its `bag_auc` is \
under 0.5; passing does not prove it right. In `standard`, one concept makes a bag positive, and a \
poison instance is in the negative training bags and the positive held-out ones. `threshold` has \
the same poison, and a positive bag needs two concepts. `frequency` needs two concepts as well, \
and its negative held-out bags hold dozens of one. Only `standard` binds a learner that assumes \
that one instance is enough."""

_N_FEATURES = 16
_NARROW = 0.1  # the variance of the poison and of the two-concept tests' concepts


class Options(Settings):
    """Which test, and how many bags it has for training, and again for testing."""

    test: Literal["standard", "threshold", "frequency"] = "standard"
    bags: Count = 400
    seed: Seed = 0


def generate(folder: Path, options: Options) -> None:
    random = np.random.default_rng(options.seed)
    numbers = np.arange(2 * options.bags)
    is_positive, is_test = numbers % 2 == 1, numbers >= options.bags
    bags = [_bag(options.test, *kind, random) for kind in zip(is_positive, is_test, strict=True)]
    names = numbers.astype(str)
    Corpus(
        bags=Bags.from_sizes(np.concatenate(bags), [len(bag) for bag in bags]),
        names=names,
        tags=np.array(["positive"]),
        labels=is_positive[:, None].astype(float),
        groups=names,
        is_test=is_test,
    ).save(folder / "bags.npz")


def read(folder: Path, options: Options) -> Corpus:
    return Corpus.load(folder / "bags.npz")


def _bag(test: str, is_positive: bool, is_test: bool, random: np.random.Generator) -> Array:
    def draw(mean: float, variance: float, least: int, most: int) -> Array:
        count = random.integers(least, most, endpoint=True)
        return random.normal(mean, variance**0.5, (count, _N_FEATURES))

    parts = [draw(0, 1, 1, 10)]
    if test != "frequency" and is_positive == is_test:
        parts.append(draw(-10, _NARROW, 1, 1))
    if test == "standard":
        for _ in range(random.integers(1, 5) * is_positive):
            parts.append(draw(0, 3, 1, 1) if random.random() < 0.5 else draw(1, 1, 1, 1))
        return np.concatenate(parts)
    concepts = (2, 3) if test == "threshold" else (-2, 2)
    if test == "threshold":
        counts = (1, 4) if is_positive else (1, 1)
    else:
        counts = (35, 40) if is_test and not is_positive else (1, 2)
    for mean in concepts if is_positive else [int(random.choice(concepts))]:
        parts.append(draw(mean, _NARROW, *counts))
    return np.concatenate(parts)
