"""`python -m bgsub` is the `bgsub` command."""

import atexit
import gc

from bgsub.cli.main import main


def command() -> None:
    """The whole life of the process."""
    atexit.register(gc.freeze)  # or Python would sweep numba's many objects before it exits
    main(prog_name="bgsub")


if __name__ == "__main__":
    command()
