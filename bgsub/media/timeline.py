"""Makes one steadily rising clock of a stream's timestamps, and notices what a file has lost."""

import math

import av

# In formats that may be joined end to end, a longer gap is taken for a restart of the clock.
_RESTART_SECONDS = 60.0
_JITTER_SECONDS = 0.25
_SMALLEST_STEP = 0.001
_LENGTH_SLACK_SECONDS = 0.15


class Timeline:
    """Times from `origin` on. They always rise, also where stamps are missing, repeat or start again."""

    def __init__(self, origin: float, may_restart: bool) -> None:
        self._offset = -origin
        self._longest_gap = _RESTART_SECONDS if may_restart else math.inf
        self._last: float | None = None
        self._expected = 0.0

    def time(self, stamp: float | None, duration: float) -> float:
        """The time of the next frame or sound."""
        time = self._expected if stamp is None else stamp + self._offset
        if self._last is not None:
            if not -_JITTER_SECONDS < time - self._last < self._longest_gap:
                self._offset += self._expected - time
                time = self._expected
            if time <= self._last:
                time = self._last + min(_SMALLEST_STEP, duration / 2)
        self._last, self._expected = time, time + duration
        return time


class Losses:
    """Collects the signs of damage. Decoders hide it where they can, and demuxers skip it in silence."""

    # Matroska's own structures between two packets are far smaller.
    _SKIPPED_BYTES = 512

    def __init__(self, container: av.container.InputContainer, video: av.VideoStream) -> None:
        self._damaged_near: float | None = None
        self._matroska = "matroska" in container.format.name
        self._promised = _promised_seconds(container, video)
        self._reached = 0.0
        self._next_byte: int | None = None
        self._skipped_bytes = self._ended = False
        self._time = self._expected = 0.0

    @property
    def is_whole(self) -> bool:
        """Whether the packets so far reach the length that the file states."""
        return 0 < self._promised <= self._reached + _LENGTH_SLACK_SECONDS

    def note_damage(self) -> None:
        """Something failed to decode."""
        if self._damaged_near is None:
            self._damaged_near = self._time

    def note_packet(self, packet: av.Packet) -> None:
        """Follow how far the file reaches, in bytes and in time."""
        if packet.is_corrupt:
            self.note_damage()
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            self._reached = max(self._reached, (stamp + (packet.duration or 0)) * float(packet.time_base))
        if self._matroska and packet.pos is not None:
            gap = packet.pos - (self._next_byte or packet.pos)
            self._skipped_bytes |= gap > self._SKIPPED_BYTES
            self._next_byte = (
                packet.pos + packet.size + sum(side.data_size for side in packet.iter_sidedata())
            )

    def note_frame(self, frame: av.VideoFrame, time: float, duration: float) -> None:
        """A gap in time is only a varying rate, unless bytes were skipped as well."""
        missing = self._skipped_bytes and time - self._expected > duration / 2
        if frame.is_corrupt or frame.decode_error_flags or missing:
            self.note_damage()
        self._time, self._expected = time, time + duration

    def note_seek(self) -> None:
        """What comes next does not follow from what came before."""
        self._next_byte, self._expected, self._ended = None, math.inf, False

    def note_end(self) -> None:
        """The file was read to its end."""
        self._ended = True

    def report(self, frame_seconds: float) -> str | None:
        """What was lost, if anything."""
        if self._ended and self._promised - self._reached > max(_LENGTH_SLACK_SECONDS, 3.5 * frame_seconds):
            left = f"{self._reached:.1f} s of {self._promised:.1f} s"
            return f"is cut off or damaged: frames are lost, and {left} are left"
        if self._damaged_near is not None:
            return f"is damaged near {self._damaged_near:.1f} s: frames may be lost or flawed"
        return None


def _promised_seconds(container: av.container.InputContainer, video: av.VideoStream) -> float:
    if container.format.name == "avi":  # FFmpeg shrinks the duration of a short file, but not its frame count
        return video.frames * float(video.time_base)
    stated = container.duration_estimation_method == "stream"
    return (container.duration or 0) / av.time_base if stated else 0.0
