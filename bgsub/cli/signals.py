"""Ctrl-C and SIGTERM: either ends a command at once, or asks it to stop in good order."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
# Wrappers such as `timeout` pass a signal on, so that it arrives twice.
_ECHO_SECONDS = 1.0


class Interrupted(KeyboardInterrupt):
    """A signal ended the command."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.status = 128 + number


class StopRequest(threading.Event):
    """Set by the first signal, whose number it keeps."""

    number = 0
    time = 0.0


@contextlib.contextmanager
def _handled_by(handler: Callable[[int], None]) -> Iterator[None]:
    on_main_thread = threading.current_thread() is threading.main_thread()
    # `nohup` has us ignore a closed terminal, and that must hold.
    numbers = [n for n in _SIGNALS if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    earlier = {n: signal.signal(n, lambda number, _: handler(number)) for n in numbers if on_main_thread}
    try:
        yield
    finally:
        for number, previous in earlier.items():
            signal.signal(number, previous)


def _interrupt(number: int) -> None:
    raise Interrupted(number)


def signals_interrupt() -> contextlib.AbstractContextManager[None]:
    """Within the block, a signal raises Interrupted."""
    return _handled_by(_interrupt)


@contextlib.contextmanager
def signals_request_stop() -> Iterator[StopRequest]:
    """Within the block, a signal only sets the event, so that outputs can be closed. A later one kills."""
    request = StopRequest()

    def handle(number: int) -> None:
        if not request.number:
            request.number, request.time = number, time.monotonic()
            request.set()
        elif time.monotonic() - request.time > _ECHO_SECONDS:
            os._exit(128 + number)  # unwinding would close files under threads that still write to them

    with _handled_by(handle):
        yield request
