"""What commands show on standard error: the library's log, and progress."""

import contextlib
import logging
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from tqdm import tqdm

logger = logging.getLogger("bgsub")


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        with contextlib.suppress(OSError):  # the terminal has gone, but the outputs must still be closed
            tqdm.write(f"bgsub: {level}{record.getMessage()}", file=sys.stderr)


@contextlib.contextmanager
def log_shown() -> Iterator[None]:
    """Show the `bgsub` logger's info, warnings and errors, above any progress bar."""
    handler, level = _Handler(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def be_quiet() -> None:
    """Show only warnings and errors, and no progress, for the rest of the command."""
    logger.setLevel(logging.WARNING)


def show(text: str, to_stderr: bool = False) -> None:
    """Print a result, above any progress bar."""
    from tqdm import tqdm

    with tqdm.external_write_mode():
        click.echo(text, err=to_stderr)


def progress(total: int | None, unit: str, label: str | None = None) -> "tqdm[Any]":
    """A bar with the rate and the time left, shown only on a terminal. Use it in `with`; call `update()`."""
    from tqdm import tqdm

    hidden = None if logger.isEnabledFor(logging.INFO) else True
    return tqdm(total=total, unit=f" {unit}", desc=label, disable=hidden, leave=False, dynamic_ncols=True)
