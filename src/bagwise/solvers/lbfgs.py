"""Preconditioned L-BFGS on many independent problems at once.

Each problem keeps its own history and step, and retires when it is solved, while one pass over the
data serves all that are left. A joint search would move at the pace of the hardest.
"""

from collections.abc import Callable
from typing import Protocol, TypeAlias

import numpy as np

from bagwise.bags import Array
from bagwise.jit import vectorised

Preconditioner: TypeAlias = Callable[[Array, Array], Array]
"""Applies approximate inverse Hessians to vectors, given the numbers of their problems."""

_MEMORY = 10
_PATIENCE = 3  # steps in a row that must promise next to nothing
_LONGEST_WAIT = 40  # passes between preconditioners


class Problems(Protocol):
    """Smooth functions. `points` has a row for each of the problems numbered in `which`."""

    def evaluate(self, points: Array, which: Array) -> tuple[Array, Array]:
        """The values and the gradients."""

    def preconditioner(self, points: Array, which: Array) -> Preconditioner: ...


def minimise(
    problems: Problems, start: Array, *, tol: float, max_iter: int, rescale: bool
) -> tuple[Array, int]:
    """The minima near `start` (n_problems, size), and the passes made: `max_iter` if too few.

    A problem is solved when its steps promise less than `tol * (1 + value)`. A rough
    preconditioner should `rescale` to match the curvature along the last move.
    """
    points, which = np.array(start, dtype=float), np.arange(len(start))
    values, gradients = problems.evaluate(points, which)
    moves, turns = np.zeros((2, len(points), _MEMORY, points.shape[1]))
    stored, calm = np.zeros((2, len(points)), dtype=np.int64)
    steps = np.ones(len(points))
    renewal = 0
    for passes in range(max_iter):
        if passes == renewal:
            precondition = problems.preconditioner(points[which], which)
            renewal += min(3 + passes, _LONGEST_WAIT)
        residuals, shares = _unwind(moves, turns, stored, gradients, which)
        directions = precondition(residuals, which)
        if rescale:
            last = turns[which, (stored[which] - 1) % _MEMORY]
            excess = np.einsum("ij,ij->i", last, precondition(last, which))
            directions /= np.where(excess > 0, excess, 1)[:, None]
        _rewind(moves, turns, stored, shares, directions, which)
        promised = np.einsum("ij,ij->i", directions, gradients[which]) * steps[which]
        trials = points[which] - steps[which, None] * directions
        new_values, new_gradients = problems.evaluate(trials, which)

        gained = values[which] - new_values
        better = gained >= 1e-4 * np.abs(promised)
        _advance(moves, turns, stored, points, gradients, trials, new_gradients, which, better)
        values[which[better]] = new_values[better]
        steps[which] = _next_steps(steps[which], promised, gained, better)
        calm[which] = np.where(promised < tol * (1 + np.abs(values[which])), calm[which] + 1, 0)
        which = which[calm[which] < _PATIENCE]
        if not len(which):
            return points, passes + 1
    return points, max_iter


def _next_steps(steps: Array, promised: Array, gained: Array, better: Array) -> Array:
    """After a failure, the parabola's minimum; after a slope that never eased, a longer step."""
    parabola = promised / np.maximum(2 * (promised - gained), 1e-300)
    shorter = steps * np.fmin(np.fmax(parabola, 0.1), 0.5)
    return np.where(
        better, np.where(gained > 0.95 * promised, 2 * np.maximum(steps, 0.5), 1), shorter
    )


@vectorised
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@vectorised
def _add(target: Array, factor: float, vector: Array) -> None:
    for i in range(len(target)):
        target[i] += factor * vector[i]


@vectorised
def _unwind(
    moves: Array, turns: Array, stored: Array, gradients: Array, which: Array
) -> tuple[Array, Array]:
    """The first loop of the two-loop recursion."""
    residuals, shares = gradients[which], np.zeros((len(which), _MEMORY))
    for row, problem in enumerate(which):
        for age in range(min(stored[problem], _MEMORY)):
            slot = (stored[problem] - 1 - age) % _MEMORY
            shares[row, slot] = _dot(moves[problem, slot], residuals[row])
            _add(residuals[row], -shares[row, slot], turns[problem, slot])
    return residuals, shares


@vectorised
def _rewind(
    moves: Array, turns: Array, stored: Array, shares: Array, directions: Array, which: Array
) -> None:
    for row, problem in enumerate(which):
        for count in range(max(stored[problem] - _MEMORY, 0), stored[problem]):
            slot = count % _MEMORY
            excess = shares[row, slot] - _dot(turns[problem, slot], directions[row])
            _add(directions[row], excess, moves[problem, slot])


@vectorised
def _advance(
    moves: Array,
    turns: Array,
    stored: Array,
    points: Array,
    gradients: Array,
    trials: Array,
    new_gradients: Array,
    which: Array,
    better: Array,
) -> None:
    """Accept the `better` trials. Each pair is remembered scaled to a dot product of one."""
    for row, problem in enumerate(which):
        if better[row]:
            move, turn = trials[row] - points[problem], new_gradients[row] - gradients[problem]
            bend = _dot(move, turn)
            slot, scale = stored[problem] % _MEMORY, 1 / np.sqrt(abs(bend))
            if bend > 1e-3 * abs(_dot(move, gradients[problem])):
                for i in range(len(move)):
                    moves[problem, slot, i] = scale * move[i]
                    turns[problem, slot, i] = scale * turn[i]
                stored[problem] += 1
            for i in range(len(move)):
                points[problem, i], gradients[problem, i] = trials[row, i], new_gradients[row, i]
