"""Local gain: by how much the light on each part of the scene differs from the light that was learned."""

from typing import NamedTuple

import numpy as np

from bgsub.jit import inline, kernel
from bgsub.lanes import LANES, Lanes, larger, load, ramp, smaller, store, where
from bgsub.video.model.cells import COVER, FADED, FIT, GREY, MATCH, NOISE, SMOOTH, TEXTURE
from bgsub.video.model.features import Features, luma

# The gain map is uint16 in these steps, with one row for each band of the picture's rows.
GAIN_STEP = 1 / 4096
BAND_ROWS = 4

# How far a cell's ratios may be from its neighbours' gains and still continue them: with edges, and without.
NEAR_GAIN = 0.04
SMOOTH_GAIN = 0.11
# The weight of a fully trusted cell's own ratios, against its neighbours' gains.
CELL_PULL = 4.0
# The vote of a cell that has no texture to match, against one whose texture matches.
_PLAIN_VOTE = 0.2
# A cell without texture is half recognised when its ratio leaves this many variances unexplained.
PLAIN_NOISE = 3.0
# When less of the scene than this has kept its light, the camera's exposure has stepped.
_KEPT_SHARE = 0.2

# The whole picture has become noisier if even its calmest cells have, by more than the margin.
_CALM_SHARE = 0.15
_NOISE_MARGIN = 1.5
# So it has if a quarter of the cells that still look the same have, as at the keyframe of a poor stream.
_SAME_EDGES = 0.2
_SAME_LEVELS = 0.2
_EDGE_SHARE = 0.75
_EDGE_MARGIN = 2.5
_MIN_EDGE_CELLS = 10
_MAX_NOISE = 20.0

Gains = tuple[Lanes, Lanes, Lanes]


class Conditions(NamedTuple):
    """How the whole frame compares with what was learned."""

    intact: float = 1.0  # the share of the scene that is recognised
    exposure: float = 1.0  # the mean gain
    noise: float = 1.0  # how many times larger the variances are


def follow(cells: np.ndarray, light: np.ndarray) -> Conditions:
    """Bring the cells' gains in `light` up to date."""
    votes = np.empty(cells.shape[:2], np.float32)
    kept, intact = _poll(cells, light, votes)
    if kept < _KEPT_SHARE:
        # A step of exposure or white balance holds under objects too.
        steps = (cells[..., :3] / light).reshape(-1, 3)
        light *= _weighted_medians(steps, votes.ravel())
    return Conditions(intact, _relax(cells, light), _noise(cells))


def _weighted_medians(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """As `np.quantile` gives them, in a fifth of its time."""
    order = columns.argsort(axis=0)
    below, each = weights[order].cumsum(axis=0), range(columns.shape[1])
    return columns[order[(below >= below[-1] / 2).argmax(axis=0), each], each]


@inline
def read_gains(gain: np.ndarray, y: int, x: int) -> Gains:
    band = y // BAND_ROWS
    return (
        load(gain, (0, band, x)) * GAIN_STEP,
        load(gain, (1, band, x)) * GAIN_STEP,
        load(gain, (2, band, x)) * GAIN_STEP,
    )


@inline
def lit(features: Features, gains: Gains) -> Features:
    """The features under other light, as a sensor that saturates would see them."""
    grey = luma(gains[0], gains[1], gains[2])
    return (
        smaller(features[0] * gains[0], 255),
        smaller(features[1] * gains[1], 255),
        smaller(features[2] * gains[2], 255),
        features[3] * grey,
        features[4] * grey,
    )


@inline
def _nearness(cell: np.ndarray, gains: np.ndarray) -> float:
    """Near 1 where a cell's ratios are these gains, falling to 0 as they differ."""
    gap = max(abs(cell[0] - gains[0]), abs(cell[1] - gains[1]), abs(cell[2] - gains[2]))
    gap /= (SMOOTH_GAIN if cell[SMOOTH] else NEAR_GAIN) * gains[1]
    # With a long tail, the gain would creep over a plain object.
    return max(1 / (1 + (gap * gap) ** 2) - 0.1, 0.0)


@kernel
def _poll(cells: np.ndarray, light: np.ndarray, votes: np.ndarray) -> tuple[float, float]:
    """The shares of the scene that have kept their light, and their looks. Fills in each cell's vote."""
    kept = all_votes = intact = all_looks = grey = faded = 1e-6
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            cell = cells[row, column]
            vote = cell[FIT] * (cell[MATCH] + _PLAIN_VOTE * (1 - cell[COVER])) + 1e-9
            votes[row, column] = vote
            kept, all_votes = kept + vote * _nearness(cell, light[row, column]), all_votes + vote
            textured = cell[TEXTURE] ** 2
            plain = _PLAIN_VOTE * (1 - textured)
            fits = cell[FIT] / (1 + (cell[NOISE] / PLAIN_NOISE) ** 2)
            intact += (textured * cell[MATCH] + plain * fits) * (cell[COVER] < 0.05)
            all_looks += textured + plain
            grey, faded = grey + cell[GREY], faded + cell[FADED]
    # A camera that has switched to infrared keeps its edges, but not its tones.
    infrared = grey > 0.95 * votes.size and faded > 0.2 * votes.size
    return kept / all_votes, 0.0 if infrared else intact / all_looks


@inline
def _noise_exceeds(cells: np.ndarray, factor: float) -> bool:
    calm = same = calm_and_same = 0
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            cell = cells[row, column]
            noise, matches = cell[NOISE], (cell[MATCH] > _SAME_EDGES) & (cell[FIT] > _SAME_LEVELS)
            calm, same = calm + (noise <= factor * _NOISE_MARGIN), same + matches
            calm_and_same += matches & (noise <= factor * _EDGE_MARGIN)
    everywhere = calm < _CALM_SHARE * cells.shape[0] * cells.shape[1]
    return everywhere or (same > _MIN_EDGE_CELLS and calm_and_same < _EDGE_SHARE * same)


@kernel
def _noise(cells: np.ndarray) -> float:
    """How many times larger the variances are than those learned."""
    factor = 1.0
    while factor < _MAX_NOISE and _noise_exceeds(cells, factor):
        factor *= 1.15
    return factor


@kernel
def _relax(cells: np.ndarray, light: np.ndarray) -> float:
    """Pull each cell's gains to its neighbours', and to its own ratios as far as they are trusted.

    Texture that matches proves a change to be light. Without it, a ratio counts only where it continues its
    neighbours', so the gain spreads along a lamp's falloff but stops at an object. Returns the mean gain.
    """
    rows, columns = cells.shape[:2]
    exposure = 0.0
    for sweep in range(4):
        for row in range(rows):
            above, below = max(row - 1, 0), min(row + 1, rows - 1)
            for column in range((row + sweep) & 1, columns, 2):
                left, right = max(column - 1, 0), min(column + 1, columns - 1)
                cell, gains = cells[row, column], light[row, column]
                for channel in range(3):
                    upright = light[above, column, channel] + light[below, column, channel]
                    gains[channel] = (upright + light[row, left, channel] + light[row, right, channel]) / 4
                trust = (
                    CELL_PULL * cell[FIT] * (_nearness(cell, gains) * (1 - cell[COVER]) + cell[MATCH] ** 2)
                )
                for channel in range(3):
                    gains[channel] += (cell[channel] - gains[channel]) * trust / (trust + 1)
                exposure += gains[1]
    return exposure / (2 * rows * columns)


@kernel
def interpolate(light: np.ndarray, size: int, gain: np.ndarray, start: int, stop: int) -> None:
    """Spread the gains at the centres of cells of that size over those channels of the gain map."""
    rows, columns = light.shape[:2]
    lines = np.empty((rows, gain.shape[2]), np.float32)
    for channel in range(start, stop):
        for x in range(0, gain.shape[2], LANES):
            column = x // size
            offset = (ramp() + (x - column * size + 0.5)) * (1 / size) - 0.5
            for row in range(rows):
                centre = light[row, column, channel]
                rise = light[row, min(column + 1, columns - 1), channel] - centre
                fall = centre - light[row, max(column - 1, 0), channel]
                store(lines, (row, x), larger(where(offset > 0, rise, fall) * offset + centre, 1 / 64))
        for band in range(gain.shape[1]):
            position = max((band + 0.5) * BAND_ROWS / size - 0.5, 0.0)
            upper = min(int(position), rows - 1)
            lower = min(upper + 1, rows - 1)
            for x in range(0, gain.shape[2], LANES):
                top, bottom = load(lines, (upper, x)), load(lines, (lower, x))
                store(gain, (channel, band, x), (top + (bottom - top) * (position - upper)) * (1 / GAIN_STEP))
