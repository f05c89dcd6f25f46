"""What the page's tests use: a camera that they control, plain requests, and a tab whose pixels they read."""

import contextlib
import http.client
import json
import time
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import cv2
import numpy as np
from footage import BOX_COLOUR, HEIGHT, WIDTH, scene, wait_for

EMPTY = scene(1)[0]
LEFT, RIGHT, ELSEWHERE = np.s_[40:80, 20:50], np.s_[40:80, 110:140], np.s_[90:115, 60:100]


def with_boxes(*places, colour=BOX_COLOUR):
    picture = EMPTY.copy()
    for place in places:
        picture[place] = colour
    return picture


def inner(place):
    """Without the rim, which scaling and JPEG smear."""
    return tuple(slice(part.start + 6, part.stop - 6) for part in place)


def alike(shown, wanted, place=np.s_[0:HEIGHT, 0:WIDTH]):
    wanted = np.broadcast_to(wanted, shown.shape)
    return np.abs(shown.astype(int) - wanted)[inner(place)].mean() < 6


class Camera:
    """Stands in for `cv2.VideoCapture`, and shows `picture`. With None it is unplugged."""

    def __init__(self):
        self.picture, self.opened = EMPTY, 0

    def __call__(self, *arguments):
        self.opened += 1
        return self

    def isOpened(self):
        return self.picture is not None

    def read(self):
        time.sleep(1 / 30)
        picture = self.picture
        return (False, None) if picture is None else (True, picture.copy())

    def get(self, name):
        return 30

    def release(self):
        pass


class Site:
    """Plain requests to the server at `url`. They carry its token unless the path has a query."""

    def __init__(self, url):
        self.url, self.parts = url, urlsplit(url)

    def address(self, path, scheme="http"):
        return f"{scheme}://{self.parts.netloc}{path}?{self.parts.query}"

    def request(self, path, body=None, headers=(), **parameters):
        target = path if "?" in path else f"{path}?{self.parts.query}&{urlencode(parameters)}"
        body = json.dumps(body) if isinstance(body, dict) else body
        with contextlib.closing(http.client.HTTPConnection(self.parts.netloc, timeout=60)) as connection:
            connection.request("GET" if body is None else "POST", target, body, dict(headers))
            answer = connection.getresponse()
            answer.body = answer.read()
        return answer

    def facts(self, path, body=None, **parameters):
        """The JSON that the answer is, or starts with."""
        answer = self.request(path, body, **parameters)
        assert answer.status == 200, answer.body
        return json.loads(answer.body.partition(b"\n")[0])

    @property
    def status(self):
        return self.facts("/live/status")

    def let_frames_pass(self, count=10):
        goal = self.status["frames"] + count
        wait_for(lambda: self.status["frames"] >= goal)


class Tab:
    """One page in Chromium. `faults` collects failed scripts, and requests to any other server."""

    def __init__(self, browser, url, size=(1000, 640), **options):
        viewport = dict(zip(("width", "height"), size, strict=True))
        permissions = ["clipboard-read", "clipboard-write"]
        self.page = browser.new_page(viewport=viewport, permissions=permissions, **options)
        self.page.set_default_timeout(60_000)  # the first run compiles
        self.faults, self._host = [], urlsplit(url).netloc
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("console", lambda line: "Security Policy" in line.text and self.faults.append(line.text))
        self.page.on("request", self._requested)
        self.page.goto(url)

    def _requested(self, request):
        if urlsplit(request.url.removeprefix("blob:")).netloc != self._host:
            self.faults.append(request.url)

    def choose(self, name):
        self.page.get_by_role("radio", name=name, exact=True).check()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def type(self, label, value):
        box = self.page.get_by_role("textbox", name=label, exact=True)
        box.fill(str(value))
        box.press("Enter")

    def copied(self, button):
        self.press(button)
        self.page.locator("#toast").get_by_text("Copied").wait_for()
        return self.page.evaluate("navigator.clipboard.readText()")

    def downloaded(self, button):
        """Saves it in the current folder, under the name that it came with."""
        with self.page.expect_download() as download:
            self.press(button)
        download.value.save_as(name := download.value.suggested_filename)
        return Path(name)

    def place(self, selector, x, y):
        """Where a point of a picture, given as shares of it, is in the window."""
        box = self.page.locator(selector).bounding_box()
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def drag(self, selector, start, end):
        self.page.mouse.move(*self.place(selector, *start))
        self.page.mouse.down()
        self.page.mouse.move(*self.place(selector, *end), steps=3)
        self.page.mouse.up()

    def pixels(self, selector, size=(WIDTH, HEIGHT)):
        """What is on the screen there, as BGR of that size."""
        self.page.locator(selector).wait_for()
        clip = self.page.locator(selector).bounding_box()
        shot = self.page.screenshot(clip=clip, type="jpeg", quality=100)
        picture = cv2.imdecode(np.frombuffer(shot, np.uint8), cv2.IMREAD_COLOR)
        return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)

    def wait_to_see(self, view, wanted, *places):
        """Until a live view shows `wanted`, a picture or a colour: in these places, or else all over."""

        def is_shown():
            shown = self.pixels(f"[data-view={view}] canvas")
            return all(alike(shown, wanted, place) for place in places) if places else alike(shown, wanted)

        wait_for(is_shown, 30)

    def wait_for_mask(self, *places):
        """Until the mask is white in these places, and black in the test scene's other ones."""

        def is_shown():
            white = self.pixels("[data-view=mask] canvas").min(axis=2) > 127  # a zone tints it
            return all(alike(white * 255, 255 * (each in places), each) for each in (LEFT, RIGHT, ELSEWHERE))

        wait_for(is_shown, 30)
