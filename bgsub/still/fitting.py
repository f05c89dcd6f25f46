"""Finds the colour classes of a weighted sample of units."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from bgsub.cluster.assign import Quadrics, assign
from bgsub.cluster.centres import CentreEstimator
from bgsub.cluster.covariance import Covariances
from bgsub.cluster.em import Gaussians, hard_moments
from bgsub.cluster.estimator import Estimator
from bgsub.cluster.fuzzy import FuzzyCMeans
from bgsub.cluster.kmeans import KMeans
from bgsub.cluster.mixture import GaussianMixture
from bgsub.cluster.points import Points
from bgsub.cluster.seeding import draw_coreset, kmeans_plus_plus, scaled_floor, worst_served
from bgsub.cluster.selection import KCurve, k_curve
from bgsub.still.auto_k import SMALLEST_OBJECT, Layout, Noise, auto_curve
from bgsub.still.classes import round_gaussians, subset
from bgsub.still.settings import SegmentSettings

_SAMPLE_BASE, _SAMPLE_PER_CLASS = 1000, 100
_CENTRE_TOLERANCE = 1e-3
_OUTLYING = 16  # times the mean squared distance from the nearest centre
_TRIAL_STEPS = 3
_OBJECT_WORTH = 0.03  # the mean log-likelihood that may be given up for a small object's class
_FLOOR_SHARE = 0.1  # of the picture's variance, at most
_LUMA = np.array([0.114, 0.587, 0.299])


class Sample(NamedTuple):
    """Units as `(n, d)` features, `(n, 3)` colours and `(n,)` weights; and what `k="auto"` needs."""

    features: np.ndarray
    colours: np.ndarray
    weights: np.ndarray
    noise: Noise
    layout: Layout | None = None

    def thinned(self, settings: SegmentSettings) -> "Sample":
        """A thousand or two units that stand for all."""
        size = _SAMPLE_BASE + _SAMPLE_PER_CLASS * (
            settings.max_k if isinstance(settings.k, str) else settings.k
        )
        points = self.layout.units if self.layout else Points(self.features, self.weights, settings.threads)
        drawn, weights = draw_coreset(points, size, _strata(self.colours))
        return self._replace(features=self.features[drawn], colours=self.colours[drawn], weights=weights)


class Fit(NamedTuple):
    """The classes, their mean BGR colours in 0..1, and how they were found."""

    gaussians: Gaussians
    colours: np.ndarray
    history: list[float]
    converged: bool
    curve: KCurve | None = None

    def only(self, kept: np.ndarray) -> "Fit":
        """With the classes of those numbers, in that order."""
        return self._replace(gaussians=subset(self.gaussians, kept), colours=self.colours[kept])

    def without(self, label: int) -> "Fit":
        """With all classes but one."""
        return self.only(np.delete(np.arange(len(self.colours)), label))


def fit_classes(sample: Sample, settings: SegmentSettings, seeds: list[Points] | None = None) -> Fit:
    """Classes run from dark to light, or follow `seeds`: the painted units of each class."""
    points = Points(sample.features, sample.weights, settings.threads)
    fitter = _Fitter(points, settings, scaled_floor(points, settings.covariance_floor, _FLOOR_SHARE))
    fit = fitter.seeded(seeds) if seeds else fitter.unseeded(sample)
    while True:
        weights, colours = _members(sample, points, fit.gaussians)
        fit = fit._replace(colours=colours)
        if seeds:
            return fit
        if len(weights) == 1 or weights.min() >= settings.min_share * points.total:
            return fit.only(np.argsort(colours @ _LUMA, kind="stable"))
        fit = fit.without(int(weights.argmin()))


def _members(sample: Sample, points: Points, gaussians: Gaussians) -> tuple[np.ndarray, np.ndarray]:
    """The weight and mean colour of each class's units. A class with none takes the nearest one's colour."""
    best, k = assign(points, gaussians.quadrics()).best, len(gaussians.weights)
    weights = np.bincount(best, sample.weights, k)
    sums = np.array([np.bincount(best, sample.weights * channel, k) for channel in sample.colours.T])
    colours = (sums / np.maximum(weights, 1e-300)).T
    for unused in np.flatnonzero(weights == 0):
        nearest = np.square(sample.features - gaussians.means[unused]).sum(axis=1).argmin()
        colours[unused] = sample.colours[nearest]
    return weights, colours


@dataclasses.dataclass
class _Fitter:
    points: Points
    settings: SegmentSettings
    floor: float

    def unseeded(self, sample: Sample) -> Fit:
        k = 2 if self.settings.start == "otsu" else self.settings.k
        if isinstance(k, str):
            return self._chosen(sample)
        if distinct := _distinct(sample, k):
            return distinct
        return self._from(_otsu_centres(sample)) if self.settings.start == "otsu" else self._fresh(k)

    def seeded(self, seeds: list[Points]) -> Fit:
        """The fit that the seeds start; or the seeds' own classes, where the fit drifts away from them."""
        k = len(seeds) if isinstance(self.settings.k, str) else self.settings.k
        if k < len(seeds):
            raise ValueError(f"the seeds paint {len(seeds)} classes, so k cannot be {k}")
        centres = np.array([seed.mean for seed in seeds])
        rng = np.random.default_rng(self.settings.random_state)
        centres = kmeans_plus_plus(self.points, max(len(seeds), min(k, self.points.n)), rng, centres)
        spreads = hard_moments(self.points, centres).covariances()
        spreads[: len(seeds)] = [hard_moments(seed, seed.mean[None]).covariances()[0] for seed in seeds]
        start = self._started(centres, spreads)
        if self.points.n < len(centres):
            return start
        fit = self._from(centres)
        return fit if _agreement(fit, seeds) >= _agreement(start, seeds) - 0.02 else start

    def _started(self, centres: np.ndarray, spreads: np.ndarray) -> Fit:
        k, d = centres.shape
        gaussians = round_gaussians(centres, np.trace(spreads.mean(axis=0)) / d + self.floor)
        if self.settings.method == "gmm":
            Covariances(self.settings.covariance, k, d).constrain(spreads, gaussians.weights)
            gaussians = gaussians._replace(covariances=spreads + self.floor * np.eye(d))
        return _fit(gaussians)

    def _chosen(self, sample: Sample) -> Fit:
        settings, start = self.settings, None
        ks = list(range(1, min(settings.max_k, self.points.n) + 1))
        if settings.criterion != "auto":
            curve = k_curve(self.points, ks, settings.criterion, self._best_mixture, settings.random_state)
        elif sample.noise.variance == 0 and (distinct := _distinct(sample, settings.max_k)):
            return distinct
        else:
            curve, start = auto_curve(self.points, ks, sample.noise, sample.layout, settings.random_state)
        fit = _distinct(sample, curve.best)
        if fit is None:
            fit = self._fresh(curve.best) if start is None else self._from(start)
        return fit._replace(curve=curve)

    def _fresh(self, k: int) -> Fit:
        if self.settings.method == "gmm":
            return _of_mixture(self._best_mixture(k))
        kmeans = self._kmeans(k, self.settings.restarts)
        if self.settings.method == "kmeans":
            return self._of_centres(kmeans)
        return self._from(kmeans.cluster_centers_)

    def _best_mixture(self, k: int) -> GaussianMixture:
        """k-means would rather split a large class than give one to a small object, so that is tried too."""
        kmeans = self._kmeans(k, self.settings.restarts)
        mixture = self._mixture(kmeans.cluster_centers_, self.settings.max_iter)
        distances = assign(self.points, Quadrics.around(kmeans.cluster_centers_)).lowest
        outlying = self.points.weights[distances > _OUTLYING * kmeans.inertia_ / self.points.total].sum()
        if k == 1 or outlying < SMALLEST_OBJECT or self.settings.max_iter < _TRIAL_STEPS:
            return mixture
        others = self._kmeans(k - 1, 1).cluster_centers_
        start = np.vstack([others, worst_served(self.points, Quadrics.around(others))])
        if self._mixture(start, _TRIAL_STEPS).lower_bound_ < mixture.lower_bound_ - _OBJECT_WORTH:
            return mixture
        return self._mixture(start, self.settings.max_iter)

    def _kmeans(self, k: int, restarts: int) -> KMeans:
        settings = self.settings
        kmeans = KMeans(k, n_init=restarts, tol=_CENTRE_TOLERANCE, max_iter=settings.max_iter)
        return kmeans.set_params(random_state=settings.random_state).fit_points(self.points)

    def _from(self, centres: np.ndarray) -> Fit:
        if self.settings.method == "gmm":
            return _of_mixture(self._mixture(centres, self.settings.max_iter))
        estimator = KMeans() if self.settings.method == "kmeans" else FuzzyCMeans(m=self.settings.fuzziness)
        estimator.set_params(
            n_clusters=len(centres), init=centres, tol=_CENTRE_TOLERANCE, max_iter=self.settings.max_iter
        )
        return self._of_centres(estimator.fit_points(self.points))

    def _mixture(self, centres: np.ndarray, max_iter: int) -> GaussianMixture:
        return GaussianMixture(
            len(centres),
            covariance_type=self.settings.covariance,
            reg_covar=self.floor,
            means_init=centres,
            max_iter=max_iter,
        ).fit_points(self.points)

    def _of_centres(self, estimator: CentreEstimator) -> Fit:
        variance = estimator.inertia_ / (self.points.total * self.points.d) + self.floor
        return _fit(round_gaussians(estimator.cluster_centers_, variance), estimator)


def _strata(colours: np.ndarray) -> np.ndarray:
    """Which of 6x6x6 coarse cells each colour is in. A few pixels of a colour that is rare then get drawn."""
    blue, green, red = (colours.T * 5.999).astype(np.intp)
    return (blue * 6 + green) * 6 + red


def _fit(gaussians: Gaussians, estimator: Estimator[Any] | None = None) -> Fit:
    history, converged = (estimator.history_.tolist(), estimator.converged_) if estimator else ([], True)
    return Fit(gaussians, np.zeros((len(gaussians.weights), 3)), history, converged)


def _of_mixture(mixture: GaussianMixture) -> Fit:
    return _fit(mixture.gaussians_, mixture)


def _distinct(sample: Sample, most: int) -> Fit | None:
    """One class for each colour, if there are at most `most`."""
    features = sample.features.astype(float).round(3)
    if len({tuple(row) for row in features[: 4 * most].tolist()}) > most:
        return None  # as for any photo, without sorting it all
    colours = np.unique(features, axis=0)
    if len(colours) > most:
        return None
    gaps = np.square(colours[:, None] - colours).sum(axis=2)
    return _fit(round_gaussians(colours, gaps[gaps > 0].min(initial=100) / 100))


def _otsu_centres(sample: Sample) -> np.ndarray:
    """The mean features on each side of the brightness threshold that best separates the two."""
    order = np.argsort(sample.colours @ _LUMA, kind="stable")
    weights, features = sample.weights[order], sample.features[order]
    brightness = sample.colours[order] @ _LUMA
    below = np.cumsum(weights)[:-1]
    excess = np.cumsum(weights * (brightness - np.average(brightness, weights=weights)))[:-1]
    cut = 1 + int((excess**2 / (below * (weights.sum() - below))).argmax())
    return np.array([np.average(features[side], 0, weights[side]) for side in (slice(cut), slice(cut, None))])


def _agreement(fit: Fit, seeds: list[Points]) -> float:
    """The share of a class's painted pixels that fall in that class, averaged over the classes."""
    quadrics = fit.gaussians.quadrics()
    hits = [
        seed.weights[assign(seed, quadrics).best == label].sum() / seed.total
        for label, seed in enumerate(seeds)
    ]
    return float(np.mean(hits))
