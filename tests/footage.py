"""Small videos for tests, and ways to look inside what was written."""

import json
import os
import shutil
import subprocess
import sys
import time
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from bgsub.cli.main import main

WIDTH, HEIGHT, FPS = 160, 120, 25
BOX_COLOUR = (30, 40, 220)
BOX_ENTERS = 15
BGSUB = [sys.executable, "-m", "bgsub"]


def program(name):
    """The path of a program. Without it the test is skipped, except in CI."""
    if path := shutil.which(name):
        return path
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")


def box(index):
    """Where the box is in a frame of `scene`."""
    left = 10 + 3 * ((index - BOX_ENTERS) % 36)
    return np.s_[40:80, left : left + 30]


def scene(count=40, width=WIDTH, height=HEIGHT):
    """A textured, still background, which a red box starts to cross."""
    texture = np.random.default_rng(0).integers(60, 200, (12, 16, 3), np.uint8)
    background = cv2.resize(texture, (width, height), interpolation=cv2.INTER_CUBIC)
    frames = [background.copy() for _ in range(count)]
    for index in range(BOX_ENTERS, count):
        frames[index][box(index)] = BOX_COLOUR
    return frames


def visits(seconds, spans):
    """The same background. In each span of seconds the box crosses it, from x = 10 to x = 110."""
    frames = [scene(1)[0].copy() for _ in range(round(seconds * FPS))]
    for start, end in spans:
        for index in range(round(start * FPS), min(round(end * FPS), len(frames))):
            left = 10 + round(100 * (index / FPS - start) / (end - start))
            frames[index][40:80, left : left + 30] = BOX_COLOUR
    return frames


def assert_spans(events, spans, within=0.15):
    """`events` are objects of the library or of a JSON file."""
    found = [[each[end] for end in ("start", "end")] for each in map(_as_dict, events)]
    assert len(found) == len(spans), found
    np.testing.assert_allclose(found, spans, atol=within, rtol=0)


def _as_dict(event):
    return event if isinstance(event, dict) else event.as_dict()


def assert_finds_box(mask, index):
    truth = np.zeros(mask.shape, bool)
    truth[box(index)] = True
    assert ((mask > 0) & truth).sum() / ((mask > 0) | truth).sum() > 0.75


def write_video(path, frames, times=None, codec="libx264", pixels="yuv420p", beep_at=None, rotation=None):
    """`times` are whole milliseconds. `beep_at` adds a sound track that is silent until that second."""
    times = [1000 * index // FPS for index in range(len(frames))] if times is None else times
    with av.open(f"file:{path}", "w") as container:
        video = container.add_stream(codec, FPS, {"crf": "12", "g": "10"} if codec == "libx264" else {})
        video.cctx.height, video.cctx.width = frames[0].shape[:2]
        video.cctx.pix_fmt, video.cctx.time_base = pixels, Fraction(1, 1000)
        if rotation:
            video.set_display_rotation(*rotation)
        if beep_at is not None:
            _add_beep(container, beep_at, times[-1] / 1000 + 1 / FPS)
        for image, milliseconds in zip(frames, times, strict=True):
            frame = av.VideoFrame.from_ndarray(image, "bgr24" if image.ndim == 3 else pixels)
            frame.pts, frame.time_base = milliseconds, Fraction(1, 1000)
            container.mux(video.encode(frame))
        container.mux(video.encode(None))
    return path


def _add_beep(container, start, length):
    stream = container.add_stream("aac", 44100, layout="mono")
    clock = np.arange(round(length * 44100)) / 44100
    samples = (0.5 * np.sin(2 * np.pi * 440 * clock) * (clock >= start)).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
    frame.sample_rate, frame.pts = 44100, 0
    container.mux(stream.encode(frame) + stream.encode(None))


def read_video(path, layout="bgr24"):
    """The times and the pictures."""
    with av.open(f"file:{path}") as container:
        frames = [(frame.time, frame.to_ndarray(format=layout)) for frame in container.decode(video=0)]
    return [time for time, _ in frames], [image for _, image in frames]


def loud_stretch(path):
    """When the sound begins and ends."""
    with av.open(str(path)) as container:
        loud = [
            frame.time + np.flatnonzero(np.abs(frame.to_ndarray()[0]) > 0.15) / frame.sample_rate
            for frame in container.decode(audio=0)
        ]
    return np.concatenate(loud)[[0, -1]].tolist()


def ffmpeg(*arguments):
    """Run ffmpeg, and return its standard output. A text argument is split at its spaces."""
    words = [word for part in arguments for word in (part.split() if isinstance(part, str) else [part])]
    return subprocess.run([program("ffmpeg"), "-v", "quiet", "-y", *words], stdout=subprocess.PIPE).stdout


def ffprobe(path, section):
    """A section of ffprobe's report on the video stream: "streams" or "frames"."""
    command = [program("ffprobe"), "-v", "quiet", "-select_streams", "v", f"-show_{section}", "-of", "json"]
    return json.loads(subprocess.run([*command, path], stdout=subprocess.PIPE, check=True).stdout)[section]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def run(*arguments):
    """`bgsub run`, in this process."""
    return CliRunner().invoke(main, ["run", *map(str, arguments)], catch_exceptions=False)


def run_ok(*arguments):
    done = run(*arguments)
    assert done.exit_code == 0, done.output
    return done
