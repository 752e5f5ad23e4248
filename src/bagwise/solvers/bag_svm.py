"""The SVM's dual with one slack for each bag: a bag's multipliers share one budget."""

import numpy as np

from bagwise.bags import Array
from bagwise.jit import compiled
from bagwise.solvers.kernels import submatrix
from bagwise.solvers.svm import TOLERANCE, SVMSolution, warn_unconverged

_MAX_ROUNDS = 2000
_SWEEPS_A_ROUND = 100
_WORST_SHARE = 0.4  # of the greatest violation


def solve_bag_svm(
    gram: Array,
    points: Array,
    offsets: Array,
    signs: Array,
    budgets: Array,
    start: Array | None = None,
) -> SVMSolution:
    """Fit an SVM in which each bag pays only for its worst point.

    Args:
        gram: the kernel among all points.
        points: rows of `gram`, cut into bags by `offsets`. A row may be in several bags.
        signs, budgets: each bag's label (+1 or -1) and cost.
        start: feasible weights.

    Returns:
        A weight for each entry of `points`, and an output for each row of `gram`.
    """
    weights = np.zeros(len(points)) if start is None else start.copy()
    signs, outputs = signs.astype(float), _outputs(gram, points, weights)
    bag_of = np.repeat(np.arange(len(signs)), np.diff(offsets))
    for _ in range(_MAX_ROUNDS):
        bias, converged = _optimise(gram, points, offsets, signs, budgets, weights, outputs, 1)
        if converged:
            break
        # A step costs as much as the kernel is wide, and few points ever get weight. So settle
        # those that have it, and the bags' worst, on a kernel of their own.
        margins = signs[bag_of] * (outputs[points] + bias)
        is_worst = margins == np.minimum.reduceat(margins, offsets[:-1])[bag_of]
        chosen = np.flatnonzero((weights != 0) | (is_worst & (margins < 1)))
        rows, row_of = np.unique(points[chosen], return_inverse=True)
        if len(rows) > len(gram) / 2:
            rows, row_of = np.arange(len(gram)), points[chosen]
        held, firsts = np.unique(bag_of[chosen], return_index=True)
        part = (row_of, np.append(firsts, len(chosen)), signs[held], budgets[held])
        block = gram if len(rows) == len(gram) else submatrix(gram, rows, rows)
        settled = weights[chosen]
        _optimise(block, *part, settled, outputs[rows], _SWEEPS_A_ROUND)
        outputs += _outputs(gram, points[chosen], settled - weights[chosen])
        weights[chosen] = settled
    else:
        warn_unconverged()
    return SVMSolution(weights, bias, outputs)


@compiled
def _outputs(gram: Array, points: Array, weights: Array) -> Array:
    summed, outputs = np.zeros(len(gram)), np.zeros(len(gram))
    for entry in range(len(points)):
        summed[points[entry]] += weights[entry]
    for point in range(len(gram)):
        if summed[point] != 0:
            for k in range(len(outputs)):
                outputs[k] += summed[point] * gram[point, k]
    return outputs


@compiled
def _optimise(
    gram: Array,
    points: Array,
    offsets: Array,
    signs: Array,
    budgets: Array,
    weights: Array,
    outputs: Array,
    sweeps: int,
) -> tuple[float, bool]:
    """Alternate a sweep within each bag with moves between the bags that violate most."""
    n_bags = len(signs)
    rising, falling = np.empty(n_bags, np.int64), np.empty(n_bags, np.int64)
    tops, bottoms, unspent = np.empty(n_bags), np.empty(n_bags), np.empty(n_bags)
    for _ in range(sweeps):
        settled = True
        for bag in range(n_bags):
            sign = signs[bag]
            worst, idlest, spent = _survey(points, offsets, bag, sign, weights, outputs)
            if (
                idlest >= 0
                and sign * (outputs[points[idlest]] - outputs[points[worst]]) > TOLERANCE
            ):
                up, down = (worst, idlest) if sign > 0 else (idlest, worst)
                _trade(gram, points, up, down, 0.0, abs(weights[idlest]), weights, outputs)
                settled = False
            unspent[bag] = budgets[bag] - spent
            gaining = worst if unspent[bag] > 1e-12 * budgets[bag] else -1
            rising[bag], falling[bag] = (gaining, idlest) if sign > 0 else (idlest, gaining)
            tops[bag] = sign - outputs[points[rising[bag]]] if rising[bag] >= 0 else -np.inf
            bottoms[bag] = sign - outputs[points[falling[bag]]] if falling[bag] >= 0 else np.inf
        if settled and tops.max() - bottoms.min() < TOLERANCE:
            return (tops.max() + bottoms.min()) / 2, True

        if tops.max() <= bottoms.min():
            continue
        used = np.zeros(n_bags, np.bool_)
        reach = _WORST_SHARE * (tops.max() - bottoms.min())
        highest, lowest = _leaders(tops, reach), _leaders(-bottoms, reach)
        for high, low in zip(highest, lowest):  # noqa: B905 (numba's zip has no `strict`)
            if high == low or used[high] or used[low]:
                continue
            up, down = rising[high], falling[low]
            headroom = unspent[high] if signs[high] > 0 else -weights[up]
            legroom = weights[down] if signs[low] > 0 else unspent[low]
            pull = signs[high] - signs[low]
            used[high] = used[low] = _trade(
                gram, points, up, down, pull, min(headroom, legroom), weights, outputs
            )
    return (tops.max() + bottoms.min()) / 2, False


@compiled
def _leaders(values: Array, reach: float) -> Array:
    """The places of the values within `reach` of the greatest, which comes first."""
    places = np.flatnonzero(values >= values.max() - reach)
    first = values[places].argmax()
    places[0], places[first] = places[first], places[0]
    return places


@compiled
def _survey(
    points: Array, offsets: Array, bag: int, sign: float, weights: Array, outputs: Array
) -> tuple[int, int, float]:
    """A bag's worst-classified entry, its best-classified one that has weight, and its spending."""
    worst, idlest, spent = offsets[bag], -1, 0.0
    least, most = np.inf, -np.inf
    for entry in range(offsets[bag], offsets[bag + 1]):
        margin = sign * outputs[points[entry]]
        if margin < least:
            worst, least = entry, margin
        if weights[entry] != 0:
            spent += abs(weights[entry])
            if margin > most:
                idlest, most = entry, margin
    return worst, idlest, spent


@compiled
def _trade(
    gram: Array,
    points: Array,
    up: int,
    down: int,
    pull: float,
    room: float,
    weights: Array,
    outputs: Array,
) -> bool:
    """Move the best amount of weight, at most `room`, from one entry to another."""
    i, j = points[up], points[down]
    gap = pull - outputs[i] + outputs[j]
    if gap < TOLERANCE / 2 or room <= 0:
        return False
    step = min(gap / max(np.float64(gram[i, i]) + gram[j, j] - 2.0 * gram[i, j], 1e-12), room)
    weights[up] += step
    weights[down] -= step
    rose, fell = gram[i], gram[j]
    for k in range(len(outputs)):
        outputs[k] += step * (np.float64(rose[k]) - fell[k])
    return True
