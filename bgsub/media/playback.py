"""Steps between a reader and whoever takes its frames: the wanted stretch, one size, and a clock's pace."""

import dataclasses
import functools
import logging
import threading
import time
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from bgsub.media.frames import Frame, Sound, StreamInfo
from bgsub.media.images import as_bgr

logger = logging.getLogger("bgsub")

# Times are rounded in files, and in the arithmetic on them.
TIME_SLACK = 1e-4

# How far behind its frames a file may store their sound.
_SOUND_LAG_SECONDS = 3.0


def stretch(items: Iterable[Frame | Sound], start: float, end: float, has_sound: bool) -> Iterator[Frame]:
    """The frames from `start` up to `end`, which carry all the sound between those times."""
    held: Frame | None = None  # the last frame must also carry the sound that comes after it
    sounds: list[Sound] = []
    heard = 0.0 if has_sound else end
    for item in items:
        if isinstance(item, Sound):
            heard = item.end
            if item.end > start and item.time < end:
                sounds.append(item.between(start, end))
        elif item.time >= end - TIME_SLACK:
            if heard >= end or item.time > end + _SOUND_LAG_SECONDS:
                break
        elif item.time >= start - TIME_SLACK:
            if held:
                yield held
            held, item.sounds, sounds = item, sounds, []
    if held:
        held.sounds += sounds
        yield held


def with_sound(items: Iterable[Frame | Sound]) -> Iterator[Frame]:
    """Each frame at once, carrying the sound that came before it."""
    sounds: list[Sound] = []
    for item in items:
        if isinstance(item, Sound):
            sounds.append(item)
        else:
            item.sounds, sounds = sounds, []
            yield item


def thinned(frames: Iterable[Frame], step: int, spacing: float, keep: bool) -> Iterator[Frame]:
    """Frames at least `step` frames and `spacing` seconds apart, with the time and sound of those between.

    `keep` makes those its members.
    """
    taken: Frame | None = None
    for frame in frames:
        if taken and taken.count >= step and frame.time - taken.time >= spacing:
            yield taken
            taken = None
        taken = taken or dataclasses.replace(frame, sounds=[], count=0, members=[])
        taken.count += 1
        taken.sounds += frame.sounds
        taken.duration = frame.time - taken.time + frame.duration
        taken.members += [frame] * keep
    if taken:
        yield taken


def shift(frame: Frame, seconds: float) -> Frame:
    """Move a frame and its sound in time."""
    frame.time += seconds
    frame.sounds = [dataclasses.replace(sound, time=sound.time + seconds) for sound in frame.sounds]
    for member in frame.members:
        shift(member, seconds)
    return frame


def paced(frames: Iterable[Frame], stop: threading.Event, speed: float = 1.0) -> Iterator[Frame]:
    """Each frame when its time has come. After a delay the pace resumes, without a rush to catch up."""
    zero, frame = None, None
    for frame in frames:
        now, due = time.monotonic(), frame.time / speed
        if zero is None or now - zero > due + frame.duration:
            zero = now - due
        if stop.wait(zero + due - now):
            return
        frame.decoded_at = time.monotonic()
        yield frame
    if frame:
        stop.wait(frame.duration)


def at_one_size(frames: Iterable[Frame], info: StreamInfo, name: str) -> Iterator[Frame]:
    """Every frame at the size and depth of the first, with a warning for each other size."""
    last = first = info.width, info.height
    seen = {first}
    for frame in frames:
        if frame.size not in seen:
            seen.add(frame.size)
            change = "%s: the picture changes to %dx%d at %.1f s; it is scaled to %dx%d"
            logger.warning(change, name, *frame.size, frame.time, *first)
        frame.resized, last = frame.size != last, frame.size
        for each in frame, *frame.members:
            each.picture = functools.partial(_conformed, dataclasses.replace(each), info)
            each.size, each.original = first, each.original if each.size == first else None
        yield frame


def _conformed(frame: Frame, info: StreamInfo) -> np.ndarray:
    image = frame.image
    if info.deep and image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.uint16) * 257
    elif not info.deep:
        image = as_bgr(image)
    if frame.size != (info.width, info.height):
        smoothing = cv2.INTER_AREA if frame.size[0] > info.width else cv2.INTER_LINEAR
        image = cv2.resize(image, (info.width, info.height), interpolation=smoothing)
    return image
