"""The modes of a set of points: groups with a valley of density between them, however small they are."""

import numpy as np

from bgsub.cluster.assign import Quadrics, assign
from bgsub.cluster.em import Gaussians, normalised
from bgsub.cluster.mixture import GaussianMixture
from bgsub.cluster.points import Points
from bgsub.cluster.seeding import worst_served

_OUTLYING_CENTRES = 4
_EM_STEPS = 6
_VALLEY = 1.2  # how far the log density must dip below the lower of two peaks
_STATIONS = np.linspace(0, 1, 13)[:, None]


def find_modes(points: Points, centres: np.ndarray, floor: float, least: float) -> np.ndarray:
    """The mean of each mode whose weight is at least `least`, heaviest first.

    A mixture with too many components, started from `centres`, stands for the density. `floor` smooths it.
    """
    for _ in range(min(_OUTLYING_CENTRES, points.n - len(centres))):
        centres = np.vstack([centres, worst_served(points, Quadrics.around(centres))])
    mixture = GaussianMixture(len(centres), means_init=centres, reg_covar=floor, max_iter=_EM_STEPS)
    gaussians = mixture.fit_points(points).gaussians_
    members = (_peaks(gaussians) == np.arange(len(centres))[:, None]) * gaussians.weights
    shares = members.sum(axis=1)
    order = np.argsort(-shares, kind="stable")[: max(1, int((shares * points.total >= least).sum()))]
    return members[order] @ gaussians.means / shares[order, None]


def _peaks(gaussians: Gaussians) -> np.ndarray:
    """For each component, the one at the top of its hill. Shallow hills join higher ones."""
    means = gaussians.means
    one, other = np.triu_indices(len(means))
    paths = means[one, None] + _STATIONS * (means[other] - means[one])[:, None]
    costs = assign(Points(paths.reshape(-1, means.shape[1])), gaussians.quadrics(), np.float64).table
    passes = normalised(costs)[1].reshape(len(one), -1).min(axis=1)
    heights, peaks = passes[one == other], np.arange(len(means))
    for path in np.argsort(-passes, kind="stable"):
        lower, higher = sorted((peaks[one[path]], peaks[other[path]]), key=lambda peak: heights[peak])
        if heights[lower] - passes[path] < _VALLEY:
            peaks[peaks == lower] = higher
    return peaks
