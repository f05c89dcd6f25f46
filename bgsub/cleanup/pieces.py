"""The connected pieces of an image of many labels, found on horizontal runs."""

import numpy as np

from bgsub.jit import inline, kernel


def connected_pieces(labels: np.ndarray, min_size: int = 0) -> tuple[np.ndarray, int]:
    """Number the 4-connected pieces from 0 in raster order, as int32, and count them.

    A piece of fewer than `min_size` pixels joins one that it touches.
    """
    labels = np.ascontiguousarray(labels, np.int32)
    begins = np.ones(labels.shape, bool)
    np.not_equal(labels[:, 1:], labels[:, :-1], out=begins[:, 1:])
    starts = np.append(np.flatnonzero(begins), labels.size)
    sizes = np.diff(starts)
    parents = np.arange(len(sizes))
    count = _join_runs(starts, labels.ravel()[starts[:-1]], labels.shape[1], min_size, parents, sizes.copy())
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
    starts: np.ndarray, values: np.ndarray, width: int, min_size: int, parents: np.ndarray, sizes: np.ndarray
) -> int:
    """Join touching runs of one value, then small pieces. Leaves each run's piece in `parents`."""
    for absorbing in range(2 if min_size > 1 else 1):
        above = 0
        for run in range(len(values)):
            while starts[above + 1] <= starts[run] - width:
                above += 1
            other = above
            while starts[other] < starts[run + 1] - width:
                if absorbing or values[other] == values[run]:
                    _join(parents, sizes, run, other, min_size if absorbing else starts[-1])
                other += 1
            if absorbing and starts[run] % width:
                _join(parents, sizes, run, run - 1, min_size)
    count = 0
    for run in range(len(values)):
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
