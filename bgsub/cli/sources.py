"""Turns patterns and folders of videos into the files that they stand for."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from bgsub.cli.terminal import logger
from bgsub.media.folder import list_images, natural_order
from bgsub.media.names import local_path
from bgsub.video.clips import CLIP_NAME

_VIDEO_SUFFIX = re.compile(
    r"\.(h?26[45]|3gp|asf|avi|dav|flv|hevc|m2?ts|m4v|mjpe?g|mkv|mov|mp4|mpe?g|mxf|ogv|ts|vob|webm|wmv|y4m)",
    re.IGNORECASE,
)
_OUR_OUTPUT = re.compile(r"\.(partial|overlay)\.\w+$")


def expanded(names: Iterable[str]) -> list[str]:
    """What a pattern or a folder gives is in natural order, and without our own outputs."""
    return [source for name in names for match in matches(name) for source in _within(match)]


def matches(name: str) -> list[str]:
    """What a pattern matches. A name that exists, or matches nothing, stands for itself."""
    if not local_path(name) or os.path.lexists(name) or not re.search(r"[*?[]", name):
        return [name]
    pattern = os.path.expanduser(name)  # noqa: PTH111
    folder = pattern  # the part that exists is no pattern, even with brackets in its name
    while not os.path.lexists(folder) and folder != os.path.dirname(folder):  # noqa: PTH120
        folder = os.path.dirname(folder)  # noqa: PTH120
    return _in_order(glob.glob(glob.escape(folder) + pattern[len(folder) :], recursive=True)) or [name]  # noqa: PTH207


def _within(name: str) -> list[str]:
    """A folder with videos in it stands for them and for those further down. One of images is one source."""
    if not (name and local_path(name) and Path(name).is_dir()):
        return [name]
    videos, images = _in_order(_videos(name)), list_images(name)
    if not videos or (images and all(Path(video).parent != Path(name) for video in videos)):
        return [name]
    if images:
        logger.info("%s: holds videos, so its images are passed over", name)
    return videos


def _videos(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder, onerror=lambda error: logger.warning("%s", error)):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in files:
            if not name.startswith(".") and _VIDEO_SUFFIX.fullmatch(Path(name).suffix):
                yield os.path.join(parent, name)  # noqa: PTH118


def _in_order(names: Iterable[str]) -> list[str]:
    theirs = (name for name in names if not (_OUR_OUTPUT.search(name) or CLIP_NAME.fullmatch(name)))
    return sorted(theirs, key=lambda name: [natural_order(Path(part)) for part in Path(name).parts])
