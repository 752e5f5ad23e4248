"""How a learner's time and memory grow, on generated bags."""

import numpy as np
from harness import Comparison, cpu_seconds, peak_megabytes

from bagwise import Bags


def generated(n_bags, n_features=30, n_tags=10):
    """Bags of five, in which tag t shifts feature t of one instance."""
    rng = np.random.default_rng(n_bags)
    instances = rng.normal(size=(n_bags, 5, n_features))
    labels = rng.random((n_bags, n_tags)) < 0.25
    for tag in range(n_tags):
        instances[:, tag % 5, tag] += 4 * labels[:, tag]
    return Bags.from_sizes(instances.reshape(-1, n_features), [5] * n_bags), labels * 1


def growth(learner, power, n_tags=10):
    """A fit on 20,000 instances, beside what its method's `power` predicts from one on 2,000."""

    def cost(n_bags):
        data, seconds = generated(n_bags, n_tags=n_tags), []
        peak = peak_megabytes(lambda: seconds.append(cpu_seconds(lambda: learner().fit(*data))[0]))
        return seconds[0], peak

    cost(30)
    (small, small_peak), (large, peak) = cost(400), cost(4000)
    return Comparison(
        f"{learner.__name__}, 20,000 generated instances",
        f"{10**power:,} x its own time on 2,000",
        large,
        10**power * small,
        f"peak {peak:,.0f} MB, from {small_peak:.0f} MB",
    )
