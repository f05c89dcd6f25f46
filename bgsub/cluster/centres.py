"""What k-means and fuzzy c-means share: a model that is a set of centres."""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike

from bgsub.cluster.assign import Quadrics, assign
from bgsub.cluster.estimator import Estimator, check, checked_array
from bgsub.cluster.points import Points
from bgsub.cluster.seeding import coreset, kmeans_plus_plus, random_points, worst_served

# A start is rehearsed on this many points for each cluster, where that is a small share of the data.
_REHEARSAL_POINTS = 800
_REHEARSALS = 3


@dataclasses.dataclass(eq=False)
class CentreEstimator(Estimator[np.ndarray]):
    """`init` is `"k-means++"`, `"random"` or an array of centres."""

    n_clusters: int = 8
    _: dataclasses.KW_ONLY
    init: str | ArrayLike = "k-means++"

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's nearest centre."""
        return assign(self._points(X), self._quadrics()).best

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The distance from each row to each centre."""
        return np.sqrt(assign(self._points(X), self._quadrics(), np.float64).table)

    def fit_transform(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> np.ndarray:
        """Fit, and return the distance from each row to each centre."""
        return self.fit(X, y, sample_weight).transform(X)

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the objective on `X`, so that higher is better."""
        points = self._points(X, sample_weight)
        self._quadrics().check_features(points)
        return -self._step(points, self.cluster_centers_)[0]

    def _quadrics(self) -> Quadrics:
        self._require_fit()
        return Quadrics.around(self.cluster_centers_)

    def _prepare(self, points: Points) -> None:
        self._check_count("n_clusters", self.n_clusters, points)
        if isinstance(self.init, str):
            check("init", self.init, str, choices=("k-means++", "random"))

    def _start(self, points: Points, rng: np.random.Generator) -> np.ndarray:
        if not isinstance(self.init, str):
            return checked_array("init", self.init, (self.n_clusters, points.d))
        if self.init == "random":
            return random_points(points, self.n_clusters, rng)
        if points.n < 8 * _REHEARSAL_POINTS * self.n_clusters or not self.max_iter:
            return kmeans_plus_plus(points, self.n_clusters, rng)
        sample = coreset(points, _REHEARSAL_POINTS * self.n_clusters)
        runs = [
            self.converge(sample, kmeans_plus_plus(sample, self.n_clusters, rng)) for _ in range(_REHEARSALS)
        ]
        return self.best_of(runs).state

    def _moved(self, points: Points, centres: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, bool]:
        """The next centres, from the sums of `add_residuals`; and whether an empty one was refilled."""
        weights = sums[:, -1:]
        if weights.all():
            return centres + sums[:, :-1] / weights, False
        filled = weights[:, 0] > 0
        centres = centres + sums[:, :-1] / np.where(weights > 0, weights, 1)
        refilled = False
        for empty in np.flatnonzero(~filled):
            point = worst_served(points, Quadrics.around(centres[filled]))
            if np.isclose(centres[filled], point, rtol=1e-12, atol=0).all(axis=1).any():
                break  # there are fewer distinct points than clusters
            centres[empty], filled[empty], refilled = point, True, True
        return centres, refilled

    def _adopt(self, points: Points, state: np.ndarray) -> None:
        self.cluster_centers_ = state
        self.labels_, distances, _ = assign(points, Quadrics.around(state))
        self.inertia_ = float((distances * points.weights).sum())
