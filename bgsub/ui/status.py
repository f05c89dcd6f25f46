"""What the page is told about a live session."""

import itertools
from typing import Any

from bgsub.media.names import camera_of
from bgsub.media.settings import SourceSettings
from bgsub.ui import zones
from bgsub.ui.command_line import changes, command_line, settings_file
from bgsub.ui.controls import LIVE
from bgsub.ui.recorder import Recorder
from bgsub.ui.session import LiveSession
from bgsub.video.settings import ModelSettings

_serial_numbers = itertools.count()


def status_of(session: LiveSession) -> dict[str, Any]:
    """Answers and the feed overtake each other, so `serial` tells the page which is newer."""
    source, scenery = session.source, session.painter.scenery
    size = source and (source.info.width, source.info.height)
    return {
        "serial": next(_serial_numbers),
        "name": session.name,
        "state": session.state,
        "failure": session.failure and str(session.failure),
        "size": size,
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
        "zones": zones.described(session.job.zones, size) if size else [],
        "command": _command(session),
        "settingsFile": _settings_file(session),
    }


def _recording(recorder: Recorder) -> dict[str, Any]:
    facts = ("running", "saved", "failure", "seconds", "skipped")
    return {"name": recorder.path.name, **{fact: getattr(recorder, fact) for fact in facts}}


def _chosen_settings(session: LiveSession) -> dict[str, Any]:
    """Those that were given as options, or have been changed since."""
    settings = session.subtractor.settings
    given = {name: getattr(settings, name) for name in session.job.settings}
    return given | changes(settings, session.first_settings)


def _settings_file(session: LiveSession) -> str:
    """Only what `run` takes too. It has no default of its own for a camera, so that is stated."""
    values = changes(session.subtractor.settings, ModelSettings()) | _chosen_settings(session)
    head = "# For bgsub run or bgsub live, with --config\n" + settings_file(values)
    return "\n".join(filter(None, (head, session.job.zones.as_toml())))


def _command(session: LiveSession) -> str:
    """The source is named as it is shown, so without its password."""
    job, camera = session.job, camera_of(session.job.source)
    options = {
        **changes(job.reading, SourceSettings()),
        "load_model": job.load_model,
        "plate": job.plate,
        "frozen": session.subtractor.frozen if job.load_model or job.plate else None,
        **_chosen_settings(session),
        "backdrop": session.painter.scenery.option,
        **zones.as_options(job.zones),
    }
    return command_line("live", session.name if camera is None else str(camera), options)
