"""A bag's effective size, in which copies and near copies of an instance count once together."""

from typing import NamedTuple

import numpy as np

from bagwise.bags import Array, Bags
from bagwise.jit import compiled, vectorised

_BANDWIDTHS = (0.05, 0.012, 0.003)  # as shares of the mean squared distance between instances
_KEPT_SHARE = 0.95
_WINDOW = 48  # an instance is compared with this many on each side, in the order of a projection


class Multiplicity(NamedTuple):
    """How much each member of each bag counts.

    Attributes:
        rows: the bags, as row numbers.
        weights: for each of those numbers, one over the number of instances like it in its bag.
        copies: for each, the number of instances in its bag that equal it.
        sizes: (n_bags,) the effective sizes, which are the sums of the weights.
    """

    rows: Bags
    weights: Array
    copies: Array
    sizes: Array

    @classmethod
    def measure(cls, points: Array, rows: Bags, precision: float | None) -> Multiplicity:
        """Likeness is `exp(-precision |a - b|^2)`. With None, every instance counts in full."""
        weights, copies = np.ones((2, len(rows.instances)))
        if precision is not None:
            keys = np.zeros(len(points))
            _project(points, np.cos(np.arange(points.shape[1]) ** 2.0), keys)
            order = np.lexsort((keys[rows.instances], rows.bag_of))
            scratch = *np.empty((3, rows.sizes.max()), np.int64), np.empty(rows.sizes.max())
            _count(points, rows.instances, order, rows.offsets, precision, weights, copies, scratch)
        return cls(rows, weights, copies, rows.sum(weights))

    def of(self, chosen: Array) -> Multiplicity:
        members = self.rows.rows(chosen)
        return Multiplicity(
            self.rows[chosen], self.weights[members], self.copies[members], self.sizes[chosen]
        )


class Sizes(NamedTuple):
    """The training bags' effective sizes: their 10th, 50th and 95th centiles, and their maximum."""

    low: float
    median: float
    high: float
    largest: float

    @classmethod
    def of(cls, sizes: Array) -> Sizes:
        return cls(*np.quantile(sizes, [0.1, 0.5, 0.95, 1]).tolist())


def likeness_precision(points: Array, rows: Bags, step: int) -> tuple[float, Multiplicity]:
    """The `precision` for `Multiplicity.measure`, and the training bags measured with it.

    Likeness that is usual in a bag is no repetition, so the bandwidth is narrowed until the
    median bag keeps nearly all of its distinct instances. Every `step`-th point sets the scale.
    """
    scale = float(2 * points[::step].var(axis=0).sum() or 1)
    for bandwidth in _BANDWIDTHS:
        bags = Multiplicity.measure(points, rows, precision := 1 / (bandwidth * scale))
        if np.median(bags.sizes / rows.sum(1 / bags.copies)) >= _KEPT_SHARE:
            break
    return precision, bags


@compiled
def _project(points: Array, direction: Array, keys: Array) -> None:
    """Unlike BLAS, this loop gives equal rows exactly equal results."""
    for row in range(len(points)):
        for feature in range(len(direction)):
            keys[row] += points[row, feature] * direction[feature]


@vectorised
def _squared_distance(a: Array, b: Array) -> float:
    total = np.float32(0)
    for feature in range(len(a)):
        difference = a[feature] - b[feature]
        total += difference * difference
    return float(total)


@vectorised
def _count(
    points: Array,
    members: Array,
    order: Array,
    offsets: Array,
    precision: float,
    weights: Array,
    copies: Array,
    scratch: tuple[Array, ...],
) -> None:
    """Fill in `weights` and `copies`. Equal rows are adjacent in `order`, and are merged first."""
    distinct, place_of, repeats, alike = scratch
    for bag in range(len(offsets) - 1):
        own = order[offsets[bag] : offsets[bag + 1]]
        count = 0
        for at in range(len(own)):
            point = points[members[own[at]]]
            if count == 0 or _squared_distance(point, points[distinct[count - 1]]) > 0:
                distinct[count], repeats[count], alike[count] = members[own[at]], 0, 1
                for other in range(max(count - _WINDOW, 0), count):
                    exponent = precision * _squared_distance(point, points[distinct[other]])
                    if exponent < 16:
                        alike[count] += np.exp(-exponent)
                        alike[other] += np.exp(-exponent)
                count += 1
            place_of[at] = count - 1
            repeats[count - 1] += 1
        for at in range(len(own)):
            copies[own[at]] = repeats[place_of[at]]
            weights[own[at]] = 1 / (repeats[place_of[at]] * alike[place_of[at]])
