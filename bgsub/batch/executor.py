"""Hands tasks to workers, and gathers their outcomes."""

import contextlib
import logging
import queue
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import Future

from bgsub.batch.dask_cluster import cluster_workers
from bgsub.batch.processes import local_workers
from bgsub.batch.tasks import Outcome, Task, attempt

logger = logging.getLogger("bgsub")

_POLL_SECONDS = 0.2


def outcomes(
    tasks: Sequence[Task], stop: threading.Event, processes: int = 1, scheduler: str | None = None
) -> Generator[Outcome, None, None]:
    """The outcome of each task, as it ends. Once `stop` is set, those that have not started are left out."""
    if scheduler is None and min(processes, len(tasks)) <= 1:
        yield from (attempt(task, stop) for task in tasks if not stop.is_set())
        return
    with cluster_workers(scheduler) if scheduler else local_workers(processes) as workers:
        ended: queue.SimpleQueue[Future[Outcome]] = queue.SimpleQueue()
        pending, stopping = {workers.submit(task): task for task in tasks}, False
        for future in pending:
            future.add_done_callback(ended.put)
        while pending:
            if stop.is_set() and not stopping:
                stopping = True
                workers.stop()
            with contextlib.suppress(queue.Empty):
                future = ended.get(timeout=_POLL_SECONDS)
                if outcome := _collected(future, pending.pop(future), stopping):
                    yield outcome


def _collected(future: Future[Outcome], task: Task, stopping: bool) -> Outcome | None:
    if future.cancelled():
        return None if stopping else Outcome(failure=f"{task.name}: the cluster was lost, or cancelled it")
    try:
        outcome = future.result()
    except Exception as error:  # whatever a worker or the cluster died of, the other tasks go on
        return Outcome(failure=f"{task.name}: its worker failed: {type(error).__name__} {error}")
    for level, message in outcome.log:
        logger.log(level, "%s", message)
    return None if outcome.value is None and outcome.failure is None else outcome
