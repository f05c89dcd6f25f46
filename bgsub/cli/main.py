"""The `bgsub` command: its subcommands, and how any of them fails."""

import os
from typing import Any

import click

from bgsub import __version__
from bgsub.cli.evaluate import evaluate
from bgsub.cli.live import live, ui
from bgsub.cli.run import run
from bgsub.cli.segment import segment
from bgsub.cli.signals import Interrupted, signals_interrupt
from bgsub.cli.terminal import log_shown, logger
from bgsub.errors import Error


class _Commands(click.Group):
    """Turns a failure into one line and an exit status: 1, or 128 plus the signal."""

    def invoke(self, ctx: click.Context) -> Any:
        with log_shown(), signals_interrupt():
            try:
                return super().invoke(ctx)
            except Interrupted as interruption:
                ctx.exit(interruption.status)
            except BrokenPipeError:
                raise  # click ends quietly when the reader of our output has left
            except (Error, OSError, ValueError) as error:
                logger.error("%s", error)
            except MemoryError:
                logger.error("out of memory")
            ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Take the moving foreground out of video, and segment still images by colour."""
    # Otherwise some cameras take minutes to open on Windows. It must be set before OpenCV is imported.
    os.environ.setdefault("OPENCV_VIDEOIO_MSMF_ENABLE_HW_TRANSFORMS", "0")


main.add_command(evaluate)
main.add_command(live)
main.add_command(run)
main.add_command(segment)
main.add_command(ui)
