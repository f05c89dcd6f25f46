"""Decodes all that can be decoded of an open container, and reads on after damage."""

import time
from collections.abc import Iterator

import av

from bgsub.errors import Error
from bgsub.media import containers
from bgsub.media.timeline import Losses
from bgsub.threads import usable_cores

Decoded = av.VideoFrame | av.AudioFrame

_MAX_THREADS = 8
_MAX_FAILURES_IN_A_ROW = 100
# A live stream shows nothing until its next keyframe, and some cameras send few.
_KEYFRAME_WAIT_SECONDS = 15.0
# Deblocking is lost in a shrunk picture. It stays where other frames build on it, or errors would add up.
_ROUGH = {"skip_loop_filter": "noref"}


class Decoder:
    """Of the video stream, and of the sound track if it is wanted."""

    def __init__(
        self,
        container: av.container.InputContainer,
        name: str,
        sound: bool,
        live: bool,
        timeout: float,
        rough: bool,
    ) -> None:
        self._container, self._name, self._live = container, name, live
        self._patience = max(timeout, _KEYFRAME_WAIT_SECONDS)
        self.video = containers.video_stream(container, name)
        self.audio = containers.sound_stream(container) if sound else None
        self.losses = Losses(container, self.video)
        self.video.cctx.options = {**containers.DECODER_OPTIONS, **(_ROUGH if rough else {})}
        # Each thread that decodes whole frames holds one back.
        self.video.cctx.thread_type = "SLICE" if live else "AUTO"
        self.video.cctx.thread_count = min(usable_cores() + 1, _MAX_THREADS)  # one is always waiting

    def frames(self) -> Iterator[Decoded]:
        """Pictures and sound, in the order of the file."""
        streams = [stream for stream in (self.video, self.audio) if stream]
        last_picture_at = time.monotonic()
        for packet in self._packets():
            if packet.stream and packet.stream in streams and not self._is_stump(packet):
                for item in self._decoded(packet.stream, packet):
                    yield item
                    if isinstance(item, av.VideoFrame):
                        last_picture_at = time.monotonic()
            if self._live and time.monotonic() - last_picture_at > self._patience:
                raise Error(f"{self._name}: sends no pictures")
        for stream in streams:
            yield from self._decoded(stream, None)
        self.losses.note_end()

    def seek(self, seconds: float) -> bool:
        """Go to the keyframe before a timestamp, if the file allows it. Then call `frames` again."""
        try:
            self._container.seek(int(seconds / float(self.video.time_base)), stream=self.video)
        except av.FFmpegError:
            return False
        self.losses.note_seek()
        return True

    def _is_stump(self, packet: av.Packet) -> bool:
        """The cut-off last packet would fail while the decoder drains, and take the frames that it holds."""
        last = packet.is_corrupt and (packet.pos or 0) + packet.size == self._container.size
        return last and self.video.cctx.has_b_frames

    def _decoded(self, stream: av.stream.Stream, packet: av.Packet | None) -> list[Decoded]:
        try:
            return stream.decode(packet)
        except av.FFmpegError:
            self.losses.note_damage()
            return []

    def _packets(self) -> Iterator[av.Packet]:
        """A failure of the disk or the network is no damage, and ends the run."""
        failures, reason = 0, None
        while failures < _MAX_FAILURES_IN_A_ROW and not reason:
            try:
                for packet in self._container.demux():
                    if packet.size:
                        failures = 0
                        self.losses.note_packet(packet)
                        yield packet
                return
            except av.FFmpegError as error:
                failures += 1
                if not self._live and self.losses.is_whole and containers.may_be_end(self._container, error):
                    return
                if isinstance(error, (av.ExitError, OSError)):
                    reason = containers.cause(error)
                else:
                    self.losses.note_damage()
        if reason:  # raised out here, so that FFmpeg's error, which quotes the URL, is not attached
            raise Error(f"{self._name}: {reason}")
