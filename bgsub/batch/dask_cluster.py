"""Workers of a Dask cluster that exists."""

import contextlib
import logging
import pickle
import pkgutil
import secrets
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any

from bgsub import __version__
from bgsub.batch.tasks import Outcome, Task, Workers, attempt_on_worker
from bgsub.errors import Error
from bgsub.media.names import shown_name

logger = logging.getLogger("bgsub")

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.5


@contextlib.contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    """Dask gives the task of a worker that dies to another one."""
    with _connected(address) as client:
        import distributed

        _check_workers(client)
        stopped = distributed.Event(f"bgsub-{secrets.token_hex(8)}", client)
        executor, futures = client.get_executor(pure=False), []

        def submit(task: Task) -> Future[Outcome]:
            # As bytes, so that the scheduler does not have to load the video libraries to pass them on.
            futures.append(executor.submit(_work, pickle.dumps(task), stopped.name))
            return futures[-1]

        def stop() -> None:
            stopped.set()
            if not client.nthreads():  # nobody is there to end the tasks
                for future in futures:
                    future.cancel()

        yield Workers(submit, stop)


def _connected(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise Error("--scheduler needs Dask: pip install 'bgsub[dask]'") from None
    # It prints tracebacks when it loses its scheduler, where each task's failure says enough.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"{shown_name(address)}: no Dask scheduler answers there") from error


def _check_workers(client: Any) -> None:
    # The function is the standard library's, so that a worker without bgsub can answer too.
    versions = client.run(pkgutil.resolve_name, "bgsub:__version__", on_error="return")
    if not versions:
        logger.info("the cluster has no workers yet; waiting for them")
    for worker, version in versions.items():
        if version != __version__:
            theirs = f"bgsub {version}" if isinstance(version, str) else "no bgsub"
            raise Error(f"the worker {worker} has {theirs}, but needs {__version__}")


def _work(task: bytes, stop_name: str) -> Outcome:
    import distributed

    stopped = distributed.Event(stop_name, distributed.get_client())
    stop, done = threading.Event(), threading.Event()

    def relay() -> None:
        while not done.wait(_POLL_SECONDS):
            if stopped.is_set():
                stop.set()

    if stopped.is_set():
        stop.set()
    threading.Thread(target=relay, daemon=True).start()
    try:
        return attempt_on_worker(pickle.loads(task), stop)
    finally:
        done.set()
