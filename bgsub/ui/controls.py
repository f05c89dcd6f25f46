"""The page's controls. Defaults, limits and help come from the settings; only the looks are stated here."""

import dataclasses
import math
from collections.abc import Collection, Mapping
from typing import Any

from bgsub.settings import Settings, Spec, unknown_name
from bgsub.still.settings import SegmentSettings
from bgsub.video.settings import ModelSettings


@dataclasses.dataclass(frozen=True)
class Look:
    """A slider spans the useful values, as (low, high, step) or as `stops`. Its box takes any value."""

    label: str
    span: tuple[float, float, float] | None = None
    stops: tuple[float, ...] = ()
    names: Mapping[str, str] = dataclasses.field(default_factory=dict)
    needs: tuple[str, Any] | None = None  # greyed out unless that setting has that value
    main: bool = True


@dataclasses.dataclass(frozen=True)
class Panel:
    """One control for each setting that is not `left_out`. Those without a look go under "More settings"."""

    settings: type[Settings]
    looks: Mapping[str, Look]
    left_out: Collection[str]

    def controls(self) -> list[dict[str, Any]]:
        """What controls.js builds from."""
        specs = self._specs()
        return [self._control(specs[name]) for name in {**self.looks, **specs}]

    def values(self, settings: Settings) -> dict[str, Any]:
        """The settings as the page takes them."""
        return {name: _for_json(getattr(settings, name)) for name in self._specs()}

    def parsed(self, values: Any) -> dict[str, Any]:
        """The page's values as keywords. Raises TypeError or ValueError."""
        if not isinstance(values, dict):
            raise TypeError("the settings must be a JSON object")
        specs = self._specs()
        for name in values.keys() - specs.keys():
            raise TypeError(unknown_name(name, specs))
        return {name: math.inf if value == "inf" else value for name, value in values.items()}

    def _specs(self) -> dict[str, Spec]:
        return {spec.name: spec for spec in self.settings.specs() if spec.name not in self.left_out}

    def _control(self, spec: Spec) -> dict[str, Any]:
        look = self.looks.get(spec.name) or Look(spec.name.replace("_", " ").capitalize(), main=False)
        return {
            **dataclasses.asdict(look),
            "stops": [*map(_for_json, look.stops)],
            "name": spec.name,
            "kinds": [kind.__name__ for kind in spec.kinds],
            "default": _for_json(spec.default),
            "help": spec.help,
            "choices": spec.choices,
        }


def _for_json(value: Any) -> Any:
    return "inf" if value == math.inf else value


_CLEANING = ("cleanup", True)

LIVE = Panel(
    ModelSettings,
    {
        "sensitivity": Look(
            "Sensitivity", stops=(0.25, 0.35, 0.5, 0.6, 0.7, 0.85, 1, 1.2, 1.4, 1.7, 2, 3, 4)
        ),
        "hold": Look("Hold time (s)", stops=(0, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 3600, math.inf)),
        "cleanup": Look("Clean up the mask"),
        "opening": Look("Remove thin parts", (0, 15, 1), needs=_CLEANING),
        "closing": Look("Close gaps", (0, 15, 1), needs=_CLEANING),
        "learning_time": Look("Learning time (s)", main=False),
        "beta": Look("Smooth the outline", needs=_CLEANING, main=False),
        "neighbours": Look("Neighbours", needs=_CLEANING, main=False),
        "fill_holes": Look("Fill holes", needs=_CLEANING, main=False),
        "min_area": Look("Smallest object (px)", needs=_CLEANING, main=False),
    },
    left_out=("fps", "modes", "resolution", "threads"),  # fixed once the model has started
)

WORKBENCH = Panel(
    SegmentSettings,
    {
        "method": Look("Method", names={"gmm": "GMM", "kmeans": "k-means", "fcm": "Fuzzy c-means"}),
        "k": Look("Classes, K", (1, 16, 1), names={"auto": "Suggest"}),
        "fuzziness": Look("Fuzziness, m", (1.2, 3.5, 0.1), needs=("method", "fcm")),
        "space": Look("Colour space", names={"lab": "Lab", "rgb": "RGB", "hsv": "HSV", "hue": "Hue"}),
        "beta": Look("Smoothing", (0, 5, 0.1)),
        "position": Look("Position weight", (0, 3, 0.05)),
        "random_state": Look("Random seed"),
        "covariance": Look("Covariance", needs=("method", "gmm"), main=False),
    },
    left_out=("threads",),
)
