"""`bgsub live` and `bgsub ui` as processes, with files and real streams."""

import os
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from benchmarks.chromium import served
from click.testing import CliRunner
from footage import BGSUB, read_video, scene, wait_for, write_video
from pages import ELSEWHERE, EMPTY, Site
from playwright.sync_api import expect
from servers import PASSWORD, MjpegServer, RtspServer

from bgsub.cli.main import main

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@posix
def test_a_file_loops_and_ctrl_c_finishes_a_recording(visit):
    write_video("it's.mp4", scene(10))
    options = ["--sensitivity", "2", "--backdrop", "blur", "--watch", "door=0,0 0.5,0 0.5,1"]
    with served("live", "it's.mp4", *options, "--record-to", "new/folder") as (url, server):
        site, tab = Site(url), visit(url)
        site.let_frames_pass(1)
        assert shlex.split(site.status["command"]) == ["bgsub", "live", "it's.mp4", *options]
        assert site.status["settings"]["hold"] == 60 and not site.status["offersCapture"]
        tab.press("Record")
        site.let_frames_pass(25)
        server.send_signal(signal.SIGINT)
        assert server.wait(30) == 0
    expect(tab.page.locator("#notice")).to_contain_text("Not connected")
    (path,) = Path("new/folder").iterdir()
    assert path.name.endswith(".overlay.mp4") and read_video(path)[0][-1] > 0.4


@posix
@pytest.mark.parametrize(("kind", "fault", "cure"), [("mjpeg", "stall", "resume"), ("rtsp", "stop", "start")])
def test_a_stream_that_is_lost_and_comes_back(visit, tmp_path, kind, fault, cure):
    stream = MjpegServer() if kind == "mjpeg" else RtspServer(tmp_path)
    try:
        stream.start()
        with served("live", stream.url, "--timeout", 1, stderr=subprocess.PIPE) as (url, server):
            tab = visit(url)
            tab.wait_to_see("overlay", EMPTY, ELSEWHERE)
            getattr(stream, fault)()
            expect(tab.page.locator("#notice")).to_contain_text("The source is lost", timeout=20_000)
            said = tab.page.content() + str(Site(url).status)
            getattr(stream, cure)()
            expect(tab.page.locator("#state")).to_have_text("Live", timeout=20_000)
            tab.wait_to_see("overlay", EMPTY, ELSEWHERE)
            server.terminate()
            log = server.stderr.read()
    finally:
        stream.stop()
    assert "connecting again" in log and "Traceback" not in log and Site(url).parts.query not in log
    assert PASSWORD not in said + log


def test_standard_input_plays_once():
    with (
        Path(write_video("a.mkv", scene(5))).open("rb") as video,
        served("live", "-", stdin=video) as (_, server),
    ):
        assert server.wait(60) == 0


@posix
def test_the_browser_is_given_a_link_that_works_once():
    """Other users can read the command line of a browser."""
    cv2.imwrite("a.png", EMPTY)
    note = shlex.join([sys.executable, "-c", "import sys; open('link', 'w').write(sys.argv[1])", "%s"])
    command, link = [*BGSUB, "ui", "a.png", "--port", "0"], Path("link")
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"BROWSER": note}
    ) as ui:
        try:
            site = Site(ui.stdout.readline().strip())
            wait_for(lambda: link.exists() and link.read_text())
            once = Site(link.read_text())
            first, second = once.request("/"), once.request("/")
            assert (first.status, second.status) == (303, 403)
            assert site.url.endswith(first.headers["Location"])
            assert b'data-tab="workbench"' in site.request("/").body
            assert site.facts("/workbench/newest")["name"] == "a.png"
        finally:
            ui.terminate()


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("live", 1, "camera 0: cannot be opened"),
        ("live missing.mp4", 1, "missing.mp4: "),
        ("live rtsp://me:secret@127.0.0.1:{deaf}/door", 1, "error: rtsp://127.0.0.1:"),
        ("live a.mp4 --plate small.png", 1, "the model was learned at size 16x12"),
        ("live a.mp4 --port {taken}", 1, "cannot listen on 127.0.0.1"),
        ("live a.mp4 --backdrop grean", 2, "backdrop 'grean'"),
        ("live a.mp4 --frozen", 2, "--frozen needs"),
        ("live a.mp4 --duration 0.2", 0, "Ctrl-C ends it"),
        ("ui a.mp4", 1, "a.mp4: "),
    ],
)
def test_how_it_ends(camera, arguments, status, words):
    camera.picture = None
    write_video("a.mp4", scene(3))
    cv2.imwrite("small.png", EMPTY[:12, :16])
    with socket.create_server(("127.0.0.1", 0)) as taken, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        ports = {"taken": taken.getsockname()[1], "deaf": deaf.getsockname()[1]}
        command, *rest = arguments.format(**ports).split()
        done = CliRunner().invoke(
            main, [command, "--no-browser", "--port", "0", *rest], catch_exceptions=False
        )
    assert done.exit_code == status and words in done.stderr
