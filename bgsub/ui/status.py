"""What the page is told about a live session."""

import itertools
from typing import Any

from bgsub.media.names import camera_of
from bgsub.media.settings import SourceSettings
from bgsub.ui.command_line import changes, command_line
from bgsub.ui.controls import LIVE
from bgsub.ui.recorder import Recorder
from bgsub.ui.session import LiveSession

_serial_numbers = itertools.count()


def status_of(session: LiveSession) -> dict[str, Any]:
    """Answers and the feed overtake each other, so `serial` tells the page which is newer."""
    source, scenery = session.source, session.painter.scenery
    return {
        "serial": next(_serial_numbers),
        "name": session.name,
        "state": session.state,
        "failure": session.failure and str(session.failure),
        "size": source and [source.info.width, source.info.height],
        "aspect": source and float(source.info.pixel_shape * source.info.width / source.info.height),
        "frames": session.latest.result.index + 1 if session.latest else 0,
        "dropped": source.dropped if source else 0,
        "settings": LIVE.values(session.subtractor.settings),
        "backdrop": {"kind": scenery.kind, "option": scenery.option},
        "frozen": session.subtractor.frozen,
        "offersCapture": session.offers_capture,
        "countdown": session.countdown,
        "captures": session.captures,
        "recordings": [_recording(recorder) for recorder in session.recordings],
        "command": _command(session),
    }


def _recording(recorder: Recorder) -> dict[str, Any]:
    facts = ("running", "saved", "failure", "seconds", "skipped")
    return {"name": recorder.path.name, **{fact: getattr(recorder, fact) for fact in facts}}


def _command(session: LiveSession) -> str:
    """The source is named as it is shown, so without its password."""
    job, settings, camera = session.job, session.subtractor.settings, camera_of(session.job.source)
    options = {
        **changes(job.reading, SourceSettings()),
        "load_model": job.load_model,
        "plate": job.plate,
        "frozen": session.subtractor.frozen if job.load_model or job.plate else None,
        **{name: getattr(settings, name) for name in job.settings},
        **changes(settings, session.first_settings),
        "backdrop": session.painter.scenery.option,
    }
    return command_line("live", session.name if camera is None else str(camera), options)
