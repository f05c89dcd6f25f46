"""`--watch` and `--ignore`, which a settings file gives as tables."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bgsub.cli.options import Command

if TYPE_CHECKING:
    from bgsub.video.zones import Zones

_NUMBERS = re.compile(r"[-+\d.,;\s()\[\]]+")


class ZoneType(click.ParamType):
    """`NAME=X,Y X,Y X,Y` or `NAME=IMAGE`, as a name and a shape. The name may be left out."""

    name = "[NAME=]CORNERS|IMAGE"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, tuple):
            return value
        if not isinstance(value, str):
            self.fail("give each zone a name, as in door = [[10, 20], [90, 20], [90, 80]]", param, ctx)
        name, shape = value.split("=", 1) if "=" in value and not Path(value).exists() else (None, value)
        if not _NUMBERS.fullmatch(shape):
            return name or Path(shape).stem, shape
        try:
            numbers = [float(word) for word in re.findall(r"[-+\d.]+", shape)]
            return name, list(zip(numbers[::2], numbers[1::2], strict=True))
        except ValueError:
            self.fail(f"{shape!r} is not a list of corners; write it like '10,20 90,20 90,80'", param, ctx)


def zone_options(command: Command) -> Command:
    """Give a command `--watch` and `--ignore`. Each may be repeated."""
    for name, text in [
        ("--ignore", "A zone to leave out, written like one to watch."),
        ("--watch", "Watch only this: a polygon, such as 'door=0,0 90,0 90,80', or an image's white."),
    ]:
        command = click.option(name, type=ZoneType(), multiple=True, help=text)(command)
    return command


def zones_of(options: dict[str, Any]) -> "Zones":
    """The zones that the options name. A wrong one is a usage error."""
    from bgsub.video.zones import Zone, Zones

    try:
        return Zones(
            Zone(f"{kind} {number}" if name is None else name, shape, kind == "ignore")
            for kind in ("watch", "ignore")
            for number, (name, shape) in enumerate(options[kind], 1)
        )
    except ValueError as error:
        raise click.UsageError(str(error)) from None
