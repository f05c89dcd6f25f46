"""Take the screenshots of docs/live.md, of the sample video and a rendered still life. It needs chromium."""

import tempfile
from pathlib import Path

import cv2
from benchmarks.chromium import launched, served
from make_still_pictures import FOLDER, still_life
from playwright.sync_api import Page

ROOT = Path(__file__).parents[1]
BUSY_FRAME = 128  # of the sample: three walkers and a car


def write(name: str, page: Page) -> None:
    page.mouse.move(0, 0)
    page.screenshot(path=FOLDER / name, quality=85)


def main() -> None:
    with launched() as browser, tempfile.TemporaryDirectory() as scratch:
        page = browser.new_page(viewport={"width": 1366, "height": 730})
        with served("live", "videos/sample.mp4", "--backdrop", "#00b140", cwd=ROOT) as (url, _):
            page.goto(url)
            page.get_by_role("radio", name="Side by side").check()
            status = url.replace("/?", "/live/status?")
            while (now := page.request.get(status).json())["frames"] + now["dropped"] < BUSY_FRAME:
                page.wait_for_timeout(50)
            write("live.jpg", page)
        cv2.imwrite(str(Path(scratch, "still-life.png")), still_life())
        with served("ui", "still-life.png", cwd=scratch) as (url, _):
            page.goto(url)
            page.wait_for_selector("#pair[aria-busy=false]")
            for method in "k-means", "GMM":  # again, so that the log's time holds no loading of kernels
                page.get_by_role("radio", name=method, exact=True).check()
                page.wait_for_selector("#pair[aria-busy=false]")
            write("workbench.jpg", page)


if __name__ == "__main__":
    main()
