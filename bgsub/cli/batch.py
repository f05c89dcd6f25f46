"""The options, progress and last word of a command that takes many inputs."""

import contextlib
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from bgsub.cli.options import Command
from bgsub.cli.signals import Interrupted, signals_request_stop
from bgsub.cli.terminal import logger, progress, show

if TYPE_CHECKING:
    from bgsub.batch.tasks import Task

_MAX_JOBS = 256


def batch_options(command: Command) -> Command:
    """Give a command `--jobs` and `--scheduler`."""
    for option in (
        click.option(
            "--scheduler", metavar="ADDRESS", help="Use this Dask cluster, such as tcp://host:8786."
        ),
        click.option(
            "-j",
            "--jobs",
            type=click.IntRange(1, _MAX_JOBS),
            default=1,
            metavar="N",
            help="Work on N inputs at a time, each in a process of its own.",
        ),
    ):
        command = option(command)
    return command


def is_spread(count: int, options: dict[str, Any]) -> bool:
    """Whether so many tasks will run in other processes."""
    if options["scheduler"] and options["jobs"] > 1:
        raise click.UsageError("--jobs and --scheduler exclude each other")
    return bool(options["scheduler"]) or min(options["jobs"], count) > 1


def run_tasks(
    tasks: Sequence["Task"],
    options: dict[str, Any],
    noun: str,
    describe: Callable[[Any], str],
    to_stderr: bool = False,
) -> None:
    """Show each task's summary, and end the command with its status.

    A summary may say that it is not `complete`, and count `failed_parts` and `events`.
    """
    from bgsub.batch.executor import outcomes

    began, done, failed, events = time.perf_counter(), 0, 0, []
    with (
        signals_request_stop() as stop,
        progress(len(tasks), noun) if len(tasks) > 1 else contextlib.nullcontext() as bar,
        contextlib.closing(outcomes(tasks, stop, options["jobs"], options["scheduler"] or None)) as ended,
    ):
        for summary, failure, _ in ended:
            if failure:
                logger.error("%s", failure)
            elif not options["quiet"]:
                show(describe(summary), to_stderr)
            failed_parts = getattr(summary, "failed_parts", 0)
            if failure or failed_parts:
                failed += 1
            elif getattr(summary, "complete", True):
                done += 1
            events += [summary.events] if getattr(summary, "events", None) is not None else []
            if bar:
                bar.update()
    if len(tasks) > 1 and not options["quiet"]:
        found = f", with {counted(sum(events), 'event')}" if events else ""
        show(
            f"{done:,} of {len(tasks):,} {noun} done in {time.perf_counter() - began:.1f} s{found}", to_stderr
        )
    if failed and len(tasks) > 1:
        logger.error("%d of %d %s failed", failed, len(tasks), noun)
    if stop.is_set() and done < len(tasks):
        raise Interrupted(stop.number)
    if failed:
        raise click.exceptions.Exit(1)


def counted(count: int, noun: str) -> str:
    """`1 event`, or `1,200 events`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
