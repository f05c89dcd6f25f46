"""The report's HTML. It has no script, and every name in it is escaped."""

import base64
import html
import itertools
import math
import string
import urllib.parse
from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from bgsub.media.frames import StreamInfo
from bgsub.video.annotate import as_jpeg, clock
from bgsub.video.events import Event

_TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 43_200)
_MAX_TICKS = 9
_PALEST = 0.2  # the darkest colours of the map would pass for shadow


class Facts(NamedTuple):
    """What was scanned."""

    name: str
    info: StreamInfo
    start: float
    end: float

    def percent(self, time: float) -> float:
        return 100 * (time - self.start) / (self.end - self.start)


class Card(NamedTuple):
    """An event with its thumbnail, a JPEG."""

    event: Event
    picture: bytes


def heat_colours(share: np.ndarray) -> np.ndarray:
    """BGR for values of 0 to 1."""
    return cv2.applyColorMap(
        cv2.convertScaleAbs(share, None, 255 * (1 - _PALEST), 255 * _PALEST), cv2.COLORMAP_INFERNO
    )


def page(
    facts: Facts,
    bars: np.ndarray,
    heat_map: np.ndarray,
    hottest: float,
    cards: Sequence[Card],
    clips: Sequence[str],
) -> str:
    """`bars` are the levels of motion, and `hottest` the seconds of it at the busiest place."""
    template = string.Template(resources.files(__package__).joinpath("report.html").read_text("utf-8"))
    moving, length = sum(card.event.duration for card in cards), facts.end - facts.start
    stops = heat_colours(np.linspace(0, 1, 8)[None])[0]
    return template.substitute(
        name=html.escape(_short(facts.name)),
        size=f"{facts.info.width}&times;{facts.info.height}",
        shape=f"{float(facts.info.width * facts.info.pixel_shape / facts.info.height):.4f}",
        count=f"{len(cards):,}",
        noun="event" if len(cards) == 1 else "events",
        length=_spoken(length),
        moving=_spoken(moving),
        share=f"{min(moving / length, 1):.0%}",
        bars=len(bars),
        curve=_curve(bars),
        highest=f"{bars.max():.1%}",
        bands="".join(_band(number, card.event, facts) for number, card in enumerate(cards, 1)),
        ticks="".join(_ticks(facts)),
        heat_map=_embedded(as_jpeg(heat_map)),
        ramp=",".join(f"rgb({red} {green} {blue})" for blue, green, red in stops),
        hottest=_spoken(hottest),
        cards="".join(
            _card(number, card, clip)
            for number, (card, clip) in enumerate(itertools.zip_longest(cards, clips), 1)
        )
        or '<p class="none">Nothing moved.</p>',
    )


def _short(name: str) -> str:
    """A page is passed around, and so does not show where its source is kept."""
    return name if "://" in name else Path(name).name or name


def _spoken(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def _embedded(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _curve(bars: np.ndarray) -> str:
    """By the square root, so that a walker still shows beside a lorry."""
    heights = 100 - 96 * np.sqrt(bars / max(bars.max(), 1e-9))
    return "M0 100" + "".join(f"V{height:.0f}h1" for height in heights) + "V100z"


def _band(number: int, event: Event, facts: Facts) -> str:
    left, right = facts.percent(event.start), facts.percent(event.end)
    label = f"Event {number}: {clock(event.start)} to {clock(event.end)}"
    place = f"left:{left:.3f}%;width:{right - left:.3f}%"
    return (
        f'<a href="#event-{number}" style="{place}" title="{label}" aria-label="{label}"><b>{number}</b></a>'
    )


def _ticks(facts: Facts) -> Iterator[str]:
    least = (facts.end - facts.start) / _MAX_TICKS
    step = next((step for step in _TICK_SECONDS if step >= least), 86_400 * math.ceil(least / 86_400))
    for time in range(math.ceil(facts.start / step) * step, math.ceil(facts.end), step):
        if facts.percent(time) < 96:
            yield f'<span style="left:{facts.percent(time):.3f}%">{clock(time)[:-2]}</span>'


def _card(number: int, card: Card, clip: str | None) -> str:
    event = card.event
    picture = f'<img src="{_embedded(card.picture)}" alt="The peak of event {number}" loading="lazy">'
    if clip:
        address = urllib.parse.quote(Path(clip).as_posix(), errors="surrogateescape")
        picture = f'<a class="play" href="{address}" title="Play the clip">{picture}</a>'
    notes = "".join(f"<i>{html.escape(zone)}</i>" for zone in event.zones)
    if event.offset != event.start:
        notes += f"<small>{html.escape(_short(event.source))} at {clock(event.offset)}</small>"
    return (
        f'<figure id="event-{number}">{picture}<figcaption><p><b>{number}</b>'
        f"<time>{clock(event.start)} &ndash; {clock(event.end)}</time>"
        f"<span>{_spoken(event.duration)}</span></p>{notes}</figcaption></figure>\n"
    )
