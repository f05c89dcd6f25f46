"""`bgsub run --events` beside DVR-Scan: speed, the times of events, false events, and many short files.

Run `python scripts/benchmarks/scanning.py [DATA] [--dvr-scan COMMAND] [--only PART...]`. It needs ffmpeg.
Install DVR-Scan in an environment of its own, since it replaces OpenCV. Without it, its cells are empty.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from pipeline import BGSUB, DATA, H264, command_seconds, table

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import made_footage as made

from bgsub.media.settings import seconds

SIZES = {"720p": "1280:720", "1080p": "1920:1080"}
CLIPS = {"people": "one-by-one-person-detection.mp4", "cars": "car-detection.mp4"}
NUISANCE_SECONDS, SEEDS = 20, range(3)
DECODE = """
import sys, av
with av.open(sys.argv[1]) as container:
    container.streams.video[0].cctx.thread_type = "AUTO"
    for frame in container.decode(video=0):
        pass
"""

Span = tuple[float, float]


class Bench:
    """Makes each input once, and runs both programs with their defaults."""

    def __init__(self, data: Path, scratch: Path, dvr_scan: str | None) -> None:
        self.data, self.scratch, self.dvr_scan = data, scratch, dvr_scan

    def kept(self, name: str, make: Callable[[Path], object]) -> Path:
        if not (path := self.scratch / name).exists():
            make(path)
        return path

    def real(self, clip: str, size: str) -> Path:
        """A minute at 30 fps. The clips have lower rates, so they play faster, and show no frame twice."""
        shape = f"-an -vf scale={SIZES[size]},setpts=N/30/TB -r 30 -t 60 -g 30 -sc_threshold 0 {H264}".split()
        source = "-stream_loop", "-1", "-i", self.data / "clips" / CLIPS[clip]
        return self.kept(f"{clip}-{size}.mp4", lambda path: ffmpeg(*source, *shape, path))

    def ours(self, *sources: str | Path) -> list[str | Path]:
        return [*BGSUB, "run", *sources, "--events", self.scratch / "{stem}.json", "--overwrite", "--quiet"]

    def theirs(self, video: Path) -> list[str | Path]:
        return [str(self.dvr_scan), "--input", video, "--scan-only", "--quiet"]

    def our_events(self, video: Path, *options: str) -> list[Span]:
        subprocess.run(self.ours(video, *options), check=True)
        return [(each["start"], each["end"]) for each in json.loads(video.with_suffix(".json").read_text())]

    def their_events(self, video: Path) -> list[Span]:
        printed = subprocess.run(self.theirs(video), check=True, capture_output=True, text=True).stdout
        times = [seconds(text) for text in re.findall(r"\d+:\d\d:[\d.]+", printed)]
        return list(zip(times[::2], times[1::2], strict=True))


def ffmpeg(*arguments: str | Path) -> None:
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *arguments], check=True)


def speed(bench: Bench) -> None:
    def row(clip: str, size: str) -> list[str]:
        video = bench.real(clip, size)
        ours = command_seconds(bench.ours(video), 2)
        decoding = command_seconds([sys.executable, "-c", DECODE, video], 2)
        theirs = command_seconds(bench.theirs(video), 1) if bench.dvr_scan else None
        peer = [f"{theirs:.1f} s", f"{theirs / ours:.1f}x"] if theirs else ["", ""]
        return [f"{clip}, {size}", f"{ours:.2f} s", *peer, f"{decoding:.2f} s", f"{decoding / ours:.0%}"]

    head = ["a minute of H.264", "bgsub", "DVR-Scan", "ratio", "decoding alone", "share"]
    table(head, (row(clip, size) for size in SIZES for clip in CLIPS))


def every_frame(bench: Bench) -> None:
    def cell(clip: str, size: str) -> str:
        return f"{command_seconds(bench.ours(bench.real(clip, size), '--scan-fps=inf'), 1):.2f} s"

    rows = ([clip, *(cell(clip, size) for size in SIZES)] for clip in CLIPS)
    table(["bgsub with `--scan-fps inf`", *SIZES], rows)


def many_files(bench: Bench) -> None:
    def cut_up(folder: Path) -> None:
        folder.mkdir()
        options = "-c", "copy", "-f", "segment", "-segment_time", "4.99", "-reset_timestamps", "1"
        ffmpeg("-i", whole, *options, folder / "%02d.mp4")

    looped = "-stream_loop", "-1", "-i", bench.real("people", "720p"), "-frames:v", "7500", "-c", "copy"
    whole = bench.kept("whole.mp4", lambda path: ffmpeg(*looped, path))
    parts = bench.kept("parts", cut_up)
    one = command_seconds(bench.ours(whole), 1)
    rows = [["one file", f"{one:.1f} s", ""]]
    for options in [], ["--jobs", "2"]:
        many = command_seconds(bench.ours(parts, *options), 1)
        name = " ".join([f"{len(list(parts.iterdir()))} files", *options])
        rows.append([name, f"{many:.1f} s", f"{many / one:.2f}x"])
    table(["250 s of 720p", "time", "against one file"], rows)


def times(bench: Bench) -> None:
    truth, length = np.array([trip[:2] for trip in made.TRIPS]), made.TRIPS[-1].end

    def row(label: str, name: str, scene: made.Scene, stamps: list[float], *options: str) -> list[str]:
        video = bench.kept(name, lambda path: made.write(path, made.with_trips(scene, made.TRIPS), stamps))
        found = bench.our_events(video, *options)
        errors = np.abs(found - truth).max(axis=0) if len(found) == len(truth) else [np.nan] * 2
        return [label, str(len(found)), *(f"{error:.2f} s" for error in errors)]

    def rows() -> Iterator[list[str]]:
        for fps in 5, 30, 60:
            yield row(f"{fps} fps", f"trips-{fps}.mp4", made.street(), made.steady(length, fps))
        yield row("30 fps, `--step 4`", "trips-30.mp4", made.street(), made.steady(length), "--step=4")
        yield row("varying, 8 to 30 fps", "trips-varying.mp4", made.street(), made.varying(length))
        busy = made.street()
        for nuisance in made.trees, made.clouds, made.lamps, made.clock:
            busy = nuisance(busy, np.random.default_rng(0))
        yield row(
            "30 fps, with trees, clouds, lamps and a clock", "trips-busy.mp4", busy, made.steady(length)
        )

    table([f"{len(truth)} known events", "found", "worst start", "worst end"], rows())


def false_events(bench: Bench) -> None:
    def video(name: str, seed: int) -> Path:
        scene = made.NUISANCES[name](made.street(seed), np.random.default_rng(seed))
        stamps = made.steady(NUISANCE_SECONDS)
        return bench.kept(f"{name}-{seed}.mp4", lambda path: made.write(path, scene, stamps, seed))

    def cell(find: Callable[[Path], list[Span]], name: str) -> str:
        found = [span for seed in SEEDS for span in find(video(name, seed))]
        return f"{len(found)} ({sum(end - start for start, end in found):.0f} s)" if found else "0"

    head = [f"{len(SEEDS)} videos of {NUISANCE_SECONDS} s with only", "bgsub's events", "DVR-Scan's"]
    rows = (
        [name, cell(bench.our_events, name), cell(bench.their_events, name) if bench.dvr_scan else ""]
        for name in made.NUISANCES
    )
    table(head, rows)


PARTS = {part.__name__: part for part in (speed, every_frame, many_files, times, false_events)}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    parser.add_argument("--dvr-scan", metavar="COMMAND", default=shutil.which("dvr-scan"))
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--scratch", type=Path, help="a folder that keeps the inputs for the next time")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as temporary:
        bench = Bench(options.data, options.scratch or Path(temporary), options.dvr_scan)
        subprocess.run(bench.ours(bench.real("people", "720p"), "--duration", "5"), check=True)  # compiles
        for name in options.only:
            PARTS[name](bench)


if __name__ == "__main__":
    main()
