"""Shortens the first run: numba compiles on one core, so a second process takes half of the model."""

import atexit
import sys

from bgsub.threads import usable_cores


def share_compiling(module: str) -> None:
    """Start that process, if it is the video model that is about to be compiled."""
    if module.startswith("bgsub.video.") and usable_cores() > 1:
        from subprocess import DEVNULL, Popen

        # If it fails, this process compiles everything itself. -P keeps the current folder off its path.
        command = [sys.executable, "-P", "-m", "bgsub.video.model.rehearsal"]
        atexit.register(Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL).kill)
