"""Outputs that are lists: the events, and each frame's boxes."""

from typing import Any

from bgsub.media.records import RecordWriter, check_suffix
from bgsub.video.events import Event, Finding, Motion
from bgsub.video.outputs import Growing, Opening
from bgsub.video.result import Result

_COLUMNS = "start", "end", "duration", "peak", "x", "y", "width", "height", "zones", "source", "offset"


class _Listing(Growing):
    _writer: RecordWriter
    threaded = wants_mask = wants_detail = False

    def open(self, opening: Opening) -> None:
        self._writer = RecordWriter(self.path, opening.info.live, _COLUMNS)


class EventsOutput(_Listing):
    """Each event, written as it ends."""

    wants_motion = True

    def __init__(self, path: str) -> None:
        check_suffix(path, (".json", ".csv", ".jsonl"), "events")
        super().__init__(path)

    def ended(self, finding: Finding) -> None:
        event = finding.event
        self._writer.write(_row(event) if self.path.lower().endswith(".csv") else event.as_dict())


class BoxesOutput(_Listing):
    """A line for each frame, with its blobs."""

    def __init__(self, path: str) -> None:
        check_suffix(path, (".jsonl", ".ndjson"), "boxes")
        super().__init__(path)

    def write(self, result: Result, motion: Motion | None) -> None:
        blobs = [blob._asdict() for blob in result.blobs]
        self._writer.write({"index": result.index, "time": round(result.time, 6), "blobs": blobs})


def _row(event: Event) -> dict[str, Any]:
    values = event.as_dict() | event.box._asdict() | {"zones": "|".join(event.zones)}
    return {column: values[column] for column in _COLUMNS}
