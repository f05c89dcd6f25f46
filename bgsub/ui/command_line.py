"""The page's settings as a command or a settings file that gives the same result."""

import json
import math
import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from typing import Any

from bgsub.settings import Settings, option_name


def changes(settings: Settings, usual: Settings) -> dict[str, Any]:
    """The settings whose values are not the usual ones."""
    values = {spec.name: getattr(settings, spec.name) for spec in settings.specs()}
    return {name: value for name, value in values.items() if value != getattr(usual, name)}


def command_line(command: str, source: str, options: Mapping[str, Any]) -> str:
    """Quoted for this system's shell. An option whose value is None is left out."""
    words = ["bgsub", command, f"./{source}" if source.startswith("-") and source != "-" else source]
    words += [word for name, value in options.items() for word in _words(name, value)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def settings_file(values: Mapping[str, Any]) -> str:
    """Lines of TOML, for `--config`."""
    words = {name: "inf" if value == math.inf else json.dumps(value) for name, value in values.items()}
    return "".join(f"{name} = {word}\n" for name, word in words.items())


def _words(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, bool):
        yield option_name(name if value else f"no_{name}")
    elif isinstance(value, list):
        yield from (word for each in value for word in _words(name, each))
    elif value is not None:
        yield option_name(name)
        yield str(value).removesuffix(".0") if isinstance(value, float) else str(value)
