"""Compares the frame with the plate in square cells, to tell a change of light from a change of scene."""

import numpy as np

from bgsub.jit import inline, kernel
from bgsub.lanes import LANES, Lanes, larger, load, spread, total, where
from bgsub.video.model.features import ACROSS, CLIPPED, DOWN, luma, read_features
from bgsub.video.model.mixture import floored, read_plate_variances

# A cell's fields, after its three ratios of frame to plate. All but NOISE run from 0 to 1.
FIT = 3  # one ratio explains every pixel
NOISE = 4  # what that ratio leaves unexplained, in learned variances
TEXTURE = 5  # the plate has edges
MATCH = 6  # the frame has the same edges, or else the same tint
SMOOTH = 7  # neither has any
COVER = 8  # the share that the last mask covered
TINT = 9  # the plate is coloured, and the frame has the same colour
GREY = 10  # the frame has no colour
FADED = 11  # and the plate has some
FIELDS = 12

_SAMPLED_ROWS = 8

# A saturated pixel says little about the light, but a white sky must still say something.
CLIPPED_WEIGHT = 0.2
# Added to both sides of a ratio, which is all noise in the dark.
_DARK_LEVEL = 4
# The misfit that halves FIT: a squared level, and a share of the brightness.
FIT_FLOOR = 60.0
FIT_SHARE = 0.08
# Squared gradients up to about this are noise.
TEXTURE_FLOOR = 20.0
# Gradients that correlate by less than this do not match at all.
MATCH_START = 0.6
# Without edges, a colour this strong matches if its three ratios are this alike.
COLOURED = 0.2
SAME_RATIOS = 1.03
COLOURLESS = 0.015


@inline
def _colour(blues: Lanes, greens: Lanes, reds: Lanes, count: float) -> float:
    """The saturation of the mean of so many pixels. It is less in the dark."""
    blue, green, red = total(blues), total(greens), total(reds)
    return (max(blue, green, red) - min(blue, green, red)) / (green + 30 * count)


@inline
def _compare_levels(planes: np.ndarray, plate: np.ndarray, rows: range, x: int, cell: np.ndarray) -> None:
    new_b = new_g = new_r = old_b = old_g = old_r = new_power = old_power = cross = learned = used = spread(0)
    for y in rows:
        new, old = read_features(planes, y, x), read_features(plate, y, x)
        peak = larger(larger(larger(new[0], new[1]), new[2]), larger(larger(old[0], old[1]), old[2]))
        use = where(peak < CLIPPED, 1, CLIPPED_WEIGHT)
        new_b, new_g, new_r = new_b + use * new[0], new_g + use * new[1], new_r + use * new[2]
        old_b, old_g, old_r = old_b + use * old[0], old_g + use * old[1], old_r + use * old[2]
        a, b = luma(new[0], new[1], new[2]), luma(old[0], old[1], old[2])
        new_power, old_power, cross = new_power + use * a * a, old_power + use * b * b, cross + use * a * b
        learned += use * floored(read_plate_variances(plate, y, x))[0]
        used += use
    count, power = total(used), total(new_power)
    cell[0] = (total(new_b) + _DARK_LEVEL * count) / (total(old_b) + _DARK_LEVEL * count)
    cell[1] = (total(new_g) + _DARK_LEVEL * count) / (total(old_g) + _DARK_LEVEL * count)
    cell[2] = (total(new_r) + _DARK_LEVEL * count) / (total(old_r) + _DARK_LEVEL * count)
    colour, alike = _colour(old_b, old_g, old_r, count), min(cell[0], cell[1], cell[2]) * SAME_RATIOS
    cell[TINT] = (colour > COLOURED) & (max(cell[0], cell[1], cell[2]) < alike)
    cell[GREY] = _colour(new_b, new_g, new_r, count) < COLOURLESS
    cell[FADED] = cell[GREY] * (colour > 3 * COLOURLESS)
    unexplained = power - np.float64(total(cross)) ** 2 / (total(old_power) + 1)
    misfit = unexplained / (FIT_FLOOR * count + FIT_SHARE**2 * power)
    cell[FIT] = count / (LANES * len(rows)) / (1 + misfit * misfit)
    cell[NOISE] = unexplained / (total(learned) + 0.0001 * power)


@inline
def _compare_edges(planes: np.ndarray, plate: np.ndarray, rows: range, x: int, cell: np.ndarray) -> None:
    new_edges = old_edges = shared_edges = spread(0)
    for y in rows:
        new, old = read_features(planes, y, x), read_features(plate, y, x)
        new_edges += new[ACROSS] * new[ACROSS] + new[DOWN] * new[DOWN]
        old_edges += old[ACROSS] * old[ACROSS] + old[DOWN] * old[DOWN]
        shared_edges += new[ACROSS] * old[ACROSS] + new[DOWN] * old[DOWN]
    ratio, floor, texture = cell[1], TEXTURE_FLOOR * LANES * len(rows), total(old_edges)
    seen, expected = total(new_edges), ratio * ratio * texture
    correlation = 2 * ratio * total(shared_edges) / (seen + expected + floor * min(ratio, 1.0))
    cell[TEXTURE] = texture / (texture + floor)
    cell[MATCH] = max((correlation - MATCH_START) / (1 - MATCH_START), 0.0)
    cell[SMOOTH] = texture < floor and seen < expected + floor
    cell[MATCH] = max(cell[MATCH], cell[SMOOTH] * cell[TINT])


@kernel
def measure(
    planes: np.ndarray,
    plate: np.ndarray,
    grades: np.ndarray,
    size: int,
    cells: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Fill those rows of `cells`, from a sample of the pixels in each square of that size."""
    height, width = grades.shape
    for row in range(start, stop):
        rows = range(row * size, min(row * size + size, height), size // _SAMPLED_ROWS)
        for column in range(cells.shape[1]):
            x, cell = min(column * size + (size - LANES) // 2, width - LANES), cells[row, column]
            _compare_levels(planes, plate, rows, x, cell)
            _compare_edges(planes, plate, rows, x, cell)
            covered = spread(0)
            for y in rows:
                covered += where(load(grades, (y, x)) > 1, 1, 0)
            cell[COVER] = total(covered) / (LANES * len(rows))
            if cell[COVER] > 0.5:
                cell[NOISE] = 1
