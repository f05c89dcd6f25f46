"""Cameras and streams: real servers on loopback, and a stand-in for OpenCV's capture."""

import contextlib
import functools
import http.server
import itertools
import os
import signal
import socket
import subprocess
import threading
import time
import traceback
from pathlib import Path
from urllib.parse import unquote, urlsplit

import cv2
import numpy as np
import pytest
from footage import BGSUB, FPS, loud_stretch, program, read_video, run, run_ok, scene, wait_for, write_video
from servers import PASSWORD, MjpegServer, RtspServer, free_port

import bgsub
from bgsub.media.names import escaped_url, shown_name, template_path
from bgsub.media.settings import SourceSettings
from bgsub.media.source import Source


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["mjpeg", "rtsp"])
def server(request, tmp_path):
    server = MjpegServer() if request.param == "mjpeg" else RtspServer(tmp_path)
    try:
        server.start()
        yield server
    finally:
        server.stop()


only_mjpeg = pytest.mark.parametrize("server", ["mjpeg"], indirect=True)
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@posix
def test_a_stall_and_a_restart_are_outlived(server, caplog, capfd):
    times = []
    with bgsub.process(server.url, timeout=1) as results:
        reader = threading.Thread(target=lambda: times.extend(result.time for result in results))
        reader.start()
        wait_for(lambda: len(times) > 5)
        for lose, restore in (server.stall, server.resume), (server.stop, server.start):
            lose()
            wait_for(lambda: not results.source.connected, 10)
            count = len(times)
            restore()
            wait_for(lambda: len(times) > count + 5 and results.source.connected, 20)  # noqa: B023
    reader.join(5)
    assert not reader.is_alive()
    assert np.diff(times).min() > 0 and np.diff(times).max() > 1
    assert "connecting again" in caplog.text
    assert PASSWORD not in caplog.text + "".join(capfd.readouterr())


@only_mjpeg
def test_a_slow_reader_gets_the_newest_frame(server):
    with Source(server.url) as source:
        for frame in itertools.islice(source, 5):
            age = time.monotonic() - frame.decoded_at
            time.sleep(0.2)
    assert age < 0.19 and frame.time > 0.6 and source.dropped >= 8


def test_a_recording_ends_with_its_duration_and_holds_no_password(server):
    done = run_ok(server.url, "--overlay", "out/{parent}-{stem}.mp4", "--duration", 1)
    (written,) = Path("out").iterdir()
    times = read_video(written)[0]
    assert len(times) > 5 and 0.7 < times[-1] < 1.05
    assert PASSWORD.encode() not in done.output_bytes + written.name.encode() + written.read_bytes()
    if isinstance(server, RtspServer):
        assert np.diff(loud_stretch(written))[0] > 0.5


@only_mjpeg
def test_the_duration_also_ends_a_stream_that_is_lost(server):
    results = bgsub.process(server.url, duration=0.5)
    next(results)
    server.stop()
    assert len(list(results)) < 10


@posix
@only_mjpeg
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_a_recording_survives_its_end(server, ending):
    Path("o.partial.mp4").write_text("an earlier recording")
    arguments = ["run", server.url, "--overlay", "o.mp4", "--mask", "m.mkv", "--save-model", "m.npz"]
    with subprocess.Popen([*BGSUB, *arguments]) as child:
        try:
            wait_for(
                lambda: (
                    Path("o-2.partial.mp4").exists()
                    and Path("o-2.partial.mp4").read_bytes().count(b"moof") > 1
                )
            )
            child.send_signal(getattr(signal, ending))
            status = child.wait(30)
        finally:
            child.kill()
    names = ["o.mp4", "m.mkv"] if ending == "SIGINT" else ["o-2.partial.mp4", "m.partial.mkv"]
    assert all(read_video(name)[0][-1] > 0.8 for name in names)
    assert (status == 0) == Path("m.npz").exists() == Path("o.mp4").exists() == (ending == "SIGINT")
    assert Path("o.partial.mp4").read_text() == "an earlier recording"


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
@pytest.mark.parametrize("listening", [False, True])
def test_a_first_connection_that_fails_says_so(scheme, listening):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        port = mute.getsockname()[1] if listening else free_port()
        url = f"{scheme}://admin:{PASSWORD}@127.0.0.1:{port}/door"
        with pytest.raises(bgsub.Error, match="no answer" if listening else "refused") as failure:
            bgsub.process(url, timeout=0.3)
    assert PASSWORD not in "".join(traceback.format_exception(failure.value))


@pytest.mark.parametrize("server", ["rtsp"], indirect=True)
def test_a_wrong_password_gets_one_line(server):
    done = run(server.url.replace(PASSWORD, "letmein"), "--mask", "m.mkv")
    (line,) = done.stderr.splitlines()
    assert done.exit_code == 1 and "401" in line and "letmein" not in line


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://admin:hunter2@camera.invalid/door",
        "rtsp://admin:p@ss/#hunter2@camera.invalid/door",
        "rtsp://hunter2@camera.invalid/door",
        "rtsp:/admin:hunter2@camera.invalid/door",
        "admin:hunter2@camera.invalid/door",
        "http://camera.invalid/video.cgi?user=admin&pwd=hunter2",
        "http://camera.invalid:80/video.cgi?user=admin&pwd=a@hunter2",
        "rtsp://camera.invalid:554/user=admin_password=hunter2_channel=1.sdp",
    ],
)
def test_no_name_holds_a_password(url):
    assert "hunter2" not in shown_name(url) + str(template_path(url))
    assert "camera.invalid" in shown_name(url)


@pytest.mark.parametrize("password", ["a/b", "a?b", "12#b", "a@b#c/d", "a#b", "a%2Fb"])
def test_a_password_is_taken_as_it_is_typed(password):
    url = urlsplit(escaped_url(f"rtsp://admin:{password}@camera.invalid:554/door?channel=1"))
    assert (url.hostname, url.port, unquote(url.password)) == ("camera.invalid", 554, unquote(password))


@pytest.mark.parametrize("host", ["a.invalid", "a.invalid:80", "me:pw@a.invalid:80", "[::1]:80"])
def test_an_at_sign_in_a_path_is_no_password(host):
    assert escaped_url(url := f"http://{host}/clip@2x.mp4?mail=a@b") == url


def test_the_channels_of_one_recorder_have_their_own_names():
    url = "http://admin:hunter2@camera.invalid/video.cgi?pwd=123&channel=2&subtype=0"
    assert shown_name(url) == "http://camera.invalid/video.cgi?channel=2&subtype=0"
    assert template_path(url).stem == "video-channel2-subtype0"


class WithoutLength(http.server.SimpleHTTPRequestHandler):
    def send_header(self, name, value):
        if name != "Content-Length":
            super().send_header(name, value)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, http.server.SimpleHTTPRequestHandler) for name in ("a.mp4", "a.mkv", "a.ts")),
        *((name, WithoutLength) for name in ("a.mp4", "a.mkv")),
    ],
)
def test_the_url_of_a_file_is_read_as_a_file(tmp_path, name, kind):
    noise = np.random.default_rng(0).integers(0, 256, (30, 240, 320, 3), np.uint8)
    write_video(name, noise)
    handler = functools.partial(kind, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as files:
        threading.Thread(target=files.serve_forever, args=(0.02,), daemon=True).start()
        with Source(f"http://127.0.0.1:{files.server_port}/{name}") as source:
            assert not source.info.live
            time.sleep(0.1)
            assert [frame.time for frame in source] == pytest.approx(np.arange(30) / FPS)
        files.shutdown()


def test_a_download_that_breaks_off_fails_and_leaves_no_output():
    data = write_video(Path("a.mkv"), scene(100)).read_bytes()

    def send_half(listener):
        with listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(
                b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(data) + data[: len(data) // 2]
            )

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=send_half, args=[listener], daemon=True).start()
        done = run(f"http://127.0.0.1:{listener.getsockname()[1]}/a.mkv", "--mask", "m.mkv", "--timeout", 1)
    assert done.exit_code == 1 and "a.mkv" in done.stderr
    assert not list(Path().glob("m.*"))


def test_a_stream_that_comes_in_bursts_is_spread_out():
    write_video("a.mp4", scene(50))
    url = f"http://127.0.0.1:{free_port()}/"
    sending = "-v quiet -re -i a.mp4 -c copy -f mp4 -movflags frag_keyframe+empty_moov -listen 1"
    opened = []

    def connect():
        with contextlib.suppress(bgsub.Error):
            opened.append(Source(url, SourceSettings(duration=0.8)))
        return opened

    with subprocess.Popen([program("ffmpeg"), "-nostdin", *sending.split(), url]) as sender:
        try:
            wait_for(connect, 10)
            with opened[0] as source:
                frames = [time.sleep(0.01) for _ in source]
        finally:
            sender.kill()
    assert source.info.live and len(frames) >= 14


def test_a_looped_file_plays_from_its_start_at_its_own_pace():
    with Source(write_video("a.mp4", scene(5)), loop=True) as source:
        time.sleep(0.1)
        assert source.dropped == 0
        began = time.monotonic()
        times = [frame.time for frame in itertools.islice(source, 14)]
        assert source.info.live and source.connected
    assert time.monotonic() - began > 0.45
    assert times[-1] == pytest.approx((13 + source.dropped) / FPS, abs=0.1)


class StandInCamera:
    """Behaves as `cv2.VideoCapture` does: a failed read gives (False, None), or raises on a broken JPEG."""

    def __init__(self, opens=True, delivers=True):
        self.opens, self.delivers, self.released = opens, delivers, 0
        self.reads = itertools.count()
        self.properties = {cv2.CAP_PROP_FRAME_WIDTH: 160, cv2.CAP_PROP_FRAME_HEIGHT: 120}

    def isOpened(self):
        return self.opens

    def set(self, name, value):
        self.properties[name] = value

    def get(self, name):
        return self.properties.get(name, -1.0)

    def read(self):
        time.sleep(0.02)
        if next(self.reads) == 1:
            raise cv2.error("broken JPEG")
        shape = self.get(cv2.CAP_PROP_FRAME_HEIGHT), self.get(cv2.CAP_PROP_FRAME_WIDTH), 3
        return (True, np.zeros(shape, np.uint8)) if self.delivers else (False, None)

    def release(self):
        self.released += 1


def test_a_camera_takes_its_size_and_rate_and_may_be_unplugged(monkeypatch):
    camera = StandInCamera()
    monkeypatch.setattr(cv2, "VideoCapture", lambda *arguments: camera)
    with Source("0", SourceSettings(camera_size="64x48", camera_fps=15, timeout=0.2)) as source:
        assert next(source).image.shape == (48, 64, 3) and source.info.rate == 15
        for camera.delivers in False, True:
            wait_for(lambda: source.connected == camera.delivers, 10)
        assert next(source).time > 0.3
        released = camera.released
    assert camera.released == released + 1


@pytest.mark.parametrize(
    ("camera", "words"), [({"opens": False}, "missing"), ({"delivers": False}, "in use")]
)
def test_a_missing_or_busy_camera_gets_one_line(monkeypatch, camera, words):
    monkeypatch.setattr(cv2, "VideoCapture", lambda *arguments: StandInCamera(**camera))
    done = run(3, "--mask", "m.mkv", "--timeout", 0.3)
    (line,) = done.stderr.splitlines()
    assert done.exit_code == 1 and "camera 3" in line and words in line
