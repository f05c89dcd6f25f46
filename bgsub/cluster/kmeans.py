"""k-means by Lloyd's steps."""

import dataclasses

import numpy as np

from bgsub.cluster.assign import add_residuals, block_distances, keep_lower
from bgsub.cluster.centres import CentreEstimator
from bgsub.cluster.points import BLOCK, Points
from bgsub.jit import kernel

# Up to this many, masked sums beat a scatter: they do k times the arithmetic, but they vectorise.
_FEW_CLUSTERS = 10


@dataclasses.dataclass(eq=False, kw_only=True)
class KMeans(CentreEstimator):
    """k-means with sample weights. The objective is the inertia: the summed squared distance to the centres.

    Fitted: `cluster_centers_`, `labels_`, `inertia_`, `history_`, `n_iter_` and `converged_`.
    """

    tol: float = 1e-5

    def _step(self, points: Points, state: np.ndarray) -> tuple[float, np.ndarray, bool]:
        inertia, sums = points.reduce(_lloyd, (len(state), points.d + 1), state)
        return inertia, *self._moved(points, state, sums)


@kernel
def _lloyd(blocks: np.ndarray, weights: np.ndarray, sums: np.ndarray, centres: np.ndarray) -> float:
    k, d = centres.shape
    distances, lowest, best, shares = np.empty(BLOCK), np.empty(BLOCK), np.empty(BLOCK), np.empty(BLOCK)
    inertia = 0.0
    for b in range(len(blocks)):
        block, weight = blocks[b], weights[b]
        for j in range(k):
            block_distances(block, centres[j], distances)
            keep_lower(distances, j, lowest, best)
        for i in range(BLOCK):
            inertia += weight[i] * lowest[i]
        if k <= _FEW_CLUSTERS:
            for j in range(k):
                for i in range(BLOCK):
                    shares[i] = weight[i] if best[i] == j else 0.0
                add_residuals(block, centres[j], shares, sums[j])
        else:
            for i in range(BLOCK):
                own = np.uint64(best[i])
                for a in range(d):
                    sums[own, a] += weight[i] * (block[a, i] - centres[own, a])
                sums[own, d] += weight[i]
    return inertia
