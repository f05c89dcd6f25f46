"""`bgsub run`: its options, progress and summary."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from bgsub.cli.config import config_option
from bgsub.cli.options import options_of, source_options
from bgsub.cli.signals import Interrupted, signals_request_stop
from bgsub.cli.terminal import be_quiet, logger, progress
from bgsub.cli.zone_options import zone_options
from bgsub.errors import Error
from bgsub.media.names import STANDARD_STREAM
from bgsub.video.settings import ModelSettings

if TYPE_CHECKING:
    from bgsub.media.source import Source
    from bgsub.video.job import Job, Summary
    from bgsub.video.pipeline import Result

_EXAMPLES = """\b
Examples:
  bgsub run door.mp4
  bgsub run door.mp4 --mask masks/ --background empty.png
  bgsub run talk.mp4 --cutout talk.blurred.mp4 --backdrop blur --plate room.jpg
  bgsub run *.mp4 --mask 'out/{stem}.mkv' --skip-existing
  bgsub run 0 --overlay camera.mp4 --duration 1:00
"""


@click.command(
    epilog=_EXAMPLES, short_help="Find the foreground in files, image folders, cameras or streams."
)
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option(
    "--overlay", metavar="PATH", help="The video with the foreground marked: .mp4, .mov, .mkv, .webm."
)
@click.option("--mask", metavar="PATH", help="The masks, without loss: .mkv, FOLDER/, or - for raw frames.")
@click.option("--cutout", metavar="PATH", help="The foreground with alpha: .webm, .mov, .mkv or FOLDER/.")
@click.option(
    "--backdrop", metavar="blur|COLOUR|IMAGE", help="Put the cut-out over this; .mp4 then works too."
)
@click.option("--background", metavar="PATH", help="The final empty scene, as an image.")
@click.option("--save-model", metavar="PATH", help="The learned model, as .npz.")
@click.option("--load-model", metavar="PATH", help="Go on from a saved model, and with its settings.")
@click.option("--plate", metavar="IMAGE", help="Start from a picture of the empty scene.")
@click.option("--frozen/--no-frozen", default=None, help="Keep the loaded model or the plate as it is.")
@click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
@click.option("--skip-existing", is_flag=True, help="Write only the outputs that do not exist yet.")
@zone_options
@source_options()
@options_of(ModelSettings)
@config_option()
@click.option("-q", "--quiet", is_flag=True, help="Show only warnings and errors.")
def run(sources: tuple[str, ...], **options: Any) -> None:
    """Find the foreground in each SOURCE: a video file, a folder of images, a camera's index or a URL.

    Any set of outputs comes from one pass. With none named, one file gives {stem}.overlay.mp4. In a path,
    {stem} stands for the source's name and {parent} for its folder's.
    """
    from bgsub.cli.plan import plan_jobs

    if options["quiet"]:
        be_quiet()
    jobs = plan_jobs(sources, options)
    if failures := _run_jobs(jobs, options):
        if len(jobs) > 1:
            logger.error("%d of %d sources failed", failures, len(jobs))
        raise click.exceptions.Exit(1)


def _run_jobs(jobs: list["Job"], options: dict[str, Any]) -> int:
    """Run one after another, and return how many failed."""
    failures = 0
    with signals_request_stop() as stop:
        for job in jobs:
            try:
                summary = job.run(stop, _with_progress)
            except Error as error:
                logger.error("%s", error)
                failures += 1
                summary = None
            if summary and not options["quiet"]:
                click.echo(_described(summary), err=options["mask"] == STANDARD_STREAM)
            if stop.is_set() and not (summary and summary.complete and job is jobs[-1]):
                raise Interrupted(stop.number)
    return failures


def _with_progress(source: "Source", results: Iterable["Result"]) -> Iterator["Result"]:
    with progress(source.expected_frames, "frames", source.name[-40:]) as bar:
        for result in results:
            yield result
            bar.update()


def _described(summary: "Summary") -> str:
    size = f"{summary.info.width}x{summary.info.height}"
    frames = "1 frame" if summary.frames == 1 else f"{summary.frames:,} frames"
    line = f"{summary.name}: {frames} of {size} in {summary.seconds:.1f} s"
    line += f" ({summary.frames / summary.seconds:,.0f} fps)"
    line += f", {summary.dropped:,} dropped" if summary.dropped else ""
    line += "" if summary.complete else ", stopped before the end"
    return "\n".join([line, *(f"  wrote {name}" for name in summary.written)])
