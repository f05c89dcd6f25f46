"""The connected pieces of an image of many labels, found on horizontal runs."""

import functools

import numpy as np

from bgsub.jit import inline, kernel

# The squared colour differences across which small pieces join, pass by pass.
_ALIKE = (8.0**2, 20.0**2, np.inf)


def connected_pieces(
    labels: np.ndarray, min_size: int = 0, colours: np.ndarray | None = None
) -> tuple[np.ndarray, int]:
    """Number the 4-connected pieces from 0 in raster order, as int32, and count them.

    A piece of fewer than `min_size` pixels joins one that it touches: one of a like colour, if `colours`
    holds each label's Lab.
    """
    labels = np.ascontiguousarray(labels, np.int32)
    begins = np.ones(labels.shape, bool)
    np.not_equal(labels[:, 1:], labels[:, :-1], out=begins[:, 1:])
    starts = np.append(np.flatnonzero(begins), labels.size)
    sizes = np.diff(starts)
    parents = np.arange(len(sizes))
    values = labels.ravel()[starts[:-1]]
    table = np.empty((0, 0), np.float32) if colours is None else np.ascontiguousarray(colours, np.float32)
    join = functools.partial(_join_runs, starts, values, labels.shape[1], parents, sizes.copy(), table)
    join(0, 0.0)
    if min_size > 1:
        for limit in (np.inf,) if colours is None else _ALIKE:
            join(min_size, limit)
    count = _number(parents)
    return np.repeat(parents.astype(np.int32), sizes).reshape(labels.shape), count


@inline
def root(parents: np.ndarray, node: int) -> int:
    """The root of a node in a union-find forest, whose paths it shortens."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _join_runs(
    starts: np.ndarray,
    values: np.ndarray,
    width: int,
    parents: np.ndarray,
    sizes: np.ndarray,
    colours: np.ndarray,
    min_size: int,
    limit: float,
) -> None:
    """Join touching runs of one value; or, given `min_size`, small pieces within `limit` in colour."""
    above = 0
    for run in range(len(values)):
        while starts[above + 1] <= starts[run] - width:
            above += 1
        other, own = above, values[run]
        while starts[other] < starts[run + 1] - width:
            if _unlike(colours, own, values[other]) <= limit if min_size else values[other] == own:
                _join(parents, sizes, run, other, min_size or starts[-1])
            other += 1
        if min_size and starts[run] % width and _unlike(colours, own, values[run - 1]) <= limit:
            _join(parents, sizes, run, run - 1, min_size)


@inline
def _unlike(colours: np.ndarray, one: int, other: int) -> float:
    total = 0.0
    for channel in range(colours.shape[1]):
        total += (colours[one, channel] - colours[other, channel]) ** 2
    return total


@kernel
def _number(parents: np.ndarray) -> int:
    """Replace each run's parent by the number of its piece, and count the pieces."""
    count = 0
    for run in range(len(parents)):
        # A parent comes before its child, so it holds its piece's number already.
        if parents[run] == run:
            parents[run] = count
            count += 1
        else:
            parents[run] = parents[parents[run]]
    return count


@inline
def _join(parents: np.ndarray, sizes: np.ndarray, one: int, other: int, below: int) -> None:
    """Join two runs' pieces, if one has fewer than `below` pixels."""
    a, b = root(parents, one), root(parents, other)
    if a != b and min(sizes[a], sizes[b]) < below:
        parents[max(a, b)] = min(a, b)
        sizes[min(a, b)] += sizes[max(a, b)]
