"""The browser page, end to end: a real `bgsub` process and headless Chromium, which share the machine.

    python scripts/benchmarks/page.py [DATA] [--only PART...] [--sizes SIZE...] [--minutes 20]

It needs ffmpeg and chromium. The part `memory` takes `--minutes`, and runs only when it is named.
"""

import argparse
import contextlib
import functools
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import psutil
from chromium import launched, served
from pipeline import DATA, side_by_side, table
from playwright.sync_api import Browser, Page

import bgsub

VIDEO_FILTERS = {
    "180p": "scale=320x180",
    "720p": "scale=1280x720",
    "720p-night": "scale=1300x740,crop=1280:720:10+8*sin(n):10+8*cos(n/2),eq=gamma=0.4,noise=alls=16:allf=t",
    "1080p": "scale=1920x1080",
    "4K": "scale=3840x2160",
}
PHOTO_SIZES = {"thumbnail": (160, 120), "0.6MP": (1000, 600), "6MP": (3000, 2000), "24MP": (6000, 4000)}
VIEWS = ["Camera", "Overlay", "Mask", "Background", "Side by side", "Cut-out", "Blur", "Colour"]
KS = [3, 8, 12, 16, 5]
METHODS = ["GMM", "k-means", "Fuzzy c-means"]

# Notes what the user does, each picture that is drawn and each status that arrives, without the page's help.
PROBE = """
window.probe = { draws: new Map(), statuses: null, acted: 0, shown: null };
for (const type of ["input", "pointerup"]) {
  addEventListener(type, () => Object.assign(probe, { acted: performance.now(), shown: null }), true);
}
const drawImage = CanvasRenderingContext2D.prototype.drawImage;
CanvasRenderingContext2D.prototype.drawImage = function (...values) {
  drawImage.apply(this, values);
  if (this.globalCompositeOperation === "source-over") return; // an alpha layer, before its colours
  probe.draws.set(this.canvas, (probe.draws.get(this.canvas) ?? 0) + 1);
  if (this.canvas.id !== "result") return;
  requestAnimationFrame(() => {
    probe.last = performance.now();
    probe.shown ??= probe.last;
  });
};
window.WebSocket = class extends WebSocket {
  constructor(url) {
    super(url);
    this.addEventListener("message", ({ data }) => data.length && probe.statuses?.push(JSON.parse(data)));
  }
};
"""
WATCH = """async (seconds) => {
  Object.assign(probe, { draws: new Map(), statuses: [] });
  const began = performance.now();
  await new Promise((done) => setTimeout(done, 1000 * seconds));
  const fps = (1000 * Math.max(0, ...probe.draws.values())) / (performance.now() - began);
  const { statuses } = probe;
  probe.statuses = null;
  return [fps, statuses.map((each) => each.delay), statuses.at(-1).dropped - statuses[0].dropped];
}"""
SLOW_DOWN = "() => { window.requestAnimationFrame = (draw) => setTimeout(draw, 500); }"


class Bench(NamedTuple):
    browser: Browser
    data: Path
    scratch: Path
    sizes: list[str]
    minutes: float

    def video(self, size: str, fps: int = 30) -> Path:
        """Four seconds of a real clip in which someone walks about."""
        clip = self.data / "clips" / "one-by-one-person-detection.mp4"
        path = self.scratch / f"{size}-{fps}.mp4"
        shape = f"-vf {VIDEO_FILTERS[size]},setpts=N/{fps}/TB -r {fps} -t 4 -c:v libx264 -preset veryfast"
        if not path.exists():
            subprocess.run(
                ["ffmpeg", "-v", "error", "-ss", "4", "-i", clip, *shape.split(), path], check=True
            )
        return path

    def photo(self, size: tuple[int, int]) -> Path:
        """A real photo, enlarged, with a sensor's noise."""
        small = cv2.imread(str(min((self.data / "stills" / "images").iterdir())))
        large = cv2.resize(small, size, interpolation=cv2.INTER_CUBIC)
        path = self.scratch / f"{size[0]}.jpg"
        cv2.imwrite(str(path), cv2.add(large, np.random.default_rng(0).integers(0, 8, large.shape, np.uint8)))
        return path

    def tab(self, url: str) -> Page:
        page = self.browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(120_000)
        page.add_init_script(PROBE)
        page.goto(url)
        page.wait_for_function("() => probe.draws.size")
        return page


@contextlib.contextmanager
def streamed(video: Path) -> Iterator[str]:
    """The URL at which ffmpeg sends a video without end, as a camera would."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        url = f"http://127.0.0.1:{probe.getsockname()[1]}/"
    sending = ["-re", "-stream_loop", "-1", "-i", video, *"-c copy -f mpegts -listen 1".split(), url]  # noqa: SIM905
    with subprocess.Popen(["ffmpeg", "-nostdin", "-v", "quiet", *sending]) as sender:
        try:
            time.sleep(0.3)
            yield url
        finally:
            sender.kill()


class Watched(NamedTuple):
    fps: str
    usual_delay: str
    longest_delay: str
    dropped: str


def watched(page: Page, seconds: float) -> Watched:
    time.sleep(1)  # for the delays of the view before to pass
    fps, delays, dropped = page.evaluate(WATCH, seconds)
    usual, longest = statistics.median(d["usual"] for d in delays), max(d["longest"] for d in delays)
    return Watched(f"{fps:.1f}", f"{1000 * usual:.0f}", f"{1000 * longest:.0f}", str(dropped))


def tabs(bench: Bench) -> None:
    def rows() -> Iterator[list[str]]:
        with (
            streamed(bench.video("720p")) as stream,
            served("live", stream, "--record-to", bench.scratch) as (url, _),
            bench.tab(url) as page,
        ):
            watched(page, 2)
            yield ["alone", *watched(page, 5)]
            with bench.tab(url) as other:
                other.evaluate(SLOW_DOWN)
                yield ["beside a tab that draws 2 fps", *watched(page, 5)]
                debugger = other.context.new_cdp_session(other)
                debugger.send("Debugger.enable")
                debugger.send("Debugger.pause")
                yield ["beside a tab that hangs", *watched(page, 5)]
            yield ["after that tab is closed", *watched(page, 5)]
            page.click("#record")
            yield ["while it is recorded", *watched(page, 5)]

    table(["a 720p stream at 30 fps", "fps drawn", "delay, median ms", "longest ms", "dropped"], rows())


def views(bench: Bench) -> None:
    def column(size: str) -> Iterator[tuple[str, Watched]]:
        with served("live", bench.video(size)) as (url, _):
            with bench.tab(url) as page:
                for view in VIEWS:
                    page.get_by_role("radio", name=view).check()
                    yield view, watched(page, 2)
                page.set_input_files("#backdrop-file", bench.photo(PHOTO_SIZES["6MP"]))
                yield "Image", watched(page, 2)
                page.get_by_role("radio", name="None").check()
            with bench.tab(url.replace("/?", "/cutout?")) as page:
                yield "the page for OBS", watched(page, 2)

    columns = {size: dict(column(size)) for size in bench.sizes if size in VIDEO_FILTERS}
    cells = [{view: f"{w.fps} ({w.usual_delay})" for view, w in each.items()} for each in columns.values()]
    side_by_side("fps drawn of 30 (median delay, ms)", dict(zip(columns, cells, strict=True)))


def shown_after(page: Page, action: Callable[[], object]) -> float:
    """Milliseconds from the user's action to the screen's next frame after a result is drawn."""
    action()
    page.wait_for_function("() => probe.shown", polling=50)
    milliseconds = page.evaluate("() => probe.shown - probe.acted")
    page.wait_for_selector("#pair[aria-busy=false]")
    return milliseconds


def settled_after(page: Page) -> float:
    """Milliseconds from the user's last action until the full-size result has replaced any preview."""
    page.locator("#result-caption", has_not_text="preview").wait_for()
    page.wait_for_timeout(50)
    return page.evaluate("() => probe.last - probe.acted")


def milliseconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def workbench_timings(page: Page, photo: Path) -> Iterator[tuple[str, float]]:
    def slide(name: str, value: float) -> float:
        return shown_after(page, lambda: page.get_by_role("slider", name=name).fill(str(value)))

    def choose(name: str) -> float:
        return shown_after(page, page.get_by_role("radio", name=name, exact=True).check)

    def paint(number: int, x: int) -> float:
        page.get_by_role("radio", name=str(number), exact=True).check()
        return shown_after(page, lambda: page.click("#paint", position={"x": x, "y": 100}))

    def enter_seed() -> None:
        page.get_by_label("Random seed").fill("1")
        page.keyboard.press("Enter")

    def save() -> None:
        with page.expect_download():
            page.click("#save-png")

    yield "open, with K suggested", shown_after(page, lambda: page.set_input_files("#image-file", photo))
    slide("Classes, K", 2)
    for method in reversed(METHODS):
        choose(method)
        yield f"K, {method}: the slowest of {len(KS)}", max(slide("Classes, K", k) for k in KS)
        if method == "Fuzzy c-means":
            yield "m", slide("Fuzziness, m", 2.5)
    yield f"K = {KS[-1]}, until it is at full size", settled_after(page)
    alone = functools.partial(bgsub.segment, bgsub.read_image(photo), KS[-1])
    yield "the same by `bgsub.segment` alone", min(milliseconds_of(lambda: alone().labels) for _ in range(2))
    yield "smoothing", slide("Smoothing", 2)
    yield "random seed", shown_after(page, enter_seed)
    for kind in "Palette", "Borders", "Regions":
        yield f"show {kind.lower()}", choose(kind)
    choose("Mean colours")
    yield "colour space", shown_after(page, lambda: page.get_by_label("Colour space").select_option("hsv"))
    yield "a stroke of seeds", max(paint(1, 50), paint(2, 250))
    shown_after(page, lambda: page.click("#clear-seeds"))
    yield "save the PNG", milliseconds_of(save)
    yield "position weight", slide("Position weight", 0.5)


def workbench(bench: Bench) -> None:
    def column(size: str) -> dict[str, str]:
        photo = bench.photo(PHOTO_SIZES[size])
        with bench.tab(url) as page:
            page.wait_for_selector("#pair[aria-busy=false]")
            return {name: f"{each:,.0f}" for name, each in workbench_timings(page, photo)}

    with served("ui", bench.photo(PHOTO_SIZES["thumbnail"])) as (url, _):
        column("0.6MP")  # loads the kernels
        columns = {size: column(size) for size in PHOTO_SIZES if size in bench.sizes}
    side_by_side("ms until it shows", columns)


def memory(bench: Bench) -> None:
    """Small and slow, so that it can run beside other work; with every view, so that every path is taken."""

    def rows() -> Iterator[list[str]]:
        with (
            streamed(bench.video("180p", fps=5)) as stream,
            served("live", stream) as (url, child),
            bench.tab(url) as page,
        ):
            page.get_by_role("radio", name="Side by side").check()
            server, debugger = psutil.Process(child.pid), bench.browser.new_browser_cdp_session()
            for step in range(1, 11):
                page.wait_for_timeout(6000 * bench.minutes)
                processes = debugger.send("SystemInfo.getProcessInfo")["processInfo"]
                tabs = [each["id"] for each in processes if each["type"] == "renderer"]
                tab = max(psutil.Process(number).memory_info().rss for number in tabs)
                frames = page.evaluate("() => Math.max(...probe.draws.values())")
                sizes = (f"{size / 1e6:.1f}" for size in (server.memory_info().rss, tab))
                yield [f"{step * bench.minutes / 10:g}", str(frames), *sizes, str(server.num_threads())]

    table(["minute", "frames drawn", "server, MB", "tab, MB", "server's threads"], rows())


PARTS = {"tabs": tabs, "views": views, "workbench": workbench, "memory": memory}


def main() -> None:
    sizes = [*VIDEO_FILTERS, *PHOTO_SIZES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=["tabs", "views", "workbench"])
    parser.add_argument("--sizes", nargs="+", choices=sizes, default=sizes)
    parser.add_argument("--minutes", type=float, default=20)
    options = parser.parse_args()
    with launched() as browser, tempfile.TemporaryDirectory() as scratch:
        for part in options.only:
            PARTS[part](Bench(browser, options.data, Path(scratch), options.sizes, options.minutes))


if __name__ == "__main__":
    main()
