"""Preconditioned L-BFGS on many independent problems at once.

Each problem has its own history and step length, and drops out when it converges. One pass over
the data evaluates all that remain. As in Nocedal and Wright, `s` holds the differences between
successive points, and `y` those between their gradients.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from bagwise.bags import Array
from bagwise.jit import vectorised

type Preconditioner = Callable[[Array, Array], Array]
"""Applies approximate inverse Hessians to vectors, given the numbers of their problems."""

_HISTORY = 10
_PATIENCE = 3  # consecutive steps whose predicted decrease must be below the tolerance
_MAX_UPDATE_INTERVAL = 40  # passes between preconditioners


class Problems(Protocol):
    """Smooth functions. `points` has a row for each of the problems numbered in `active`."""

    def evaluate(self, points: Array, active: Array) -> tuple[Array, Array]:
        """The values and the gradients."""

    def preconditioner(self, points: Array, active: Array) -> Preconditioner: ...


def minimise(
    problems: Problems, start: Array, *, tol: float, max_iter: int, rescale: bool
) -> tuple[Array, int]:
    """The minima near `start` (n_problems, size), and the passes made: `max_iter` if too few.

    A problem has converged when the predicted decrease stays below `tol * (1 + value)`. `rescale`
    scales the preconditioner to the curvature along the last step, which helps a rough one.
    """
    points, active = np.array(start, dtype=float), np.arange(len(start))
    values, gradients = problems.evaluate(points, active)
    s, y = np.zeros((2, len(points), _HISTORY, points.shape[1]))
    n_pairs, n_small = np.zeros((2, len(points)), dtype=np.int64)
    steps, pair = np.ones(len(points)), np.empty((2, points.shape[1]))
    next_update = 0
    for passes in range(max_iter):
        if passes == next_update:
            precondition = problems.preconditioner(points[active], active)
            next_update += min(3 + passes, _MAX_UPDATE_INTERVAL)
        q, alphas = gradients[active], np.zeros((len(active), _HISTORY))
        _first_loop(s, y, n_pairs, alphas, q, active)
        directions = precondition(q, active)
        if rescale:
            last = y[active, (n_pairs[active] - 1) % _HISTORY]
            scales = np.einsum("ij,ij->i", last, precondition(last, active))
            directions /= np.where(scales > 0, scales, 1)[:, None]
        _second_loop(s, y, n_pairs, alphas, directions, active)
        predicted = np.einsum("ij,ij->i", directions, gradients[active]) * steps[active]
        trials = points[active] - steps[active, None] * directions
        new_values, new_gradients = problems.evaluate(trials, active)

        decrease = values[active] - new_values
        accepted = decrease >= 1e-4 * np.abs(predicted)
        _accept(s, y, n_pairs, points, gradients, trials, new_gradients, active, accepted, pair)
        values[active[accepted]] = new_values[accepted]
        steps[active] = _next_steps(steps[active], predicted, decrease, accepted)
        n_small[active] = np.where(
            predicted < tol * (1 + np.abs(values[active])), n_small[active] + 1, 0
        )
        active = active[n_small[active] < _PATIENCE]
        if not len(active):
            return points, passes + 1
    return points, max_iter


def _next_steps(steps: Array, predicted: Array, decrease: Array, accepted: Array) -> Array:
    """Backtrack by quadratic interpolation, or double the step if the decrease was linear."""
    interpolated = predicted / np.maximum(2 * (predicted - decrease), 1e-300)
    shorter = steps * np.fmin(np.fmax(interpolated, 0.1), 0.5)
    return np.where(
        accepted, np.where(decrease > 0.95 * predicted, 2 * np.maximum(steps, 0.5), 1), shorter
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
def _first_loop(s: Array, y: Array, n_pairs: Array, alphas: Array, q: Array, active: Array) -> None:
    """The first loop of the two-loop recursion."""
    for row, problem in enumerate(active):
        for age in range(min(n_pairs[problem], _HISTORY)):
            slot = (n_pairs[problem] - 1 - age) % _HISTORY
            alphas[row, slot] = _dot(s[problem, slot], q[row])
            _add(q[row], -alphas[row, slot], y[problem, slot])


@vectorised
def _second_loop(
    s: Array, y: Array, n_pairs: Array, alphas: Array, directions: Array, active: Array
) -> None:
    for row, problem in enumerate(active):
        for count in range(max(n_pairs[problem] - _HISTORY, 0), n_pairs[problem]):
            slot = count % _HISTORY
            correction = alphas[row, slot] - _dot(y[problem, slot], directions[row])
            _add(directions[row], correction, s[problem, slot])


@vectorised
def _accept(
    s: Array,
    y: Array,
    n_pairs: Array,
    points: Array,
    gradients: Array,
    trials: Array,
    new_gradients: Array,
    active: Array,
    accepted: Array,
    pair: Array,
) -> None:
    """Move to the accepted trials, and store their (s, y) pairs scaled so that s @ y = 1."""
    new_s, new_y = pair[0], pair[1]
    for row, problem in enumerate(active):
        if accepted[row]:
            for i in range(len(new_s)):
                new_s[i] = trials[row, i] - points[problem, i]
                new_y[i] = new_gradients[row, i] - gradients[problem, i]
            curvature = _dot(new_s, new_y)
            slot, scale = n_pairs[problem] % _HISTORY, 1 / np.sqrt(abs(curvature))
            if curvature > 1e-3 * abs(_dot(new_s, gradients[problem])):
                for i in range(len(new_s)):
                    s[problem, slot, i] = scale * new_s[i]
                    y[problem, slot, i] = scale * new_y[i]
                n_pairs[problem] += 1
            for i in range(len(new_s)):
                points[problem, i], gradients[problem, i] = trials[row, i], new_gradients[row, i]
