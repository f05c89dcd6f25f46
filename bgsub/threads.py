"""Runs kernels side by side on the package's own threads.

numba's `parallel=True` aborts the process when two Python threads call it, or after a fork.
"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

MAX_THREADS = 256


def usable_cores() -> int:
    """The number of cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """Keyed by process, since a forked child inherits the pool without its threads."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="bgsub")


def in_bands(
    work: Callable[[int, int], Result], length: int, threads: int, bands_each: int = 1
) -> list[Result]:
    """Call `work(start, stop)` on even bands of `range(length)`, and return the results in order.

    The bands move with `threads`, so `work` must give the same bytes wherever they are cut. A thread that is
    done takes the next band, so several `bands_each` even out uneven work.
    """
    threads = min(threads, length)
    if threads <= 1:
        return [work(0, length)]
    count = min(threads * bands_each, length)
    bands, results = iter(range(count)), {}

    def take_bands() -> None:
        for band in bands:
            results[band] = work(length * band // count, length * (band + 1) // count)

    others = [_pool(os.getpid()).submit(take_bands) for _ in range(threads - 1)]
    take_bands()
    for other in others:
        if not other.cancel():
            other.result()
    return [results[band] for band in range(count)]
