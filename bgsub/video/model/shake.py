"""Camera shake: the whole-pixel shift that lays the frame over the plate."""

import numpy as np

from bgsub.jit import inline, kernel
from bgsub.lanes import (
    LANES,
    Lanes,
    floats,
    load,
    load_ints,
    magnitude,
    smaller,
    spread,
    total,
)
from bgsub.video.model.features import GREEN

# A probe is two rows of sixteen pixels. Each part of a grid over the picture gives at most one.
PROBE_GRID = 10
_PROBE_GAP = 5
_MIN_CONTRAST = 4

# With texture in fewer parts, the probes could all lie on one object and follow it.
_MIN_PROBES = PROBE_GRID**2 // 4

# A misfit is near 0 where the probes coincide, and near 1 where they do not. Below the first there is no
# search, and past the second a wide one. A shift must bring it down by the third.
_STEADY_MISFIT = 0.2
_SEARCH_MISFIT = 0.45
_NEEDED_GAIN = 0.85
_SEARCH_STRIDES = 7

# Water or a lorry can outvote the rest, but a camera that moves leaves fewer probes than this in place.
_IN_PLACE_SHARE = 0.15


def _stride(height: int, width: int) -> int:
    """The stride of the wide search, which then spans about a tenth of the picture each way."""
    return max(1, round(min(height, width) / 80))


def _margin(height: int, width: int) -> int:
    """As far as the wide search and its refinements can go."""
    return _stride(height, width) * (_SEARCH_STRIDES + 2)


def choose_probes(plate: np.ndarray, probes: np.ndarray) -> None:
    """Fill `probes` with the (y, x, contrast) of textured places, and the rest of it with zeros."""
    probes[:] = 0
    _choose(plate, probes, _margin(*plate.shape[1:]))


def fit_inside(probes: np.ndarray, height: int, width: int) -> bool:
    """Whether a search from these probes stays in a picture of that size."""
    places, margin = probes[probes[:, 2] != 0, :2], _margin(height, width)
    return bool(
        np.all((places >= margin) & (places <= (height - margin - _PROBE_GAP - 1, width - margin - LANES)))
    )


def find_shift(planes: np.ndarray, plate: np.ndarray, probes: np.ndarray) -> tuple[int, int]:
    """Where the plate's origin lies in the frame, as (dy, dx)."""
    probes = probes.compress(probes[:, 2], axis=0)
    if len(probes) < _MIN_PROBES:
        return 0, 0
    resting, dy, dx = _search(planes, plate, probes, 0, 0, 1, 0)
    if resting < _STEADY_MISFIT:
        return 0, 0
    misfit, stride = resting, 1
    if resting > _SEARCH_MISFIT:
        stride = _stride(*plate.shape[1:])
        misfit, dy, dx = _search(planes, plate, probes, 0, 0, stride, _SEARCH_STRIDES)
    while True:
        stride = (stride + 1) // 2
        misfit, dy, dx = _search(planes, plate, probes, dy, dx, stride, 1)
        if stride == 1:
            break
    moved = (
        misfit < _NEEDED_GAIN * resting and _share_in_place(planes, plate, probes, dy, dx) < _IN_PLACE_SHARE
    )
    return (dy, dx) if moved else (0, 0)


@kernel
def _choose(plate: np.ndarray, probes: np.ndarray, margin: int) -> None:
    height, width = plate.shape[1] - 2 * margin - _PROBE_GAP, plate.shape[2] - 2 * margin - LANES
    for part in range(len(probes) if min(height, width) >= PROBE_GRID else 0):
        for trial in range(8):
            y = margin + (part // PROBE_GRID * 8 + trial) * height // (8 * PROBE_GRID)
            x = margin + (part % PROBE_GRID * 4 + trial % 4) * width // (4 * PROBE_GRID)
            upper, lower = load(plate, (GREEN, y, x)), load(plate, (GREEN, y + _PROBE_GAP, x))
            mean = total(upper + lower) / (2 * LANES)
            contrast = total(magnitude(upper - mean) + magnitude(lower - mean))
            if contrast > max(probes[part, 2], _MIN_CONTRAST * 2 * LANES):
                probes[part, 0], probes[part, 1], probes[part, 2] = y, x, contrast


@inline
def _misfit(planes: np.ndarray, plate: np.ndarray, probes: np.ndarray, probe: int, dy: int, dx: int) -> Lanes:
    y, x = probes[probe, 0], probes[probe, 1]
    upper = load_ints(planes, (GREEN, y + dy, x + dx)) - load_ints(plate, (GREEN, y, x))
    y += _PROBE_GAP
    lower = load_ints(planes, (GREEN, y + dy, x + dx)) - load_ints(plate, (GREEN, y, x))
    brightening = (total(upper + lower) + LANES) // (2 * LANES)
    error = floats(magnitude(upper - brightening) + magnitude(lower - brightening))
    return smaller(error * (np.float32(1) / np.float32(probes[probe, 2])), 1.5 / LANES)


@kernel
def _search(
    planes: np.ndarray, plate: np.ndarray, probes: np.ndarray, dy: int, dx: int, stride: int, span: int
) -> tuple[float, int, int]:
    """The lowest mean misfit up to `span` strides from a shift, and its shift."""
    best = (np.inf, dy, dx)
    for v in range(dy - span * stride, dy + span * stride + 1, stride):
        for u in range(dx - span * stride, dx + span * stride + 1, stride):
            misfits = spread(0)
            for probe in range(len(probes)):
                misfits += _misfit(planes, plate, probes, probe, v, u)
            # Along a straight edge many shifts fit alike, and the shortest is likeliest.
            misfit = total(misfits) / len(probes) + 1e-4 * (abs(v) + abs(u))
            if misfit < best[0]:
                best = (misfit, v, u)
    return best


@kernel
def _share_in_place(planes: np.ndarray, plate: np.ndarray, probes: np.ndarray, dy: int, dx: int) -> float:
    in_place = 0
    for probe in range(len(probes)):
        resting = total(_misfit(planes, plate, probes, probe, 0, 0))
        in_place += total(_misfit(planes, plate, probes, probe, dy, dx)) > 2 * resting + 0.2
    return in_place / len(probes)
