"""Colour classes as Gaussians. Those of k-means and fuzzy c-means are round, and of one size and weight."""

import dataclasses

import numpy as np

from bgsub.cluster.assign import Assignment, Quadrics, assign
from bgsub.cluster.em import Gaussians, normalised
from bgsub.cluster.fuzzy import memberships
from bgsub.cluster.points import Points
from bgsub.still.features import AXES, VOLUMES
from bgsub.still.settings import SegmentSettings


def round_gaussians(centres: np.ndarray, variance: float) -> Gaussians:
    """The mixture whose most probable class is the nearest centre."""
    k, d = centres.shape
    return Gaussians(np.full(k, 1 / k), centres, np.tile(variance * np.eye(d), (k, 1, 1)))


def subset(gaussians: Gaussians, kept: np.ndarray) -> Gaussians:
    """The classes of those numbers, in that order."""
    weights, means, covariances = (array[kept] for array in gaussians)
    return Gaussians(weights / weights.sum(), means, covariances)


@dataclasses.dataclass(frozen=True)
class Verdicts:
    """What the classes say of each of a picture's units."""

    gaussians: Gaussians
    points: Points
    settings: SegmentSettings

    def assignment(self, table: bool) -> Assignment:
        """Each unit's best class. Costs are minus the log of prior times density, times the data weight."""
        means, whiteners, offsets = self._with_priors().quadrics()
        scale = self.settings.data_weight / 2
        return assign(
            self.points,
            Quadrics(means, whiteners * scale**0.5, offsets * scale),
            np.float32 if table else None,
        )

    def probabilities(self) -> np.ndarray:
        """`(units, k)` posteriors, or memberships for fuzzy c-means."""
        if self.settings.method == "fcm":
            distances = assign(self.points, Quadrics.around(self.gaussians.means), np.float64).table
            return memberships(distances, self.settings.fuzziness).astype(np.float32)
        costs = assign(self.points, self._with_priors().quadrics(), np.float64).table
        return normalised(costs)[0].astype(np.float32)

    def distances(self) -> np.ndarray:
        """`(units, k)` Mahalanobis distances."""
        quadrics = self.gaussians.quadrics()._replace(offsets=np.zeros(len(self.gaussians.means)))
        return np.sqrt(assign(self.points, quadrics, np.float32).table)

    def matches(self) -> np.ndarray:
        """The probability that each unit came from the classes, against a colour drawn at random."""
        colour = len(AXES[self.settings.space])
        volume = VOLUMES[self.settings.space] * (100 * self.settings.position) ** (self.points.d - colour)
        log_density = normalised(assign(self.points, self.gaussians.quadrics(), np.float64).table)[1]
        return (0.5 + 0.5 * np.tanh(0.5 * (log_density + np.log(volume)))).astype(np.float32)

    def _with_priors(self) -> Gaussians:
        if self.settings.priors == "fitted":
            return self.gaussians
        k = len(self.gaussians.weights)
        priors = np.array(self.settings.listed_priors() or [1.0] * k)
        if len(priors) != k:
            raise ValueError(f"priors lists {len(priors)} numbers, but there are {k} classes")
        return self.gaussians._replace(weights=priors / priors.sum())
