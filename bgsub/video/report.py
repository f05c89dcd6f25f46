"""Gathers what the report shows: the motion over time and place, and the events."""

import os
from pathlib import Path

import cv2
import numpy as np

from bgsub.media.files import names_folder, naming_errors
from bgsub.video import annotate, report_page
from bgsub.video.clips import ClipsOutput
from bgsub.video.events import Finding, Motion
from bgsub.video.outputs import AtTheEnd, Opening
from bgsub.video.render import Viewable
from bgsub.video.result import Result
from bgsub.video.zones import ZonedDetection

_SCENE_WIDTH, _THUMBNAIL_WIDTH = 960, 400
_MAX_BARS = 1024
_FIRST_BAR_SECONDS = 1 / 32
_SETTLING_SECONDS = 1.0  # a younger model may hold objects, and so cannot tell that a frame is empty


class Levels:
    """The most motion in each of at most `_MAX_BARS` even stretches of time, however long it runs."""

    def __init__(self, start: float) -> None:
        self.start = self.end = start
        self.seconds, self.bars = _FIRST_BAR_SECONDS, np.zeros(_MAX_BARS)

    def add(self, time: float, duration: float, level: float) -> None:
        self.end = time + duration
        while self.end - self.start >= _MAX_BARS * self.seconds:
            self.seconds *= 2
            self.bars = np.pad(self.bars.reshape(-1, 2).max(axis=1), (0, _MAX_BARS // 2))
        if level:
            first, last = (int((at - self.start) / self.seconds) for at in (time, self.end))
            self.bars[first : last + 1] = np.maximum(self.bars[first : last + 1], level)


class ReportOutput(AtTheEnd):
    """One page that needs no other file. With `clips`, it links to them."""

    wants_motion = True
    wants_mask = wants_detail = False

    def __init__(self, path: str) -> None:
        if names_folder(path) or Path(path).suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"{path}: cannot hold a report; use .html")
        super().__init__(path)
        self.clips: ClipsOutput | None = None

    def open(self, opening: Opening) -> None:
        super().open(opening)
        self._cards: list[report_page.Card] = []
        self._emptiest: tuple[float, Result] | None = None

    def write(self, result: Result, motion: Motion | None) -> None:
        assert motion is not None
        coarse, scale = result.detection.coarse, result.scale
        if self._emptiest is None:
            self._levels, self._heat = Levels(result.time), np.zeros(coarse.shape, np.float32)
        self._levels.add(result.time, result.decoded.duration, motion.level)
        for x, y, width, height in motion.boxes:
            inside = np.s_[y // scale : -(-(y + height) // scale), x // scale : -(-(x + width) // scale)]
            self._heat[inside] += (coarse[inside] > 0) * np.float32(result.decoded.duration)
        young = result.time - self._levels.start < _SETTLING_SECONDS
        covered = np.inf if young or result.detection.disturbed else cv2.countNonZero(coarse)
        if self._emptiest is None or covered < self._emptiest[0]:
            self._emptiest = covered, result

    def ended(self, finding: Finding) -> None:
        picture = annotate.thumbnail(finding.frame, finding.boxes, _THUMBNAIL_WIDTH)
        self._cards.append(report_page.Card(finding.event, picture))

    def save(self, path: Path) -> None:
        assert self._emptiest is not None
        result, levels = self._emptiest[1], self._levels
        clips = [os.path.relpath(clip, path.parent) for clip in self.clips.paths] if self.clips else []
        scene = self._empty_scene(result)
        page = report_page.page(
            report_page.Facts(self._opening.name, self._opening.info, levels.start, levels.end),
            levels.bars[: int((levels.end - levels.start) / levels.seconds) + 1],
            _heat_map(scene, self._heat, result),
            float(self._heat.max()),
            self._cards,
            clips,
        )
        with naming_errors(self.path):
            path.write_text(page, encoding="utf-8", errors="replace")

    def _empty_scene(self, result: Result) -> np.ndarray:
        """The model's background is small, so it only fills in where the emptiest frame has an object."""
        scene = annotate.resized(result.decoded, _SCENE_WIDTH)
        size = scene.shape[1], scene.shape[0]
        hidden = cv2.resize(cv2.dilate(result.detection.coarse, np.ones((7, 7), np.uint8)), size)
        return cv2.copyTo(cv2.resize(Viewable()(self._opening.subtractor.background()), size), hidden, scene)


def _heat_map(scene: np.ndarray, heat: np.ndarray, result: Result) -> np.ndarray:
    """The heat over a paler scene. What zones leave out is dimmed, and the watched ones are outlined."""
    size = scene.shape[1], scene.shape[0]
    share = cv2.resize(np.sqrt(cv2.GaussianBlur(heat, (0, 0), 1.2) / max(heat.max(), 1e-9)), size)
    colours = report_page.heat_colours(share)
    grey = cv2.cvtColor(cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    opacity = np.minimum(3.5 * share, 0.62 + 0.15 * share)[..., None]
    picture = (cv2.addWeighted(scene, 0.4, grey, 0.6, 0) * (1 - opacity) + colours * opacity).astype(np.uint8)
    if isinstance(result.detection, ZonedDetection):
        layout = result.detection.layout
        picture[cv2.resize(layout.kept, size) < 128] //= 2
        for zone in layout.watched.values():
            outlines = cv2.findContours(
                (cv2.resize(zone, size) > 127).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
            )[0]
            cv2.polylines(
                picture,
                [cv2.approxPolyDP(each, 2, True) for each in outlines],
                True,
                (255, 255, 255),
                1,
                cv2.LINE_AA,
            )
    return picture
