"""The default choice of K for pictures."""

import numpy as np

from bgsub.cluster.mixture import GaussianMixture
from bgsub.cluster.points import Points
from bgsub.cluster.selection import KCurve


def auto_curve(points: Points, ks: list[int], floor: float, seed: int) -> KCurve:
    """A price for each class, against the mean log-likelihood."""
    fits = [GaussianMixture(k, reg_covar=4 * floor, random_state=seed).fit_points(points) for k in ks]
    scores = [0.05 * k - fit.lower_bound_ for k, fit in zip(ks, fits, strict=True)]
    return KCurve("auto", ks, scores, ks[int(np.argmin(scores))])
