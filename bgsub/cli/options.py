"""Turns declared settings into click options."""

import dataclasses
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import click

from bgsub.media.settings import SourceSettings, seconds
from bgsub.settings import Settings, Spec, option_name

Command = TypeVar("Command", bound=Callable[..., Any])


class _SettingType(click.ParamType):
    """Parses an option's text, and leaves the checks to the setting."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        numeric = [] if spec.choices and str not in spec.kinds else [int, float]
        words = [kind.__name__.upper() for kind in spec.kinds if kind in numeric]
        self.name = "|".join([*words, *map(str, spec.choices)]) or "TEXT"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self.spec.checked(self._parsed(value) if isinstance(value, str) else value)
        except (TypeError, ValueError) as error:
            self.fail(str(error), param, ctx)

    def _parsed(self, text: str) -> Any:
        for kind in (int, float):
            if kind in self.spec.kinds:
                try:
                    return kind(text)
                except ValueError:
                    continue
        return text


class _TimeType(_SettingType):
    """A setting in seconds that also takes HH:MM:SS."""

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "TIME"

    def _parsed(self, text: str) -> float:
        return seconds(text)


def options_of(
    settings: type[Settings], skip: Collection[str] = (), times: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Give a command one option for each setting. Those named in `times` also take HH:MM:SS."""

    def decorate(command: Command) -> Command:
        for spec in reversed(settings.specs()):
            if spec.name in skip:
                continue
            name = option_name(spec.name)
            shared: dict[str, Any] = {"default": spec.default, "help": spec.help, "show_default": True}
            if spec.kinds == (bool,):
                command = click.option(f"{name}/--no-{name[2:]}", **shared)(command)
            else:
                names = [name, f"-{name}"] if len(spec.name) == 1 else [name]
                kind = _TimeType if spec.name in times else _SettingType
                command = click.option(*names, type=kind(spec), **shared)(command)
        return command

    return decorate


def source_options(skip: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command the options of `SourceSettings`."""
    return options_of(SourceSettings, skip, times=("start", "duration"))


def given(settings: type[Settings], values: dict[str, Any]) -> dict[str, Any]:
    """The values of `settings` that the user set, so that a saved model's own can stand for the rest."""
    source = click.get_current_context().get_parameter_source
    names = [field.name for field in dataclasses.fields(settings) if field.name in values]
    return {name: values[name] for name in names if source(name) != click.core.ParameterSource.DEFAULT}
