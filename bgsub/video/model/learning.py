"""When each pixel learns, and how fast: the mask steers the mixture's EM."""

import numpy as np

from bgsub.jit import inline, kernel
from bgsub.lanes import LANES, Flags, Lanes, any_of, larger, load, store, where
from bgsub.video.model.features import FEATURES, read_features
from bgsub.video.model.lighting import Gains, lit, read_gains
from bgsub.video.model.mixture import WEIGHT, em_step, read_mode, refresh_plate

# The fields of `history`, float32 `(height, field, width)`.
SAMPLES, STILL_TIME, COVERED_TIME, SIDE, FLICKER = range(5)
HISTORY_FIELDS = 5
FLICKER_TIME = 3.0
FLICKER_LIMIT = 0.13
FLIP_LEVEL = 8.0

# A pixel that has seen fewer samples knows too little for its own mask to be believed.
TRUSTED_SAMPLES = 4.0

# Shadows are background, but learning them at full speed would blunt the model.
SHADE_GUARD = 3.0

_TURN_SECONDS = 0.27


def rows_due(frames: int, seconds: float, height: int, coarseness: int) -> np.ndarray:
    """The rows that learn from this frame. Each has a turn about four times a second, more often at first."""
    young = 1 if frames < TRUSTED_SAMPLES else 2 if frames < 12 else 4 if frames < 32 else 8
    # A model finer than usual is bound by memory traffic, so its rows wait longer.
    patience = min(coarseness, 3) if frames >= TRUSTED_SAMPLES else 1
    period = max(1, min(young, round(_TURN_SECONDS / seconds))) * patience
    return np.arange(frames % period, height, period)


@inline
def _relight(modes: np.ndarray, y: int, x: int, gains: Gains) -> None:
    for mode in range(modes.shape[1]):
        if not any_of(load(modes, (y, mode, WEIGHT, x)) > 0):
            break
        means = lit(read_mode(modes, y, mode, x)[0], gains)
        for feature in range(FEATURES):
            store(modes, (y, mode, feature, x), means[feature])


@inline
def _follow_flicker(
    residual: Lanes, hidden: Flags, history: np.ndarray, y: int, x: int, seconds: float
) -> Lanes:
    """How often a covered pixel swings between brighter and darker than the plate, as water and leaves do."""
    before = load(history, (y, SIDE, x))
    side = where(hidden, where(residual > FLIP_LEVEL, 1, where(residual < -FLIP_LEVEL, -1, before)), 0)
    flicker = load(history, (y, FLICKER, x))
    flicker += (where(side * before < 0, 1, 0.001) - flicker) * (seconds / (seconds + FLICKER_TIME))
    store(history, (y, SIDE, x), side)
    store(history, (y, FLICKER, x), flicker)
    return flicker


@kernel
def learn(
    planes: np.ndarray,
    gain: np.ndarray,
    covered: np.ndarray,
    shade: np.ndarray,
    modes: np.ndarray,
    plate: np.ndarray,
    history: np.ndarray,
    buried: np.ndarray,
    waited: np.ndarray,
    rows: np.ndarray,
    learning_time: float,
    hold: float,
    noise: float,
) -> None:
    """Update `rows` of the model, for the seconds that each has `waited`.

    A `covered` pixel learns only the light. One that has been still for `hold` starts afresh from the frame.
    """
    for y in rows:
        seconds, waited[y] = waited[y], 0
        steady = seconds / (seconds + learning_time)
        for x in range(0, planes.shape[2], LANES):
            hidden, still_time = load(covered, (y, x)) > 0, load(history, (y, STILL_TIME, x))
            stale = still_time > hold
            samples = where(stale, 0, load(history, (y, SAMPLES, x)))
            # What is always covered but never still, like a fan that was switched on, is learned in the end.
            covered_time = load(history, (y, COVERED_TIME, x)) + where(hidden, seconds, -4 * seconds)
            covered_time = where(stale, 0, larger(covered_time, 0))
            trusted = samples >= TRUSTED_SAMPLES
            blue, green, red = read_gains(gain, y, x)
            flicker = _follow_flicker(
                load(planes, (1, y, x)) - load(plate, (1, y, x)) * green, hidden, history, y, x, seconds
            )
            guarded = hidden & trusted & (covered_time <= 2 * hold + 1) & (flicker < FLICKER_LIMIT)
            caution = where(trusted, 1 + load(shade, (y, x)) * (SHADE_GUARD / 255), 1)
            rate = where(guarded, 0, larger(1 / (samples + 1), steady) / caution)

            step = (blue - 1) * steady + 1, (green - 1) * steady + 1, (red - 1) * steady + 1
            _relight(modes, y, x, step)
            sample = lit(read_features(planes, y, x), (step[0] / blue, step[1] / green, step[2] / red))
            em_step(modes, y, x, sample, rate, noise)
            refresh_plate(modes, plate, y, x)

            store(history, (y, SAMPLES, x), samples + where(guarded, 0, 1))
            store(history, (y, COVERED_TIME, x), covered_time)
            store(history, (y, STILL_TIME, x), where(stale, 0, still_time))
            store(buried, (y, x), where(stale, 0, load(buried, (y, x))))
