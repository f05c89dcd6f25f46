"""`--config FILE.toml`: a file of option values, which the command line overrides."""

import datetime
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from bgsub.cli.options import Command
from bgsub.cli.zone_options import ZoneType
from bgsub.settings import unknown_name

_MAX_BYTES = 2**20
_TOML_HINT = "write name = value, with text, and names that have spaces or accents, in 'single quotes'"


def config_option() -> Callable[[Command], Command]:
    """Give a command `--config`."""
    return click.option(
        "--config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        metavar="FILE.toml",
        is_eager=True,
        expose_value=False,
        callback=_load,
        help="Take options from a file, as name = value. The command line overrides it.",
    )


def _load(ctx: click.Context, param: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    options = {
        name.lstrip("-"): option
        for option in ctx.command.params
        if isinstance(option, click.Option) and option.expose_value
        for name in option.opts
    }
    ctx.default_map = {}
    try:
        for key, value in _table(path).items():
            if (option := options.get(key.replace("_", "-"))) is None:
                raise ValueError(unknown_name(key, options))
            if option.name in ctx.default_map:
                raise ValueError(f"{key} is set twice")
            ctx.default_map[str(option.name)] = _checked(ctx, option, key, value)
    except ValueError as error:
        raise click.UsageError(f"{path}: {error}", ctx) from None


def _table(path: Path) -> dict[str, Any]:
    import tomllib

    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"is over the limit of {_MAX_BYTES // 2**20} MB for a settings file")
    try:
        return tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError("is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        message = f"is not valid TOML: {error}"
        if place := re.search(r"at line (\d+)", message):
            # As a literal, the line shows what the eye misses, such as a no-break space.
            message += f": {text.split(chr(10))[int(place[1]) - 1]!r:.80}; {_TOML_HINT}"
        raise ValueError(message) from None


def _checked(ctx: click.Context, option: click.Option, key: str, value: Any) -> Any:
    if isinstance(value, datetime.time):  # TOML reads a bare 00:01:30 as a time of day
        value = value.isoformat()
    texts = value.values() if isinstance(value, dict) else [value]
    if any(isinstance(text, str) and min(text, default=" ") < " " for text in texts):
        raise ValueError(f"{key} holds a control character; write a path with backslashes in 'single quotes'")
    if isinstance(option.type, ZoneType):
        value = _zones(ctx, key, value)
    if option.is_flag and not isinstance(value, bool):
        raise ValueError(f"{key} must be true or false, not {value!r}")
    if isinstance(option.type, (click.Path, click.types.StringParamType)) and not isinstance(value, str):
        raise ValueError(f"{key} must be text in quotes, not {value!r}")
    try:
        option.type_cast_value(ctx, value)
    except click.BadParameter as error:
        raise ValueError(error.message) from None
    return value


def _zones(ctx: click.Context, key: str, value: Any) -> list[Any]:
    """A table of names and shapes, or what the option takes."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    for option in ctx.command.params:
        for name, shape in value.items():
            if name.replace("-", "_") == option.name and not isinstance(shape, list):
                raise ValueError(f"{name} is read as a zone; put settings above the line [{key}]")
    return list(value.items())
