"""Gated attention pooling (Ilse, Tomczak and Welling 2018), trained by L-BFGS."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from bagwise.bags import Array, Bags
from bagwise.learners._incremental import SCORED_AT_ONCE
from bagwise.learners.base import BagLearner, RandomState, estimator
from bagwise.settings import Count, Positive
from bagwise.solvers.lbfgs import Preconditioner, minimise

MAX_VALUES = 100_000_000


@estimator
class GatedAttention(BagLearner):
    """A small network that scores a bag by an attention-weighted mean of its instances.

    With `h = relu(W x)`, a tag's attention is the softmax over the bag of
    `a @ (tanh(V h) * sigmoid(U h))`, and the bag's log-odds are the weighted mean of `c @ h`. Each
    layer has a bias. It minimises the summed log-loss plus `alpha / 2` times the squared weights.
    An instance's probability is its bag's, times its attention over the bag's greatest.

    Args:
        alpha: the weight of the penalty.
        n_hidden: the width of `h` and of the attention layer.
        max_iter: the most passes over the data. Stopping early regularises, as in the paper.
        random_state: seeds the first weights.

    Attributes:
        hidden_: (n_features + 1, n_hidden) W. In each layer, the last row is the bias.
        gates_: (n_hidden + 1, 2 * n_hidden) V beside U.
        attention_, coef_: (n_hidden + 1, n_learnt) a and c.
        n_iter_: the passes made.

    References:
        Ilse, Tomczak and Welling, "Attention-based deep multiple instance learning", ICML 2018.

    Example:
        >>> import numpy as np, bagwise
        >>> X, y = np.random.default_rng(0).normal(size=(40, 4, 2)), np.arange(40) % 2
        >>> X[y == 1, 2] += 6  # the third instance of each positive bag is its witness
        >>> bagwise.GatedAttention().fit(X, y).predict(X[:4]).tolist()
        [0, 1, 0, 1]
    """

    alpha: Positive = 4.0
    n_hidden: Count = 64
    max_iter: Count = 40
    random_state: RandomState = 0

    probabilistic = True

    def _fit_weighted(self, bags: Bags, labels: Array, weights: Array) -> None:
        width, n_tags = self.n_hidden, labels.shape[1]
        values = bags.n_instances * (width + n_tags)
        self._refuse_above(MAX_VALUES, values, "instances times (hidden units + tags)")
        rng = np.random.default_rng(self.seed_)
        shapes = [(bags.n_features + 1, width), (width + 1, 2 * width), *[(width + 1, n_tags)] * 2]
        start = [rng.normal(scale=shape[0] ** -0.5, size=shape) for shape in shapes[:2]]
        start += [np.zeros(shape) for shape in shapes[2:]]  # so the tags' order is irrelevant
        bags = bags.with_instances(bags.instances.astype(np.float32))
        problem = _Problem(bags, labels, weights, shapes, self.alpha)
        point = np.concatenate([layer.ravel() for layer in start])[None]
        point, self.n_iter_ = minimise(
            problem, point, tol=1e-5, max_iter=self.max_iter, rescale=True
        )
        self.hidden_, self.gates_, self.attention_, self.coef_ = problem.layers(point[0])

    def _score_together(self, bags: Bags, labels: Array) -> tuple[Array, ...]:
        layers, parts = [self.hidden_, self.gates_, self.attention_, self.coef_], []
        for _, run in bags.runs(SCORED_AT_ONCE):
            *_, attention, _, scores = _forward(layers, run)
            relative = np.log(attention / run.max(attention)[run.bag_of] + 1e-30, dtype=float)
            logs = np.minimum(log_expit(scores.astype(float))[run.bag_of] + relative, -1e-15)
            parts.append((scores, logs - np.log(-np.expm1(logs))))
        of_bags, of_instances = map(np.concatenate, zip(*parts, strict=True))
        return of_bags, of_instances, of_instances

    def _score_bags(self, bags: Bags) -> Array:
        return self._score_together(bags, np.empty(0))[0]

    def _score_instances(self, bags: Bags) -> Array:
        return self._score_together(bags, np.empty(0))[1]


def _forward(layers: list[Array], bags: Bags) -> tuple[Array, ...]:
    """Each layer's output, ending with the bags' log-odds."""
    hidden = np.maximum(_affine(bags.instances, layers[0]), 0)
    left, right = np.hsplit(_affine(hidden, layers[1]), 2)
    value, gate = np.tanh(left), 0.5 + 0.5 * np.tanh(right / 2)
    energies = _affine(value * gate, layers[2])
    attention = np.exp(np.maximum(energies - bags.max(energies)[bags.bag_of], -60))
    attention /= bags.sum(attention)[bags.bag_of]
    own = _affine(hidden, layers[3])
    return hidden, value, gate, attention, own, bags.sum(attention * own)


def _affine(inputs: Array, layer: Array) -> Array:
    return inputs @ layer[:-1] + layer[-1]


@dataclass(frozen=True, eq=False)
class _Problem:
    """The objective and its gradient, by backpropagation, as `minimise` takes them."""

    bags: Bags
    labels: Array
    weights: Array
    shapes: list[tuple[int, int]]
    alpha: float

    def layers(self, point: Array) -> list[Array]:
        parts = np.split(point.astype(np.float32), np.cumsum(np.prod(self.shapes, axis=1))[:-1])
        return list(map(np.reshape, parts, self.shapes, strict=True))

    def evaluate(self, points: Array, active: Array) -> tuple[Array, Array]:
        layers, bags = self.layers(points[0]), self.bags
        hidden, value, gate, attention, own, scores = _forward(layers, bags)
        counts, truth = ~np.isnan(self.labels) * self.weights[:, None], np.nan_to_num(self.labels)
        loss = -(counts * log_expit((2 * truth - 1) * scores)).sum()

        d_own = attention * (counts * (expit(scores) - truth)).astype(np.float32)[bags.bag_of]
        d_energies = d_own * (own - scores[bags.bag_of])
        d_gated = d_energies @ layers[2][:-1].T * gate
        d_gates = np.hstack([d_gated * (1 - value**2), d_gated * value * (1 - gate)])
        d_hidden = (d_gates @ layers[1][:-1].T + d_own @ layers[3][:-1].T) * (hidden > 0)
        inputs, outputs = (bags.instances, hidden, value * gate, hidden), []
        for layer, x, d in zip(layers, inputs, (d_hidden, d_gates, d_energies, d_own), strict=True):
            loss += self.alpha / 2 * np.square(layer[:-1]).sum(dtype=float)
            outputs += [(x.T @ d + self.alpha * layer[:-1]).ravel(), d.sum(axis=0)]
        return np.array([loss]), np.concatenate(outputs, dtype=float)[None]

    def preconditioner(self, points: Array, active: Array) -> Preconditioner:
        return lambda vectors, active: vectors / self.weights.sum()
