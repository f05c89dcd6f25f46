"""When each pixel learns, and how fast: the mask steers the mixture's EM."""

from typing import NamedTuple

import numpy as np

from bgsub.jit import inline, kernel
from bgsub.lanes import (
    LANES,
    Flags,
    Lanes,
    any_of,
    ints,
    larger,
    load,
    load_ints,
    ramp,
    store,
    where,
)
from bgsub.video.model.features import FEATURES, GREEN, read_features
from bgsub.video.model.lighting import Gains, lit, read_gains
from bgsub.video.model.mixture import WEIGHT, count_modes, em_step, read, read_mode, refresh_plate, write
from bgsub.video.model.state import COVERED_TIME, FLICKER, SAMPLES, SIDE, STILL_TIME, Scratch, State

# Pixels this near an object do not learn either: they hold its blur, and the parts that were missed.
_GUARD_REACH = 4

# Shadows are background, but are learned this many times slower, or traffic would blunt the model.
SHADOW_CAUTION = 4.0

# A covered pixel is learned anyway once it has swung past the plate, by this many levels each way, in this
# share of its turns over about this many seconds.
SWING_LEVEL = 8.0
FLICKER_LIMIT = 0.13
FLICKER_TIME = 3.0

# The time between the turns of a row.
_TURN_SECONDS = 0.4


class Pace(NamedTuple):
    learning_time: float
    hold: float
    noise: float  # how many times larger than learned the variances are just now


def rows_due(frames: int, seconds: float, height: int, coarseness: int) -> np.ndarray:
    """The rows that learn from this frame. They take turns, more often at first."""
    if frames < 4:
        return np.arange(height)
    usual = max(1, min(2 if frames < 12 else 4 if frames < 32 else 12, round(_TURN_SECONDS / seconds)))
    # A model finer than usual is bound by memory traffic, so its rows wait longer.
    period = usual * min(coarseness, 3)
    return np.arange(frames % period, height, period)


@inline
def _widen_guard(guarded: np.ndarray, y: int, line: np.ndarray) -> None:
    """Sum the rows around `y` into `line`, which has an empty margin."""
    height, width = guarded.shape
    for x in range(0, width, LANES):
        column = ints(0)
        for row in range(max(y - _GUARD_REACH, 0), min(y + _GUARD_REACH + 1, height)):
            column += load_ints(guarded, (row, x))
        store(line, (x + _GUARD_REACH,), column)


@inline
def _is_covered(line: np.ndarray, x: int) -> Flags:
    window = ints(0)
    for step in range(2 * _GUARD_REACH + 1):
        window += load_ints(line, (x + step,))
    return window > 0


@inline
def _never_rests(
    history: np.ndarray, y: int, x: int, covered: Flags, residual: Lanes, seconds: float
) -> Flags:
    """Whether a covered pixel keeps swinging around the plate, as water and leaves do and objects do not."""
    before, flicker = load(history, (y, SIDE, x)), load(history, (y, FLICKER, x))
    side = where(covered, where(residual > SWING_LEVEL, 1, where(residual < -SWING_LEVEL, -1, before)), 0)
    # It decays to just above zero, short of the slow subnormal floats.
    flicker += (where(side * before < 0, 1, 0.001) - flicker) * (seconds / (seconds + FLICKER_TIME))
    store(history, (y, SIDE, x), side)
    store(history, (y, FLICKER, x), flicker)
    return flicker > FLICKER_LIMIT


@inline
def _covered_too_long(
    history: np.ndarray, y: int, x: int, covered: Flags, seconds: float, hold: float
) -> Flags:
    """What is always covered but never still, like a screen that was switched on, is learned in the end."""
    time = larger(load(history, (y, COVERED_TIME, x)) + where(covered, seconds, -4 * seconds), 0)
    time = where(load(history, (y, SAMPLES, x)) > 0, time, 0)
    store(history, (y, COVERED_TIME, x), time)
    return time > 2 * hold + 1


@inline
def _end_hold(history: np.ndarray, buried: np.ndarray, y: int, x: int, hold: float) -> None:
    """A pixel that has been still for long enough forgets its past."""
    over = load(history, (y, STILL_TIME, x)) > hold
    if any_of(over):
        for field in SAMPLES, STILL_TIME:
            store(history, (y, field, x), where(over, 0, load(history, (y, field, x))))
        store(buried, (y, x), where(over, 0, load(buried, (y, x))))


@inline
def _relight(tile: np.ndarray, gains: Gains, share: float) -> Gains:
    """Move all modes a share of the way to the present light. Return the gains that undo the rest of it."""
    step = (gains[0] - 1) * share + 1, (gains[1] - 1) * share + 1, (gains[2] - 1) * share + 1
    for mode in range(count_modes(tile)):
        if not any_of(read(tile, mode, WEIGHT) > 0):
            break
        means = lit(read_mode(tile, mode)[0], step)
        for feature in range(FEATURES):
            write(tile, mode, feature, means[feature])
    return step[0] / gains[0], step[1] / gains[1], step[2] / gains[2]


@kernel
def learn(
    state: State,
    scratch: Scratch,
    shade: np.ndarray,
    shift: tuple[int, int],
    pace: Pace,
    rows: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Update the model in `rows[start:stop]`; under an object or outside a shifted frame, only its light."""
    modes, plate, history, planes = state.modes, state.plate, state.history, scratch.planes
    height, width = shade.shape
    line = np.zeros(width + 2 * _GUARD_REACH, np.int16)
    for y in rows[start:stop]:
        seconds, state.waited[y] = state.waited[y], 0
        steady = seconds / (seconds + pace.learning_time)
        _widen_guard(scratch.guarded, y, line)
        for x in range(0, width, LANES):
            _end_hold(history, state.buried, y, x, pace.hold)
            sample, gains = read_features(planes, y, x), read_gains(scratch.gain, y, x)
            covered, residual = (
                _is_covered(line, x),
                sample[GREEN] - load(plate, (GREEN, y, x)) * gains[GREEN],
            )
            freed = _never_rests(history, y, x, covered, residual, seconds)
            freed = freed | _covered_too_long(history, y, x, covered, seconds, pace.hold)

            samples = load(history, (y, SAMPLES, x))
            rate = larger(1 / (samples + 1), steady)
            steered = where(covered, where(freed, 1, 0), 1) * where(
                load(shade, (y, x)) > 0, 1 / SHADOW_CAUTION, 1
            )
            rate *= where(samples < 1, 1, steered)
            column = ramp() + (x + shift[1])
            rate = where((column >= 0) & (column < (width if 0 <= y + shift[0] < height else 0)), rate, 0)

            tile = modes[y, x // LANES]
            em_step(tile, lit(sample, _relight(tile, gains, steady)), rate, pace.noise)
            refresh_plate(tile, plate, y, x)
            store(history, (y, SAMPLES, x), samples + where(rate > 0, 1, 0))
