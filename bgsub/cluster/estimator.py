"""What the three estimators share: one convergence loop, restarts, checks and scikit-learn's conventions."""

import abc
import dataclasses
import logging
import math
import sys
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bgsub.cluster.points import Points
from bgsub.settings import Spec, unknown_name
from bgsub.threads import MAX_THREADS

State = TypeVar("State")

logger = logging.getLogger("bgsub")


class Run(NamedTuple, Generic[State]):
    """Where one start led. `history` holds the objective before each step."""

    state: State
    history: list[float]
    converged: bool


def check(name: str, value: Any, kind: type, **limits: Any) -> None:
    """Raise TypeError or ValueError unless a parameter is of that kind and within the limits."""
    Spec(name, (kind,), None, "", **limits).checked(value)


def checked_array(name: str, value: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """A float64 copy of a parameter that must be finite and of that shape."""
    array = np.array(value, float, order="C")
    if array.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity")
    return array


@dataclasses.dataclass(eq=False, kw_only=True)
class Estimator(abc.ABC, Generic[State]):
    """A subclass supplies a start, a step and its objective. Parameters are checked by `fit`."""

    tol: float
    max_iter: int = 300
    n_init: int = 1
    random_state: int | np.random.Generator | np.random.RandomState | None = 0
    threads: int | None = None

    # 1 where the objective is a cost, -1 where it is a log-likelihood.
    _SIGN = 1

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of `X`. A weight of 2 counts as the row given twice. `y` is ignored."""
        points = self._points(X, sample_weight)
        self.fit_points(points)
        if not self.converged_ and self.max_iter:
            logger.warning("%s did not converge in %d iterations", type(self).__name__, self.max_iter)
        return self

    def fit_points(self, points: Points) -> Self:
        """`fit`, for points that are laid out already."""
        check("tol", self.tol, float, low=0)
        check("max_iter", self.max_iter, int, low=0)
        check("n_init", self.n_init, int, low=1)
        self._prepare(points)
        rng = self._generator()
        best = self.best_of([self.converge(points, self._start(points, rng)) for _ in range(self.n_init)])
        self._record(best.history, best.converged, points.d)
        self._adopt(points, best.state)
        return self

    def best_of(self, runs: list[Run[State]]) -> Run[State]:
        """The run with the best objective."""
        return min(runs, key=lambda run: self._SIGN * run.history[-1] if run.history else 0)

    def converge(self, points: Points, state: State) -> Run[State]:
        """Step until the objective changes by no more than `tol` of its scale."""
        history: list[float] = []
        previous = math.inf
        for _ in range(self.max_iter):
            objective, state, reseeded = self._step(points, state)
            history.append(objective)
            if not reseeded and abs(previous - objective) <= self.tol * self._scale(objective):
                return Run(state, history, True)
            previous = math.inf if reseeded else objective
        return Run(state, history, False)

    def fit_predict(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> np.ndarray:
        """Fit, and return each row's cluster."""
        return self.fit(X, y, sample_weight).predict(X)

    @abc.abstractmethod
    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's cluster."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **params: Any) -> Self:
        """Change the constructor's arguments."""
        for name, value in params.items():
            if name not in self.get_params():
                raise ValueError(unknown_name(name, self.get_params()))
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> Any:
        """What scikit-learn's pipelines and searches ask of a step. Only they call it, so it is loaded."""
        utils = sys.modules["sklearn.utils"]
        return utils.Tags(estimator_type=None, target_tags=utils.TargetTags(required=False))

    def _points(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> Points:
        if self.threads is not None:
            check("threads", self.threads, int, low=1, high=MAX_THREADS)
        return Points.checked(X, sample_weight, self.threads)

    def _require_fit(self) -> None:
        if not hasattr(self, "n_features_in_"):
            raise ValueError(f"this {type(self).__name__} is not fitted yet; call fit first")

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(self.random_state)

    def _record(self, history: list[float], converged: bool, features: int) -> None:
        self.history_, self.n_iter_ = np.array(history), len(history)
        self.converged_, self.n_features_in_ = converged, features

    @staticmethod
    def _check_count(name: str, count: int, points: Points) -> None:
        check(name, count, int, low=1)
        if count > points.n:
            raise ValueError(f"{name} is {count}, but X has only {points.n} samples")

    def _scale(self, objective: float) -> float:
        return objective

    @abc.abstractmethod
    def _prepare(self, points: Points) -> None:
        """Check the subclass's parameters, and work out what every start needs."""

    @abc.abstractmethod
    def _start(self, points: Points, rng: np.random.Generator) -> State: ...

    @abc.abstractmethod
    def _step(self, points: Points, state: State) -> tuple[float, State, bool]:
        """The objective of `state`, the next state, and whether a cluster was seeded again."""

    @abc.abstractmethod
    def _adopt(self, points: Points, state: State) -> None:
        """Set the fitted attributes."""
