"""Iterated conditional modes on a contrast-sensitive Potts field, for two labels or many.

The energy is the sum of `costs[index[y, x], labels[y, x]]` over pixels, plus a penalty for each pair of
neighbours whose labels differ. Costs come through a table, so that they take no memory for each pixel.

Pixels are updated a tile of lanes at a time: first the even ones and then the odd, which never touch.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bgsub.jit import inline, kernel
from bgsub.lanes import (
    LANES,
    Flags,
    Ints,
    Lanes,
    any_of,
    as_bits,
    floats,
    ints,
    larger,
    load,
    load_ints,
    magnitude,
    ramp,
    slid,
    spread,
    store,
    total,
    where,
)
from bgsub.threads import in_bands

# The label of what lies outside the image.
_OUTSIDE = 255
# A tile's first and last lane only show its neighbours.
_TILE = LANES - 2
# A larger image is swept in stripes of this many pixels.
_STRIPE_PIXELS = 2**18
# A tile settles in a few turns; the cap is for ties that rounding breaks.
_MAX_TURNS = 64
_DIAGONAL = 1 / math.sqrt(2)

# One value for each neighbour: left, right, above, below, and then the four corners.
Ring = tuple[Ints, Ints, Ints, Ints, Ints, Ints, Ints, Ints]


class Penalties(NamedTuple):
    """A border between two pixels costs `unit` for each level by which their step is short of `reach`."""

    unit: float
    reach: int


class Sweep(NamedTuple):
    """What one pass over the image did."""

    changed: int
    energy_drop: float


def potts_penalties(beta: float, contrast: float = math.inf) -> Penalties:
    """A border costs `beta`, less across an edge: 60% of it where a guide channel steps by `contrast`."""
    reach = max(round(min(2.5 * contrast, 8000)), 1)
    return Penalties(beta / reach, reach)


def icm(
    labels: np.ndarray,
    index: np.ndarray,
    costs: np.ndarray,
    guide: np.ndarray,
    penalties: Penalties,
    *,
    neighbours: int,
    max_sweeps: int,
    tolerance: float,
    starts_cheapest: bool = True,
    threads: int = 1,
) -> list[Sweep]:
    """Lower the energy of `labels` in place, until a sweep changes at most `tolerance` of the pixels.

    `labels` is uint8 `(h, w)`, `index` integer `(h, w)`, `costs` float32 `(rows, k)` and `guide` uint8
    `(channels, h, w)`, with no channels for the plain Potts model. Where each pixel starts with its
    cheapest label, only borders need a visit.
    """
    wide, index, guide = _widened(labels, _OUTSIDE), _widened(index, 0), _widened(guide, 0)
    height, width = wide.shape
    # A margin spares the bounds checks.
    pending = np.ones((height + 2, -(-(width - 2) // _TILE) + 2), np.bool_)
    if starts_cheapest:
        in_bands(
            functools.partial(_mark_borders, wide, pending),
            height,
            threads if wide.size > _STRIPE_PIXELS else 1,
        )
    weights = penalties.unit, penalties.unit * _DIAGONAL * (neighbours == 8), penalties.reach
    sweep_rows = functools.partial(_sweep, wide, index, costs, guide, *weights, pending)
    sweeps: list[Sweep] = []
    for _ in range(max_sweeps):
        sweeps.append(_in_stripes(sweep_rows, height, max(_STRIPE_PIXELS // width, 16), threads))
        if sweeps[-1].changed <= tolerance * labels.size:
            break
    if wide is not labels:
        labels[:] = wide[:, : labels.shape[1]]
    return sweeps


def energy(
    labels: np.ndarray,
    index: np.ndarray,
    costs: np.ndarray,
    guide: np.ndarray,
    penalties: Penalties,
    neighbours: int,
) -> float:
    """The energy that `icm` lowers."""
    summed = costs[index, labels].sum(dtype=float)
    head, tail, whole = slice(1, None), slice(-1), slice(None)
    pairs = [((whole, head), (whole, tail), 1.0), ((head, whole), (tail, whole), 1.0)]
    pairs += [((head, head), (tail, tail), _DIAGONAL), ((head, tail), (tail, head), _DIAGONAL)]
    for one, other, share in pairs[: neighbours // 2]:
        border = np.nonzero(labels[one] != labels[other])
        steps = np.zeros(len(border[0]), int)
        for channel in guide:
            steps = np.maximum(steps, np.abs(channel[one][border].astype(int) - channel[other][border]))
        summed += share * penalties.unit * (penalties.reach - steps).clip(0).sum()
    return float(summed)


def _widened(image: np.ndarray, fill: int) -> np.ndarray:
    """The image, or a copy that is as wide as the lanes."""
    missing = LANES - image.shape[-1]
    if missing <= 0:
        return image
    return np.concatenate([image, np.full((*image.shape[:-1], missing), fill, image.dtype)], axis=-1)


def _in_stripes(
    sweep_rows: Callable[[int, int], tuple[int, float]], height: int, stripe: int, threads: int
) -> Sweep:
    """Even stripes, then odd ones. Those that run side by side never touch, so threads change nothing."""
    if height <= stripe:
        return Sweep(*sweep_rows(0, height))

    def sweep_stripes(tops: range, first: int, last: int) -> list[tuple[int, float]]:
        return [sweep_rows(top, min(top + stripe, height)) for top in tops[first:last]]

    parts = [
        part
        for tops in (range(0, height, 2 * stripe), range(stripe, height, 2 * stripe))
        for band in in_bands(functools.partial(sweep_stripes, tops), len(tops), threads, bands_each=4)
        for part in band
    ]
    return Sweep(sum(changed for changed, _ in parts), sum(drop for _, drop in parts))


@kernel
def _mark_borders(labels: np.ndarray, pending: np.ndarray, top: int, bottom: int) -> None:
    """Leave only the tiles pending that hold or touch more than one label."""
    height, width = labels.shape
    for y in range(top, bottom):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for tile in range(pending.shape[1] - 2):
            x = min(tile * _TILE, width - LANES)
            first = ints(labels[y, np.uint64(x)])
            mixed = (load_ints(labels, (above, x)) != first) | (load_ints(labels, (below, x)) != first)
            pending[y + 1, tile + 1] = any_of(mixed | (load_ints(labels, (y, x)) != first))


@inline
def _ring(above: Ints, row: Ints, below: Ints) -> Ring:
    left, right = slid(row, -1, _OUTSIDE), slid(row, 1, _OUTSIDE)
    upper_left, upper_right = slid(above, -1, _OUTSIDE), slid(above, 1, _OUTSIDE)
    lower_left, lower_right = slid(below, -1, _OUTSIDE), slid(below, 1, _OUTSIDE)
    return left, right, above, below, upper_left, upper_right, lower_left, lower_right


@inline
def _ties(guide: np.ndarray, reach: int, y: int, x: int) -> Ring:
    """How many units a border with each neighbour would cost."""
    above, below = max(y - 1, 0), min(y + 1, guide.shape[1] - 1)
    a = b = c = d = e = f = g = h = ints(0)
    for channel in range(len(guide)):
        own = load_ints(guide, (channel, y, x))
        ring = _ring(load_ints(guide, (channel, above, x)), own, load_ints(guide, (channel, below, x)))
        a, b = larger(a, magnitude(ring[0] - own)), larger(b, magnitude(ring[1] - own))
        c, d = larger(c, magnitude(ring[2] - own)), larger(d, magnitude(ring[3] - own))
        e, f = larger(e, magnitude(ring[4] - own)), larger(f, magnitude(ring[5] - own))
        g, h = larger(g, magnitude(ring[6] - own)), larger(h, magnitude(ring[7] - own))
    a, b, c, d = larger(reach - a, 0), larger(reach - b, 0), larger(reach - c, 0), larger(reach - d, 0)
    return a, b, c, d, larger(reach - e, 0), larger(reach - f, 0), larger(reach - g, 0), larger(reach - h, 0)


@inline
def _support(ring: Ring, ties: Ring, label: int, straight: float, diagonal: float) -> Lanes:
    """The penalties that a pixel is spared by taking that label."""
    sides = where(ring[0] == label, ties[0], 0) + where(ring[1] == label, ties[1], 0)
    sides += where(ring[2] == label, ties[2], 0) + where(ring[3] == label, ties[3], 0)
    corners = where(ring[4] == label, ties[4], 0) + where(ring[5] == label, ties[5], 0)
    corners += where(ring[6] == label, ties[6], 0) + where(ring[7] == label, ties[7], 0)
    return floats(sides) * straight + floats(corners) * diagonal


@inline
def _best_labels(
    own: Ints, ring: Ring, ties: Ring, tile_costs: np.ndarray, straight: float, diagonal: float
) -> tuple[Ints, Lanes]:
    """Each pixel's cheapest label beside these neighbours, and what it would save."""
    best, lowest, present = own, spread(np.inf), spread(-np.inf)
    for label in range(len(tile_costs)):
        cost = load(tile_costs, (label, 0)) - _support(ring, ties, label, straight, diagonal)
        best, lowest = where(cost < lowest, ints(label), best), where(cost < lowest, cost, lowest)
        present = where(own == label, cost, present)
    return best, present - lowest


@inline
def _take_turns(better: Flags, lane: Ints) -> Flags:
    """Of two pixels side by side that would both change, the odd one waits."""
    wishes = where(better, ints(1), 0)
    return better & (((lane & 1) == 0) | (slid(wishes, -1, 0) + slid(wishes, 1, 0) == 0))


@inline
def _look_up(index: np.ndarray, costs: np.ndarray, y: int, x: int, tile_costs: np.ndarray) -> None:
    for label in range(len(tile_costs)):
        for lane in range(LANES):
            tile_costs[label, lane] = costs[np.uint64(index[np.uint64(y), np.uint64(x + lane)]), label]


@kernel
def _sweep(
    labels: np.ndarray,
    index: np.ndarray,
    costs: np.ndarray,
    guide: np.ndarray,
    straight: float,
    diagonal: float,
    reach: int,
    pending: np.ndarray,
    top: int,
    bottom: int,
) -> tuple[int, float]:
    """Give the pixels of each pending tile their best labels. A change makes the tiles around it pending."""
    height, width = labels.shape
    tile_costs, lane = np.empty((costs.shape[1], LANES), np.float32), ints(ramp())
    changes, drop = 0, 0.0
    for y in range(top, bottom):
        for tile in range(pending.shape[1] - 2):
            if not pending[y + 1, tile + 1]:
                continue
            x = min(tile * _TILE, width - LANES)
            above = load_ints(labels, (y - 1, x)) if y else ints(_OUTSIDE)
            below = load_ints(labels, (y + 1, x)) if y + 1 < height else ints(_OUTSIDE)
            before = own = load_ints(labels, (y, x))
            first, last = tile * _TILE - x + (tile > 0), LANES - 1 - (x + LANES < width)
            _look_up(index, costs, y, x, tile_costs)
            ties, free = _ties(guide, reach, y, x), (lane >= first) & (lane <= last)
            for _ in range(_MAX_TURNS):
                best, saving = _best_labels(
                    own, _ring(above, own, below), ties, tile_costs, straight, diagonal
                )
                moves = _take_turns(free & (saving > 0), lane)
                if not any_of(moves):
                    break
                own, drop = where(moves, best, own), drop + total(where(moves, saving, 0))
            changed = as_bits(own != before)
            if changed:
                store(labels, (y, x), own)
                changes += total(where(own != before, ints(1), 0))
                for row in range(y, y + 3):
                    for column in range(tile + 1 - (changed >> first & 1), tile + 2 + (changed >> last & 1)):
                        pending[row, column] = True
            pending[y + 1, tile + 1] = False
    return changes, drop
