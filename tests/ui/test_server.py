"""The server without a browser: who may use it, what it takes, and how it feeds a tab."""

import json
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from footage import BOX_COLOUR, read_video, wait_for
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pages import EMPTY, LEFT, RIGHT, alike, inner, with_boxes
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from bgsub.ui import live_routes, workbench_routes
from bgsub.ui.controls import LIVE, WORKBENCH

PNG = cv2.imencode(".png", EMPTY)[1].tobytes()
MOUNTS = {"/live": live_routes.ROUTES, "/workbench": workbench_routes.ROUTES}
PATHS = [mount + route.path for mount, routes in MOUNTS.items() for route in routes]
PATHS += ["/", "/cutout", "/static/main.js", "/nothing"]


@pytest.fixture
def site(serve):
    return serve()


def feed(site, **options):
    return connect(site.address("/live/feed", "ws"), proxy=None, **options)


def test_every_route_needs_the_token(site, serve):
    assert site.parts.hostname == "127.0.0.1"
    other = serve(tab="workbench").parts.query
    for path in PATHS:
        for query in "", "token=", "token=%C3%A9", site.parts.query[:-1], other:
            assert [site.request(f"{path}?{query}", body).status for body in (None, {})] == [403, 403]
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://{site.parts.netloc}/live/feed?{other}", proxy=None)


def test_a_foreign_host_or_origin_is_refused_but_a_tunnel_is_not(site):
    for host in "example.invalid", "localhost.example.invalid", "127.0.0.1.example.invalid:80", "":
        assert site.request("/", headers={"Host": host}).status == 403
    for origin in "http://example.invalid", "null", "http://127.0.0.1:1":
        assert site.request("/live/freeze", {"on": True}, {"Origin": origin}).status == 403
        with pytest.raises(InvalidStatus, match="403"):
            feed(site, origin=origin)
    assert not site.status["frozen"]
    for host in "localhost:9000", "[::1]:9000":
        assert site.request("/", headers={"Host": host, "Origin": f"http://{host}"}).status == 200


def test_the_page_cannot_name_a_path(site):
    Path("private.png").write_bytes(PNG)
    for path, body in [
        ("/live/backdrop", {"option": "private.png"}),
        ("/live/zones", {"zones": [{"name": "a", "points": "private.png"}]}),
        ("/live/settings", {"plate": "private.png"}),
        ("/live/record", {"view": "../mask"}),
        ("/workbench/segment", {"key": "private.png", "kind": "output"}),
    ]:
        assert site.request(path, body).status == 400
    for path in "/static/../app.py", "/static/..%2Fapp.py", "/live/recordings/private.png":
        assert site.request(path).status == 404
    key = site.facts("/workbench/open", PNG, name="../up\r\n.png")["key"]
    saved = site.request("/workbench/save", {"key": key, "kind": "labels"})
    assert saved.headers["Content-Disposition"] == "attachment; filename*=utf-8''up%0D%0A.labels.png"
    assert list(Path().iterdir()) == [Path("private.png")]


def test_an_upload_over_the_limit_is_refused(site, monkeypatch):
    answer = site.request("/workbench/open", b"", {"Content-Length": str(10**8 + 1)})
    assert answer.status == 413 and b"100 MB" in answer.body
    monkeypatch.setattr("bgsub.ui.wire.MAX_UPLOAD_BYTES", len(PNG))
    assert site.request("/workbench/open", iter([PNG])).status == 200
    assert site.request("/workbench/open", iter([PNG, b"!"])).status == 413


NAMES = ["on", "view", "option", "zones", "name", "points", "strokes", "kind", "label", "preview", "settings"]
NAMES += [control["name"] for panel in (LIVE, WORKBENCH) for control in panel.controls()]
WORDS = st.sampled_from(["mask", "cutout", "blur", "image", "inf", "auto", "fcm", "\ud800", "", "a\0"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 3) | st.floats() | st.just(10**400) | WORDS,
    lambda each: st.lists(each, max_size=3) | st.dictionaries(st.sampled_from(NAMES), each, max_size=3),
)


def test_no_request_crashes_the_server_or_ends_the_stream(site):
    key = site.facts("/workbench/open", PNG)["key"]
    actions = ["/live/settings", "/live/backdrop", "/live/zones", "/live/snapshot", "/workbench/save"]

    @settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
    @given(st.dictionaries(st.sampled_from(NAMES), VALUES, max_size=2))
    def check(values):
        for path in actions:
            body = values if path.startswith("/live") else {"key": key, "kind": "cutout", **values}
            assert site.request(path, body).status in (200, 400)

    check()
    assert site.request("/live/settings", "[" * 10**5).status == 400
    outside = {"name": "a", "points": [[2, 2], [3, 2], [3, 3]]}
    assert site.request("/live/zones", {"zones": [outside]}).status == 400
    site.let_frames_pass()


def frames_in(socket, seconds, drawn):
    count, end = 0, time.monotonic() + seconds
    while time.monotonic() < end:
        if isinstance(socket.recv(30), bytes):
            count += 1
            if drawn:
                socket.send("{}")
    return count


def test_a_tab_that_does_not_draw_gets_no_backlog_and_holds_up_no_other(site):
    with feed(site) as stuck, feed(site) as other:
        for socket in stuck, other:
            socket.send(json.dumps({"views": {"camera": 160}}))
        wait_for(lambda: frames_in(other, 0.5, drawn=True) > 8)
        assert frames_in(stuck, 0.3, drawn=False) == 3
        stuck.close_socket()
        site.let_frames_pass()
        assert frames_in(other, 0.5, drawn=True) > 3


def test_a_small_place_gets_a_small_picture(site, camera):
    camera.picture = with_boxes(LEFT)
    site.facts("/live/backdrop", {"option": "#0000ff"})
    site.let_frames_pass(3)
    with feed(site) as socket:
        socket.send(json.dumps({"views": {"cutout": 80}}))
        jpeg = next(each for each in socket if isinstance(each, bytes)).partition(b"\n")[2]
    small = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    shown = cv2.resize(small, None, fx=2, fy=2)
    assert small.shape == (60, 80, 3) and alike(shown, BOX_COLOUR, LEFT) and alike(shown, (255, 0, 0), RIGHT)


@pytest.mark.parametrize(("view", "suffix"), [("mask", "mkv"), ("cutout", "webm")])
def test_a_mask_is_recorded_without_loss_and_a_cutout_with_alpha(site, camera, view, suffix):
    camera.picture = with_boxes(LEFT)
    for _ in range(2):
        site.facts("/live/record", {"view": view})
        site.let_frames_pass(5)
        site.facts("/live/record", {})
    paths = list(Path().iterdir())
    assert len(paths) == 2 and all(path.name.endswith(f".{view}.{suffix}") for path in paths)
    last = read_video(paths[0], "gray")[1][-1]
    assert last[inner(LEFT)].min() > (254 if view == "mask" else 50) and last[RIGHT].max() < 3


def test_a_recording_that_cannot_be_written_is_refused_and_the_stream_goes_on(serve, tmp_path):
    Path("taken").write_text("a file, where the folder should be")
    site = serve(folder=tmp_path / "taken")
    answer = site.request("/live/record", {"view": "camera"})
    assert answer.status == 400 and b"cannot write" in answer.body
    site.let_frames_pass()
