"""`--load-model`, `--plate` and `--frozen`: what the model starts from."""

from typing import Any

import click

from bgsub.cli.options import Command


def start_options(command: Command) -> Command:
    """Give a command the three options."""
    for option in (
        click.option("--frozen/--no-frozen", default=None, help="Keep the loaded model or plate as it is."),
        click.option("--plate", metavar="IMAGE", help="Start from a picture of the empty scene."),
        click.option("--load-model", metavar="PATH", help="Go on from a saved model, and with its settings."),
    ):
        command = option(command)
    return command


def start_of(options: dict[str, Any]) -> dict[str, Any]:
    """Their values, as keywords of `Job`. A combination that makes no sense is a usage error."""
    start = {name: options.get(name) for name in ("load_model", "plate", "frozen")}
    if start["load_model"] and start["plate"]:
        raise click.UsageError("--plate and --load-model exclude each other")
    if start["frozen"] and not (start["load_model"] or start["plate"]):
        raise click.UsageError("--frozen needs --load-model or --plate")
    return start
