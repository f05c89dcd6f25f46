"""Local gain: by how much the light on each part of the scene differs from the light that was learned."""

import numpy as np

from bgsub.jit import inline, kernel
from bgsub.lanes import LANES, Lanes, larger, load, ramp, smaller, spread, store, total, where
from bgsub.video.model.features import Features, luma, read_features
from bgsub.video.model.mixture import floored, read_plate_variances

# What is measured in each cell, after its three colour ratios.
FIT, TEXTURE, MATCH, COVER, NOISE, SMOOTH = range(3, 9)
CELL_FIELDS = 9
SMOOTH_EDGES = 25.0
NOISE_MARGIN = 1.5
NOISE_QUANTILE = 0.15
FREE_GAIN = 0.15

CLIPPED_WEIGHT = 0.2
FREE_FIT = 0.9
MAX_NOISE = 20.0

# The gain map is uint16, with one row for every four of the picture.
GAIN_STEP = 1 / 4096
BAND_ROWS = 4

CLIPPED = 250.0
DARK_LEVEL = 4.0
TEXTURE_FLOOR = 20.0
FIT_FLOOR = 60.0
FIT_SHARE = 0.08
NEAR_GAIN = 0.04
CELL_PULL = 4.0
MATCH_START = 0.6
MATCH_PULL = 1.0

Gains = tuple[Lanes, Lanes, Lanes]


@inline
def read_gains(gain: np.ndarray, y: int, x: int) -> Gains:
    row = y // BAND_ROWS
    return (
        load(gain, (0, row, x)) * GAIN_STEP,
        load(gain, (1, row, x)) * GAIN_STEP,
        load(gain, (2, row, x)) * GAIN_STEP,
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


@kernel
def measure_cells(
    planes: np.ndarray, plate: np.ndarray, mask: np.ndarray, size: int, cells: np.ndarray
) -> None:
    """Compare the frame with the plate in square cells, on a sample of each cell's pixels."""
    height, width = mask.shape
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            x = min(column * size + (size - LANES) // 2, width - LANES)
            new_b = new_g = new_r = old_b = old_g = old_r = learned = usable = cover = spread(0)
            new_power = old_power = cross = new_edges = old_edges = shared_edges = spread(0)
            count = 0
            for y in range(row * size, min(row * size + size, height), size // 8):
                new, old = read_features(planes, y, x), read_features(plate, y, x)
                peak = larger(larger(larger(new[0], new[1]), new[2]), larger(larger(old[0], old[1]), old[2]))
                weight = where(peak < CLIPPED, 1, CLIPPED_WEIGHT)
                new_b, new_g, new_r = (
                    new_b + weight * new[0],
                    new_g + weight * new[1],
                    new_r + weight * new[2],
                )
                old_b, old_g, old_r = (
                    old_b + weight * old[0],
                    old_g + weight * old[1],
                    old_r + weight * old[2],
                )
                a, b = luma(new[0], new[1], new[2]), luma(old[0], old[1], old[2])
                new_power, old_power = new_power + weight * a * a, old_power + weight * b * b
                cross += weight * a * b
                learned += weight * floored(read_plate_variances(plate, y, x))[0]
                new_edges += new[3] * new[3] + new[4] * new[4]
                old_edges += old[3] * old[3] + old[4] * old[4]
                shared_edges += new[3] * old[3] + new[4] * old[4]
                usable, cover, count = (
                    usable + weight,
                    cover + where(load(mask, (y, x)) > 1, 255, 0),
                    count + LANES,
                )
            used = total(usable)
            dark = DARK_LEVEL * used
            cells[row, column, 0] = (total(new_b) + dark) / (total(old_b) + dark)
            cells[row, column, 1] = (total(new_g) + dark) / (total(old_g) + dark)
            cells[row, column, 2] = (total(new_r) + dark) / (total(old_r) + dark)
            ratio = cells[row, column, 1]
            power, overlap = total(new_power), total(cross)
            misfit = (power - overlap * overlap / (total(old_power) + 1)) / (
                FIT_FLOOR * used + FIT_SHARE**2 * power
            )
            cells[row, column, FIT] = used / count / (1 + misfit * misfit)
            cells[row, column, NOISE] = (power - overlap * overlap / (total(old_power) + 1)) / (
                total(learned) + 0.0001 * power
            )
            texture = total(old_edges)
            cells[row, column, TEXTURE] = texture / (texture + TEXTURE_FLOOR * count)
            energy = total(new_edges) + ratio * ratio * texture + TEXTURE_FLOOR * count * min(ratio, 1.0)
            match = (2 * ratio * total(shared_edges) / energy - MATCH_START) / (1 - MATCH_START)
            cells[row, column, MATCH] = max(match, 0.0)
            cells[row, column, COVER] = total(cover) / (255 * count)
            if cells[row, column, COVER] > 0.5:
                cells[row, column, NOISE] = 1
            cells[row, column, SMOOTH] = (
                total(new_edges) - ratio * ratio * texture
            ) < SMOOTH_EDGES * count and texture < SMOOTH_EDGES * count


@inline
def _nearness(cells: np.ndarray, row: int, column: int, blue: float, green: float, red: float) -> float:
    """1 where a cell's measured ratios are these gains, falling to 0 as they differ."""
    gap = max(
        abs(cells[row, column, 0] - blue),
        abs(cells[row, column, 1] - green),
        abs(cells[row, column, 2] - red),
    )
    gap /= (FREE_GAIN if cells[row, column, SMOOTH] else NEAR_GAIN) * green
    return 1 / (1 + gap * gap * gap * gap)


@kernel
def support(cells: np.ndarray, grid: np.ndarray) -> tuple[float, float]:
    """How much of the scene agrees with the gains in `grid`: by colour alone, and in texture too."""
    agreed = votes = intact = textured = 1e-6
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            near = _nearness(
                cells, row, column, grid[row, column, 0], grid[row, column, 1], grid[row, column, 2]
            )
            match, fit = cells[row, column, MATCH], cells[row, column, FIT]
            vote = fit * (match + 0.2 * (1 - cells[row, column, COVER]))
            agreed, votes = agreed + vote * near, votes + vote
            texture = cells[row, column, TEXTURE] ** 2
            intact += (match * texture + 0.2 * (1 - texture) * fit) * (cells[row, column, COVER] < 0.05)
            textured += texture + 0.2 * (1 - texture)
    return agreed / votes, intact / textured


@kernel
def relax(cells: np.ndarray, grid: np.ndarray) -> None:
    """Pull each cell's gains towards its neighbours', and towards its own ratios as far as they are trusted.

    Texture that matches proves a change to be light. Without it, a ratio counts only where it continues
    its neighbours', so the gain spreads along a lamp's falloff but stops at an object's outline.
    """
    rows, columns = cells.shape[:2]
    for sweep in range(4):
        for row in range(rows):
            above, below = max(row - 1, 0), min(row + 1, rows - 1)
            for column in range((row + sweep) & 1, columns, 2):
                left, right = max(column - 1, 0), min(column + 1, columns - 1)
                blue = (
                    grid[above, column, 0] + grid[below, column, 0] + grid[row, left, 0] + grid[row, right, 0]
                ) / 4
                green = (
                    grid[above, column, 1] + grid[below, column, 1] + grid[row, left, 1] + grid[row, right, 1]
                ) / 4
                red = (
                    grid[above, column, 2] + grid[below, column, 2] + grid[row, left, 2] + grid[row, right, 2]
                ) / 4
                near = _nearness(cells, row, column, blue, green, red) * (1 - cells[row, column, COVER])

                trust = (
                    CELL_PULL * cells[row, column, FIT] * (near + MATCH_PULL * cells[row, column, MATCH] ** 2)
                )
                share = trust / (trust + 1)
                grid[row, column, 0] = blue + share * (cells[row, column, 0] - blue)
                grid[row, column, 1] = green + share * (cells[row, column, 1] - green)
                grid[row, column, 2] = red + share * (cells[row, column, 2] - red)


@kernel
def interpolate(grid: np.ndarray, size: int, gain: np.ndarray) -> None:
    """Spread the gains of the cells' centres over the gain map."""
    rows, columns = grid.shape[:2]
    line = np.empty((rows, gain.shape[2]), np.float32)
    for channel in range(3):
        for x in range(0, gain.shape[2], LANES):
            column = x // size
            offset = (ramp() + (x - column * size + 0.5)) * (1 / size) - 0.5
            for row in range(rows):
                centre = grid[row, column, channel]
                rise = grid[row, min(column + 1, columns - 1), channel] - centre
                fall = centre - grid[row, max(column - 1, 0), channel]
                store(line, (row, x), (where(offset > 0, rise, fall) * offset + centre) * (1 / GAIN_STEP))
        for y in range(gain.shape[1]):
            position = max((y + 0.5) * BAND_ROWS / size - 0.5, 0.0)
            upper = min(int(position), rows - 1)
            lower = min(upper + 1, rows - 1)
            for x in range(0, gain.shape[2], LANES):
                top = load(line, (upper, x))
                store(
                    gain,
                    (channel, y, x),
                    larger(top + (load(line, (lower, x)) - top) * (position - upper), 64),
                )


def follow_light(cells: np.ndarray, grid: np.ndarray) -> tuple[float, float, float]:
    """Bring `grid` up to date. Return the share of the scene that is still the one that was learned."""
    agreed, intact = support(cells, grid)
    if agreed < 0.2:
        # Hardly anything kept its light: exposure or white balance has stepped, under objects too.
        votes = cells[..., FIT] * (cells[..., MATCH] + 0.2 * (1 - cells[..., COVER])) + 1e-6
        steps = (cells[..., :3] / grid).reshape(-1, 3)
        grid *= np.quantile(steps, 0.5, axis=0, weights=votes.ravel(), method="inverted_cdf")
    relax(cells, grid)
    rank = int(NOISE_QUANTILE * cells[..., NOISE].size)
    noise = float(np.partition(cells[..., NOISE], rank, axis=None)[rank])
    return intact, float(grid.sum()) / grid.size, min(max(noise / NOISE_MARGIN, 1.0), MAX_NOISE)
