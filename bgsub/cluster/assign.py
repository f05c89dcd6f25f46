"""The cost of each point under each of a set of Gaussians. Plain centres are Gaussians of unit covariance."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from bgsub.cluster.gaussian import deviance, distance_term
from bgsub.cluster.points import BLOCK, Points
from bgsub.jit import inline, kernel


class Quadrics(NamedTuple):
    """Costs of the form `|whitener @ (x - mean)| ** 2 + offset`.

    Whiteners are lower triangular, or `(k, d, 1)` where they hold only a diagonal.
    """

    means: np.ndarray
    whiteners: np.ndarray
    offsets: np.ndarray

    @classmethod
    def around(cls, centres: np.ndarray, scale: float = 1.0) -> "Quadrics":
        """Squared Euclidean distances from `centres`, in units of `1 / scale`."""
        k, d = centres.shape
        return cls(np.array(centres, float, order="C"), np.full((k, d, 1), scale), np.zeros(k))

    def check_features(self, points: Points) -> None:
        """Raise ValueError unless the points have as many features as the means."""
        if self.means.shape[1] != points.d:
            raise ValueError(f"X has {points.d} features, but the model was fitted on {self.means.shape[1]}")


class Assignment(NamedTuple):
    """Each point's cheapest component and its cost, and the `(n, k)` table of all costs if asked for."""

    best: np.ndarray
    lowest: np.ndarray
    table: np.ndarray


def assign(points: Points, quadrics: Quadrics, table: DTypeLike | None = None) -> Assignment:
    """Cost every point. `table` is the type of the full table, where one is wanted."""
    quadrics.check_features(points)
    shape = points.block_weights.shape
    best, lowest = np.empty(shape, np.int64), np.empty(shape)
    costs = np.empty((0 if table is None else best.size, len(quadrics.means)), table or np.float32)
    points.map(_assign, *quadrics, best, lowest, costs)
    return Assignment(best.ravel()[: points.n], lowest.ravel()[: points.n], costs[: points.n])


@inline
def block_costs(
    block: np.ndarray,
    mean: np.ndarray,
    whitener: np.ndarray,
    offset: float,
    axis: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Fill `costs` for one component. `axis` is scratch."""
    for i in range(BLOCK):
        costs[i] = deviance(0.0, offset)
    for a in range(len(mean)):
        diagonal = min(a, whitener.shape[1] - 1)
        own, centre, factor = block[a], mean[a], whitener[a, diagonal]
        for i in range(BLOCK):
            axis[i] = factor * (own[i] - centre)
        for b in range(diagonal):
            other, centre, factor = block[b], mean[b], whitener[a, b]
            if factor != 0:
                for i in range(BLOCK):
                    axis[i] += factor * (other[i] - centre)
        for i in range(BLOCK):
            costs[i] += distance_term(axis[i], 1.0)


@inline
def block_distances(block: np.ndarray, centre: np.ndarray, distances: np.ndarray) -> None:
    """Fill `distances` with the squared Euclidean distances from one centre."""
    for i in range(BLOCK):
        distances[i] = 0.0
    # Four features at a time spare three of four loads and stores of the sum.
    grouped = len(centre) // 4 * 4
    for a in range(0, grouped, 4):
        p, q, r, s = centre[a], centre[a + 1], centre[a + 2], centre[a + 3]
        for i in range(BLOCK):
            distances[i] += (
                distance_term(block[a, i] - p, 1.0)
                + distance_term(block[a + 1, i] - q, 1.0)
                + distance_term(block[a + 2, i] - r, 1.0)
                + distance_term(block[a + 3, i] - s, 1.0)
            )
    for a in range(grouped, len(centre)):
        values, middle = block[a], centre[a]
        for i in range(BLOCK):
            distances[i] += distance_term(values[i] - middle, 1.0)


@inline
def add_residuals(block: np.ndarray, centre: np.ndarray, shares: np.ndarray, sums: np.ndarray) -> None:
    """Add the points' residuals from `centre`, weighted by `shares`, to `sums`; and the shares to its end."""
    for a in range(len(centre)):
        values, middle, total = block[a], centre[a], 0.0
        for i in range(BLOCK):
            total += shares[i] * (values[i] - middle)
        sums[a] += total
    total = 0.0
    for i in range(BLOCK):
        total += shares[i]
    sums[len(centre)] += total


@inline
def keep_lower(costs: np.ndarray, component: int, lowest: np.ndarray, best: np.ndarray) -> None:
    """Note where this component is the cheapest so far. Component 0 starts afresh."""
    for i in range(BLOCK):
        lower = (costs[i] < lowest[i]) | (component == 0)
        best[i] = component if lower else best[i]
        lowest[i] = costs[i] if lower else lowest[i]


@kernel
def _assign(
    blocks: np.ndarray,
    start: int,
    stop: int,
    means: np.ndarray,
    whiteners: np.ndarray,
    offsets: np.ndarray,
    best: np.ndarray,
    lowest: np.ndarray,
    table: np.ndarray,
) -> None:
    axis, costs = np.empty(BLOCK), np.empty(BLOCK)
    for b in range(start, stop):
        for j in range(len(means)):
            block_costs(blocks[b], means[j], whiteners[j], offsets[j], axis, costs)
            keep_lower(costs, j, lowest[b], best[b])
            if len(table):
                for i in range(BLOCK):
                    table[b * BLOCK + i, j] = costs[i]
