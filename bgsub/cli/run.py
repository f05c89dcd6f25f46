"""`bgsub run`: its options, progress and summary."""

import functools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from bgsub.cli.batch import batch_options, counted, is_spread, run_tasks
from bgsub.cli.config import config_option
from bgsub.cli.options import options_of, source_options
from bgsub.cli.start_options import start_options
from bgsub.cli.terminal import be_quiet, progress
from bgsub.cli.zone_options import zone_options
from bgsub.media.names import STANDARD_STREAM
from bgsub.video.event_settings import ClipSettings, EventSettings
from bgsub.video.settings import ModelSettings

if TYPE_CHECKING:
    from bgsub.media.source import Source
    from bgsub.video.job import Summary
    from bgsub.video.result import Result

_EXAMPLES = """\b
Examples:
  bgsub run door.mp4
  bgsub run door.mp4 --mask masks/ --background empty.png
  bgsub run talk.mp4 --cutout talk.blurred.mp4 --backdrop blur --plate room.jpg
  bgsub run *.mp4 --mask 'out/{stem}.mkv' --skip-existing
  bgsub run recordings/ --events '{stem}.csv' --clips clips/ --report '{stem}.html' --jobs 4
  bgsub run 0 --overlay camera.mp4 --duration 1:00
"""


@click.command(
    epilog=_EXAMPLES, short_help="Find the foreground in files, image folders, cameras or streams."
)
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option(
    "--overlay", metavar="PATH", help="The video with the foreground marked: .mp4, .mov, .mkv, .webm."
)
@click.option("--draw-boxes", is_flag=True, help="Draw a box around each blob in the overlay.")
@click.option("--draw-time", is_flag=True, help="Write the time in the overlay.")
@click.option("--mask", metavar="PATH", help="The masks, without loss: .mkv, FOLDER/, or - for raw frames.")
@click.option("--cutout", metavar="PATH", help="The foreground with alpha: .webm, .mov, .mkv or FOLDER/.")
@click.option(
    "--backdrop", metavar="blur|COLOUR|IMAGE", help="Put the cut-out over this; .mp4 then works too."
)
@click.option("--background", metavar="PATH", help="The final empty scene, as an image.")
@click.option("--events", metavar="PATH", help="When and where something moved: .json, .csv, .jsonl or -.")
@click.option("--clips", metavar="FOLDER/", help="A video and a thumbnail of each event.")
@click.option("--report", metavar="FILE.html", help="A page with the timeline, a heat map and the events.")
@click.option("--boxes", metavar="PATH", help="The blobs of every frame, for a tracker: .jsonl or -.")
@click.option("--save-model", metavar="PATH", help="The learned model, as .npz.")
@start_options
@click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
@click.option("--skip-existing", is_flag=True, help="Write only the outputs that do not exist yet.")
@click.option("--continuous", is_flag=True, help="The sources are one recording in parts, in this order.")
@batch_options
@zone_options
@options_of(EventSettings, times=("min_length", "gap"))
@options_of(ClipSettings, times=("pad_before", "pad_after"))
@source_options()
@options_of(ModelSettings)
@config_option()
@click.option("-q", "--quiet", is_flag=True, help="Show only warnings and errors.")
def run(sources: tuple[str, ...], **options: Any) -> None:
    """Find the foreground in each SOURCE: a video file, a folder of videos or of images, a pattern, a
    camera's index or a URL.

    Any set of outputs comes from one pass. With none named, one file gives {stem}.overlay.mp4. In a path,
    {stem} stands for the source's name and {parent} for its folder's.
    """
    from bgsub.batch.tasks import Task
    from bgsub.cli.plan import plan_jobs

    if options["quiet"]:
        be_quiet()
    jobs = plan_jobs(sources, options)
    watch = None if is_spread(len(jobs), options) else _with_progress
    sent = [job.anchored() for job in jobs] if options["scheduler"] else jobs
    tasks = [Task(job.name, functools.partial(job.run, watch=watch)) for job in sent]
    piped = any(output.path == STANDARD_STREAM for job in jobs for output in job.outputs)
    run_tasks(tasks, options, "sources", _described, to_stderr=piped)


def _with_progress(source: "Source", results: Iterable["Result"]) -> Iterator["Result"]:
    with progress(source.expected_frames, "frames", source.name[-40:]) as bar:
        for result in results:
            yield result
            bar.update(result.decoded.count)


def _described(summary: "Summary") -> str:
    size = f"{summary.info.width}x{summary.info.height}"
    line = f"{summary.name}: {counted(summary.frames, 'frame')} of {size} in {summary.seconds:.1f} s"
    line += f" ({summary.frames / summary.seconds:,.0f} fps)"
    line += f", {summary.dropped:,} dropped" if summary.dropped else ""
    line += "" if summary.events is None else f", {counted(summary.events, 'event')}"
    line += "" if summary.complete else ", stopped before the end"
    return "\n".join([line, *(f"  wrote {name}" for name in summary.written)])
