"""Real servers on loopback that stand for cameras: they stall, stop and come back."""

import http.server
import itertools
import signal
import socket
import subprocess
import threading
import time

import cv2
from footage import FPS, program, scene, wait_for, write_video

USER, PASSWORD = "admin", "hunter2"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class MjpegServer:
    """Sends `footage.scene` as an IP camera does."""

    def __init__(self, frames=None):
        self.port = free_port()
        self.url = f"http://{USER}:{PASSWORD}@127.0.0.1:{self.port}/video?token={PASSWORD}"
        self.flowing = threading.Event()
        self._jpegs = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in frames or scene(250)]
        self._server = None

    def start(self):
        camera = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                camera._send(self.server, self.wfile)

            def log_message(self, *arguments):
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self.resume()

    def stall(self):
        self.flowing.clear()

    def resume(self):
        self.flowing.set()

    def stop(self):
        if server := self._server:
            self._server = None
            self.resume()
            server.shutdown()
            server.server_close()

    def _send(self, server, connection):
        for jpeg in itertools.cycle(self._jpegs):
            self.flowing.wait()
            if self._server is not server:
                return
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            try:
                connection.write(head.encode() + jpeg + b"\r\n")
            except OSError:
                return
            time.sleep(1 / FPS)


class RtspServer:
    """mediamtx, to which ffmpeg publishes `footage.scene` with sound. Reading needs a password."""

    def __init__(self, folder):
        self._programs = program("mediamtx"), program("ffmpeg")
        self.port, self._folder, self._children = free_port(), folder, []
        self.url = f"rtsp://{USER}:{PASSWORD}@127.0.0.1:{self.port}/door"
        self._clip = write_video(folder / "published.mp4", scene(250), beep_at=0)
        (folder / "mediamtx.yml").write_text(
            f"rtspAddress: 127.0.0.1:{self.port}\nrtspTransports: [tcp]\n"
            + "".join(f"{protocol}: false\n" for protocol in ("rtmp", "hls", "webrtc", "srt"))
            + f"authInternalUsers:\n- user: {USER}\n  pass: {PASSWORD}\n"
            + "  permissions: [{action: publish}, {action: read}]\npaths:\n  door:\n"
        )

    def start(self):
        log = self._folder / "mediamtx.log"
        with log.open("w") as output:
            self._children = [subprocess.Popen([self._programs[0]], cwd=self._folder, stdout=output)]
        wait_for(lambda: "[RTSP]" in log.read_text(), 10)
        publish = "-c copy -f rtsp -rtsp_transport tcp".split()  # noqa: SIM905
        reading = ["-nostdin", "-v", "quiet", "-re", "-stream_loop", "-1", "-i", self._clip]
        self._children.append(subprocess.Popen([self._programs[1], *reading, *publish, self.url]))
        wait_for(lambda: "is publishing" in log.read_text(), 10)

    def stall(self):
        self._children[0].send_signal(signal.SIGSTOP)

    def resume(self):
        self._children[0].send_signal(signal.SIGCONT)

    def stop(self):
        for child in self._children:
            child.kill()
            child.wait()
