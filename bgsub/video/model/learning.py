"""How fast each pixel learns, and from what: the mask steers the mixture's EM."""

import numpy as np

from bgsub.jit import inline, kernel
from bgsub.lanes import LANES, any_of, larger, load, smaller, store, where
from bgsub.video.model.features import read_features
from bgsub.video.model.lighting import Gains, lit, read_gains
from bgsub.video.model.mixture import WEIGHT, em_step, read_mode, refresh_plate

# The fields of `history`, float32 `(height, field, width)`.
SAMPLES, STILL_TIME, COVERED_TIME, UNREST = range(4)
HISTORY_FIELDS = 4

TRUSTED_SAMPLES = 4.0
UNREST_TIME = 3.0
COVERED_RATE = 0.003
COVERED_UNREST = 0.0
UNREST_RELEASE = 0.0


@inline
def _relight(modes: np.ndarray, y: int, x: int, gains: Gains) -> None:
    for mode in range(modes.shape[1]):
        if not any_of(load(modes, (y, mode, WEIGHT, x)) > 0):
            break
        means = lit(read_mode(modes, y, mode, x)[0], gains)
        for feature in range(len(means)):
            store(modes, (y, mode, feature, x), means[feature])


@kernel
def learn(
    planes: np.ndarray,
    gain: np.ndarray,
    covered: np.ndarray,
    stir: np.ndarray,
    modes: np.ndarray,
    plate: np.ndarray,
    history: np.ndarray,
    unrest: np.ndarray,
    rows: np.ndarray,
    elapsed: np.ndarray,
    learning_time: float,
    hold: float,
) -> None:
    """Update `rows` of the model, each of which has waited `elapsed` seconds for its turn."""
    for turn in range(len(rows)):
        y, seconds = rows[turn], elapsed[turn]
        steady = seconds / (seconds + learning_time)
        for x in range(0, planes.shape[2], LANES):
            hidden = load(covered, (y, x)) > 0
            stale = load(history, (y, STILL_TIME, x)) > hold
            samples = where(stale, 0, load(history, (y, SAMPLES, x)))
            covered_time = larger(
                load(history, (y, COVERED_TIME, x)) + where(hidden, seconds, -4 * seconds), 0
            )
            covered_time = where(stale, 0, covered_time)
            guarded = hidden & (samples >= TRUSTED_SAMPLES) & (covered_time <= 2 * hold + 1)
            level = load(history, (y, UNREST, x))
            rate = larger(1 / (samples + 1), steady)
            rate = where(guarded, steady * smaller(level * UNREST_RELEASE, 1), rate)

            blue, green, red = read_gains(gain, y, x)
            towards = (blue - 1) * steady + 1, (green - 1) * steady + 1, (red - 1) * steady + 1
            _relight(modes, y, x, towards)
            undo = towards[0] / blue, towards[1] / green, towards[2] / red
            em_step(modes, y, x, lit(read_features(planes, y, x), undo), rate)
            refresh_plate(modes, plate, y, x)

            pace = larger(1 / (samples + 4), seconds / (seconds + UNREST_TIME)) * where(
                hidden, COVERED_UNREST, 1
            )
            level = larger(level + (load(stir, (y, x)) - level) * pace, 0.01)
            store(history, (y, UNREST, x), level)
            store(unrest, (y, x), level)
            store(history, (y, SAMPLES, x), samples + where(guarded, 0, 1))
            store(history, (y, COVERED_TIME, x), covered_time)
            store(history, (y, STILL_TIME, x), where(stale, 0, load(history, (y, STILL_TIME, x))))


@kernel
def restart(planes: np.ndarray, gain: np.ndarray, chosen: np.ndarray, modes: np.ndarray, plate: np.ndarray, history: np.ndarray) -> None:
    """Forget the chosen pixels' mixtures, and start each from what the frame shows."""
    for y in range(chosen.shape[0]):
        for x in range(0, chosen.shape[1], LANES):
            here = load(chosen, (y, x)) > 0
            if any_of(here):
                blue, green, red = read_gains(gain, y, x)
                em_step(modes, y, x, lit(read_features(planes, y, x), (1 / blue, 1 / green, 1 / red)), where(here, 1, 0))
                refresh_plate(modes, plate, y, x)
                store(history, (y, SAMPLES, x), where(here, TRUSTED_SAMPLES, load(history, (y, SAMPLES, x))))
