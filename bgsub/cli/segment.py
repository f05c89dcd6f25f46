"""`bgsub segment`: its options, progress and summary."""

import dataclasses
import functools
import threading
from typing import TYPE_CHECKING, Any

import click

from bgsub.cli.batch import batch_options, is_spread, run_tasks
from bgsub.cli.config import config_option
from bgsub.cli.options import Command, options_of
from bgsub.cli.terminal import be_quiet
from bgsub.media.files import absolute
from bgsub.settings import option_name
from bgsub.still.outputs import KINDS
from bgsub.still.settings import MATCH_THRESHOLD, MAX_CLASSES, SegmentSettings

if TYPE_CHECKING:
    from bgsub.still.job import StillJob, StillSummary

_EXAMPLES = """\b
Examples:
  bgsub segment photo.jpg
  bgsub segment photo.jpg -k 4 --labels labels.png --cutout 'class{class}.png'
  bgsub segment photo.jpg --seeds strokes.png --cutout dog.png --class 0
  bgsub segment balls/ --train-masks 'masks/{stem}.png' --save-model ball.npz
  bgsub segment pitch/ --load-model ball.npz --mask 'found/{stem}.png'
"""


def _output_options(command: Command) -> Command:
    for name, kind in reversed(KINDS.items()):
        short = ["-o"] if name == "output" else []
        command = click.option(*short, option_name(name), metavar="PATH", help=kind.help)(command)
    return command


@click.command(epilog=_EXAMPLES, short_help="Divide still images into colour classes and regions.")
@click.argument("images", nargs=-1, required=True, metavar="IMAGE...")
@_output_options
@click.option(
    "--class",
    type=click.IntRange(0, MAX_CLASSES - 1),
    metavar="N",
    help="The class of --cutout and --probabilities.",
)
@click.option(
    "--threshold", type=click.FloatRange(0, 1), default=MATCH_THRESHOLD, show_default=True, help="For --mask."
)
@click.option("--seeds", metavar="IMAGE", help="Strokes that start the classes, one colour for each.")
@click.option("--save-model", metavar="PATH", help="Train one model on all the images, and save it as .npz.")
@click.option("--train-masks", metavar="PATH", help="Train only where each image's mask is white.")
@click.option("--load-model", metavar="PATH", help="Use a saved model's classes and settings.")
@click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
@click.option("--skip-existing", is_flag=True, help="Write only the outputs that do not exist yet.")
@options_of(SegmentSettings)
@batch_options
@config_option()
@click.option("-q", "--quiet", is_flag=True, help="Show only warnings and errors.")
def segment(images: tuple[str, ...], **options: Any) -> None:
    """Segment each IMAGE, or each image in a folder.

    With no output named, an image gives {stem}.segments.png. In a path, {stem} stands for the image's name
    and {parent} for its folder's; in --cutout and --probabilities, {class} gives a file for each class.
    """
    from bgsub.batch.tasks import Task
    from bgsub.cli.segment_plan import plan_stills
    from bgsub.cli.sources import matches

    if options["quiet"]:
        be_quiet()
    jobs = plan_stills(tuple(match for name in images for match in matches(name)), options)
    sent = map(_anchored, jobs) if is_spread(len(jobs), options) and options["scheduler"] else jobs
    run_tasks([Task(job.image, functools.partial(_run, job)) for job in sent], options, "images", _described)


def _anchored(job: "StillJob") -> "StillJob":
    """The same job, for a process that has another current folder."""
    outputs = {kind: absolute(path) for kind, path in job.outputs.items()}
    seeds = job.seeds and absolute(job.seeds)
    return dataclasses.replace(job, image=absolute(job.image), outputs=outputs, seeds=seeds)


def _run(job: "StillJob", stop: threading.Event) -> "StillSummary":
    return job.run()


def _described(summary: "StillSummary") -> str:
    classes = f"{summary.classes} class{'es' * (summary.classes > 1)}"
    line = f"{summary.name}: {summary.width}x{summary.height} in {classes}, {summary.seconds:.2f} s"
    return "\n".join([line, *(f"  wrote {name}" for name in summary.written)])
