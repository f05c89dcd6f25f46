"""A task, its outcome, and how any kind of worker turns one into the other."""

import contextlib
import functools
import logging
import logging.handlers
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from bgsub.errors import Error

logger = logging.getLogger("bgsub")


class Task(NamedTuple):
    """`work` can be pickled. It ends early when its event is set, and raises Error to fail."""

    name: str
    work: Callable[[threading.Event], Any]


class Outcome(NamedTuple):
    """What a task returned or why it failed, and what it logged in another process."""

    value: Any = None
    failure: str | None = None
    log: Sequence[tuple[int, str]] = ()


class Workers(NamedTuple):
    """Other processes, here or on a cluster."""

    submit: Callable[[Task], Future[Outcome]]
    stop: Callable[[], object]  # asks the running tasks to end in good order, and the others not to start


def attempt(task: Task, stop: threading.Event) -> Outcome:
    """Run it here."""
    try:
        return Outcome(task.work(stop))
    except Error as error:
        return Outcome(failure=str(error))
    except BrokenPipeError:
        raise
    except (OSError, ValueError, MemoryError) as error:
        return Outcome(failure=f"{task.name}: {str(error) or 'out of memory'}")


@functools.cache
def _worker_log() -> queue.SimpleQueue[logging.LogRecord]:
    records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
    handler = logging.handlers.QueueHandler(records)
    handler.setLevel(logging.WARNING)
    logger.addHandler(handler)
    return records


def attempt_on_worker(task: Task, stop: threading.Event) -> Outcome:
    """Run it unless the batch has been stopped, and send back what was logged."""
    records, log = _worker_log(), []
    outcome = Outcome() if stop.is_set() else attempt(task, stop)
    with contextlib.suppress(queue.Empty):
        while record := records.get_nowait():
            log.append((record.levelno, record.getMessage()))
    return outcome._replace(log=log)
