"""Turns the options of `bgsub run` into jobs, and refuses what cannot work before any of them starts."""

import dataclasses
import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import click

from bgsub.cli.options import given, option_name
from bgsub.cli.terminal import logger
from bgsub.cli.zone_options import zones_of
from bgsub.media.files import check_outputs, fill_template, is_taken
from bgsub.media.names import STANDARD_STREAM, local_path, shown_name, template_path
from bgsub.media.settings import SourceSettings
from bgsub.video import outputs
from bgsub.video.job import Job
from bgsub.video.render import Backdrop, is_backdrop_file
from bgsub.video.settings import ModelSettings

_DEFAULT_OVERLAY = "{stem}.overlay.mp4"


def plan_jobs(sources: Sequence[str], options: dict[str, Any]) -> list[Job]:
    """One job for each source that has something left to write."""
    _check_combination(options)
    try:
        makers = _output_makers(options)
        templates = _templates(sources, options, list(makers))
        jobs = [_job(source, templates, makers, options) for source in sources]
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    _check_paths(jobs, options)
    return _unfinished(jobs) if options["skip_existing"] else jobs


def _check_combination(options: dict[str, Any]) -> None:
    for one, other in [("overwrite", "skip_existing"), ("plate", "load_model")]:
        if options[one] and options[other]:
            raise click.UsageError(f"{option_name(one)} and {option_name(other)} exclude each other")
    if options["backdrop"] and not options["cutout"]:
        raise click.UsageError("--backdrop needs --cutout")
    if options["frozen"] and not (options["load_model"] or options["plate"]):
        raise click.UsageError("--frozen needs --load-model or --plate")
    if options["mask"] == STANDARD_STREAM and sys.stdout.isatty():
        raise click.UsageError("--mask - writes raw frames; send them to a pipe or a file")


def _output_makers(options: dict[str, Any]) -> dict[str, Callable[[str], outputs.Output]]:
    """For each option that names an output, what makes it from a path."""
    backdrop = Backdrop(options["backdrop"]) if options["backdrop"] else None
    return {
        "overlay": outputs.OverlayOutput,
        "mask": outputs.MaskOutput,
        "cutout": functools.partial(outputs.CutoutOutput, backdrop=backdrop),
        "background": outputs.BackgroundOutput,
        "save_model": outputs.ModelOutput,
    }


def _templates(sources: Sequence[str], options: dict[str, Any], names: list[str]) -> dict[str, str]:
    templates = {name: options[name] for name in names if options[name] is not None}
    if len(sources) > 1 and STANDARD_STREAM in templates.values():
        raise ValueError("only one source can be written to standard output")
    if templates:
        return templates
    if len(sources) > 1 or local_path(sources[0]) is None:
        kind = "several sources" if len(sources) > 1 else "a camera or stream"
        raise ValueError(f"name an output for {kind}, such as --overlay '{_DEFAULT_OVERLAY}'")
    return {"overlay": _DEFAULT_OVERLAY}


def _job(
    source: str,
    templates: dict[str, str],
    makers: dict[str, Callable[[str], outputs.Output]],
    options: dict[str, Any],
) -> Job:
    fill = functools.partial(fill_template, source=template_path(source))
    return Job(
        source,
        [makers[name](fill(template)) for name, template in templates.items()],
        SourceSettings(**given(SourceSettings, options)),
        given(ModelSettings, options),
        load_model=options["load_model"] and fill(options["load_model"]),
        plate=options["plate"] and fill(options["plate"]),
        frozen=options["frozen"],
        zones=zones_of(options),
    )


def _check_paths(jobs: list[Job], options: dict[str, Any]) -> None:
    inputs = [path for job in jobs for path in (local_path(job.source), job.plate) if path]
    if options["backdrop"] and is_backdrop_file(options["backdrop"]):
        inputs.append(options["backdrop"])
    # Saving over the model that was loaded is how one model goes on from day to day.
    if len(jobs) > 1 or not any(isinstance(output, outputs.ModelOutput) for output in jobs[0].outputs):
        inputs += [job.load_model for job in jobs if job.load_model]
    paths = [output.path for job in jobs for output in job.outputs if output.path != STANDARD_STREAM]
    check_outputs(paths, inputs, overwrite=options["overwrite"] or options["skip_existing"])


def _unfinished(jobs: list[Job]) -> list[Job]:
    """The jobs with only the outputs that do not exist yet."""
    left = []
    for job in jobs:
        if missing := [output for output in job.outputs if not is_taken(output.path)]:
            left.append(dataclasses.replace(job, outputs=missing))
        else:
            logger.info("%s: skipped, since its outputs exist", shown_name(job.source))
    return left
