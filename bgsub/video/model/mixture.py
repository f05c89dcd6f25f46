"""The Gaussian mixture of every pixel, and its online EM.

`modes[y, x // LANES]` is a tile: the mixtures of sixteen pixels as flat float32 `(mode, field, lane)`,
heaviest mode first. The `plate` repeats the heaviest mode in bytes, since most pixels of most frames need
nothing else and memory traffic bounds the speed.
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
from bgsub.lanes import (
    LANES,
    Flags,
    Lanes,
    any_of,
    larger,
    load,
    root,
    rough_log,
    smaller,
    spread,
    store,
    where,
)
from bgsub.video.model.features import (
    ACROSS,
    BLUE,
    DOWN,
    FEATURES,
    GREEN,
    RED,
    Features,
    difference,
    squares,
    write_features,
)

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
# This share of the brightness is doubted too, by the screening and the evidence alike.
LUMA_SHARE = 0.02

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


def by_pixel(modes: np.ndarray) -> np.ndarray:
    """A view with the axes `(mode, field, y, x // LANES, x % LANES)`."""
    return modes.reshape(*modes.shape[:2], -1, FIELDS, LANES).transpose(2, 3, 0, 1, 4)


@inline
def count_modes(tile: np.ndarray) -> int:
    return len(tile) // (FIELDS * LANES)


@inline
def read(tile: np.ndarray, mode: int, field: int) -> Lanes:
    return load(tile, ((mode * FIELDS + field) * LANES,))


@inline
def write(tile: np.ndarray, mode: int, field: int, value: Lanes) -> None:
    store(tile, ((mode * FIELDS + field) * LANES,), value)


@inline
def read_mode(tile: np.ndarray, mode: int) -> tuple[Features, Variances]:
    colours = read(tile, mode, BLUE), read(tile, mode, GREEN), read(tile, mode, RED)
    grey, chroma = read(tile, mode, LUMA_VARIANCE), read(tile, mode, CHROMA_VARIANCE)
    means = colours[0], colours[1], colours[2], read(tile, mode, ACROSS), read(tile, mode, DOWN)
    return means, (grey, chroma, read(tile, mode, GRADIENT_VARIANCE))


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
def _best_mode(tile: np.ndarray, sample: Features, noise: float) -> Lanes:
    """The E step: the likeliest of the modes within reach, or -1."""
    best, lowest = spread(-1), spread(np.inf)
    for mode in range(count_modes(tile)):
        weight = read(tile, mode, WEIGHT)
        if not any_of(weight > 0):
            break
        means, variances = read_mode(tile, mode)
        reach, determinant = distance(sample, means, variances)
        cost = deviance(reach, rough_log(determinant / (weight * weight)))
        better = (weight > 0) & (reach < MATCH_DISTANCE * noise) & (cost < lowest)
        best, lowest = where(better, mode, best), where(better, cost, lowest)
    return best


@inline
def _update(tile: np.ndarray, mode: int, sample: Features, share: Lanes) -> None:
    """The M step for one mode."""
    means, variances = read_mode(tile, mode)
    residual = difference(sample, means)
    for feature in range(FEATURES):
        write(tile, mode, feature, online_mean(means[feature], residual[feature], share))
    lengths = squares(residual)
    for group in range(3):
        variance = online_covariance(variances[group], lengths[group], share)
        # Left to decay in a noiseless picture, a variance would reach the slow subnormal floats.
        write(tile, mode, FEATURES + group, larger(variance, 0.001))


@inline
def _create(tile: np.ndarray, mode: int, sample: Features, weight: Lanes, chosen: Flags) -> None:
    for field in range(FIELDS):
        value = sample[field] if field < FEATURES else weight if field == WEIGHT else spread(NEW_VARIANCE)
        write(tile, mode, field, where(chosen, value, read(tile, mode, field)))


@inline
def _sort(tile: np.ndarray) -> None:
    """Only one mode gained weight, so one pass from the light end restores the order."""
    for mode in range(count_modes(tile) - 1, 0, -1):
        swap = read(tile, mode, WEIGHT) > read(tile, mode - 1, WEIGHT)
        if any_of(swap):
            for field in range(FIELDS):
                light, heavy = read(tile, mode, field), read(tile, mode - 1, field)
                write(tile, mode, field, where(swap, heavy, light))
                write(tile, mode - 1, field, where(swap, light, heavy))


@inline
def em_step(tile: np.ndarray, sample: Features, rate: Lanes, noise: float) -> None:
    """One step of online EM with hard assignment. A rate of 0 changes nothing, and 1 forgets all else."""
    best = where(rate < 1, _best_mode(tile, sample, noise), -1)
    for mode in range(count_modes(tile)):
        weight = read(tile, mode, WEIGHT)
        if not any_of(weight > 0):
            break
        responsibility = where(best == mode, 1, 0)
        weight = online_weight(weight, responsibility, rate)
        if any_of(best == mode):
            _update(tile, mode, sample, online_share(larger(weight, 1e-9), responsibility, rate))
        write(
            tile,
            mode,
            WEIGHT,
            where((weight < PRUNED_WEIGHT * rate) & (responsibility < 1), 0, weight),
        )
    unmatched = (best < 0) & (rate > 0)
    if any_of(unmatched):
        for field in range(LUMA_VARIANCE, WEIGHT):
            variance = read(tile, 0, field)
            write(
                tile,
                0,
                field,
                where(unmatched, smaller(variance + (variance + 2) * rate * WIDENING, 4000), variance),
            )
        _create(tile, count_modes(tile) - 1, sample, rate, unmatched)
    _sort(tile)


@inline
def refresh_plate(tile: np.ndarray, plate: np.ndarray, y: int, x: int) -> None:
    means, variances = read_mode(tile, 0)
    write_features(plate, y, x, means)
    for group in range(3):
        store(plate, (FEATURES + group, y, x), root(variances[group]) * (1 / DEVIATION_STEP))
    count = spread(1)
    for mode in range(1, count_modes(tile)):
        count += where(read(tile, mode, WEIGHT) > BACKGROUND_WEIGHT, 1, 0)
    store(plate, (BACKGROUND_MODES, y, x), count)
