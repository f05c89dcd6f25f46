"""The kinds of covariance. Inside they are all `(k, d, d)`; outside they have scikit-learn's shapes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from bgsub.cluster.estimator import check, checked_array

KINDS = ("full", "diag", "spherical", "tied")


class Covariances:
    """One kind for all components, or one for each. Components that are `"tied"` share a matrix."""

    def __init__(self, kinds: str | Sequence[str], k: int, d: int) -> None:
        self.k, self.d = k, d
        self.common = kinds if isinstance(kinds, str) else None
        each = [kinds] * k if isinstance(kinds, str) else list(kinds)
        if len(each) != k:
            raise ValueError(f"covariance_type must be one kind, or one for each of the {k} components")
        for kind in set(each):
            check("covariance_type", kind, str, choices=KINDS)
        self.members = {kind: [j for j in range(k) if each[j] == kind] for kind in KINDS}
        self.correlated = bool(self.members["full"] or self.members["tied"])
        self.identity = np.eye(d)

    def constrain(self, matrices: np.ndarray, counts: np.ndarray) -> None:
        """Replace free estimates by the most likely ones of their kinds."""
        if diagonal := self.members["diag"]:
            matrices[diagonal] *= self.identity
        if spherical := self.members["spherical"]:
            variances = np.trace(matrices[spherical], axis1=1, axis2=2) / self.d
            matrices[spherical] = variances[:, None, None] * self.identity
        if tied := self.members["tied"]:
            matrices[tied] = np.average(matrices[tied], axis=0, weights=counts[tied] + 1e-300)

    def free_parameters(self, free: np.ndarray) -> int:
        """How many numbers the covariances of the `free` components hold."""
        count = {kind: int(free[members].sum()) for kind, members in self.members.items()}
        matrices = count["full"] + min(count["tied"], 1)
        return matrices * self.d * (self.d + 1) // 2 + count["diag"] * self.d + count["spherical"]

    def compact(self, matrices: np.ndarray) -> np.ndarray:
        """scikit-learn's shape for the kind. A list of kinds keeps `(k, d, d)`."""
        match self.common:
            case "diag":
                return np.diagonal(matrices, axis1=1, axis2=2).copy()
            case "spherical":
                return matrices[:, 0, 0].copy()
            case "tied":
                return matrices[0].copy()
        return matrices

    def expanded(self, name: str, compact: ArrayLike) -> np.ndarray:
        """The inverse of `compact`, for a caller's array."""
        k, d = self.k, self.d
        match self.common:
            case "diag":
                matrices = checked_array(name, compact, (k, d))[:, None] * self.identity
            case "spherical":
                matrices = checked_array(name, compact, (k,))[:, None, None] * self.identity
            case "tied":
                matrices = np.tile(checked_array(name, compact, (d, d)), (k, 1, 1))
            case _:
                matrices = checked_array(name, compact, (k, d, d))
        return matrices
