"""A quadratic surrogate for the loss on earlier batches of data.

Each new batch is fitted together with the surrogate, then added to it. This is an online Newton
method: it has no learning rate, and needs one pass over the data.
"""

from typing import NamedTuple

import numpy as np

from bagwise.bags import Array
from bagwise.solvers.curvature import Curvature


class Surrogate(NamedTuple):
    """The past loss's gradient at `model` (n_tags, d + 1), and the fields of its `Curvature`."""

    model: Array
    gradient: Array
    totals: Array
    means: Array
    diagonal: Array
    blocks: Array

    def curvature(self, model: Array, tags: Array) -> Curvature:
        return Curvature(*(field[tags] for field in self[2:]))

    def loss_and_gradient(self, model: Array, tags: Array) -> tuple[Array, Array]:
        step, gradient = model - self.model[tags], self.gradient[tags]
        change = self.curvature(model, tags).times(step)
        return (step * (gradient + change / 2)).sum(axis=1), gradient + change

    def discounted(self, share: float) -> Surrogate:
        """With less curvature, before adding a batch that is this `share` of all the data so far.

        Curvature is measured as if instance labels were known, which overstates the information in
        bag labels. Without the discount, later batches could not correct the first one's errors.
        """
        return self._scaled(1 - min(share, 0.5))

    def extended(self, gradient: Array, share: float) -> Surrogate:
        """With a batch of this `share` added, of which only the `gradient` at `model` is measured.

        The curvature grows as it does on average when a batch is added after the discount.
        """
        return self._scaled(1 + share)._replace(gradient=self.gradient + gradient)

    def moved_to(self, model: Array) -> Surrogate:
        """The same function, expanded about another model."""
        gradient = self.loss_and_gradient(model, np.arange(len(model)))[1]
        return self._replace(model=model, gradient=gradient)

    def _scaled(self, factor: float) -> Surrogate:
        scaled = {name: factor * getattr(self, name) for name in ("totals", "diagonal", "blocks")}
        return self._replace(**scaled)
