"""The browser page, end to end: a real `bgsub` process and headless Chromium, which share the machine.

    python scripts/benchmarks/page.py [DATA] [--only PART...] [--minutes 20]

It needs ffmpeg and chromium. The part `memory` takes `--minutes`, and runs only when it is named.
"""

import argparse
import contextlib
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import psutil
from chromium import launched
from playwright.sync_api import Browser, Page

DATA = Path(__file__).resolve().parents[2].parent / "shared" / "data"
SECONDS = 5
VIEWS = ["Camera", "Overlay", "Mask", "Background", "Side by side", "Cut-out", "Blur"]

# Notes each picture that is drawn and each status that arrives, without the page's help.
PROBE = """
window.probe = { draws: new Map(), statuses: [] };
const drawImage = CanvasRenderingContext2D.prototype.drawImage;
CanvasRenderingContext2D.prototype.drawImage = function (...values) {
  drawImage.apply(this, values);
  if (this.globalCompositeOperation !== "copy") return;
  probe.draws.set(this.canvas, (probe.draws.get(this.canvas) ?? 0) + 1);
  probe.onDraw?.(this.canvas);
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
# Milliseconds from the slider's move to the screen's next frame after the result is drawn.
CHANGE_K = """(k) => new Promise((done) => {
  const slider = document.querySelector('input[type=range][aria-label="Classes, K"]');
  const began = performance.now();
  probe.onDraw = () => requestAnimationFrame(() => done(performance.now() - began));
  slider.value = k;
  slider.dispatchEvent(new Event("input"));
})"""
SLOW_DOWN = "() => { window.requestAnimationFrame = (draw) => setTimeout(draw, 500); }"


class Bench(NamedTuple):
    browser: Browser
    data: Path
    scratch: Path
    minutes: float

    def video(self, size: str, fps: int = 30) -> Path:
        """Eight seconds of a real clip in which someone walks about."""
        clip, path = (
            self.data / "clips" / "one-by-one-person-detection.mp4",
            self.scratch / f"{size}-{fps}.mp4",
        )
        if not path.exists():
            shape = f"-vf scale={size},setpts=N/{fps}/TB -r {fps} -t 8 -c:v libx264 -preset veryfast"
            subprocess.run(
                ["ffmpeg", "-v", "error", "-ss", "4", "-i", clip, *shape.split(), path], check=True
            )
        return path

    def photo(self, size: tuple[int, int]) -> Path:
        """A real photo, enlarged, with a sensor's noise."""
        small = cv2.imread(str(min((self.data / "stills" / "images").iterdir())))
        large = cv2.resize(small, size, interpolation=cv2.INTER_CUBIC)
        path = self.scratch / "photo.jpg"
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
def served(*arguments: str | Path) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "bgsub", *arguments, "--no-browser", "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield server.stdout.readline().strip(), server
        finally:
            server.terminate()


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(head)} |\n|{' --- |' * len(head)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


WATCHED = ["fps drawn", "delay, median ms", "longest ms", "dropped", "server, % of a core"]


def watched(page: Page, server: psutil.Process) -> list[str]:
    time.sleep(1.5)  # for the kernels of a new view to load
    server.cpu_percent()
    fps, delays, dropped = page.evaluate(WATCH, SECONDS)
    usual, longest = statistics.median(d["usual"] for d in delays), max(d["longest"] for d in delays)
    return [
        f"{fps:.1f}",
        f"{1000 * usual:.0f}",
        f"{1000 * longest:.0f}",
        dropped,
        f"{server.cpu_percent():.0f}",
    ]


def views(bench: Bench) -> None:
    def rows() -> Iterator[list[str]]:
        with served("live", bench.video("1280x720")) as (url, server):
            with bench.tab(url) as page:
                for view in VIEWS:
                    page.get_by_role("radio", name=view).check()
                    yield [view, *watched(page, server)]
            with bench.tab(url.replace("/?", "/cutout?")) as page:
                yield ["the page for OBS", *watched(page, server)]

    table(["720p at 30 fps", *WATCHED], rows())


def tabs(bench: Bench) -> None:
    def rows() -> Iterator[list[str]]:
        video = bench.video("1280x720")
        with served("live", video, "--record-to", bench.scratch) as (url, server), bench.tab(url) as page:
            yield ["alone", *watched(page, server)]
            with bench.tab(url) as other:
                other.evaluate(SLOW_DOWN)
                yield ["beside a tab that draws 2 fps", *watched(page, server)]
                debugger = other.context.new_cdp_session(other)
                debugger.send("Debugger.enable")
                debugger.send("Debugger.pause")
                yield ["beside a tab that hangs", *watched(page, server)]
            yield ["after that tab is closed", *watched(page, server)]
            page.click("#record")
            yield ["while it is recorded", *watched(page, server)]
        with served("live", bench.video("1920x1080")) as (url, server), bench.tab(url) as page:
            yield ["alone, at 1080p", *watched(page, server)]

    table(["the overlay of 720p at 30 fps", *WATCHED], rows())


def workbench(bench: Bench) -> None:
    def change_k(page: Page, k: int) -> float:
        milliseconds = page.evaluate(CHANGE_K, k)
        page.locator("#result-caption").get_by_text(f"{k} classes", exact=True).wait_for()
        return milliseconds

    def rows() -> Iterator[list[str]]:
        for size in (1000, 600), (3000, 2000), (6000, 4000):
            with served("ui", bench.photo(size)) as (url, _), bench.tab(url) as page:
                for method in "GMM", "k-means", "Fuzzy c-means":
                    page.get_by_role("radio", name=method).check()
                    page.wait_for_selector("#pair[aria-busy=false]")
                    change_k(page, 2)
                    times = [change_k(page, k) for k in (3, 5, 8, 12, 16)]
                    yield [f"{size[0] * size[1] / 1e6:g}", method, *(f"{each:.0f}" for each in times)]

    table(["megapixels", "method", "ms to show K = 3", "5", "8", "12", "16"], rows())


def memory(bench: Bench) -> None:
    """Small and slow, so that it can run beside other work; with every view, so that every path is taken."""

    def rows() -> Iterator[list[object]]:
        with served("live", bench.video("320x180", fps=5)) as (url, server), bench.tab(url) as page:
            page.get_by_role("radio", name="Side by side").check()
            page.evaluate("() => { probe.statuses = null; }")
            for step in range(1, 11):
                page.wait_for_timeout(6000 * bench.minutes)
                processes = bench.browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
                tabs = [each["id"] for each in processes["processInfo"] if each["type"] == "renderer"]
                tab = max(psutil.Process(number).memory_info().rss for number in tabs)
                frames = page.evaluate("() => Math.max(...probe.draws.values())")
                sizes = (f"{size / 1e6:.1f}" for size in (server.memory_info().rss, tab))
                yield [f"{step * bench.minutes / 10:g}", frames, *sizes, server.num_threads()]

    table(["minute", "frames drawn", "server, MB", "tab, MB", "server's threads"], rows())


PARTS = {"views": views, "tabs": tabs, "workbench": workbench, "memory": memory}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=["views", "tabs", "workbench"])
    parser.add_argument("--minutes", type=float, default=20)
    options = parser.parse_args()
    path = shutil.which("chromium") or sys.exit("chromium is not on PATH")
    with launched(path) as browser, tempfile.TemporaryDirectory() as scratch:
        for part in options.only:
            PARTS[part](Bench(browser, options.data, Path(scratch), options.minutes))


if __name__ == "__main__":
    main()
