"""Choosing the number of clusters."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bgsub.cluster.assign import Quadrics, assign
from bgsub.cluster.em import expect
from bgsub.cluster.estimator import check
from bgsub.cluster.kmeans import KMeans
from bgsub.cluster.mixture import GaussianMixture
from bgsub.cluster.points import Points
from bgsub.cluster.seeding import coreset

CRITERIA = ("bic", "aic", "elbow", "davies-bouldin", "silhouette")

_SILHOUETTE_POINTS = 1500


class KCurve(NamedTuple):
    """A criterion's score for each K that was tried, and its choice. NaN marks a K that it cannot score."""

    criterion: str
    ks: list[int]
    scores: list[float]
    best: int


def choose_k(
    X: ArrayLike,
    ks: Iterable[int] = range(1, 11),
    criterion: str = "bic",
    sample_weight: ArrayLike | None = None,
    random_state: int | None = 0,
) -> KCurve:
    """Score each of `ks`: mixtures for `"bic"` and `"aic"`, k-means for the others.

    The silhouette is best where highest, the elbow where the inertia bends most, the rest where lowest.
    """
    check("criterion", criterion, str, choices=CRITERIA)
    points, counts = Points.checked(X, sample_weight), sorted(set(ks))
    for k in counts:
        check("k", k, int, low=1)
    if not counts or counts[0] > points.n:
        raise ValueError(f"ks must hold a number from 1 to the {points.n} samples")

    def mixture(k: int) -> GaussianMixture:
        return GaussianMixture(k, random_state=random_state).fit_points(points)

    return k_curve(points, [int(k) for k in counts if k <= points.n], criterion, mixture, random_state)


def k_curve(
    points: Points, ks: list[int], criterion: str, mixture: Callable[[int], GaussianMixture], seed: int | None
) -> KCurve:
    """`choose_k` for checked arguments. `mixture` fits the points with that many components."""
    if criterion in ("bic", "aic"):
        price = math.log(points.total) if criterion == "bic" else 2
        scores = [_penalised(points, mixture(k), price) for k in ks]
        return KCurve(criterion, ks, scores, ks[int(np.argmin(scores))])
    fits = [KMeans(k, n_init=3, random_state=seed).fit_points(points) for k in ks]
    if criterion == "elbow":
        scores = [fit.inertia_ for fit in fits]
        return KCurve(criterion, ks, scores, _elbow(ks, scores))
    if criterion == "silhouette":
        scores = _silhouettes(coreset(points, _SILHOUETTE_POINTS), fits)
        return KCurve(criterion, ks, scores, ks[int(np.nan_to_num(scores, nan=-np.inf).argmax())])
    scores = [_davies_bouldin(points, fit) for fit in fits]
    return KCurve(criterion, ks, scores, ks[int(np.nan_to_num(scores, nan=np.inf).argmin())])


def _penalised(points: Points, mixture: GaussianMixture, price: float) -> float:
    log_likelihood = expect(points, mixture.gaussians_.quadrics(), False).log_likelihood
    return -2 * log_likelihood * points.total + price * mixture.n_parameters_


def _elbow(ks: list[int], inertias: list[float]) -> int:
    """The K whose log inertia lies farthest below the chord from the first to the last."""
    heights = np.log(np.add(inertias, 1e-9 * inertias[0] + 1e-300))
    chord = np.interp(ks, [ks[0], ks[-1]], heights[[0, -1]])
    return ks[int((chord - heights).argmax())]


def _davies_bouldin(points: Points, fit: KMeans) -> float:
    labels, squared, _ = assign(points, Quadrics.around(fit.cluster_centers_))
    sizes = np.bincount(labels, points.weights, fit.n_clusters)
    if fit.n_clusters < 2 or not sizes.all():
        return math.nan
    radii = np.bincount(labels, points.weights * np.sqrt(squared)) / sizes
    gaps = fit.transform(fit.cluster_centers_)
    np.fill_diagonal(gaps, np.inf)
    return float(((radii[:, None] + radii) / gaps).max(axis=1).mean())


def _silhouettes(sample: Points, fits: list[KMeans]) -> list[float]:
    """Each fit's mean silhouette. The sample's distances are worked out once."""
    distances = np.sqrt(assign(sample, Quadrics.around(sample.rows()), np.float64).table)
    return [_silhouette(distances, sample, fit) for fit in fits]


def _silhouette(distances: np.ndarray, sample: Points, fit: KMeans) -> float:
    own = assign(sample, Quadrics.around(fit.cluster_centers_)).best[:, None] == np.arange(fit.n_clusters)
    members = own * sample.weights[:, None]
    sizes, sums = members.sum(axis=0), distances @ members
    if fit.n_clusters < 2 or not sizes.all():
        return math.nan
    companions = own @ sizes - sample.lightest
    within = sums[own] / np.where(companions > 0, companions, 1)
    between = np.where(own, np.inf, sums / sizes).min(axis=1)
    scores = np.where(companions > 0, (between - within) / np.maximum(between, within), 0)
    return float(np.average(scores, weights=sample.weights))
