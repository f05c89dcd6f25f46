"""Workers that are processes on this machine."""

import contextlib
import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing.connection import Connection, wait

from bgsub.batch.tasks import Outcome, Task, Workers, attempt_on_worker

_stop = threading.Event()  # of a worker


@contextlib.contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    """Each process is a pool of its own, since a crash fails every task of its pool."""
    context = multiprocessing.get_context("spawn")  # a fork would copy the locks of our threads
    listener, going_on = context.Pipe(duplex=False)
    idle: queue.SimpleQueue[ProcessPoolExecutor] = queue.SimpleQueue()

    def new_pool() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, context, _start_worker, (listener,))

    def run(task: Task) -> Outcome:
        if going_on.closed:
            return Outcome()
        pool = idle.get()
        try:
            return pool.submit(_work, task).result()
        except BrokenExecutor:
            pool = new_pool()
            return (
                Outcome()
                if going_on.closed
                else Outcome(failure=f"{task.name}: its process crashed or was killed")
            )
        finally:
            idle.put(pool)

    for _ in range(count):
        idle.put(new_pool())  # it starts its process with its first task
    with listener, ThreadPoolExecutor(count) as threads, going_on:
        yield Workers(lambda task: threads.submit(run, task), going_on.close)
    while not idle.empty():
        idle.get().shutdown()


def _start_worker(listener: Connection) -> None:
    # A terminal signals all of its processes, but it is for the parent to say what follows.
    for name in {"SIGINT", "SIGTERM", "SIGHUP"} & vars(signal).keys():
        signal.signal(getattr(signal, name), signal.SIG_IGN)
    threading.Thread(target=_obey_parent, args=(listener,), daemon=True).start()


def _obey_parent(listener: Connection) -> None:
    """Stop when it closes the pipe, and do not outlive it."""
    wait([listener])
    _stop.set()
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)


def _work(task: Task) -> Outcome:
    return attempt_on_worker(task, _stop)
