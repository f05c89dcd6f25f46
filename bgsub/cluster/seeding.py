"""Where fits start: k-means++, and small weighted samples that stand for many points."""

import math

import numpy as np

from bgsub.cluster.assign import Quadrics, assign, block_distances
from bgsub.cluster.points import BLOCK, Points
from bgsub.jit import inline, kernel

_DRAWS_PER_STRATUM = 2


def spread(points: Points) -> np.ndarray:
    """Each point's squared distance from the mean."""
    return assign(points, Quadrics.around(points.mean[None])).lowest


def mean_variance(points: Points) -> float:
    """The variance of a feature, averaged over the features."""
    return float((spread(points) * points.weights).sum()) / (points.total * points.d)


def scaled_floor(points: Points, floor: float, share: float) -> float:
    """A variance floor, lowered to `share` of the data's variance so that faint structure is not drowned."""
    variance = mean_variance(points)
    is_rounding = variance <= 1e-26 * np.square(points.mean).max()
    return floor if is_rounding else min(floor, share * variance)


def coreset(points: Points, size: int) -> Points:
    """At most `size` of the points, weighted so that sums over them estimate sums over all."""
    if points.n <= size:
        return points
    drawn, weights = draw_coreset(points, size)
    return Points(points.rows(drawn), weights, points.threads)


def draw_coreset(
    points: Points, size: int, strata: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The numbers and new weights of a `coreset`'s points.

    Half of the draws go by weight and half by weighted squared distance from the mean, so a small,
    distant group is kept. Where `strata` numbers groups of the points, each is drawn from, however light.
    """
    if points.n <= size:
        drawn = np.flatnonzero(points.weights)
        return drawn, points.weights[drawn]
    far = spread(points) * points.weights
    chance = points.weights / points.total + far / (far.sum() or 1)
    if strata is not None:
        totals = np.bincount(strata, points.weights)
        chance += points.weights / np.maximum(totals, 1e-300)[strata] * (_DRAWS_PER_STRATUM * 2 / size)
    # Points that are sure to be drawn leave draws over for the others.
    for _ in range(3):
        chance = np.minimum(chance * (size / chance.sum()), 1)
    running = np.cumsum(chance)
    drawn = np.flatnonzero(np.diff((running + 0.5).astype(np.int64), prepend=0))
    return drawn, points.weights[drawn] / chance[drawn]


def random_points(points: Points, k: int, rng: np.random.Generator) -> np.ndarray:
    """`k` of the points, drawn by weight."""
    repeats = np.count_nonzero(points.weights) < k
    return points.rows(rng.choice(points.n, k, replace=bool(repeats), p=points.weights / points.total))


def kmeans_plus_plus(
    points: Points, k: int, rng: np.random.Generator, given: np.ndarray | None = None
) -> np.ndarray:
    """Greedy k-means++: each new centre is the best of a few points drawn by squared distance.

    The first centres are those `given`, or one point drawn by weight.
    """
    centres = np.zeros((k, points.d))
    if given is not None:
        centres[: len(given)] = given
    draws = rng.random((k, 2 + int(math.log(k))))
    nearest = np.full(points.block_weights.shape, np.inf)
    odds = points.block_weights.copy()
    _add_centres(
        points.blocks, points.block_weights, centres, 0 if given is None else len(given), draws, nearest, odds
    )
    return centres


def worst_served(points: Points, quadrics: Quadrics) -> np.ndarray:
    """The point that costs most under its cheapest component."""
    lowest = assign(points, quadrics).lowest
    return points.rows(np.where(points.weights > 0, lowest, -np.inf).argmax())


@kernel
def _add_centres(
    blocks: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    given: int,
    draws: np.ndarray,
    nearest: np.ndarray,
    odds: np.ndarray,
) -> None:
    candidate, distances = np.empty(centres.shape[1]), np.empty(BLOCK)
    for j in range(len(centres)):
        least = np.inf
        for trial in range(0 if j < given else draws.shape[1] if j else 1):
            _draw(blocks, odds, draws[j, trial], candidate)
            potential = 0.0
            for b in range(len(blocks)):
                block_distances(blocks[b], candidate, distances)
                for i in range(BLOCK):
                    potential += weights[b, i] * min(distances[i], nearest[b, i])
            if potential < least:
                least = potential
                for a in range(len(candidate)):
                    centres[j, a] = candidate[a]
        for b in range(len(blocks)):
            block_distances(blocks[b], centres[j], distances)
            for i in range(BLOCK):
                nearest[b, i] = min(distances[i], nearest[b, i])
                # The small term decides once every point is a centre already.
                odds[b, i] = weights[b, i] * (nearest[b, i] + 1e-200)


@inline
def _draw(blocks: np.ndarray, odds: np.ndarray, uniform: float, point: np.ndarray) -> None:
    """Copy into `point` the one at which the running sum of `odds` passes that share of the whole."""
    left = 0.0
    for b in range(len(odds)):
        for i in range(BLOCK):
            left += odds[b, i]
    left *= uniform
    chosen = 0
    for place in range(odds.size):
        chance = odds[place // BLOCK, place % BLOCK]
        if chance > 0:
            chosen = place
            left -= chance
            if left < 0:
                break
    for a in range(len(point)):
        point[a] = blocks[chosen // BLOCK, a, chosen % BLOCK]
