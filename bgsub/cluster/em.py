"""The arithmetic of EM for a Gaussian mixture: the E step's moments, and the online update."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bgsub.cluster import gaussian
from bgsub.cluster.assign import Quadrics, add_residuals, block_costs
from bgsub.cluster.estimator import checked_array
from bgsub.cluster.points import BLOCK, Points
from bgsub.cluster.vector_math import exp, log
from bgsub.jit import inline, kernel


class Gaussians(NamedTuple):
    """A mixture's parameters. Covariances of every kind are held as `(k, d, d)`."""

    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    @classmethod
    def checked(cls, arrays: Mapping[str, np.ndarray], k: int, d: int) -> "Gaussians":
        """Parameters from a caller or a file, or a ValueError that says what is wrong with them."""
        shapes = {"weights": (k,), "means": (k, d), "covariances": (k, d, d)}
        gaussians = cls(*(checked_array(name, arrays[name], shape) for name, shape in shapes.items()))
        if gaussians.weights.min() < 0 or abs(gaussians.weights.sum() - 1) > 1e-6:
            raise ValueError("weights must not be negative, and must sum to 1")
        gaussians.quadrics()
        return gaussians

    def quadrics(self, correlated: bool = True) -> Quadrics:
        """Costs that are minus twice the log of each component's weighted density.

        Unless `correlated`, only the covariances' diagonals are read.
        """
        k, d = self.means.shape
        whiteners, offsets = np.zeros((k, d, d if correlated else 1)), np.empty(k)
        _whiten(self.weights, self.covariances, whiteners, offsets)
        if math.isnan(offsets.sum()):
            raise ValueError("a covariance is not positive definite; if it was fitted, raise reg_covar")
        return Quadrics(self.means, whiteners, offsets)


class Moments(NamedTuple):
    """Each component's share of the weight, and the mean and mean outer product of its residuals."""

    log_likelihood: float
    counts: np.ndarray
    shifts: np.ndarray
    products: np.ndarray

    def covariances(self) -> np.ndarray:
        """The covariances about the shifted means."""
        return self.products - self.shifts[:, :, None] * self.shifts[:, None, :]


def expect(points: Points, quadrics: Quadrics, correlated: bool) -> Moments:
    """The E step. Residuals are from the current means, so data far from the origin loses no digits."""
    quadrics.check_features(points)
    k, d = quadrics.means.shape
    log_likelihood, sums = points.reduce(_expect, (k, d + 1, d + 1), *quadrics, correlated)
    counts = sums[:, d, d]
    averages = sums / (counts + 1e-300)[:, None, None]
    return Moments(log_likelihood / points.total, counts, averages[:, d, :d], averages[:, :d, :d])


def hard_moments(points: Points, centres: np.ndarray, correlated: bool = True) -> Moments:
    """The moments of the points that are nearest to each centre."""
    return expect(points, Quadrics.around(centres, scale=1e30), correlated)


def blend(gaussians: Gaussians, moments: Moments, covariances: np.ndarray, rate: float) -> Gaussians:
    """One step of online EM, as the video model takes it, for a batch with these moments."""
    blended = Gaussians(*(array.copy() for array in gaussians))
    _blend(*blended, moments.counts / moments.counts.sum(), moments.shifts.copy(), covariances, rate)
    return blended


def normalised(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The posteriors and each row's log density, from an `(n, k)` table of `Gaussians.quadrics` costs."""
    odds = -0.5 * np.ascontiguousarray(costs.T)  # NumPy reduces short rows slowly
    highest = odds.max(axis=0)
    odds -= highest
    total = np.exp(odds, out=odds).sum(axis=0)
    odds /= total
    return odds.T.copy(), np.log(total) + highest


@kernel
def _whiten(weights: np.ndarray, covariances: np.ndarray, whiteners: np.ndarray, offsets: np.ndarray) -> None:
    """Invert each Cholesky factor, row by row. LAPACK's call overhead would be most of a step on a photo."""
    d = covariances.shape[1]
    factor_row = np.empty(d)
    for j in range(len(weights)):
        covariance, whitener = covariances[j], whiteners[j]
        offsets[j] = d * math.log(2 * math.pi) - 2 * math.log(max(weights[j], 1e-300))
        for a in range(d):
            pivot, diagonal = covariance[a, a], min(a, whitener.shape[1] - 1)
            for b in range(diagonal):
                factor_row[b] = 0.0
                for c in range(b + 1):
                    factor_row[b] += whitener[b, c] * covariance[a, c]
                pivot -= factor_row[b] * factor_row[b]
            offsets[j] += math.log(pivot) if pivot > 0 else math.nan
            whitener[a, diagonal] = 1 / math.sqrt(pivot)
            for b in range(diagonal):
                for c in range(b + 1):
                    whitener[a, c] -= whitener[a, a] * factor_row[b] * whitener[b, c]


@kernel
def _expect(
    blocks: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    means: np.ndarray,
    whiteners: np.ndarray,
    offsets: np.ndarray,
    correlated: bool,
) -> float:
    k, d = means.shape
    shares = np.empty((k, BLOCK))
    scratch, lowest, total = np.empty(BLOCK), np.empty(BLOCK), np.empty(BLOCK)
    log_likelihood = 0.0
    for b in range(len(blocks)):
        block, weight = blocks[b], weights[b]
        for i in range(BLOCK):
            lowest[i], total[i] = np.inf, 0.0
        for j in range(k):
            row = shares[j]
            block_costs(block, means[j], whiteners[j], offsets[j], scratch, row)
            for i in range(BLOCK):
                lowest[i] = min(lowest[i], row[i])
        for j in range(k):
            row = shares[j]
            for i in range(BLOCK):
                row[i] = exp(0.5 * (lowest[i] - row[i]))
                total[i] += row[i]
        for i in range(BLOCK):
            log_likelihood += weight[i] * (log(total[i]) - 0.5 * lowest[i])
            total[i] = weight[i] / total[i]
        for j in range(k):
            row = shares[j]
            for i in range(BLOCK):
                row[i] *= total[i]
            add_residuals(block, means[j], row, sums[j, d])
            _add_products(block, means[j], row, correlated, scratch, sums[j])
    return log_likelihood


@inline
def _add_products(
    block: np.ndarray,
    mean: np.ndarray,
    shares: np.ndarray,
    correlated: bool,
    scratch: np.ndarray,
    sums: np.ndarray,
) -> None:
    for a in range(len(mean)):
        values, middle = block[a], mean[a]
        for i in range(BLOCK):
            scratch[i] = shares[i] * (values[i] - middle)
        for b in range(0 if correlated else a, a + 1):
            values, middle, total = block[b], mean[b], 0.0
            for i in range(BLOCK):
                total += scratch[i] * (values[i] - middle)
            sums[a, b] += total
            sums[b, a] = sums[a, b]


@kernel
def _blend(
    weights: np.ndarray,
    means: np.ndarray,
    covariances: np.ndarray,
    responsibilities: np.ndarray,
    shifts: np.ndarray,
    batch_covariances: np.ndarray,
    rate: float,
) -> None:
    k, d = means.shape
    for j in range(k):
        weights[j] = gaussian.online_weight(weights[j], responsibilities[j], rate)
        share = gaussian.online_share(max(weights[j], 1e-300), responsibilities[j], rate)
        for a in range(d):
            means[j, a] = gaussian.online_mean(means[j, a], shifts[j, a], share)
            for b in range(d):
                moved = gaussian.online_covariance(covariances[j, a, b], shifts[j, a] * shifts[j, b], share)
                covariances[j, a, b] = moved + share * batch_covariances[j, a, b]
