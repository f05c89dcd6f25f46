"""Turns the options of `bgsub segment` into jobs, and refuses what is wrong before any work."""

import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from bgsub.cli.options import given
from bgsub.cli.terminal import logger, progress
from bgsub.errors import Error
from bgsub.media.files import check_outputs, fill_template, is_taken, names_folder
from bgsub.media.folder import list_images
from bgsub.media.images import read_image
from bgsub.settings import option_name
from bgsub.still.job import StillJob
from bgsub.still.outputs import CLASS_FIELD, CLASS_MARK, DEFAULT_OUTPUT, KINDS, Wish
from bgsub.still.report import require_matplotlib
from bgsub.still.segmenter import Segmenter
from bgsub.still.settings import MAX_CLASSES, SegmentSettings


def plan_stills(names: tuple[str, ...], options: dict[str, Any]) -> list[StillJob]:
    """A job for each image that has something to write. A model that is to be saved is trained here."""
    settings, templates = given(SegmentSettings, options), _templates(options)
    images = list(dict.fromkeys(image for name in names for image in _images(name)))
    _check_usage(options, len(images))
    model = Segmenter.load(options["load_model"]) if options["load_model"] else None
    try:
        (model or SegmentSettings()).changed(**settings)
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    wish = Wish(options["class"], options["threshold"])
    jobs = [
        StillJob(
            image,
            {kind: fill_template(template, image) for kind, template in templates.items()},
            settings,
            model,
            options["seeds"] and fill_template(options["seeds"], image),
            wish,
            options["skip_existing"],
        )
        for image in images
    ]
    masks = [fill_template(options["train_masks"], image) for image in images if options["train_masks"]]
    model_path = options["save_model"] and fill_template(options["save_model"], images[0])
    outputs = [path for job in jobs for path in _paths(job)] + ([model_path] if model_path else [])
    inputs = [*images, *masks, *(job.seeds for job in jobs), options["load_model"]]
    check_outputs(outputs, filter(None, inputs), options["overwrite"] or options["skip_existing"])
    if model_path:
        model = _saved_model(model_path, jobs, masks, options)
        jobs = [dataclasses.replace(job, model=model) for job in jobs]
    return [job for job in jobs if job.outputs and not _is_done(job)]


def _templates(options: dict[str, Any]) -> dict[str, str]:
    templates = {name: _template(name, options) for name in KINDS if options[name] is not None}
    if options["class"] is not None and not any(KINDS[name].for_each_class for name in templates):
        raise click.UsageError("--class needs --cutout or --probabilities")
    if "report" in templates:
        require_matplotlib()
    return templates if templates or options["save_model"] else {"output": DEFAULT_OUTPUT}


def _template(name: str, options: dict[str, Any]) -> str:
    """The path of one output. In a folder, files are named after the image and the output."""
    kind, template, option = KINDS[name], options[name], option_name(name)
    if names_folder(template):
        own_name = f"{{stem}}.{name}{CLASS_FIELD * kind.for_each_class}{kind.suffixes[0]}"
        template += DEFAULT_OUTPUT if name == "output" else own_name
    suffix, has_field = Path(template).suffix.lower(), CLASS_FIELD in template
    if suffix not in kind.suffixes:
        raise click.UsageError(f"{option} {template}: the name must end in {', '.join(kind.suffixes)} or /")
    if has_field and not kind.for_each_class:
        raise click.UsageError(f"{option} is one file for all classes, so its path cannot hold {CLASS_FIELD}")
    if kind.for_each_class and options["class"] is None and not has_field and suffix != ".npy":
        raise click.UsageError(f"{option} needs --class N, or {CLASS_FIELD} in its path for every class")
    return template.replace(CLASS_FIELD, CLASS_MARK)


def _check_usage(options: dict[str, Any], images: int) -> None:
    for one, other in (
        ("overwrite", "skip_existing"),
        ("save_model", "load_model"),
        ("seeds", "train_masks"),
    ):
        if options[one] and options[other]:
            raise click.UsageError(f"{option_name(one)} and {option_name(other)} do not go together")
    if options["train_masks"] and not options["save_model"]:
        raise click.UsageError("--train-masks needs --save-model")
    if options["save_model"] and options["seeds"] and images > 1:
        raise click.UsageError("a model is trained from the seeds of one image; name only that one")


def _images(name: str) -> list[str]:
    """The file, or a folder's images without our own default outputs."""
    if not Path(name).is_dir():
        return [name]
    ours = DEFAULT_OUTPUT.removeprefix("{stem}")
    images = [os.fspath(path) for path in list_images(name) if not path.name.endswith(ours)]
    if not images:
        raise Error(f"{name}: the folder holds no images")
    return images


def _paths(job: StillJob) -> Iterator[str]:
    """Every file that the job may write. With `k="auto"`, that is one for each class that it might find."""
    k = job.model.k if job.model else job.settings.get("k", "auto")
    if k == "auto":
        k = MAX_CLASSES if job.seeds else job.settings.get("max_k", SegmentSettings.max_k)
    for kind in job.outputs:
        yield from job.files(kind, k)


def _is_done(job: StillJob) -> bool:
    done = job.skip_existing and all(map(is_taken, _paths(job)))
    if done:
        logger.info("%s: skipped, since its outputs exist", job.image)
    return done


def _saved_model(path: str, jobs: list[StillJob], masks: list[str], options: dict[str, Any]) -> Segmenter:
    if options["skip_existing"] and is_taken(path):
        return Segmenter.load(path)
    model = jobs[0].segmented().model if jobs[0].seeds else _trained(jobs, masks)
    model.save(path)
    if not options["quiet"]:
        click.echo(f"trained {model.k} classes on {len(jobs)} image{'s' * (len(jobs) > 1)}\n  wrote {path}")
    return model


def _trained(jobs: list[StillJob], masks: list[str]) -> Segmenter:
    reading: list[str] = []

    def images() -> Iterator[Any]:
        with progress(len(jobs), "images", "training") as bar:
            for job in jobs:
                reading[:] = [job.image]
                yield read_image(job.image)
                bar.update()
        reading.clear()

    try:
        return Segmenter.train(images(), map(read_image, masks) if masks else None, **jobs[0].settings)
    except ValueError as error:
        raise Error(": ".join([*reading, str(error)])) from error
