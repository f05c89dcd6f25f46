"""Fuzzy c-means."""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike

from bgsub.cluster.assign import add_residuals, assign, block_distances
from bgsub.cluster.centres import CentreEstimator
from bgsub.cluster.estimator import check
from bgsub.cluster.points import BLOCK, Points
from bgsub.cluster.vector_math import exp, log
from bgsub.jit import kernel

# Added to squared distances, so that a point on a centre belongs to it and nothing divides by zero.
_TINY = 1e-150


@dataclasses.dataclass(eq=False)
class FuzzyCMeans(CentreEstimator):
    """Fuzzy c-means with sample weights. The fuzzifier `m` is above 1, where it would be k-means.

    The objective sums `membership ** m * distance ** 2`. Fitted: `objective_`, and all that `KMeans` has.
    """

    m: float = 2.0
    _: dataclasses.KW_ONLY
    tol: float = 1e-6

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's membership of each cluster. Rows sum to 1."""
        return memberships(assign(self._points(X), self._quadrics(), np.float64).table, self.m)

    def _prepare(self, points: Points) -> None:
        super()._prepare(points)
        check("m", self.m, float)
        if not 1 < self.m <= 100:
            raise ValueError(f"m must be above 1 and at most 100, not {self.m!r}")

    def _step(self, points: Points, state: np.ndarray) -> tuple[float, np.ndarray, bool]:
        objective, sums = points.reduce(_fuzzy_step, (len(state), points.d + 1), state, float(self.m))
        return objective, *self._moved(points, state, sums)

    def _adopt(self, points: Points, state: np.ndarray) -> None:
        super()._adopt(points, state)
        self.objective_ = self._step(points, state)[0]


def memberships(squared_distances: np.ndarray, m: float) -> np.ndarray:
    """Memberships from an `(n, k)` float64 table. Ratios to the nearest centre cannot overflow."""
    padded = np.add(squared_distances.T, _TINY, order="C")  # NumPy reduces short rows slowly
    closeness = (padded.min(axis=0) / padded) ** (1 / (m - 1))
    closeness /= closeness.sum(axis=0)
    return closeness.T.copy()


@kernel
def _fuzzy_step(
    blocks: np.ndarray, weights: np.ndarray, sums: np.ndarray, centres: np.ndarray, m: float
) -> float:
    """With `c = (nearest / distance) ** (1 / (m - 1))`, a membership to the power `m` is
    `c * (nearest / distance) / sum(c) ** m`, which needs no power at all for `m = 2`."""
    k = len(centres)
    shares = np.empty((k, BLOCK))
    nearest, total, scale = np.empty(BLOCK), np.empty(BLOCK), np.empty(BLOCK)
    objective = 0.0
    for b in range(len(blocks)):
        for i in range(BLOCK):
            nearest[i], total[i] = np.inf, 0.0
        for j in range(k):
            row = shares[j]
            block_distances(blocks[b], centres[j], row)
            for i in range(BLOCK):
                nearest[i] = min(nearest[i], row[i] + _TINY)
        for j in range(k):
            row = shares[j]
            for i in range(BLOCK):
                ratio = nearest[i] / (row[i] + _TINY)
                closeness = ratio if m == 2 else exp(log(ratio) / (m - 1))
                total[i] += closeness
                row[i] = closeness * ratio
        for i in range(BLOCK):
            scale[i] = weights[b, i] * (1 / (total[i] * total[i]) if m == 2 else exp(-m * log(total[i])))
            objective += scale[i] * total[i] * nearest[i]
        for j in range(k):
            row = shares[j]
            for i in range(BLOCK):
                row[i] *= scale[i]
            add_residuals(blocks[b], centres[j], row, sums[j])
    return objective
