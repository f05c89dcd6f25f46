"""Camera shake: the whole-pixel shift that lays the frame over the plate."""

import numpy as np

from bgsub.jit import inline, kernel
from bgsub.lanes import LANES, load, magnitude, smaller, spread, total
from bgsub.video.model.features import ACROSS, DOWN, FLAT

PROBE_GRID = 10
MIN_EDGE = 5.0
SHIFT_GAIN = 0.9
SEARCH_COST = 0.5


@kernel
def choose_probes(plate: np.ndarray, reach: int, probes: np.ndarray) -> None:
    """The most textured stretch of sixteen pixels in each part of the plate, as (y, x, texture)."""
    height, width = plate.shape[1] - 2 * reach, plate.shape[2] - 2 * reach - LANES
    probes[:] = 0
    count = 0
    if min(height, width) < PROBE_GRID:
        return
    for row in range(PROBE_GRID):
        for column in range(PROBE_GRID):
            best = MIN_EDGE * LANES
            for trial in range(16):
                y = reach + (16 * row + trial) * height // (16 * PROBE_GRID)
                x = reach + (4 * column + trial % 4) * width // (4 * PROBE_GRID)
                edges = magnitude(load(plate, (ACROSS, y, x)) - FLAT) + magnitude(
                    load(plate, (DOWN, y, x)) - FLAT
                )
                texture = total(smaller(edges, 40))
                if texture > best:
                    best = texture
                    probes[count, 0], probes[count, 1], probes[count, 2] = y, x, total(edges)
            count += best > MIN_EDGE * LANES


@inline
def _cost(planes: np.ndarray, plate: np.ndarray, probes: np.ndarray, dy: int, dx: int) -> float:
    """Near 0 where the gradients coincide, and near 1 where they are unrelated."""
    cost = spread(0)
    for probe in range(len(probes)):
        y, x = probes[probe, 0], probes[probe, 1]
        across = load(planes, (ACROSS, y + dy, x + dx)) - load(plate, (ACROSS, y, x))
        down = load(planes, (DOWN, y + dy, x + dx)) - load(plate, (DOWN, y, x))
        cost += smaller((magnitude(across) + magnitude(down)) * (1 / probes[probe, 2]), 2 / LANES)
    return total(cost) / len(probes)


@inline
def _search(
    planes: np.ndarray,
    plate: np.ndarray,
    probes: np.ndarray,
    best: tuple[float, int, int],
    step: int,
    span: int,
) -> tuple[float, int, int]:
    """The best (cost, dy, dx) among `best` and the shifts up to `span` steps from it."""
    _, centre_y, centre_x = best
    for row in range(-span, span + 1):
        for column in range(-span, span + 1):
            dy, dx = centre_y + row * step, centre_x + column * step
            cost = _cost(planes, plate, probes, dy, dx)
            if cost < best[0]:
                best = (cost, dy, dx)
    return best


@kernel
def find_shift(planes: np.ndarray, plate: np.ndarray, probes: np.ndarray, reach: int) -> tuple[int, int]:
    count = 0
    while count < len(probes) and probes[count, 2]:
        count += 1
    probes = probes[:count]
    if count < PROBE_GRID * PROBE_GRID // 4:
        return 0, 0
    resting = _cost(planes, plate, probes, 0, 0)
    best = (resting, 0, 0)
    if resting > SEARCH_COST:
        best = _search(planes, plate, probes, best, 2, (reach - 1) // 2)
    cost, dy, dx = _search(planes, plate, probes, best, 1, 1)
    return (dy, dx) if cost < SHIFT_GAIN * resting else (0, 0)
