"""Turns the options of `bgsub run` into jobs, and refuses what cannot work before any of them starts."""

import dataclasses
import functools
import sys
import typing
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from bgsub.cli.options import given
from bgsub.cli.sources import expanded
from bgsub.cli.start_options import start_of
from bgsub.cli.terminal import logger
from bgsub.cli.zone_options import zones_of
from bgsub.media.files import check_outputs, fill_template, is_taken
from bgsub.media.names import STANDARD_STREAM, local_path, template_path
from bgsub.media.settings import SourceSettings
from bgsub.settings import option_name
from bgsub.video import outputs
from bgsub.video.clips import MAX_STEP, ClipsOutput, earlier_clips
from bgsub.video.event_settings import ClipSettings, EventSettings
from bgsub.video.job import Job
from bgsub.video.listings import BoxesOutput, EventsOutput
from bgsub.video.render import Backdrop, is_backdrop_file
from bgsub.video.report import ReportOutput
from bgsub.video.settings import ModelSettings

_DEFAULT_OVERLAY = "{stem}.overlay.mp4"

_Maker = Callable[[str, str], outputs.Output]  # of a path, and the stem of the source


def plan_jobs(names: Sequence[str], options: dict[str, Any]) -> list[Job]:
    """One job for each source that has something left to write."""
    _check_combination(options)
    try:
        makers = _output_makers(options)
        sources = expanded(names) if options["continuous"] else list(dict.fromkeys(expanded(names)))
        sources = _without_outputs(sources, names, [options[name] for name in makers if options[name]])
        if options["continuous"] and not all(map(local_path, sources)):
            raise ValueError("--continuous takes files, not cameras or streams")
        firsts, later = (sources[:1], sources[1:]) if options["continuous"] else (sources, [])
        templates, shared = _templates(firsts, options, list(makers)), _shared_job(options, later)
        jobs = [_job(source, shared, templates, makers) for source in firsts]
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    _check_paths(jobs, sources, options)
    jobs = _unfinished(jobs) if options["skip_existing"] else jobs
    if not options["scheduler"] and sum(not local_path(job.source) for job in jobs[:-1]) >= options["jobs"]:
        return [dataclasses.replace(job, must_end=True) for job in jobs]  # only opening tells what is live
    return jobs


def _check_combination(options: dict[str, Any]) -> None:
    if options["overwrite"] and options["skip_existing"]:
        raise click.UsageError("--overwrite and --skip-existing exclude each other")
    if options["clips"] and options["step"] > MAX_STEP:
        raise click.UsageError(f"--clips takes a --step of at most {MAX_STEP}")
    if options["backdrop"] and not options["cutout"]:
        raise click.UsageError("--backdrop needs --cutout")
    if options["mask"] == STANDARD_STREAM and sys.stdout.isatty():
        raise click.UsageError("--mask - writes raw frames; send them to a pipe or a file")


def _output_makers(options: dict[str, Any]) -> dict[str, _Maker]:
    """For each option that names an output, what makes it."""
    backdrop = Backdrop(options["backdrop"]) if options["backdrop"] else None
    padding, earlier = ClipSettings(**given(ClipSettings, options)), functools.cache(earlier_clips)
    return {
        "overlay": lambda path, _: outputs.OverlayOutput(path, options["draw_boxes"], options["draw_time"]),
        "mask": lambda path, _: outputs.MaskOutput(path),
        "cutout": lambda path, _: outputs.CutoutOutput(path, backdrop),
        "background": lambda path, _: outputs.BackgroundOutput(path),
        "events": lambda path, _: EventsOutput(path),
        "boxes": lambda path, _: BoxesOutput(path),
        "clips": lambda path, stem: ClipsOutput(path, stem, padding, earlier(path).get(stem, ())),
        "report": lambda path, _: ReportOutput(path),
        "save_model": lambda path, _: outputs.ModelOutput(path),
    }


def _filled(template: str, source: str) -> str:
    return fill_template(template, template_path(source))


def _without_outputs(sources: list[str], names: Sequence[str], templates: list[str]) -> list[str]:
    """What an earlier run wrote into a folder of sources is no source, unless it is named."""
    written = {
        Path(_filled(template, source)).absolute()
        for source in sources
        for template in templates
        if "{stem}" in template and Path(_filled(template, source)).absolute() != Path(source).absolute()
    }
    named = set(names)
    return [source for source in sources if source in named or Path(source).absolute() not in written]


def _templates(sources: Sequence[str], options: dict[str, Any], names: list[str]) -> dict[str, str]:
    templates = {name: options[name] for name in names if options[name] is not None}
    for name, template in templates.items():
        if not template:
            raise ValueError(f"{option_name(name)}: the path is empty")
    piped = [name for name, template in templates.items() if template == STANDARD_STREAM]
    if piped and (len(piped) > 1 or options["scheduler"]):
        raise ValueError("standard output takes only one output, and none from a cluster")
    if piped and piped != ["events"] and len(sources) > 1:  # each event names its source
        raise ValueError(f"{option_name(piped[0])} - takes one source")
    if not templates and (len(sources) > 1 or local_path(sources[0]) is None):
        kind = "several sources" if len(sources) > 1 else "a camera or stream"
        raise ValueError(f"name an output for {kind}, such as --overlay '{_DEFAULT_OVERLAY}'")
    templates = templates or {"overlay": _DEFAULT_OVERLAY}
    for name in "draw_boxes", "draw_time":
        if options[name] and "overlay" not in templates:
            raise ValueError(f"{option_name(name)} needs --overlay")
    return templates


def _shared_job(options: dict[str, Any], later_parts: list[str]) -> Job:
    """All that is the same for every source."""
    return Job(
        "",
        [],
        SourceSettings(**given(SourceSettings, options)),
        given(ModelSettings, options),
        **start_of(options),
        zones=zones_of(options),
        events=EventSettings(**given(EventSettings, options)),
        later_parts=later_parts,
    )


def _job(source: str, shared: Job, templates: dict[str, str], makers: dict[str, _Maker]) -> Job:
    fill = functools.partial(_filled, source=source)
    made = {name: makers[name](fill(template), fill("{stem}")) for name, template in templates.items()}
    if isinstance(report := made.get("report"), ReportOutput):
        report.clips = typing.cast(ClipsOutput | None, made.get("clips"))
    return dataclasses.replace(
        shared,
        source=source,
        outputs=list(made.values()),
        load_model=shared.load_model and fill(shared.load_model),
        plate=shared.plate and fill(shared.plate),
    )


def _check_paths(jobs: list[Job], sources: list[str], options: dict[str, Any]) -> None:
    named = [*map(local_path, sources), *(job.plate for job in jobs), *(zone.path for zone in jobs[0].zones)]
    inputs = [path for path in named if path]
    if options["backdrop"] and is_backdrop_file(options["backdrop"]):
        inputs.append(options["backdrop"])
    # Saving over the model that was loaded is how one model goes on from day to day.
    if len(jobs) > 1 or not any(isinstance(output, outputs.ModelOutput) for output in jobs[0].outputs):
        inputs += [job.load_model for job in jobs if job.load_model]
    paths = [path for job in jobs for output in job.outputs for path in output.claimed()]
    check_outputs(paths, inputs, overwrite=options["overwrite"] or options["skip_existing"])


def _unfinished(jobs: list[Job]) -> list[Job]:
    """The jobs with only the outputs that do not exist yet."""
    left = []
    for job in jobs:
        if missing := [output for output in job.outputs if not is_taken(output.path)]:
            left.append(dataclasses.replace(job, outputs=missing))
        else:
            logger.info("%s: skipped, since its outputs exist", job.name)
    return left
