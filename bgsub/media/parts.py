"""Several files that are one recording, as cameras split them."""

import dataclasses
import logging
from collections.abc import Callable, Iterator, Sequence

from bgsub.errors import Error
from bgsub.media.frames import Frame, Part, Reader, Sound
from bgsub.media.names import SourceName, shown_name

logger = logging.getLogger("bgsub")


class PartsReader:
    """Each part starts where the one before it ends. One that cannot be read is logged and left out."""

    bursts = False

    def __init__(self, parts: Sequence[SourceName], connect: Callable[[SourceName], Reader]) -> None:
        self.failures = 0
        self._left, self._connect = iter(parts), connect
        if not self._open_next():
            raise Error(f"{shown_name(parts[0])}: no part of the recording can be read")
        self.info = dataclasses.replace(self._reader.info, length=None)

    def read(self, start: float) -> Iterator[Frame | Sound]:
        """The frames and sound of all parts, on one clock."""
        part = Part(self._name, 0.0)
        while True:
            length = self._reader.info.length or 0.0
            for item in self._reader.read(max(start - part.start, 0)):
                if isinstance(item, Frame):
                    length, item.part = item.time + item.duration, part
                yield dataclasses.replace(item, time=item.time + part.start)
            if not self._open_next(self._reader):
                return
            part = Part(self._name, part.start + length)

    def close(self) -> None:
        """Release the part that is open."""
        self._reader.close()

    def _open_next(self, finished: Reader | None = None) -> bool:
        for source in self._left:
            try:
                self._reader, self._name = self._connect(source), shown_name(source)
            except Error as error:
                logger.error("%s; left out", error)
                self.failures += 1
            else:
                if finished:
                    finished.close()
                return True
        return False
