"""Shortens the first run: numba compiles on one core, so a second process takes half of the model."""

import atexit
import logging
import sys

from bgsub.threads import usable_cores


def share_compiling(record: logging.LogRecord) -> bool:
    """A log filter that passes all, and starts that process at the notice that the model is compiling."""
    if getattr(record, "compiling", "").startswith("bgsub.video.") and usable_cores() > 1:
        from subprocess import DEVNULL, Popen

        # If it fails, this process compiles everything itself. -P keeps the current folder off its path.
        command = [sys.executable, "-P", "-m", "bgsub.video.model.rehearsal"]
        atexit.register(Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL).kill)
    return True
