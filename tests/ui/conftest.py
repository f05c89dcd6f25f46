import contextlib
import logging

import cv2
import pytest
from footage import program
from pages import Camera, Site, Tab

from bgsub.ui.server import serving
from bgsub.ui.session import LiveSession
from bgsub.ui.settings import ServerSettings
from bgsub.ui.views import Scenery
from bgsub.ui.workbench import Workbench
from bgsub.video.job import Job


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def camera(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", camera := Camera())
    return camera


@pytest.fixture
def serve(camera, tmp_path, caplog):
    """Serves the page in this process, which is quicker than the command. No request may crash."""

    def start(tab="live", folder=tmp_path):
        job = Job("0", [])
        session = stack.enter_context(contextlib.closing(LiveSession(job, Scenery(), folder)))
        addresses = stack.enter_context(serving(session, Workbench(), ServerSettings(port=0), tab))
        site = Site(addresses.lasting)
        if tab == "live":
            session.start()
            site.let_frames_pass()
        return site

    with contextlib.ExitStack() as stack:
        yield start
    logged = caplog.get_records("setup") + caplog.get_records("call")
    assert not [each.getMessage() for each in logged if each.exc_info and each.levelno >= logging.ERROR]


@pytest.fixture(scope="module")
def browser():
    program("chromium")
    from benchmarks.chromium import launched

    with launched() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a URL in a Tab. No script may fail, and nothing may be fetched from elsewhere."""
    tabs = []

    def open_tab(url, **options):
        tabs.append(Tab(browser, url, **options))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.context.close()
    assert [fault for tab in tabs for fault in tab.faults] == []
