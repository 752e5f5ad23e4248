"""First guesses at rare witnesses in large bags, by matched filtering.

From zero weights, a noisy-or follows the differences between bags' means, to which a rare witness
adds almost nothing, and ends by memorising each bag's background. So each bag's outliers are tried
as templates, and a template that matches better in a tag's bags than in others starts the fit.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import strmm
from scipy.stats import rankdata

from bagwise.bags import Array, Bags
from bagwise.solvers.whitening import whitener

_MIN_SIZE, _MAX_FEATURES = 50, 4096  # the median bag; whitening is cubic in the features
_TEMPLATES = 256
_COVARIANCE_SAMPLE = 20_000
_SHRINKAGE = 0.05
_MARGIN = 0.5  # standard deviations above the best z-score that chance would give


class Matches(NamedTuple):
    """(n_bags, n_templates) each template's best response in each bag, and the row that gave it."""

    responses: Array
    rows: Array

    @classmethod
    def find(cls, points: Array, bags: Bags) -> Matches | None:
        """For `bags` of row numbers, in random order; None if they are too small to need it."""
        if np.median(bags.sizes) < _MIN_SIZE or points.shape[1] > _MAX_FEATURES:
            return None

        def centred(bag: Array) -> Array:
            own = points[bag]
            return own - own.mean(axis=0)

        ordered, step = [*map(np.sort, bags)], 1 + bags.n_instances // _COVARIANCE_SAMPLE
        whitening = _whitening(np.vstack([centred(bag)[::step].copy() for bag in ordered]))
        count, outliers = -(-_TEMPLATES // len(bags)), []
        for bag in ordered[:_TEMPLATES]:
            # A triangular product takes half the time.
            white = strmm(1, whitening, centred(bag).T, trans_a=True, overwrite_b=True).T
            outliers.append(white[np.argsort(np.einsum("ij,ij->i", white, white))[-count:]])
        filters = whitening @ np.vstack(outliers).T
        responses = (centred(bag) @ filters for bag in ordered)
        best = [(r.max(0), bag[r.argmax(0)]) for bag, r in zip(ordered, responses, strict=True)]
        return cls(*map(np.array, zip(*best, strict=True)))

    def witnesses(self, labels: Array) -> dict[int, Array]:
        """Likely witnesses' rows, for each tag that some template tells apart by a rank-sum test.

        Args:
            labels: (n_bags, n_tags), with NaN for the bags to leave out.
        """
        ranks, found = rankdata(self.responses, axis=0), {}
        chance = np.sqrt(2 * np.log(ranks.shape[1])) + _MARGIN
        for tag, column in enumerate(labels.T):
            present, absent = ranks[column == 1], ranks[column == 0]
            if len(present) and len(absent):
                gaps = present.mean(axis=0) - absent.mean(axis=0)
                error = len(ranks) * np.sqrt((1 / len(present) + 1 / len(absent)) / 12)
                if gaps[best := gaps.argmax()] > chance * error:
                    is_clear = present[:, best] >= np.median(present[:, best])
                    found[tag] = self.rows[column == 1, best][is_clear]
        return found


def _whitening(sample: Array) -> Array:
    """(d, d) from centred rows to uncorrelated ones, under a shrunk covariance."""
    covariance = (sample.T @ sample / len(sample)).astype(float)
    return whitener(covariance, _SHRINKAGE * covariance.diagonal().mean() + 1e-12)
