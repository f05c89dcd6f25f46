"""Weighted points, laid out for kernels that vectorise across points."""

import functools
import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bgsub.threads import in_bands, usable_cores

BLOCK = 256

_BLOCKS_PER_CHUNK = 32
_MAX_CHUNKS = 32
_MAX_SUMS = 2**24  # of all chunks together
_LARGEST = 1e100  # squares and their sums stay finite


class Points:
    """`n` points as float64 `blocks` of shape `(n / BLOCK, d, BLOCK)`. Padding has no weight."""

    def __init__(
        self, rows: np.ndarray, weights: np.ndarray | None = None, threads: int | None = None
    ) -> None:
        self.n, self.d = rows.shape
        self.threads = threads or usable_cores()
        whole, rest = divmod(self.n, BLOCK)
        self.blocks = np.empty((whole + bool(rest), self.d, BLOCK))
        self.blocks[:whole] = rows[: whole * BLOCK].reshape(whole, BLOCK, self.d).transpose(0, 2, 1)
        if rest:
            self.blocks[whole] = rows[-1, :, None]
            self.blocks[whole, :, :rest] = rows[whole * BLOCK :].T
        self.block_weights = np.zeros((len(self.blocks), BLOCK))
        self.weights = self.block_weights.ravel()[: self.n]
        self.weights[:] = 1 if weights is None else weights
        self.total = float(self.weights.sum())

    @classmethod
    def checked(
        cls, X: ArrayLike, sample_weight: ArrayLike | None = None, threads: int | None = None
    ) -> Self:
        """Points from a caller's arrays, or a ValueError or TypeError that says what is wrong with them."""
        rows = np.asarray(X)
        if rows.dtype == object:  # as from a table whose columns are of several types
            rows = rows.astype(float)
        if rows.dtype.kind not in "biuf":
            raise TypeError(f"X must hold real numbers, not {rows.dtype}")
        if rows.ndim != 2 or rows.size == 0:
            raise ValueError(
                f"X must have the shape (samples, features) and not be empty; it is {rows.shape}"
            )
        if not -_LARGEST < float(rows.min()) <= float(rows.max()) < _LARGEST:
            raise ValueError(f"X holds NaN, infinity or values beyond {_LARGEST:g}")
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        if weights is not None:
            if weights.shape != (len(rows),):
                raise ValueError(f"sample_weight must have the shape ({len(rows)},), not {weights.shape}")
            if not (weights.min() >= 0 and 0 < weights.max() < _LARGEST):
                raise ValueError("sample_weight must be finite, not negative and not all zero")
        return cls(rows, weights, threads)

    def rows(self, chosen: Any = None) -> np.ndarray:
        """The points of those numbers, or all, as `(n, d)`."""
        block, place = np.divmod(np.arange(self.n) if chosen is None else chosen, BLOCK)
        return self.blocks[block, :, place]

    @functools.cached_property
    def mean(self) -> np.ndarray:
        """The weighted mean."""
        return np.einsum("bdi,bi->d", self.blocks, self.block_weights) / self.total

    @functools.cached_property
    def lightest(self) -> float:
        """The smallest weight above zero."""
        return float(self.weights[self.weights > 0].min())

    def map(self, kernel: Callable[..., None], *arguments: Any) -> None:
        """Call `kernel(blocks, start, stop, *arguments)` so that it covers every block."""
        count = len(self.blocks)
        threads = min(self.threads, count // _BLOCKS_PER_CHUNK)
        in_bands(lambda start, stop: kernel(self.blocks, start, stop, *arguments), count, threads)

    def reduce(
        self, kernel: Callable[..., float], shape: tuple[int, ...], *arguments: Any
    ) -> tuple[float, np.ndarray]:
        """Total what `kernel(blocks, weights, sums, *arguments)` returns, and what it adds to `sums`.

        The chunks depend on the sizes alone, so the rounding is the same for any number of threads.
        """
        count = len(self.blocks)
        chunks = min(count // _BLOCKS_PER_CHUNK, _MAX_CHUNKS, _MAX_SUMS // math.prod(shape))
        if chunks <= 1:
            sums = np.zeros(shape)
            return kernel(self.blocks, self.block_weights, sums, *arguments), sums
        values, sums = np.zeros(chunks), np.zeros((chunks, *shape))

        def work(first: int, last: int) -> None:
            for chunk in range(first, last):
                part = slice(count * chunk // chunks, count * (chunk + 1) // chunks)
                # Sums that lay side by side would have the threads fight over a cache line.
                own = np.zeros(shape)
                values[chunk] = kernel(self.blocks[part], self.block_weights[part], own, *arguments)
                sums[chunk] = own

        in_bands(work, chunks, self.threads)
        return float(values.sum()), sums.sum(axis=0)
