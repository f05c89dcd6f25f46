"""The Gaussian mixture, fitted by batch or online EM."""

import dataclasses
import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from bgsub.cluster.assign import Quadrics, assign
from bgsub.cluster.constraints import Constraints, Fixed
from bgsub.cluster.covariance import Covariances
from bgsub.cluster.em import Gaussians, blend, expect, hard_moments, normalised
from bgsub.cluster.estimator import Estimator, check, checked_array
from bgsub.cluster.kmeans import KMeans
from bgsub.cluster.points import Points
from bgsub.cluster.seeding import coreset, kmeans_plus_plus, random_points, scaled_floor, worst_served
from bgsub.errors import Error
from bgsub.media.archive import read_archive, write_archive

_ARCHIVE = ("Gaussian mixture", 1)
_STARTS = ("kmeans", "k-means++", "random", "random_from_data")
_START_POINTS = 2000  # for each component
_COLLAPSED = 0.1  # of the lightest point's weight
_MOST_ENTRIES = 50_000_000  # in all covariances, which are held as whole matrices


class _State(NamedTuple):
    gaussians: Gaussians
    reseeded: frozenset[int] = frozenset()


class Diagnostics(NamedTuple):
    """For each component: the weight that it explains, and the size and shape of its covariance."""

    effective_counts: np.ndarray
    determinants: np.ndarray
    condition_numbers: np.ndarray


@dataclasses.dataclass(eq=False)
class GaussianMixture(Estimator[_State]):
    """A Gaussian mixture with sample weights. The objective is the mean log-likelihood.

    `covariance_type` is `"full"`, `"diag"`, `"spherical"` or `"tied"`, or a list of them. `reg_covar` is
    added to every variance; by default it is 1e-6, or less for data that varies less. `fixed` names what
    keeps its starting value: `["means"]`, or `{"means": [0]}` for one component.

    Fitted: `weights_`, `means_`, `covariances_`, `history_`, `lower_bound_`, `n_iter_` and `converged_`.
    """

    n_components: int = 1
    _: dataclasses.KW_ONLY
    covariance_type: str | Sequence[str] = "full"
    tol: float = 1e-3
    reg_covar: float | None = None
    min_weight: float = 0.0
    init_params: str = "kmeans"
    weights_init: ArrayLike | None = None
    means_init: ArrayLike | None = None
    covariances_init: ArrayLike | None = None
    precisions_init: ArrayLike | None = None
    fixed: Fixed = ()
    warm_start: bool = False
    learning_rate: float = 0.0

    _SIGN = -1

    def partial_fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Take one step of online EM towards a batch; the first batch is fitted in full.

        All samples so far count alike, unless `learning_rate` gives each new batch a larger share.
        """
        check("learning_rate", self.learning_rate, float, low=0, high=1)
        if not hasattr(self, "gaussians_"):
            return self.fit(X, y, sample_weight)
        points, limits = self._points(X, sample_weight), self._constraints
        moments = expect(points, self._quadrics(), limits.covariances.correlated)
        seen = self.n_samples_seen_ + points.total
        rate = max(points.total / seen, self.learning_rate)
        blended = blend(self.gaussians_, moments, limits.floored(moments), rate)
        self._set(limits.applied(self.gaussians_, blended), seen)
        self.history_, self.n_iter_ = np.append(self.history_, moments.log_likelihood), self.n_iter_ + 1
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's most probable component."""
        return assign(self._points(X), self._quadrics()).best

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's posterior over the components."""
        return normalised(assign(self._points(X), self._quadrics(), np.float64).table)[0]

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Each row's log density."""
        return normalised(assign(self._points(X), self._quadrics(), np.float64).table)[1]

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean log-likelihood of `X`."""
        return expect(self._points(X, sample_weight), self._quadrics(), False).log_likelihood

    def bic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The Bayesian information criterion on `X`. Lower is better."""
        deviance, count = self._deviance(X, sample_weight)
        return deviance + self.n_parameters_ * math.log(count)

    def aic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Akaike's information criterion on `X`. Lower is better."""
        return self._deviance(X, sample_weight)[0] + 2 * self.n_parameters_

    def sample(self, n_samples: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Draw rows from the mixture, by `random_state`. Returns them and each one's component."""
        self._require_fit()
        check("n_samples", n_samples, int, low=1)
        rng = self._generator()
        counts = rng.multinomial(n_samples, self.weights_)
        parts = [
            rng.multivariate_normal(mean, covariance, count, method="cholesky")
            for mean, covariance, count in zip(self.means_, self.gaussians_.covariances, counts, strict=True)
        ]
        return np.concatenate(parts), np.repeat(np.arange(len(counts)), counts)

    def diagnostics(self) -> Diagnostics:
        """Figures that show a starved or nearly singular component."""
        self._require_fit()
        matrices = self.gaussians_.covariances
        return Diagnostics(
            self.weights_ * self.n_samples_seen_, np.linalg.det(matrices), np.linalg.cond(matrices)
        )

    @property
    def precisions_(self) -> np.ndarray:
        """The inverse covariances, in the shape of `covariances_`."""
        return self._constraints.covariances.compact(np.linalg.inv(self.gaussians_.covariances))

    @property
    def n_parameters_(self) -> int:
        """How many numbers the fit chose."""
        return self._constraints.free_parameters()

    @property
    def lower_bound_(self) -> float:
        """The mean log-likelihood at the last E step."""
        return float(self.history_[-1]) if len(self.history_) else -math.inf

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted mixture and its parameters to one `.npz` file."""
        self._require_fit()
        parameters = {name: _plain(value) for name, value in self.get_params().items()}
        fitted = {
            "floor": self._constraints.floor,
            "seen": self.n_samples_seen_,
            "converged": self.converged_,
        }
        arrays = {**self.gaussians_._asdict(), "history": self.history_}
        write_archive(path, *_ARCHIVE, {"parameters": parameters, **fitted}, arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. Raises `bgsub.Error` for any other file."""
        header, arrays = read_archive(path, *_ARCHIVE)
        try:
            mixture = cls(**header["parameters"])
            gaussians = Gaussians.checked(arrays, mixture.n_components, arrays["means"].shape[-1])
            mixture._constrain(gaussians.means.shape[1], float(header["floor"]))
            mixture._set(gaussians, float(header["seen"]))
            mixture._record(arrays["history"].tolist(), bool(header["converged"]), gaussians.means.shape[1])
        except (LookupError, TypeError, ValueError) as error:
            raise Error(f"{os.fspath(path)}: is damaged: {error}") from error
        return mixture

    def _quadrics(self) -> Quadrics:
        self._require_fit()
        return self.gaussians_.quadrics(self._constraints.covariances.correlated)

    def _deviance(self, X: ArrayLike, sample_weight: ArrayLike | None) -> tuple[float, float]:
        points = self._points(X, sample_weight)
        return -2 * expect(points, self._quadrics(), False).log_likelihood * points.total, points.total

    def _prepare(self, points: Points) -> None:
        self._check_count("n_components", self.n_components, points)
        if self.n_components * points.d**2 > _MOST_ENTRIES:
            raise ValueError(
                f"{self.n_components} components of {points.d} features are too many: "
                f"components x features² may be {_MOST_ENTRIES:,} at most"
            )
        check("init_params", self.init_params, str, choices=_STARTS)
        check("min_weight", self.min_weight, float, low=0, high=1 / self.n_components)
        if self.reg_covar is not None:
            check("reg_covar", self.reg_covar, float, low=0, high=1e100)
        floor = scaled_floor(points, 1e-6, 1e-3) if self.reg_covar is None else self.reg_covar
        self._constrain(points.d, float(floor))

    def _constrain(self, d: int, floor: float) -> None:
        covariances = Covariances(self.covariance_type, self.n_components, d)
        self._constraints = Constraints(covariances, floor, self.min_weight, self.fixed)

    def _start(self, points: Points, rng: np.random.Generator) -> _State:
        if self.warm_start and hasattr(self, "gaussians_"):
            return _State(Gaussians.checked(self.gaussians_._asdict(), self.n_components, points.d))
        given = self._given(points.d)
        centres = given["means"] if "means" in given else self._centres(points, rng)
        moments = hard_moments(points, centres, self._constraints.covariances.correlated)
        matrices = self._constraints.floored(moments)
        self._constraints.covariances.constrain(matrices, moments.counts)
        weights = np.maximum(moments.counts, points.lightest)
        start = {
            "weights": weights / weights.sum(),
            "means": centres + moments.shifts,
            "covariances": matrices,
        }
        return _State(Gaussians.checked(start | given, *centres.shape) if given else Gaussians(**start))

    def _given(self, d: int) -> dict[str, np.ndarray]:
        """The starting values that the caller set."""
        given, kinds = {}, self._constraints.covariances
        if self.weights_init is not None:
            given["weights"] = checked_array("weights_init", self.weights_init, (self.n_components,))
        if self.means_init is not None:
            given["means"] = checked_array("means_init", self.means_init, (self.n_components, d))
        if self.covariances_init is not None:
            given["covariances"] = kinds.expanded("covariances_init", self.covariances_init)
        elif self.precisions_init is not None:
            given["covariances"] = np.linalg.inv(kinds.expanded("precisions_init", self.precisions_init))
        for name, held in self._constraints.held.items():
            if held.any() and name not in given:
                raise ValueError(f"{name} are fixed, so {name}_init must give them")
        return given

    def _centres(self, points: Points, rng: np.random.Generator) -> np.ndarray:
        k = self.n_components
        if self.init_params == "k-means++":
            return kmeans_plus_plus(points, k, rng)
        if self.init_params != "kmeans":
            return random_points(points, k, rng)
        sample = coreset(points, _START_POINTS * k)
        kmeans = KMeans(k, tol=1e-4)
        return kmeans.best_of(
            [kmeans.converge(sample, kmeans_plus_plus(sample, k, rng)) for _ in range(3)]
        ).state

    def _step(self, points: Points, state: _State) -> tuple[float, _State, bool]:
        before, limits = state.gaussians, self._constraints
        quadrics = before.quadrics(limits.covariances.correlated)
        moments = expect(points, quadrics, limits.covariances.correlated)
        estimate = Gaussians(
            moments.counts / points.total, before.means + moments.shifts, limits.floored(moments)
        )
        collapsed = self._collapsed(points, moments.counts, state.reseeded)
        if collapsed is not None:
            _reseed(estimate, collapsed, worst_served(points, quadrics))
            state = state._replace(reseeded=state.reseeded | {collapsed})
        after = _State(limits.applied(before, estimate), state.reseeded)
        return moments.log_likelihood, after, collapsed is not None

    def _collapsed(self, points: Points, counts: np.ndarray, reseeded: frozenset[int]) -> int | None:
        """A component that explains nothing. Each gets one new start, so that the fit still ends."""
        least = _COLLAPSED * points.lightest
        if counts.min() >= least:
            return None
        empty = np.flatnonzero((counts < least) & ~self._constraints.held["means"])
        return next((int(component) for component in empty if component not in reseeded), None)

    def _scale(self, objective: float) -> float:
        return 1.0  # a change of the log-likelihood is a relative change of the likelihood

    def _adopt(self, points: Points, state: _State) -> None:
        self._set(state.gaussians, points.total)

    def _set(self, gaussians: Gaussians, seen: float) -> None:
        self.gaussians_, self.n_samples_seen_ = gaussians, seen
        self.weights_, self.means_ = gaussians.weights, gaussians.means
        self.covariances_ = self._constraints.covariances.compact(gaussians.covariances)


def _reseed(gaussians: Gaussians, component: int, point: np.ndarray) -> None:
    weights, means, covariances = gaussians
    means[component] = point
    covariances[component] = np.average(covariances, axis=0, weights=weights)
    weights[component] = 0.1 / len(weights)
    weights /= weights.sum()


def _plain(value: Any) -> Any:
    """A parameter as JSON can hold it. A random generator is not kept."""
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return np.asarray(sorted(value) if isinstance(value, set | frozenset) else value).tolist()
