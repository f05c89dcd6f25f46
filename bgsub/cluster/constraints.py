"""What limits the M step: kinds of covariance, floors, and parameters that are held fixed."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from bgsub.cluster.covariance import Covariances
from bgsub.cluster.em import Gaussians, Moments
from bgsub.cluster.estimator import check

Fixed = Collection[str] | Mapping[str, Sequence[int]]

# Rounding can leave a singular covariance slightly negative, by an amount that grows with its scale.
_RELATIVE_FLOOR = 1e-12


class Constraints:
    """Turns free estimates into the most likely parameters that are allowed."""

    def __init__(self, covariances: Covariances, floor: float, min_weight: float, fixed: Fixed) -> None:
        self.covariances, self.floor, self.min_weight = covariances, floor, min_weight
        self.held = {name: np.zeros(covariances.k, bool) for name in Gaussians._fields}
        for name in [fixed] if isinstance(fixed, str) else fixed:
            check("fixed", name, str, choices=Gaussians._fields)
            for component in fixed[name] if isinstance(fixed, Mapping) else range(covariances.k):
                check("a fixed component", component, int, low=0, high=covariances.k - 1)
                self.held[name][component] = True
        tied = covariances.members["tied"]
        self.held["covariances"][tied] = self.held["covariances"][tied].any()
        self.holds_any = bool(fixed)

    def floored(self, moments: Moments) -> np.ndarray:
        """The covariances of a batch, with the floor added to their diagonals."""
        lift = self.floor + _RELATIVE_FLOOR * moments.products
        return moments.covariances() + lift * self.covariances.identity

    def applied(self, before: Gaussians, estimate: Gaussians) -> Gaussians:
        """`estimate`, which is changed in place, within the limits. Fixed values come from `before`."""
        weights, means, matrices = estimate
        if self.holds_any:
            held = self.held["means"]
            shifts = means[held] - before.means[held]
            matrices[held] += shifts[:, :, None] * shifts[:, None, :]
            means[held] = before.means[held]
        self.covariances.constrain(matrices, weights)
        if self.holds_any:
            held = self.held["covariances"]
            matrices[held] = before.covariances[held]
        if self.holds_any or weights.min() < self.min_weight:
            weights = self._allowed_weights(before.weights, weights)
        return Gaussians(weights, means, matrices)

    def free_parameters(self) -> int:
        """How many numbers the fit may choose."""
        weights, means, covariances = (~self.held[name] for name in Gaussians._fields)
        count = max(weights.sum() - 1, 0) + means.sum() * self.covariances.d
        return int(count) + self.covariances.free_parameters(covariances)

    def _allowed_weights(self, before: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """The free weights share what the fixed ones, and those at the minimum, leave over."""
        free, weights = ~self.held["weights"], before.copy()
        while free.any():
            shares = wanted[free] + 1e-300
            weights[free] = shares / shares.sum() * (1 - weights[~free].sum())
            low = free & (weights < self.min_weight)
            if not low.any():
                break
            weights[low] = self.min_weight
            free &= ~low
        return weights
