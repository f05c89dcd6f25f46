"""`bgsub live` and `bgsub ui`: one page, opened at either of its tabs."""

import contextlib
import os
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bgsub.cli.config import config_option
from bgsub.cli.options import Command, given, options_of, source_options
from bgsub.cli.signals import signals_request_stop
from bgsub.cli.start_options import start_of, start_options
from bgsub.cli.terminal import logger
from bgsub.cli.zone_options import zone_options, zones_of
from bgsub.media.settings import SourceSettings
from bgsub.ui.settings import ServerSettings
from bgsub.video.settings import ModelSettings

if TYPE_CHECKING:
    from bgsub.ui.session import LiveSession
    from bgsub.ui.workbench import Workbench

_FIRST_CAMERA = "0"
_POLL_SECONDS = 0.1
_EXAMPLES = """\b
Examples:
  bgsub live
  bgsub live videos/sample.mp4
  bgsub live 1 --camera-size 1280x720 --backdrop blur
  bgsub live rtsp://camera.local/stream --no-browser --port 9000
"""


def _page_options(command: Command) -> Command:
    folder = click.Path(file_okay=False, path_type=Path)
    for option in (
        click.option("--record-to", type=folder, default=".", metavar="FOLDER", help="Where recordings go."),
        click.option("--browser/--no-browser", default=True, help="Open the page, or only print its URL."),
        options_of(ServerSettings),
    ):
        command = option(command)
    return command


@click.command(epilog=_EXAMPLES, short_help="Watch and adjust a camera or stream in a browser.")
@click.argument("source", default=_FIRST_CAMERA)
@_page_options
@click.option("--backdrop", metavar="blur|COLOUR|IMAGE", help="Put the cut-out over this.")
@start_options
@zone_options
@source_options()
@options_of(ModelSettings)
@config_option()
def live(source: str, **options: Any) -> None:
    """Open the live view of SOURCE: a camera's index (0 by default), a URL, or a file, which loops.

    On a camera, --hold defaults to inf. Ctrl-C ends it, and finishes a recording.
    """
    from bgsub.ui.workbench import Workbench

    with contextlib.closing(_session(source, options)) as session:
        session.start()
        _serve(session, Workbench(), options, "live", until=session.ended)
    if session.failure:
        raise session.failure


@click.command(short_help="Try out segmentations of an image in a browser.")
@click.argument("image", required=False)
@_page_options
def ui(image: str | None, **options: Any) -> None:
    """Open the segmentation workbench, with IMAGE if one is given.

    The camera stays off until it is started in the page's other tab. Ctrl-C ends it.
    """
    from bgsub.media.images import read_image
    from bgsub.ui.workbench import Workbench, warm_up

    workbench = Workbench()
    if image is None:
        warm_up()
    else:
        workbench.open(image, read_image(image))
    with contextlib.closing(_session(_FIRST_CAMERA, options)) as session:
        _serve(session, workbench, options, "workbench", until=threading.Event())


def _session(source: str, options: dict[str, Any]) -> "LiveSession":
    from bgsub.ui.session import LiveSession
    from bgsub.ui.views import Scenery
    from bgsub.video.job import Job

    try:
        reading = SourceSettings(**given(SourceSettings, options))
        scenery = Scenery.of(options.get("backdrop"))
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    zones = zones_of({"watch": (), "ignore": (), **options})
    job = Job(source, [], reading, given(ModelSettings, options), zones=zones, **start_of(options))
    return LiveSession(job, scenery, options["record_to"].expanduser())


def _serve(
    session: "LiveSession", workbench: "Workbench", options: dict[str, Any], tab: str, until: threading.Event
) -> None:
    from bgsub.ui.server import serving

    settings = ServerSettings(**given(ServerSettings, options))
    with signals_request_stop() as stop:
        with serving(session, workbench, settings, tab) as addresses:
            click.echo(addresses.lasting)
            logger.info("the page is at the address above; Ctrl-C ends it")
            if options["browser"]:
                _open_in_browser(addresses.once)
            while not (stop.is_set() or until.wait(_POLL_SECONDS)):
                pass
        session.close()  # here, where an echo of the signal cannot cut a recording short


def _open_in_browser(url: str) -> None:
    import webbrowser

    # Without a display, Python would start a text browser in this terminal.
    if sys.platform in ("darwin", "win32") or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
