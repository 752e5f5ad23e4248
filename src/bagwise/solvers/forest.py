"""A random forest for many tags at once (Breiman 2001), held as plain arrays.

Trees are grown to purity on bootstrap samples, by the Gini impurity summed over tags. Labels are
sparse, so a split costs what the points' own tags cost, however many tags there are. Leaves list
their training points, so the forest's size does not grow with the tags either.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bagwise.bags import Array
from bagwise.jit import compiled, vectorised
from bagwise.solvers.binning import binned

_BINS = 256
_TIE = 1e-9
_FEW = 24  # up to this many points, insertion sorts faster than counting


class Forest(NamedTuple):
    """Every tree's nodes, end to end.

    A node sends a point to the node `links[node]`, or to the one after it if the point's feature
    `features[node]` is above `thresholds[node]`. A leaf has a negative feature: minus the number
    of its training points, which `members` lists from `links[node]` on, each with its `shares`.
    """

    roots: Array
    features: Array
    thresholds: Array
    links: Array
    members: Array
    shares: Array


def grow_forest(points: Array, labels: Array, n_trees: int, seed: int) -> Forest:
    """`labels` is (n_points, n_tags) of 1, 0 and NaN. The order of the points does not matter."""
    codes, edges = binned(points, _BINS)
    rows = np.column_stack([codes.T, np.nan_to_num(labels, nan=2).astype(np.uint8)])
    order = np.argsort(np.ascontiguousarray(rows).view(f"V{rows.shape[1]}").ravel())
    codes, varying = codes.take(order, axis=1), np.flatnonzero(np.isfinite(edges[:, 0]))
    # In choosing splits, an unknown label counts as its tag's mean, which favours neither side.
    targets = csr_array(np.where(np.isnan(labels), np.nanmean(labels, axis=0), labels)[order])
    sparse = (targets.indptr.astype(np.uint64), targets.indices.astype(np.uint32), targets.data)

    rng, trees, n_nodes, n_members = np.random.default_rng(seed), [], 0, 0
    for _ in range(n_trees):
        draws = np.bincount(rng.integers(len(points), size=len(points)), minlength=len(points))
        features, thresholds, links, members, shares = _grow(
            codes, edges, varying, sparse, labels.shape[1], draws.astype(float), rng.integers(2**32)
        )
        links += np.where(features < 0, n_members, n_nodes)
        trees.append(([n_nodes], features, thresholds, links, order[members].astype("i4"), shares))
        n_nodes, n_members = n_nodes + len(links), n_members + len(members)
    return Forest(*map(np.concatenate, zip(*trees, strict=True)))


def average(forest: Forest, points: Array, values: Array) -> Array:
    """For each point, the mean over trees of the mean of the training `values` in its leaf."""
    sparse = csr_array(values)
    rows = (sparse.indptr.astype(np.uint64), sparse.indices.astype(np.uint32), sparse.data)
    return _sum_leaves(forest, points, rows, values.shape[1]) / len(forest.roots)


@compiled
def _sum_leaves(forest: Forest, points: Array, values: tuple, width: int) -> Array:
    roots, features, thresholds, links, members, shares = forest
    starts, columns, data = values
    sums = np.zeros((len(points), width))
    for root in roots:
        for point in range(len(points)):
            node = root
            while features[node] >= 0:
                node = links[node] + (points[point, features[node]] > thresholds[node])
            for at in range(links[node], links[node] - features[node]):
                for entry in range(starts[members[at]], starts[members[at] + 1]):
                    sums[point, columns[entry]] += shares[at] * data[entry]
    return sums


@compiled
def _grow(
    codes: Array, edges: Array, varying: Array, targets: tuple, n_tags: int, draws: Array, seed: int
) -> tuple:
    np.random.seed(seed)  # noqa: NPY002 (numba's own generator, one for each thread)
    starts, tags, values = targets
    members = np.flatnonzero(draws).astype(np.uint32)
    size = 2 * len(members)
    features, thresholds = np.zeros(size, np.int32), np.zeros(size, np.float32)
    links, ends, shares = np.zeros(size, np.int32), np.zeros(size, np.int32), draws[members]
    ordered, bins = np.empty_like(members), np.empty(len(members), np.uint8)
    counts, totals, moved = np.empty(_BINS + 1, np.uint32), np.zeros(n_tags), np.zeros(n_tags)
    spare = np.empty_like(members)
    candidates, n_tried = varying.copy(), max(1, int(np.sqrt(len(codes))))
    # Until a node is split, `links` and `ends` hold the range of its members.
    ends[0], node, n_nodes = len(members), 0, 1
    while node < n_nodes:
        first, last = links[node], ends[node]
        here = members[first:last]
        totals[:] = 0
        weight = squares = 0.0
        for point in here:
            weight += draws[point]
            for entry in range(starts[point], starts[point + 1]):
                totals[tags[entry]] += draws[point] * values[entry]
                squares += draws[point] * values[entry] ** 2
        is_mixed = squares - _squared_norm(totals) / weight > _TIE

        best, best_feature, below, above = -1.0, -1, 0, 0
        for drawn in range(len(candidates) if is_mixed else 0):
            pick = drawn + int(np.random.random() * (len(candidates) - drawn))  # noqa: NPY002
            feature = candidates[pick]
            candidates[pick], candidates[drawn] = candidates[drawn], feature
            count = _sort(codes, feature, here, ordered, bins, counts, spare)
            if count:
                purity, cut = _best_cut(ordered, count, bins, targets, draws, totals, weight, moved)
                if purity > best + _TIE:
                    best, best_feature, below, above = purity, feature, bins[cut + 1], bins[cut]
            if drawn + 1 >= n_tried and best_feature >= 0:
                break

        if best_feature < 0:
            features[node] = first - last
            for at in range(first, last):
                shares[at] = draws[members[at]] / weight
        else:
            middle = first + _partition(codes[best_feature], here, below)
            features[node], links[node] = best_feature, n_nodes
            thresholds[node] = _threshold(edges[best_feature], below, above)
            links[n_nodes], ends[n_nodes] = first, middle
            links[n_nodes + 1], ends[n_nodes + 1] = middle, last
            n_nodes += 2
        node += 1
    return (
        features[:n_nodes],
        thresholds[:n_nodes],
        links[:n_nodes],
        members,
        shares.astype(np.float32),
    )


@compiled
def _best_cut(
    ordered: Array,
    count: int,
    bins: Array,
    targets: tuple,
    draws: Array,
    totals: Array,
    weight: float,
    moved: Array,
) -> tuple[float, int]:
    """Move points across one by one; the greatest purity, and the last point moved to reach it."""
    starts, tags, values = targets
    for tag in range(len(moved)):
        moved[tag] = 0
    best, cut, moved_weight, moved_norm, rest_norm = -1.0, 0, 0.0, 0.0, _squared_norm(totals)
    for at in range(count):
        point = ordered[at]
        moved_weight += draws[point]
        for entry in range(starts[point], starts[point + 1]):
            tag, amount = tags[entry], draws[point] * values[entry]
            moved_norm += amount * (2 * moved[tag] + amount)
            rest_norm -= amount * (2 * (totals[tag] - moved[tag]) - amount)
            moved[tag] += amount
        if bins[at] != bins[at + 1]:
            purity = moved_norm / moved_weight + rest_norm / (weight - moved_weight)
            if purity > best + _TIE:
                best, cut = purity, at
    return best, cut


@vectorised
def _squared_norm(values: Array) -> float:
    total = 0.0
    for at in range(len(values)):
        total += values[at] * values[at]
    return total


@compiled
def _threshold(edges: Array, below: int, above: int) -> np.float32:
    """Midway between two bins, rounded down so that single precision keeps them apart."""
    middle = (edges[below] + edges[above - 1]) / 2
    rounded = np.float32(middle)
    return rounded if rounded <= middle else np.nextafter(rounded, np.float32(-np.inf))


@compiled
def _sort(
    codes: Array,
    feature: int,
    points: Array,
    ordered: Array,
    bins: Array,
    counts: Array,
    spare: Array,
) -> int:
    """Fill `ordered` with the points by falling code, and `bins` with the codes; count them.

    The count leaves out the points that never cross a cut: those with code 0, which in a sparse
    feature are nearly all, or else the last. Their code ends `bins`.
    """
    low, high, count = _BINS, 0, 0
    for each in range(len(points)):
        point = points[each]
        spare[count] = point
        count += codes[feature, point] > 0
    for each in range(count):
        point = spare[each]
        low, high = min(low, codes[feature, point]), max(high, codes[feature, point])
    if count < len(points):
        low = 0
    if low == high:
        return 0
    if count <= _FEW:
        for end in range(count):
            at, point = end, spare[end]
            while at and bins[at - 1] < codes[feature, point]:
                ordered[at], bins[at] = ordered[at - 1], bins[at - 1]
                at -= 1
            ordered[at], bins[at] = point, codes[feature, point]
    else:
        counts[: high - low + 2] = 0
        for each in range(count):
            point = spare[each]
            counts[high - codes[feature, point] + 1] += 1
        for rank in range(high - low):
            counts[rank + 1] += counts[rank]
        for each in range(count):
            point = spare[each]
            at = counts[high - codes[feature, point]]
            ordered[at], bins[at] = point, codes[feature, point]
            counts[high - codes[feature, point]] = at + 1
    if count == len(points):
        return count - 1
    bins[count] = 0
    return count


@compiled
def _partition(codes: Array, points: Array, highest: int) -> int:
    """Move the points whose code is at most `highest` to the front, and count them."""
    count = 0
    for at, point in enumerate(points):
        if codes[point] <= highest:
            points[at], points[count] = points[count], point
            count += 1
    return count
