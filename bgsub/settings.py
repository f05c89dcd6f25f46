"""Settings that are declared once. Checks, command options and page controls derive from the declaration."""

import dataclasses
import difflib
import math
import numbers
import typing
from collections.abc import Iterable
from typing import Any, Self


@dataclasses.dataclass(frozen=True)
class Spec:
    """What one setting means and which values it takes."""

    name: str
    kinds: tuple[type, ...]
    default: Any
    help: str
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[Any, ...] = ()

    def checked(self, value: Any) -> Any:
        """Return `value` as a plain Python value, or raise TypeError or ValueError."""
        if isinstance(value, bool) or value is None:
            if type(value) in self.kinds:
                return value
        elif isinstance(value, str):
            if str in self.kinds:
                return self._chosen(value)
        elif isinstance(value, numbers.Integral) and int in self.kinds:
            return self._in_range(int(value) if str in self.kinds else self._chosen(int(value)))
        elif isinstance(value, numbers.Real) and float in self.kinds:
            return self._in_range(float(value))
        wanted = " or ".join("None" if kind is type(None) else kind.__name__ for kind in self.kinds)
        raise TypeError(f"{self.name} must be {wanted}, not {value!r}")

    def _chosen(self, value: Any) -> Any:
        if self.choices and value not in self.choices:
            raise ValueError(f"{self.name} must be {' or '.join(map(repr, self.choices))}, not {value!r}")
        return value

    def _in_range(self, value: float) -> float:
        if not self.low <= value <= self.high:
            limit = f"at least {self.low:g}" if self.high == math.inf else f"{self.low:g} to {self.high:g}"
            raise ValueError(f"{self.name} must be {limit}, not {value!r}")
        return value


def setting(default: Any, help: str, **limits: Any) -> Any:
    """Declare a field of a `Settings` dataclass. `limits` are `low`, `high` and `choices`."""
    return dataclasses.field(default=default, metadata={"help": help, **limits})


def option_name(name: str) -> str:
    """The option of a setting: `min_area` is `--min-area`, and `k` is `-k`."""
    return f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"


def unknown_name(name: str, known: Iterable[str]) -> str:
    """The message for a setting that does not exist, with the nearest one that does."""
    nearest = difflib.get_close_matches(name, list(known), n=1, cutoff=0.5)
    return f"unknown setting {name!r}" + (f"; did you mean {nearest[0]!r}?" if nearest else "")


@dataclasses.dataclass(frozen=True)
class Settings:
    """Base of the frozen dataclasses whose fields are made by `setting`."""

    def __post_init__(self) -> None:
        for spec in self.specs():
            object.__setattr__(self, spec.name, spec.checked(getattr(self, spec.name)))

    @classmethod
    def specs(cls) -> list[Spec]:
        """The declaration of each setting, in order."""
        return [
            Spec(field.name, typing.get_args(kind) or (kind,), field.default, **field.metadata)
            for field in dataclasses.fields(cls)
            for kind in [typing.cast(type, field.type)]
        ]

    def changed(self, **values: Any) -> Self:
        """A copy with other values. An unknown name raises a TypeError that suggests the nearest."""
        known = [field.name for field in dataclasses.fields(self)]
        for name in values:
            if name not in known:
                raise TypeError(unknown_name(name, known))
        return dataclasses.replace(self, **values)
