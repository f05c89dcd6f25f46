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


def in_bands(work: Callable[[int, int], Result], length: int, threads: int) -> list[Result]:
    """Call `work(start, stop)` on up to `threads` even bands of `range(length)`; return the results in order.

    The bands move with `threads`, so `work` must give the same bytes wherever they are cut.
    """
    count = max(1, min(threads, length))
    if count == 1:
        return [work(0, length)]
    cuts = [length * band // count for band in range(count + 1)]
    others = [_pool(os.getpid()).submit(work, cuts[band], cuts[band + 1]) for band in range(1, count)]
    return [work(0, cuts[1]), *(other.result() for other in others)]
