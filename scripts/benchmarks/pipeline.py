"""Everything around the model: start-up, memory, and each source and output beside its floor.

Run `python scripts/benchmarks/pipeline.py [DATA] [--only PART...]`. It needs ffmpeg, to make its inputs.
"""

import argparse
import collections
import itertools
import os
import shlex
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import psutil

import bgsub
from bgsub.media.folder import list_images
from bgsub.media.formats import Content, encoding_for
from bgsub.media.settings import SourceSettings
from bgsub.threads import usable_cores
from bgsub.video import render
from bgsub.video.clips import ClipsOutput
from bgsub.video.event_settings import ClipSettings
from bgsub.video.job import Job
from bgsub.video.listings import BoxesOutput, EventsOutput
from bgsub.video.outputs import BackgroundOutput, CutoutOutput, MaskOutput, Output, OverlayOutput
from bgsub.video.report import ReportOutput

DATA = Path(__file__).resolve().parents[2].parent / "shared" / "data"
BGSUB = [sys.executable, "-m", "bgsub"]
H264 = "-c:v libx264 -preset veryfast"
SIZES = {
    "240p": ("320:240", 600),
    "720p": ("1280:720", 180),
    "1080p": ("1920:1080", 90),
    "4K": ("3840:2160", 40),
}
SOURCES = {
    "H.264": ("h264.mp4", H264),
    "H.265, 10-bit": (
        "h265.mkv",
        "-c:v libx265 -preset ultrafast -pix_fmt yuv420p10le -x265-params log-level=0",
    ),
    "VP9": ("vp9.webm", "-c:v libvpx-vp9 -deadline realtime -cpu-used 8"),
    "MJPEG": ("mjpeg.avi", "-c:v mjpeg -q:v 4"),
    "grey H.264": ("grey.mp4", f"{H264} -pix_fmt gray"),
    "16-bit grey FFV1": ("deep.mkv", "-c:v ffv1 -pix_fmt gray16le"),
    "16-bit grey, uncompressed": ("deep.nut", "-c:v rawvideo -pix_fmt gray16le"),
    "folder of JPEG": ("jpeg/%d.jpg", "-q:v 4"),
}
# ffmpeg's filters that make other scenes of the clip.
SCENES = {
    "people": "null",
    "busy": "scale=192:108,tile=4x4:overlap=15",
    "noisy night": "lutyuv=y=val/3+16,noise=alls=14:allf=t",
    "shaking": "crop=iw-32:ih-32:16+9*sin(n*1.7):16+7*sin(n*2.3)",
}
SCANS = {
    "`--events`": lambda folder: EventsOutput(f"{folder}/events.json"),
    "`--report`": lambda folder: ReportOutput(f"{folder}/report.html"),
    "`--boxes`": lambda folder: BoxesOutput(f"{folder}/boxes.jsonl"),
    "`--clips`": lambda folder: ClipsOutput(f"{folder}/clips", "clip", ClipSettings()),
    "`--background`": lambda folder: BackgroundOutput(f"{folder}/empty.png"),
}
# The file's name, what it holds, and the backdrop.
OUTPUTS = {
    "`--mask` .mkv": ("mask.mkv", Content.MASK, None),
    "`--mask` folder": ("masks/", Content.MASK, None),
    "`--overlay` .mp4": ("overlay.mp4", Content.PICTURE, None),
    "`--cutout` .mp4, green": ("green.mp4", Content.PICTURE, "green"),
    "`--cutout` .mp4, blur": ("blur.mp4", Content.PICTURE, "blur"),
    "`--cutout` .webm": ("cutout.webm", Content.ALPHA, None),
    "`--cutout` .mov": ("cutout.mov", Content.ALPHA, None),
    "`--cutout` folder": ("cutouts/", Content.ALPHA, None),
}
USUAL_SCRIPT = """
import sys, cv2
capture, mog2 = cv2.VideoCapture(sys.argv[1]), cv2.createBackgroundSubtractorMOG2()
size = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
writer = cv2.VideoWriter(sys.argv[2], cv2.VideoWriter.fourcc(*"FFV1"), 30, size, False)
while (read := capture.read())[0]:
    writer.write(mog2.apply(read[1]))
writer.release()
"""


class Bench:
    """Makes each input once, from a real clip in which someone walks about."""

    def __init__(self, data: Path, scratch: Path, sizes: Sequence[str]) -> None:
        self.clip = data / "clips" / "one-by-one-person-detection.mp4"
        self.scratch, self.sizes = scratch, sizes

    def video(self, size: str, kind: str = "H.264", frames: int | None = None, scene: str = "people") -> Path:
        (scale, usual), (name, options) = SIZES[size], SOURCES[kind]
        path = self.scratch / f"{scene}-{size}-{frames or usual}-{name}"
        made = path.parent if "%" in name else path
        if not made.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            filters = f"{SCENES[scene]},scale={scale},setpts=N/30/TB"
            shape = f"-vf {filters} -r 30 -frames:v {frames or usual} {options}"
            command = ["ffmpeg", "-v", "error", "-ss", "4", "-i", self.clip, *shlex.split(shape), path]
            subprocess.run(command, check=True)
        return made

    def run(self, source: Path, *options: str | Path) -> list[str | Path]:
        return [*BGSUB, "run", source, *options, "--overwrite", "--quiet"]


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return min(once() for _ in range(repeats))


def command_seconds(command: Sequence[str | Path], repeats: int, **environment: str) -> float:
    environment = {**os.environ, **environment}
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True, env=environment), repeats)


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in itertools.chain([head, ["---"] * len(head)], rows):
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def side_by_side(corner: str, columns: dict[str, dict[str, str]]) -> None:
    names = next(iter(columns.values()), {})
    table([corner, *columns], ([name, *(cells[name] for cells in columns.values())] for name in names))


def start_up(bench: Bench) -> None:
    first = bench.run(bench.video("1080p"), "--mask", "-", "--duration", "0.01")
    main_job = bench.run(bench.video("240p"), "--overlay", bench.scratch / "overlay.mp4")
    with tempfile.TemporaryDirectory() as cache:
        cold = command_seconds(main_job, 1, NUMBA_CACHE_DIR=cache)
    rows = {
        "`bgsub --help`": command_seconds([*BGSUB, "--help"], 5),
        "`bgsub run --help`": command_seconds([*BGSUB, "run", "--help"], 5),
        "start, write the first mask of 1080p, and exit": command_seconds(first, 4),
        "a whole overlay of 600 frames of 240p, with nothing compiled yet": cold,
    }
    table(["start-up", "seconds"], [[name, f"{value:.2f}"] for name, value in rows.items()])


def memory(bench: Bench) -> None:
    def peak(video: Path, *outputs: str) -> str:
        child = psutil.Popen(bench.run(video, *(word.format(bench.scratch) for word in outputs)))
        highest = 0
        while child.poll() is None:
            highest = max(highest, child.memory_info().rss)
            time.sleep(0.02)
        return f"{highest / 1e6:.0f}"

    videos = [bench.video("1080p", frames=frames) for frames in (120, 1200)]
    overlay = ["--overlay={}/overlay.mp4"]
    three = [*overlay, "--mask={}/mask.mkv", "--cutout={}/blur.mp4", "--backdrop=blur"]
    rows = {"overlay": overlay, "overlay, mask and cut-out": three, "clips": ["--clips={}/clips/"]}
    head = ["peak MB at 1080p", "120 frames", "1,200 frames"]
    table(head, ([name, *(peak(video, *outputs) for video in videos)] for name, outputs in rows.items()))


def usual_script(bench: Bench) -> None:
    def row(frames: int) -> list[str]:
        video, masks = bench.video("720p", frames=frames), bench.scratch / "mask.mkv"
        ours = command_seconds(bench.run(video, "--mask", masks), 2)
        theirs = command_seconds([sys.executable, "-c", USUAL_SCRIPT, video, masks], 2)
        return [f"{frames:,} frames", f"{ours:.1f} s", f"{theirs:.1f} s", f"{ours / theirs:.2f}"]

    table(
        ["720p to lossless masks", "`bgsub run --mask`", "the usual script", "ratio"], map(row, (300, 1200))
    )


def on_all_cores(work: Callable[[Any], object], items: Iterable[Any]) -> None:
    with ThreadPoolExecutor(usable_cores()) as pool:
        collections.deque(pool.map(work, items), maxlen=0)


def decode_only(path: Path) -> None:
    if path.is_dir():
        on_all_cores(lambda image: cv2.imread(str(image)), list_images(path))
        return
    with av.open(path) as container:
        container.streams.video[0].cctx.thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass


def sources(bench: Bench) -> None:
    def cell(kind: str, size: str) -> str:
        path = bench.video(size, kind)
        ours = seconds(lambda: all(result.mask is not None for result in bgsub.process(path)))
        return f"{SIZES[size][1] / ours:.0f} ({seconds(lambda: decode_only(path)) / ours:.0%})"

    rows = ([kind, *(cell(kind, size) for size in bench.sizes)] for kind in SOURCES)
    table(["`process` with masks: fps (share of decoding alone)", *bench.sizes], rows)


def live(bench: Bench) -> None:
    def cell(kind: str, container: str, size: str) -> str:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            url = f"http://127.0.0.1:{probe.getsockname()[1]}/"
        sending = ["-re", "-stream_loop", "-1", "-i", bench.video(size, kind), "-c", "copy", "-f", container]
        with subprocess.Popen(["ffmpeg", "-nostdin", "-v", "quiet", *sending, "-listen", "1", url]) as sender:
            try:
                time.sleep(0.5)
                results = bgsub.process(url, duration=3)
                delays = [time.monotonic() - each.decoded.decoded_at for each in results if each.mask.size]
            finally:
                sender.kill()
        return f"{1000 * statistics.median(delays):.0f} ({results.source.dropped})"

    kinds = {"H.264": "mpegts", "MJPEG": "mpjpeg"}
    rows = ([kind, *(cell(kind, kinds[kind], size) for size in bench.sizes)] for kind in kinds)
    table(["3 s of a live stream: median ms from decoding to mask (frames dropped)", *bench.sizes], rows)


def encode_only(video: Path, name: str, content: Content, backdrop: str | None) -> float:
    """The seconds that the bare encoder takes for the same pictures, drawn and converted beforehand."""
    draw = {
        Content.MASK: lambda _, mask: mask,
        Content.PICTURE: render.overlay,
        Content.ALPHA: render.cutout,
    }[content]
    draw = render.Backdrop(backdrop).behind if backdrop else draw
    pictures = (draw(result.frame, result.mask) for result in bgsub.process(video))
    if (encoding := encoding_for(name, content)) is None:
        drawn = list(pictures)
        return seconds(lambda: on_all_cores(lambda picture: cv2.imencode(".png", picture), drawn))
    layout = {Content.MASK: "gray", Content.PICTURE: "bgr24", Content.ALPHA: "bgra"}[content]
    frames = [
        av.VideoFrame.from_ndarray(picture, layout).reformat(format=encoding.pixels) for picture in pictures
    ]
    codec = av.CodecContext.create(encoding.codec, "w")
    codec.width, codec.height, codec.pix_fmt = frames[0].width, frames[0].height, encoding.pixels
    codec.time_base, codec.options, codec.thread_type = (
        Fraction(1, 30),
        dict(encoding.options),
        encoding.threading,
    )
    return seconds(lambda: [codec.encode(frame) for frame in [*frames, None]])


def outputs(bench: Bench) -> None:
    def cell(size: str, name: str, content: Content, backdrop: str | None) -> str:
        video, path = bench.video(size), f"{bench.scratch}/{name}"
        if content is Content.ALPHA or backdrop:
            output = CutoutOutput(path, render.Backdrop(backdrop) if backdrop else None)
        else:
            output = MaskOutput(path) if content is Content.MASK else OverlayOutput(path)
        floor = seconds(lambda: decode_only(video)) + encode_only(video, name, content, backdrop)
        ours = seconds(Job(video, [output]).run)
        return f"{SIZES[size][1] / ours:.0f} ({floor / ours:.0%})"

    rows = ([label, *(cell(size, *output) for size in bench.sizes)] for label, output in OUTPUTS.items())
    table(["H.264 to an output: fps (share of decoding plus encoding alone)", *bench.sizes], rows)


def scans(bench: Bench) -> None:
    def cell(size: str, output: Callable[[Path], Output]) -> str:
        video = bench.video(size)
        ours = seconds(Job(video, [output(bench.scratch)]).run)
        return f"{SIZES[size][1] / ours:.0f} ({seconds(lambda: decode_only(video)) / ours:.0%})"

    rows = ([label, *(cell(size, output) for size in bench.sizes)] for label, output in SCANS.items())
    table(["H.264 to an output: fps (share of decoding alone)", *bench.sizes], rows)


def scenes(bench: Bench) -> None:
    def row(scene: str) -> list[str]:
        video, folder = bench.video("720p", scene=scene), bench.scratch
        outputs = [
            EventsOutput(f"{folder}/events.json"),
            MaskOutput(f"{folder}/mask.mkv"),
            OverlayOutput(f"{folder}/overlay.mp4"),
            CutoutOutput(f"{folder}/blur.mp4", render.Backdrop("blur")),
        ]
        works = [lambda: decode_only(video), *(Job(video, [output]).run for output in outputs)]
        return [scene, *(f"{SIZES['720p'][1] / seconds(work):.0f}" for work in works)]

    table(["720p: fps", "decoding alone", "events", "masks", "overlay", "blurred backdrop"], map(row, SCENES))


PARTS = {
    part.__name__: part for part in (start_up, memory, usual_script, sources, outputs, scans, scenes, live)
}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--scratch", type=Path, help="a folder that keeps the inputs for the next time")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as temporary:
        bench = Bench(options.data, options.scratch or Path(temporary), options.sizes)
        # Compile first, so that no figure but the one for it includes that.
        first = [OverlayOutput(f"{temporary}/a.mp4"), EventsOutput(f"{temporary}/a.json")]
        first += [CutoutOutput(f"{temporary}/b.mp4", render.Backdrop("blur"))]
        Job(bench.video("720p"), first, SourceSettings(duration=2)).run()
        for name in options.only:
            PARTS[name](bench)


if __name__ == "__main__":
    main()
