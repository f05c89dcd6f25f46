"""The default choice of K: the flat colours of a picture that has them, else the classes that each matter."""

import itertools
from typing import NamedTuple

import cv2
import numpy as np

from bgsub.cluster.assign import Quadrics, assign
from bgsub.cluster.kmeans import KMeans
from bgsub.cluster.modes import find_modes
from bgsub.cluster.points import Points
from bgsub.cluster.seeding import kmeans_plus_plus
from bgsub.cluster.selection import KCurve
from bgsub.still.features import features_of
from bgsub.still.picture import Picture
from bgsub.still.pixels import looked_up

SMALLEST_OBJECT = 12  # pixels

_WORTH_A_CLASS = 0.02  # of the picture's variance
# The variance within flat colours is at most this many times the noise.
_MARGIN, _WHITE_MARGIN = 1.8, 1.25
_FINEST = 1.0  # the variance of colour differences that nobody sees
_APART = 9  # times the variance within classes: a mode this far from all of them is a small object
_MINOR = 0.05  # of the picture
_PAIRS = 2000
_LAG = 3  # pixels, which is past the blur that a lens or JPEG gives to noise
_PATCHES = 2000
_QUARTER = 3  # pixels along the side of a quarter of a patch


class Layout(NamedTuple):
    """Each pixel's unit, and all the units."""

    rows: np.ndarray
    units: Points

    def without_fringes(self, modes: np.ndarray) -> np.ndarray:
        """Less the blends that a lens or JPEG puts along edges: minor, thin, and between other colours."""
        best = assign(self.units, Quadrics.around(modes)).best
        sizes = np.bincount(best, self.units.weights, len(modes))
        minor = sizes < _MINOR * self.units.total
        if not minor.any():
            return modes
        labels = looked_up(best.astype(np.uint8), self.rows, self.units.threads)
        inside = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0
        solid = cv2.calcHist([labels], [0], inside.view(np.uint8), [len(modes)], [0, len(modes)]).ravel()
        sure = ~minor | (solid > 0.2 * sizes)
        for doubtful in np.argsort(-np.square(modes - modes[0]).sum(axis=1)):
            sure[doubtful] |= not _is_blend(modes[doubtful], modes[sure])
        return modes[sure]

    def even_patches(self) -> np.ndarray:
        """The mean features of small patches that no edge crosses, in which white noise has averaged out."""
        side = 2 * _QUARTER
        if min(self.rows.shape) < side:
            return np.empty((0, self.units.d))
        windows = np.lib.stride_tricks.sliding_window_view(self.rows, (side, side))
        tops, lefts = np.random.default_rng(0).integers(windows.shape[:2], size=(_PATCHES, 2)).T
        patches = windows[tops, lefts]
        patches = patches[patches.all(axis=(1, 2))]  # hidden pixels are in row 0
        quarters = patches.reshape(-1, 2, _QUARTER, 2, _QUARTER).transpose(2, 4, 1, 3, 0)
        features = self.units.rows(quarters.reshape(_QUARTER**2, 4, -1))
        means = features.mean(axis=0)
        # Edges that meet in a corner cross three quarters, so only the calmest one shows the noise.
        even = means.var(axis=0).sum(axis=1) < 0.26 * features.var(axis=0).sum(axis=2).min(axis=0)
        return means.mean(axis=0)[even]


def _is_blend(colour: np.ndarray, others: np.ndarray) -> bool:
    """Whether it is near the ball between two others. JPEG's blends stray far from the straight line."""
    return any(
        np.linalg.norm(colour - (one + other) / 2) < 0.6 * np.linalg.norm(one - other) + 10
        for one, other in itertools.combinations_with_replacement(others, 2)
    )


class Noise(NamedTuple):
    """The variance of colour among close pixels. It is white if about as large for next neighbours."""

    variance: float = 0.0
    white: bool = False

    @classmethod
    def of(cls, picture: Picture, space: str) -> "Noise":
        """Any noise at all counts as at least two levels, since rounding makes false modes below that."""
        adjacent, apart = (_differences_at(lag, picture, space) for lag in (1, _LAG))
        if not (len(adjacent) and apart.any()):
            return cls()
        # More of the distant pairs lie across an edge. The cap and the medians keep those from counting.
        variance = float(np.minimum(apart, 5 * np.percentile(apart, 75)).mean())
        white = np.median(adjacent) > 0.7 * np.median(apart)
        return cls(variance and max(variance, (2 * 100 * picture.step) ** 2), bool(white))


def _differences_at(lag: int, picture: Picture, space: str) -> np.ndarray:
    """Half the squared differences of some pairs of pixels that lie that far apart."""
    pixels = picture.bgr.reshape(-1, 3)
    # An even stride could meet the same few columns in every row.
    places = np.random.default_rng(0).integers(len(pixels), size=_PAIRS)
    places = places[places % picture.shape[1] < picture.shape[1] - lag]
    if picture.visible is not None:
        places = places[picture.visible.ravel()[places] & picture.visible.ravel()[places + lag]]
    if not len(places):
        return np.empty(0)
    colours = picture.colours(pixels[np.concatenate([places, places + lag])].astype(np.float32))
    one, other = np.split(features_of(colours, space), 2)
    return np.square(one - other).sum(axis=1) / 2


def auto_curve(
    points: Points, ks: list[int], noise: Noise, layout: Layout | None, seed: int
) -> tuple[KCurve, np.ndarray | None]:
    """The share of the variance that each K leaves unexplained; and a start, if it takes a certain one.

    `layout` is where the units lie, if they come from one picture.
    """
    fits = _growing_fits(points, ks, seed)
    left = np.array([fit.inertia_ for fit in fits]) / points.total
    unexplained = left / (left[0] or 1)
    floor = min(noise.variance, _FINEST) + 0.5 * left[-1] / points.d + 1e-9
    modes = find_modes(
        points, fits[-1].cluster_centers_, floor, min(SMALLEST_OBJECT, points.total / (4 * len(ks)))
    )
    within = np.average(assign(points, Quadrics.around(modes)).lowest, weights=points.weights)
    modes = (modes if layout is None else layout.without_fringes(modes))[: len(ks)]
    if noise.white and layout is not None:
        hidden = _colours_under_noise(layout.even_patches(), len(ks), noise.variance)
        if len(hidden) > len(modes):
            modes = _with_distant(hidden, modes, noise.variance)[: len(ks)]
            return KCurve("auto", ks, unexplained.tolist(), len(modes)), modes
    noise_level = (_WHITE_MARGIN if noise.white else _MARGIN) * noise.variance + 0.002 * left[0]
    if within <= noise_level:
        return KCurve("auto", ks, unexplained.tolist(), len(modes)), modes
    best = ks[int((unexplained + _WORTH_A_CLASS * np.array(ks)).argmin())]
    if noise.white and left[-1] <= noise_level:
        # Strong noise fills the valleys between colours. More classes than this would only divide the noise.
        best = min(best, ks[int((left <= noise_level).argmax())])
    centres = _with_distant(fits[best - 1].cluster_centers_, modes, left[best - 1])[: len(ks)]
    return KCurve("auto", ks, unexplained.tolist(), len(centres)), centres if len(centres) > best else None


def _growing_fits(points: Points, ks: list[int], seed: int) -> list[KMeans]:
    """k-means for each K. Each starts from the centres of the last, so it needs few steps."""
    rng, fits, centres = np.random.default_rng(seed), [], None
    for k in ks:
        fits.append(KMeans(k, init=kmeans_plus_plus(points, k, rng, centres), tol=3e-3).fit_points(points))
        centres = fits[-1].cluster_centers_
    return fits


def _colours_under_noise(patches: np.ndarray, most: int, noise: float) -> np.ndarray:
    """The flat colours that the patches show, or none if they vary by more than what is left of the noise."""
    if len(patches) < _PATCHES / 10:
        return patches[:0]
    points = Points(patches)
    centres = KMeans(most, tol=1e-2).fit_points(points).cluster_centers_
    modes = find_modes(points, centres, 0.1 * noise / points.d, least=0.01 * points.n)
    is_flat = assign(points, Quadrics.around(modes)).lowest.mean() <= 5 * noise / (2 * _QUARTER) ** 2
    return modes if is_flat else patches[:0]


def _with_distant(centres: np.ndarray, modes: np.ndarray, variance: float) -> np.ndarray:
    """The centres, and the modes that lie far from all of them: those of small objects."""
    distant = assign(Points(modes), Quadrics.around(centres)).lowest > _APART * variance
    return np.vstack([centres, modes[distant]])
