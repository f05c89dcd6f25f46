"""Zones as the page holds them: corners are shares of the picture, and a mask image is only a name."""

from typing import Any

import numpy as np

from bgsub.video.zones import MAX_ZONES, Layout, Zone, Zones

Size = tuple[int, int]


def described(zones: Zones, size: Size) -> list[dict[str, Any]]:
    """For zones.js. A mask image has no points."""
    return [{"name": zone.name, "ignore": zone.ignore, "points": _shares(zone, size)} for zone in zones]


def redraw(zones: Zones, drawn: Any, size: Size) -> None:
    """Replace `zones` with the page's, or raise TypeError or ValueError and leave them as they are."""
    if not isinstance(drawn, list) or not all(isinstance(each, dict) for each in drawn):
        raise TypeError("the zones must be a list of objects")
    if len(drawn) > MAX_ZONES:
        raise ValueError(f"there can be at most {MAX_ZONES} zones")
    masks = {zone.name: zone for zone in zones if not zone.points}
    new = tuple(_zone(each, size, masks) for each in drawn)
    Layout.of(new, size[1], size[0], scale=1)  # here a zone outside the frame cannot end the stream
    zones.replace(new)


def as_options(zones: Zones) -> dict[str, list[str]]:
    """The values of `--watch` and `--ignore`."""
    return {
        option: [_option(zone) for zone in zones if zone.ignore == (option == "ignore")]
        for option in ("watch", "ignore")
    }


def _are_shares(points: np.ndarray) -> bool:
    return points.min() >= 0 and points.max() <= 1


def _shares(zone: Zone, size: Size) -> list[list[float]]:
    points = np.array(zone.points)
    return (points if not zone.points or _are_shares(points) else points / size).tolist()


def _zone(drawn: dict[str, Any], size: Size, masks: dict[str, Zone]) -> Zone:
    name = drawn.get("name", "")
    if name in masks and not drawn.get("points"):
        return masks[name]
    # Made an array first, since Zone would take text for the path of an image.
    points = np.array(drawn.get("points"), float).reshape(-1, 2)
    if len(points) and not _are_shares(points):  # it reaches past the frame, which only pixels can say
        points *= size
    return Zone(name, points.tolist(), bool(drawn.get("ignore")))


def _option(zone: Zone) -> str:
    corners = (",".join(np.format_float_positional(v, 5, trim="-") for v in point) for point in zone.points)
    return f"{zone.name.replace('=', '-')}={zone.path or ' '.join(corners)}"
