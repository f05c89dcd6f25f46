"""Camera shake: the whole-pixel shift that lays the frame over the plate."""

import numpy as np

from bgsub.jit import inline, kernel
from bgsub.lanes import LANES, load, magnitude, smaller, spread, total
from bgsub.video.model.features import GREEN

# A probe is two rows of sixteen pixels. Each part of a grid over the picture gives at most one.
PROBE_GRID = 10
_PROBE_GAP = 5
_MIN_CONTRAST = 4.0

# With texture in fewer parts, the probes could all lie on one object and follow it.
_MIN_PROBES = PROBE_GRID**2 // 4

# A probe's misfit is near 0 where it coincides, and near 1 where it does not.
_SEARCH_MISFIT = 0.45
_NEEDED_GAIN = 0.85
_SEARCH_STEPS = 7
_IN_PLACE_SHARE = 0.15
ONE = np.int64(1)


@inline
def reach_of(plate: np.ndarray) -> int:
    """The stride of the coarse search, which spans about a tenth of the picture each way."""
    return max(1, (min(plate.shape[1], plate.shape[2]) + 40) // 80)


@kernel
def choose_probes(plate: np.ndarray, probes: np.ndarray) -> None:
    """Fill `probes` with the (y, x, contrast) of textured places, and the rest of it with zeros."""
    margin = reach_of(plate) * (_SEARCH_STEPS + 2)
    height, width = plate.shape[1] - 2 * margin - _PROBE_GAP, plate.shape[2] - 2 * margin - LANES
    count = 0
    for part in range(len(probes)):
        probes[part, 2] = 0
        if min(height, width) < PROBE_GRID:
            continue
        for trial in range(8):
            y = margin + (part // PROBE_GRID * 8 + trial) * height // (8 * PROBE_GRID)
            x = margin + (part % PROBE_GRID * 4 + trial % 4) * width // (4 * PROBE_GRID)
            upper, lower = load(plate, (GREEN, y, x)), load(plate, (GREEN, y + _PROBE_GAP, x))
            mean = total(upper + lower) / (2 * LANES)
            contrast = total(magnitude(upper - mean) + magnitude(lower - mean))
            if contrast > max(probes[count, 2], _MIN_CONTRAST * 2 * LANES):
                probes[count, 0], probes[count, 1], probes[count, 2] = y, x, contrast
        count += probes[count, 2] > 0


@kernel
def _misfit(planes: np.ndarray, plate: np.ndarray, probes: np.ndarray, count: int, dy: int, dx: int) -> float:
    misfit = spread(0)
    for probe in range(count):
        y, x = probes[probe, 0], probes[probe, 1]
        upper = load(planes, (GREEN, y + dy, x + dx)) - load(plate, (GREEN, y, x))
        lower = load(planes, (GREEN, y + dy + _PROBE_GAP, x + dx)) - load(plate, (GREEN, y + _PROBE_GAP, x))
        brightening = spread(total(upper + lower)) * (0.5 / LANES)
        error = magnitude(upper - brightening) + magnitude(lower - brightening)
        misfit += smaller(error * (np.float32(1) / np.float32(probes[probe, 2])), 1.5 / LANES)
    return total(misfit) / count


@kernel
def find_shift(planes: np.ndarray, plate: np.ndarray, probes: np.ndarray) -> tuple[int, int]:
    """Where the plate's origin lies in the frame, as (dy, dx)."""
    count = np.int64(0)
    while count < len(probes) and probes[count, 2]:
        count += 1
    if count < _MIN_PROBES:
        return 0, 0
    best_y = best_x = np.int64(0)
    lowest = resting = _misfit(planes, plate, probes, count, best_y, best_x)
    step, span = 1, 1
    if resting > _SEARCH_MISFIT:
        step, span = reach_of(plate), _SEARCH_STEPS
    while True:
        centre_y, centre_x = best_y, best_x
        for row in range(-span, span + 1):
            for column in range(-span, span + 1):
                dy, dx = centre_y + row * step, centre_x + column * step
                misfit = _misfit(planes, plate, probes, count, dy, dx)
                if misfit < lowest:
                    lowest, best_y, best_x = misfit, dy, dx
        if step == 1 and span == 1:
            break
        step, span = (step + 1) // 2, 1
    if lowest > _NEEDED_GAIN * resting or lowest == resting:
        return 0, 0
    # Water or a lorry can outvote the rest, but a camera that moves leaves nothing in place.
    in_place = 0
    for probe in range(count):
        aside = _misfit(planes, plate, probes[probe:], ONE, best_y, best_x)
        in_place += aside > 2 * _misfit(planes, plate, probes[probe:], ONE, 0 * best_y, 0 * best_x) + 0.2
    return (best_y, best_x) if in_place < _IN_PLACE_SHARE * count else (0, 0)
