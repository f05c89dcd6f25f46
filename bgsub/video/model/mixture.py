"""The Gaussian mixture of every pixel, and its online EM.

`modes` is float32 `(height, mode, field, width)`, heaviest mode first. The `plate` repeats the heaviest mode
in bytes, since most pixels of most frames need nothing else and memory traffic bounds the speed.
"""

import numpy as np

from bgsub.cluster.gaussian import (
    deviance,
    online_covariance,
    online_mean,
    online_share,
    online_weight,
)
from bgsub.jit import inline
from bgsub.lanes import Flags, Lanes, any_of, larger, load, root, rough_log, smaller, spread, store, where
from bgsub.video.model.features import FEATURES, Features, difference, squares, write_features

# A mode's fields, after its five means.
LUMA_VARIANCE, CHROMA_VARIANCE, GRADIENT_VARIANCE, WEIGHT = range(FEATURES, FEATURES + 4)
FIELDS = FEATURES + 4

# The plate holds the means, then the three deviations in steps of DEVIATION_STEP, then this count.
BACKGROUND_MODES = WEIGHT
DEVIATION_STEP = 0.25

# Added to the learned variances: what compression and rounding hide in a clean picture.
LUMA_FLOOR = 2.0
CHROMA_FLOOR = 2.0
GRADIENT_FLOOR = 2.0

# A sample further than this squared distance from every mode starts a new one, with this variance. It also
# widens the heaviest mode, by this many times the rate, or a mode that is far too narrow would never grow.
MATCH_DISTANCE = 20.0
NEW_VARIANCE = 30.0
WIDENING = 2.5

# The heaviest mode is background, and so is any other above this weight.
BACKGROUND_WEIGHT = 0.2
# A mode is pruned when it has decayed to this share of the weight that a new one gets.
PRUNED_WEIGHT = 0.01

Variances = tuple[Lanes, Lanes, Lanes]


@inline
def read_mode(modes: np.ndarray, y: int, mode: int, x: int) -> tuple[Features, Variances]:
    means = (
        load(modes, (y, mode, 0, x)),
        load(modes, (y, mode, 1, x)),
        load(modes, (y, mode, 2, x)),
        load(modes, (y, mode, 3, x)),
        load(modes, (y, mode, 4, x)),
    )
    return means, (
        load(modes, (y, mode, LUMA_VARIANCE, x)),
        load(modes, (y, mode, CHROMA_VARIANCE, x)),
        load(modes, (y, mode, GRADIENT_VARIANCE, x)),
    )


@inline
def read_plate_variances(plate: np.ndarray, y: int, x: int) -> Variances:
    grey = load(plate, (LUMA_VARIANCE, y, x)) * DEVIATION_STEP
    chroma = load(plate, (CHROMA_VARIANCE, y, x)) * DEVIATION_STEP
    gradient = load(plate, (GRADIENT_VARIANCE, y, x)) * DEVIATION_STEP
    return grey * grey, chroma * chroma, gradient * gradient


@inline
def floored(variances: Variances) -> Variances:
    return variances[0] + LUMA_FLOOR, variances[1] + CHROMA_FLOOR, variances[2] + GRADIENT_FLOOR


@inline
def distance(sample: Features, means: Features, variances: Variances) -> tuple[Lanes, Lanes]:
    """The squared Mahalanobis distance to a mode, and the determinant of its covariance."""
    grey, chroma, gradient = squares(difference(sample, means))
    a, b, c = floored(variances)
    determinant = a * b * c
    return ((grey * b + chroma * a) * c + gradient * a * b) / determinant, determinant


@inline
def _best_mode(modes: np.ndarray, y: int, x: int, sample: Features, noise: float) -> Lanes:
    """The E step: the likeliest of the modes within reach, or -1."""
    best, lowest = spread(-1), spread(np.inf)
    for mode in range(modes.shape[1]):
        weight = load(modes, (y, mode, WEIGHT, x))
        if not any_of(weight > 0):
            break
        means, variances = read_mode(modes, y, mode, x)
        reach, determinant = distance(sample, means, variances)
        cost = deviance(reach, rough_log(determinant / (weight * weight)))
        better = (weight > 0) & (reach < MATCH_DISTANCE * noise) & (cost < lowest)
        best, lowest = where(better, mode, best), where(better, cost, lowest)
    return best


@inline
def _update(modes: np.ndarray, y: int, mode: int, x: int, sample: Features, share: Lanes) -> None:
    """The M step for one mode."""
    means, variances = read_mode(modes, y, mode, x)
    residual = difference(sample, means)
    for feature in range(FEATURES):
        store(modes, (y, mode, feature, x), online_mean(means[feature], residual[feature], share))
    lengths = squares(residual)
    for group in range(3):
        variance = online_covariance(variances[group], lengths[group], share)
        # Left to decay in a noiseless picture, a variance would reach the slow subnormal floats.
        store(modes, (y, mode, FEATURES + group, x), larger(variance, 0.001))


@inline
def _create(
    modes: np.ndarray, y: int, mode: int, x: int, sample: Features, weight: Lanes, chosen: Flags
) -> None:
    for field in range(FIELDS):
        value = sample[field] if field < FEATURES else weight if field == WEIGHT else spread(NEW_VARIANCE)
        store(modes, (y, mode, field, x), where(chosen, value, load(modes, (y, mode, field, x))))


@inline
def _sort(modes: np.ndarray, y: int, x: int) -> None:
    """Only one mode gained weight, so one pass from the light end restores the order."""
    for mode in range(modes.shape[1] - 1, 0, -1):
        swap = load(modes, (y, mode, WEIGHT, x)) > load(modes, (y, mode - 1, WEIGHT, x))
        if any_of(swap):
            for field in range(FIELDS):
                light, heavy = load(modes, (y, mode, field, x)), load(modes, (y, mode - 1, field, x))
                store(modes, (y, mode, field, x), where(swap, heavy, light))
                store(modes, (y, mode - 1, field, x), where(swap, light, heavy))


@inline
def em_step(modes: np.ndarray, y: int, x: int, sample: Features, rate: Lanes, noise: float) -> None:
    """One step of online EM with hard assignment. A rate of 0 changes nothing, and 1 forgets all else."""
    best = where(rate < 1, _best_mode(modes, y, x, sample, noise), -1)
    for mode in range(modes.shape[1]):
        weight = load(modes, (y, mode, WEIGHT, x))
        if not any_of(weight > 0):
            break
        responsibility = where(best == mode, 1, 0)
        weight = online_weight(weight, responsibility, rate)
        if any_of(best == mode):
            _update(modes, y, mode, x, sample, online_share(larger(weight, 1e-9), responsibility, rate))
        store(
            modes,
            (y, mode, WEIGHT, x),
            where((weight < PRUNED_WEIGHT * rate) & (responsibility < 1), 0, weight),
        )
    unmatched = (best < 0) & (rate > 0)
    if any_of(unmatched):
        for field in range(LUMA_VARIANCE, WEIGHT):
            variance = load(modes, (y, 0, field, x))
            store(
                modes,
                (y, 0, field, x),
                where(unmatched, smaller(variance + (variance + 2) * rate * WIDENING, 4000), variance),
            )
        _create(modes, y, modes.shape[1] - 1, x, sample, rate, unmatched)
    _sort(modes, y, x)


@inline
def refresh_plate(modes: np.ndarray, plate: np.ndarray, y: int, x: int) -> None:
    means, variances = read_mode(modes, y, 0, x)
    write_features(plate, y, x, means)
    for group in range(3):
        store(plate, (FEATURES + group, y, x), root(variances[group]) * (1 / DEVIATION_STEP))
    count = spread(1)
    for mode in range(1, modes.shape[1]):
        count += where(load(modes, (y, mode, WEIGHT, x)) > BACKGROUND_WEIGHT, 1, 0)
    store(plate, (BACKGROUND_MODES, y, x), count)
