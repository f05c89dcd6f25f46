"""`python -m bgsub` is the `bgsub` command."""

import atexit
import gc
import io
import sys

from bgsub import hooks
from bgsub.cli.first_run import share_compiling
from bgsub.cli.main import main


def command() -> None:
    """The whole life of the process."""
    atexit.register(gc.freeze)  # or Python would sweep numba's many objects before it exits
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that its encoding lacks must not end a batch
        sys.stdout.reconfigure(errors="backslashreplace")
    hooks.on_first_compile.append(share_compiling)
    main(prog_name="bgsub")


if __name__ == "__main__":
    command()
