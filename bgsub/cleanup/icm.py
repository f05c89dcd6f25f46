"""Iterated conditional modes on a contrast-sensitive Potts field, for two labels or many.

The energy is the sum of `costs[index[y, x], labels[y, x]]` over pixels, plus a penalty for each pair of
neighbours whose labels differ. Costs come through a table, so that they take no memory for each pixel.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bgsub.jit import inline, kernel
from bgsub.threads import in_bands

# Straight neighbours come first, so that four neighbours are a prefix of eight.
_DY = (0, 0, -1, 1, -1, -1, 1, 1)
_DX = (-1, 1, 0, 0, -1, 1, -1, 1)
# A larger image is swept in stripes of this many pixels.
_STRIPE_PIXELS = 2**18
# The fewest of the eight pixels around that can outweigh the other neighbours, for four and for eight.
_OUTVOTING = {4: 3, 8: 4}


class Sweep(NamedTuple):
    """What one pass over the image did."""

    changed: int
    energy_drop: float


@functools.lru_cache(maxsize=32)
def potts_penalties(beta: float, contrast: float = math.inf) -> np.ndarray:
    """The cost of a label change between straight (row 0) and diagonal (row 1) neighbours.

    Columns are the largest step of any guide channel. `contrast` is the step at which the penalty has
    fallen to 61% of `beta`; infinity gives the plain Potts model.
    """
    straight = beta * np.exp(-0.5 * (np.arange(256) / contrast) ** 2)
    return np.array([straight, straight / math.sqrt(2)], np.float32)


def icm(
    labels: np.ndarray,
    index: np.ndarray,
    costs: np.ndarray,
    guide: np.ndarray,
    penalties: np.ndarray,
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
    height, width = labels.shape
    # A margin of one pixel spares the bounds checks, and whole words let quiet stretches be skipped.
    pending = np.zeros((height + 2, (width + 9) // 8 * 8), np.uint8)
    if starts_cheapest:
        # With no guide all penalties are alike, and only a pixel that is outvoted can change.
        _mark_borders(labels, 1 if len(guide) else _OUTVOTING[neighbours], pending)
    else:
        pending[1:-1, 1 : width + 1] = 1
    words = pending.view(np.uint64)
    sweep_rows = functools.partial(_sweep, labels, index, costs, guide, penalties, neighbours, pending, words)
    sweeps: list[Sweep] = []
    for _ in range(max_sweeps):
        sweeps.append(_in_stripes(sweep_rows, height, max(_STRIPE_PIXELS // width, 16), threads))
        if sweeps[-1].changed <= tolerance * labels.size:
            break
    return sweeps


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
        for band in in_bands(functools.partial(sweep_stripes, tops), len(tops), threads)
        for part in band
    ]
    return Sweep(sum(changed for changed, _ in parts), sum(drop for _, drop in parts))


@kernel
def energy(
    labels: np.ndarray,
    index: np.ndarray,
    costs: np.ndarray,
    guide: np.ndarray,
    penalties: np.ndarray,
    neighbours: int,
) -> float:
    """The energy that `icm` lowers."""
    height, width = labels.shape
    total = 0.0
    for y in range(height):
        for x in range(width):
            total += costs[index[y, x], labels[y, x]]
            for n in range(neighbours):
                v, u = y + _DY[n], x + _DX[n]
                if 0 <= v < height and 0 <= u < width and labels[v, u] != labels[y, x]:
                    total += 0.5 * _penalty(guide, penalties, y, x, v, u, n)
    return total


@inline
def _penalty(guide: np.ndarray, penalties: np.ndarray, y: int, x: int, v: int, u: int, n: int) -> float:
    step = np.int64(0)
    for channel in range(guide.shape[0]):
        step = max(step, abs(np.int64(guide[channel, y, x]) - np.int64(guide[channel, v, u])))
    return penalties[n >> 2, step]


@kernel
def _mark_borders(labels: np.ndarray, least: int, pending: np.ndarray) -> None:
    """Mark the pixels with at least that many of another label around them, and those at the frame."""
    height, width = labels.shape
    for y in range(height):
        above, row, below = labels[max(y - 1, 0)], labels[y], labels[min(y + 1, height - 1)]
        marks, needed = pending[y + 1], np.uint8(least if 0 < y < height - 1 else 1)
        for x in range(width - 2):
            own = row[x + 1]
            differing = (above[x] != own) + (above[x + 1] != own) + (above[x + 2] != own) + (row[x] != own)
            differing += (
                (below[x] != own) + (below[x + 1] != own) + (below[x + 2] != own) + (row[x + 2] != own)
            )
            marks[x + 2] = np.uint8(differing) >= needed
        marks[1] = marks[width] = 1


@kernel
def _sweep(
    labels: np.ndarray,
    index: np.ndarray,
    costs: np.ndarray,
    guide: np.ndarray,
    penalties: np.ndarray,
    neighbours: int,
    pending: np.ndarray,
    words: np.ndarray,
    top: int,
    bottom: int,
) -> tuple[int, float]:
    """Give each pending pixel its best label, in raster order. A change makes its neighbours pending."""
    height, width = labels.shape
    support = np.zeros(costs.shape[1], np.float32)
    changed, drop = 0, 0.0
    for y in range(top, bottom):
        for word in range(words.shape[1]):
            if words[y + 1, word] == 0:
                continue
            for x in range(max(8 * word - 1, 0), min(8 * word + 7, width)):
                if pending[y + 1, x + 1] == 0:
                    continue
                pending[y + 1, x + 1] = 0
                for n in range(neighbours):
                    v, u = y + _DY[n], x + _DX[n]
                    if 0 <= v < height and 0 <= u < width:
                        support[labels[v, u]] += _penalty(guide, penalties, y, x, v, u, n)
                row, best = index[y, x], np.int64(labels[y, x])
                before = lowest = costs[row, best] - support[best]
                for label in range(costs.shape[1]):
                    cost = costs[row, label] - support[label]
                    support[label] = 0
                    if cost < lowest:
                        best, lowest = np.int64(label), cost
                if lowest < before:
                    labels[y, x] = best
                    changed += 1
                    drop += before - lowest
                    for n in range(neighbours):
                        pending[y + 1 + _DY[n], x + 1 + _DX[n]] = 1
    return changed, drop
