"""What earlier batches of data taught, as a parabola that stands in for their loss.

Each new batch is fitted together with the parabola, then folded into it: a stochastic Newton
method that has no learning rate to tune, and needs one pass over the data.
"""

from typing import NamedTuple

from bagwise.bags import Array
from bagwise.solvers.curvature import Curvature


class Memory(NamedTuple):
    """The past loss's slope at the `model` (n_tags, d + 1), and the fields of its `Curvature`."""

    model: Array
    slope: Array
    totals: Array
    means: Array
    diagonal: Array
    blocks: Array

    def curvature(self, model: Array, tags: Array) -> Curvature:
        return Curvature(*(field[tags] for field in self[2:]))

    def loss_and_gradient(self, model: Array, tags: Array) -> tuple[Array, Array]:
        move = model - self.model[tags]
        turn = self.curvature(model, tags).times(move)
        return (move * (self.slope[tags] + turn / 2)).sum(axis=1), self.slope[tags] + turn

    def faded(self, share: float) -> "Memory":
        """Less sure of the past, as a batch with this `share` of all the data so far arrives.

        Curvature is measured as if instance labels were known, which overstates what tags on bags
        reveal; unfaded, the first batch's errors would linger.
        """
        kept = 1 - min(share, 0.5)
        scaled = {name: kept * getattr(self, name) for name in ("totals", "diagonal", "blocks")}
        return self._replace(**scaled)
